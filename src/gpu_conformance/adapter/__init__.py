"""The names that a package needs in order to add a component."""

from gpu_conformance.adapter.chart import Chart
from gpu_conformance.adapter.config import Config
from gpu_conformance.adapter.queues import Queues
from gpu_conformance.adapter.scheduling import Gangs, Scheduling
from gpu_conformance.sources.published import ImageLayout, Packaging

__all__ = ["Chart", "Config", "Gangs", "ImageLayout", "Packaging", "Queues", "Scheduling"]
