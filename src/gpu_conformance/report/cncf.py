"""The requirements of CNCF's Kubernetes AI Conformance for v1.37, and a run's evidence for each."""

from collections import Counter
from dataclasses import dataclass

from gpu_conformance.model.results import Run

REQUIREMENTS = {
    "dra_support": "Devices can be requested through Dynamic Resource Allocation (in the list for v1.35)",
    "gang_scheduling": "A group of pods is scheduled whole or not at all",
    "gpu_sharing": "Parts of a GPU can be requested (SHOULD)",
    "driver_runtime_management": "Nodes get, and keep, the right driver and runtime (SHOULD)",
    "secure_accelerator_access": "A container reaches only the accelerators that it was given",
    "accelerator_metrics": "Metrics for each accelerator are available",
    "virtualized_accelerator": "Virtual GPUs are offered like physical ones (SHOULD)",
    "ai_inference": "The Gateway API can route inference traffic",
    "cluster_autoscaling": "Node groups of accelerators scale with the waiting pods",
    "pod_autoscaling": "The HorizontalPodAutoscaler works for pods with accelerators",
    "ai_service_metrics": "Workloads' metrics are collected",
    "advanced_inference_ingress": "The Gateway API Inference Extension routes requests to models (SHOULD)",
    "high_performance_networking": "Pods can be given fast network devices (SHOULD)",
    "disaggregated_inference": "Prefill and decode can be served apart (SHOULD)",
    "workload_sandboxing": "A workload can run apart from the node's kernel (SHOULD)",
    "robust_controller": "An AI operator with a CRD works",
}


@dataclass(frozen=True)
class Evidence:
    requirement: str
    checks: list[str]
    results: dict[str, int]
    """The number of cases with each status. It is empty if the requirement was not tested."""


def evidence(run: Run) -> list[Evidence]:
    """Only the cases that count towards a conformance verdict are evidence."""
    found = []
    for name in REQUIREMENTS:
        cases = [case for case in run.cases if case.supports == name and case.counts and case.status != "skipped"]
        found.append(Evidence(name, sorted({case.id for case in cases}), Counter(case.status for case in cases)))
    return found
