"""Explains why GPUs are missing or a job is not running. It takes a snapshot and returns findings."""

from gpu_conformance.diagnose.finding import Finding
from gpu_conformance.diagnose.rules import findings_for
from gpu_conformance.diagnose.snapshot import Snapshot

__all__ = ["Finding", "Snapshot", "findings_for"]
