"""What queues and nodes are said to hold, against what the pods and Workloads add up to."""

from collections import defaultdict
from collections.abc import Iterator

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.cluster.objects import GPU, dig
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.capacity import Capacity, gpu_share, requests
from gpu_conformance.diagnose.claims import node_held_for_volume
from gpu_conformance.diagnose.finding import Observation, gpus
from gpu_conformance.diagnose.kueue_jobs import assignments, holds_quota, open_workloads
from gpu_conformance.diagnose.rules.queues import QUEUE_TYPES, allocated, lineage
from gpu_conformance.diagnose.view import View
from gpu_conformance.diagnose.waiting import group_of

_ROUNDING = 0.02


def observe(view: View, capacity: Capacity) -> Iterator[Observation]:
    for node in view.all(types.NODE):
        used = capacity.used(objects.name(node))[GPU]
        # Pods keep running when the device plugin is away and the node advertises nothing.
        present = objects.quantity(dig(node, "status", "capacity", GPU, default=0))
        if 0 < present < used:
            yield Observation("card-overcommitted", objects.title(node), f"pods hold {gpus(used)} of {present:g}")
    yield from _group_queues(view)
    yield from _cluster_queues(view)


def _group_queues(view: View) -> Iterator[Observation]:
    """Pods give a range: one that terminates, awaits a volume or names its share as memory may be counted or not."""
    least: dict[int, float] = defaultdict(float)
    most: dict[int, float] = defaultdict(float)
    for pod in view.all(types.POD):
        if (objects.occupies_node(pod) or node_held_for_volume(view, pod)) and (group := group_of(view, pod)):
            share = gpu_share(pod)
            unsure = float("inf") if "gpu-memory" in objects.annotations(pod) else 0
            for queue in lineage(view, QUEUE_TYPES[types.type_of(group)], dig(group, "spec", "queue", default="")):
                least[id(queue)] += 0 if objects.is_deleting(pod) or not objects.node_of(pod) else share
                most[id(queue)] += share + unsure
    for group_type, queue_type in QUEUE_TYPES.items():
        knows_work = view.knows_all(types.POD) and view.knows_all(group_type) and view.knows_all(queue_type)
        owner = "kai" if queue_type == types.KAI_QUEUE else "volcano"
        for queue in view.all(queue_type):
            says, low, high = allocated(queue), least[id(queue)], most[id(queue)]
            # Volcano's root sums its children only with the capacity plugin.
            is_exempt = "status" not in queue or (queue_type == types.VOLCANO_QUEUE and objects.name(queue) == "root")
            if not is_exempt and (says < low - _ROUNDING or (says > high + _ROUNDING and knows_work)):
                evidence = f"status.allocated says {gpus(says)}, and its bound pods hold {round(low, 3):g}"
                yield Observation("queue-books-wrong", objects.title(queue), evidence, owner, component=owner)


def _cluster_queues(view: View) -> Iterator[Observation]:
    reserved: dict[str, float] = defaultdict(float)
    for workload in filter(holds_quota, open_workloads(view)):
        counted, asked = _workload_gpus(workload)
        reserved[dig(workload, "status", "admission", "clusterQueue", default="")] += counted
        if asked and not counted and any(GPU in each.get("flavors", {}) for each in assignments(workload)):
            evidence = f"its pods ask for {gpus(asked)}, and Kueue counts none"
            yield Observation("queue-books-wrong", objects.title(workload), evidence, "kueue", component="kueue")
        for owner in objects.owners(workload):
            scaled = view.get(types.STATEFUL_SET, owner.get("name", ""), objects.namespace(workload))
            if counted and owner.get("kind") == "StatefulSet" and dig(scaled, "spec", "replicas") == 0:
                evidence = f"it reserves {gpus(counted)} for a StatefulSet that is scaled to 0"
                yield Observation("queue-books-wrong", objects.title(workload), evidence, "kueue", component="kueue")
    for queue in view.all(types.CLUSTER_QUEUE):
        flavors = dig(queue, "status", "flavorsReservation", default=())
        totals = [each for flavor in flavors for each in flavor.get("resources", ()) if each.get("name") == GPU]
        says, held = sum(objects.quantity(each.get("total", 0)) for each in totals), reserved[objects.name(queue)]
        if totals and (says < held or (says > held and view.knows_all(types.WORKLOAD))):
            evidence = f"status.flavorsReservation says {gpus(says)}, and its Workloads reserve {held:g}"
            yield Observation("queue-books-wrong", objects.title(queue), evidence, "kueue", component="kueue")


def _workload_gpus(workload: Obj) -> tuple[float, float]:
    """The GPUs that Kueue counts for it, less those of pods that are done, and the GPUs that its pods ask for."""
    sets = {each.get("name"): each for each in dig(workload, "spec", "podSets", default=())}
    done = {each.get("name"): each.get("count", 0) for each in dig(workload, "status", "reclaimablePods", default=())}
    counted = asked = 0.0
    for assignment in assignments(workload):
        pod_set = sets.get(assignment.get("name"), {})
        count = assignment.get("count") or pod_set.get("count") or 1
        left = max(min(count, pod_set.get("count", count) - done.get(assignment.get("name"), 0)), 0)
        counted += objects.quantity(dig(assignment, "resourceUsage", GPU, default=0)) * left / count
        asked += requests(pod_set.get("template", {})).get(GPU, 0) * left
    return counted, asked
