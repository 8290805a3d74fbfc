"""Ties Kueue's Workloads to their pods."""

from collections import defaultdict

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj

PREFIX = "kueue.x-k8s.io/"
WORKLOAD_TYPE = "Workload.kueue.x-k8s.io"


def open_workloads(view: View) -> list[Obj]:
    return [each for each in view.all(WORKLOAD_TYPE) if not objects.is_true(each, "Finished")]


def holds_quota(workload: Obj) -> bool:
    return objects.is_true(workload, "QuotaReserved")


def assignments(workload: Obj) -> list[Obj]:
    found: list[Obj] = objects.dig(workload, "status", "admission", "podSetAssignments", default=[])
    return found


def pods_by_workload(view: View) -> dict[str, list[Obj]]:
    """The unfinished pods of each Workload, by its title."""
    by_owner = {
        (objects.namespace(workload), owner.get("kind"), owner.get("name")): workload
        for workload in open_workloads(view)
        for owner in objects.owners(workload)
    }
    pods = defaultdict(list)
    for pod in view.all(types.POD) if view.all(WORKLOAD_TYPE) else ():
        namespace, chain = objects.namespace(pod), [{"kind": "Pod", "name": objects.name(pod)}, *objects.owners(pod)]
        for owner in objects.owners(pod):
            chain += objects.owners(view.get(types.JOB, owner.get("name", ""), namespace) or {})
        candidates = [by_owner.get((namespace, link.get("kind"), link.get("name"))) for link in chain]
        named = view.get(WORKLOAD_TYPE, objects.annotations(pod).get(f"{PREFIX}workload", ""), namespace)
        if (workload := named or next(filter(None, candidates), None)) and not objects.is_finished(pod):
            pods[objects.title(workload)].append(pod)
    return pods
