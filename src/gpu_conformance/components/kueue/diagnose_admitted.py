"""Workloads that Kueue admitted, and that do not run or run in an unexpected place."""

from collections.abc import Iterator

from gpu_conformance.components.kueue.diagnosis import (
    CLUSTER_QUEUE,
    FLAVOR,
)
from gpu_conformance.components.kueue.jobs import assignments, open_workloads, pods_by_workload
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.capacity import Capacity, capacity_of
from gpu_conformance.diagnose.finding import Symptom, gpus
from gpu_conformance.diagnose.placement import affinity_terms
from gpu_conformance.diagnose.view import SCHEDULING_SECONDS, View
from gpu_conformance.diagnose.waiting import is_unplaced
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import condition, dig
from gpu_conformance.kube.requests import requests


def observe(view: View) -> Iterator[Symptom]:
    pods, capacity = pods_by_workload(view), capacity_of(view)
    for workload in open_workloads(view):
        if objects.is_true(workload, "Admitted"):
            queue = view.get(CLUSTER_QUEUE, dig(workload, "status", "admission", "clusterQueue", default=""))
            yield from _flavor_choice(workload, _gpu_quotas(queue))
            yield from _unplaced(view, capacity, workload, pods.get(objects.title(workload), []), _gpu_quotas(queue))


def _gpu_quotas(queue: Obj | None) -> dict[str, float]:
    """Returns the GPU quota of each flavor, in the queue's order."""
    return {
        flavor.get("name", ""): objects.quantity(resource.get("nominalQuota", 0))
        for group in dig(queue, "spec", "resourceGroups", default=())
        for flavor in group.get("flavors", ())
        for resource in flavor.get("resources", ())
        if resource.get("name") == NVIDIA
    }


def _gpu_flavor(workload: Obj) -> str:
    return next(filter(None, (dig(assignment, "flavors", NVIDIA) for assignment in assignments(workload))), "")


def _flavor_choice(workload: Obj, quotas: dict[str, float]) -> Iterator[Symptom]:
    subject, flavor = objects.title(workload), _gpu_flavor(workload)
    templates = [pod_set.get("template", {}) for pod_set in dig(workload, "spec", "podSets", default=())]
    specs = [template.get("spec", {}) for template in templates]
    has_flavor = any(assignment.get("flavors") for assignment in assignments(workload))
    if templates and not any(map(requests, templates)) and not has_flavor:
        yield Symptom("kueue-no-flavor", subject, "no container requests a resource, so Kueue assigned no flavor")
    elif flavor and len(quotas) > 1 and not any(spec.get("nodeSelector") or affinity_terms(spec) for spec in specs):
        evidence = f"it got {flavor}; the queue tries {', then '.join(quotas)}, and the job selects no nodes"
        yield Symptom("kueue-first-flavor", subject, evidence)


def _unplaced(
    view: View, capacity: Capacity, workload: Obj, pods: list[Obj], quotas: dict[str, float]
) -> Iterator[Symptom]:
    refused = [pod for pod in pods if is_unplaced(pod) and condition(pod, "PodScheduled").get("status") == "False"]
    if not refused:
        return
    subject, name = objects.title(workload), _gpu_flavor(workload)
    scheduled = condition(refused[0], "PodScheduled")
    evidence = f"it is admitted, and {len(refused)} of its {len(pods)} pods are Pending"
    said = f"; the scheduler says: {scheduled['message']}" if scheduled.get("message") else ""
    flavor = view.get(FLAVOR, name)
    evidence += f", on the topology-aware flavor {name}" if dig(flavor, "spec", "topologyName") else ""
    if name in quotas and view.knows_all(types.NODE):
        real = capacity.gpus_labelled(dig(flavor, "spec", "nodeLabels", default={}))
        if (usable := capacity.room(refused[0])).nodes and not dig(flavor, "spec", "nodeLabels"):
            real = int(usable.total)
        if quotas[name] > real and not usable.now:
            evidence += f"; the quota of flavor {name} is {gpus(quotas[name])}, and its nodes have {real}"
            yield Symptom("kueue-quota-exceeds-capacity", subject, evidence + said, name)
            return
    severity = view.severity_by_age(scheduled.get("lastTransitionTime"), SCHEDULING_SECONDS)
    yield Symptom("kueue-admitted-pending", subject, evidence + said, severity=severity)
