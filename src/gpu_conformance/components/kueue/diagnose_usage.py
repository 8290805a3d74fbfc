"""Compares the usage that ClusterQueues report with the sum over their Workloads."""

from collections import defaultdict
from collections.abc import Iterator

from gpu_conformance.components.kueue.diagnosis import (
    CLUSTER_QUEUE,
    WORKLOAD,
)
from gpu_conformance.components.kueue.jobs import assignments, holds_quota, open_workloads
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Symptom, gpus
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig
from gpu_conformance.kube.requests import requests


def observe(view: View) -> Iterator[Symptom]:
    reserved: dict[str, float] = defaultdict(float)
    for workload in filter(holds_quota, open_workloads(view)):
        counted, asked = _workload_gpus(workload)
        reserved[dig(workload, "status", "admission", "clusterQueue", default="")] += counted
        if (
            asked
            and not counted
            and any(NVIDIA in assignment.get("flavors", {}) for assignment in assignments(workload))
        ):
            evidence = f"its pods ask for {gpus(asked)}, and Kueue counts none"
            yield Symptom("queue-books-wrong", objects.title(workload), evidence, "kueue", component="kueue")
        for owner in objects.owners(workload):
            scaled = view.get(types.STATEFUL_SET, owner.get("name", ""), objects.namespace(workload))
            if counted and owner.get("kind") == "StatefulSet" and dig(scaled, "spec", "replicas") == 0:
                evidence = f"it reserves {gpus(counted)} for a StatefulSet that is scaled to 0"
                yield Symptom("queue-books-wrong", objects.title(workload), evidence, "kueue", component="kueue")
    for queue in view.all(CLUSTER_QUEUE):
        flavors = dig(queue, "status", "flavorsReservation", default=())
        totals = [
            resource for flavor in flavors for resource in flavor.get("resources", ()) if resource.get("name") == NVIDIA
        ]
        says, held = sum(objects.quantity(total.get("total", 0)) for total in totals), reserved[objects.name(queue)]
        if totals and (says < held or (says > held and view.knows_all(WORKLOAD))):
            evidence = f"status.flavorsReservation says {gpus(says)}, and its Workloads reserve {held:g}"
            yield Symptom("queue-books-wrong", objects.title(queue), evidence, "kueue", component="kueue")


def _workload_gpus(workload: Obj) -> tuple[float, float]:
    """Returns the GPUs that Kueue counts for the unfinished pods, and the GPUs that those pods request."""
    sets = {pod_set.get("name"): pod_set for pod_set in dig(workload, "spec", "podSets", default=())}
    done = {
        pod_set.get("name"): pod_set.get("count", 0)
        for pod_set in dig(workload, "status", "reclaimablePods", default=())
    }
    counted = asked = 0.0
    for assignment in assignments(workload):
        pod_set = sets.get(assignment.get("name"), {})
        count = assignment.get("count") or pod_set.get("count") or 1
        left = max(min(count, pod_set.get("count", count) - done.get(assignment.get("name"), 0)), 0)
        counted += objects.quantity(dig(assignment, "resourceUsage", NVIDIA, default=0)) * left / count
        asked += requests(pod_set.get("template", {})).get(NVIDIA, 0) * left
    return counted, asked
