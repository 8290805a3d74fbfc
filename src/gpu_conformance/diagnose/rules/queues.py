"""Why the queue of a pod group holds it back."""

from gpu_conformance.adapter.groups import PodGroups
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.diagnose import signatures
from gpu_conformance.diagnose.finding import Observation, gpus
from gpu_conformance.diagnose.view import View
from gpu_conformance.diagnose.waiting import Waiting, group_schedulers, scheduler_says
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

_DEEPEST = 64


def lineage(view: View, groups: PodGroups, name: str) -> list[Obj]:
    """The queue and its ancestors, each once."""
    line: dict[str, Obj] = {}
    while name not in line and len(line) < _DEEPEST and (queue := view.get(groups.queue_type, name)):
        line[name], name = queue, groups.parent_of(queue)
    return list(line.values())


def parents(view: View) -> set[tuple[str, str]]:
    """The type and name of each queue that has children."""
    schedulers = group_schedulers().values()
    return {(each.queue_type, each.parent_of(queue)) for each in schedulers for queue in view.all(each.queue_type)}


def allocated(queue: Obj) -> float:
    return objects.quantity(dig(queue, "status", "allocated", NVIDIA, default=0))


def closed_state(queue: Obj) -> str:
    """Empty for a queue that takes work."""
    state: str = dig(queue, "status", "state", default="")
    return "" if state == "Open" else state


def unusable_queue(view: View, work: Waiting, with_children: set[tuple[str, str]]) -> Observation | None:
    if not (groups := work.groups):
        return None
    type_name, name = groups.queue_type, work.queue
    line, said = lineage(view, groups, name), scheduler_says(view, work)
    if name and not line and (view.knows_all(type_name) or groups.blames_missing_queue(work.group)):
        return Observation("queue-missing", work.subject, f"there is no {type_name} named {name}{said}", name)
    if line and groups.has_strict_tree:
        if (top := groups.parent_of(line[-1])) and view.lacks(type_name, top):
            return Observation(
                "queue-missing", work.subject, f"the parent {top} of its queue does not exist{said}", top
            )
        if (type_name, name) in with_children:
            evidence = f"the queue {name} has child queues, and only a leaf takes work{said}"
            return Observation("queue-closed", work.subject, evidence, name)
    for queue in line:
        if state := closed_state(queue):
            return Observation("queue-closed", work.subject, f"{objects.title(queue)} is {state}{said}", name)
    return None


def over_quota(view: View, work: Waiting) -> Observation | None:
    said, need, bounds = scheduler_says(view, work), work.gpus, []
    if groups := work.groups:
        line = lineage(view, groups, work.queue)
        bounds = [(queue, *bound) for queue in line for bound in groups.bounds(queue, work.pods)]
    for queue, kind, bound in bounds:
        if need > bound + 1e-6:
            evidence = f"it needs {gpus(need)}, and the {kind} of {objects.title(queue)} is {bound:g}{said}"
            return Observation("quota-too-small", work.subject, evidence, objects.name(queue))
    for queue, kind, bound in bounds:
        if need + allocated(queue) > bound + 1e-6:
            evidence = (
                f"it needs {gpus(need)}; {objects.title(queue)} has {allocated(queue):g} of its {kind} of {bound:g}"
            )
            return Observation("quota-in-use", work.subject, f"{evidence} in use{said}", objects.name(queue))
    # Any scheduler's, because a snapshot may hold a pod without its group.
    if any(each.blames_quota(work.group, said) for each in group_schedulers().values()):
        evidence = f"it needs {gpus(need)}, and waits on the quota of the queue {work.queue}, not on nodes{said}"
        known = signatures.explain(work.subject, said)
        return Observation("quota-in-use", work.subject, evidence, next_step=known.next_step if known else "")
    return None
