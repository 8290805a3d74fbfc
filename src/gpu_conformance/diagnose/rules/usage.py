"""Compares the GPUs that nodes have and that queues report with the sum over the pods."""

from collections import defaultdict
from collections.abc import Iterator

from gpu_conformance.adapter.groups import PodGroups
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.capacity import capacity_of, gpu_share, holding, node_held_for_volume
from gpu_conformance.diagnose.finding import Symptom, gpus
from gpu_conformance.diagnose.rules.queues import allocated, lineage
from gpu_conformance.diagnose.view import View
from gpu_conformance.diagnose.waiting import group_of, group_schedulers
from gpu_conformance.kube import objects
from gpu_conformance.kube.objects import dig

_ROUNDING = 0.02


def observe(view: View) -> Iterator[Symptom]:
    capacity = capacity_of(view)
    for node in view.all(types.NODE):
        used = capacity.used(objects.name(node))[NVIDIA]
        # Pods keep running when the device plugin is away and the node advertises nothing.
        present = objects.quantity(dig(node, "status", "capacity", NVIDIA, default=0))
        if 0 < present < used:
            yield Symptom("card-overcommitted", objects.title(node), f"pods hold {gpus(used)} of {present:g}")
    for name, groups in group_schedulers().items():
        yield from _queues(view, name, groups)


def _queues(view: View, component: str, groups: PodGroups) -> Iterator[Symptom]:
    """The sum is a range: a pod that is terminating, awaits a volume or asks by memory may or may not be counted."""
    least: dict[int, float] = defaultdict(float)
    most: dict[int, float] = defaultdict(float)
    for pod in view.all(types.POD):
        if (group := group_of(view, pod, groups)) and (objects.occupies_node(pod) or node_held_for_volume(view, pod)):
            share = gpu_share(pod)
            unsure = float("inf") if (held := holding(pod)) and held.is_estimate else 0
            for queue in lineage(view, groups, dig(group, "spec", "queue", default="")):
                least[id(queue)] += 0 if objects.is_deleting(pod) or not objects.node_of(pod) else share
                most[id(queue)] += share + unsure
    knows_work = all(map(view.knows_all, (types.POD, groups.group_type, groups.queue_type)))
    for queue in filter(groups.reports_usage, view.all(groups.queue_type)):
        says, low, high = allocated(queue), least[id(queue)], most[id(queue)]
        if says < low - _ROUNDING or (says > high + _ROUNDING and knows_work):
            evidence = f"status.allocated says {gpus(says)}, and its bound pods hold {round(low, 3):g}"
            yield Symptom("queue-books-wrong", objects.title(queue), evidence, component, component=component)
