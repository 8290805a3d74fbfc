"""The stock scheduler. It is always there, and running a check against it exposes a check that is wrong."""

from gpu_conformance.components.base import Scheduling
from gpu_conformance.workloads.work import Feature


class Kubernetes(Scheduling):
    name = "kubernetes"
    features = frozenset({Feature.SCHEDULING, Feature.PREEMPTION, Feature.VOLUMES})
