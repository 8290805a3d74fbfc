"""Why the queue of a pod group holds it back."""

from gpu_conformance.adapter.groups import PodGroups
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.diagnose import signatures
from gpu_conformance.diagnose.finding import Symptom, gpus
from gpu_conformance.diagnose.view import View
from gpu_conformance.diagnose.waiting import Waiting, group_schedulers, scheduler_says
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

_DEEPEST = 64


def lineage(view: View, groups: PodGroups, name: str) -> list[Obj]:
    """Returns the queue and its ancestors. It stops at a cycle."""
    line: dict[str, Obj] = {}
    while name not in line and len(line) < _DEEPEST and (queue := view.get(groups.queue_type, name)):
        line[name], name = queue, groups.parent_of(queue)
    return list(line.values())


def parents(view: View) -> set[tuple[str, str]]:
    """Returns the type and name of each queue that has children."""
    schedulers = group_schedulers().values()
    return {
        (scheduler.queue_type, scheduler.parent_of(queue))
        for scheduler in schedulers
        for queue in view.all(scheduler.queue_type)
    }


def allocated(queue: Obj) -> float:
    return objects.quantity(dig(queue, "status", "allocated", NVIDIA, default=0))


def closed_state(queue: Obj) -> str:
    """Returns the queue's state, or the empty string if the queue is open."""
    state: str = dig(queue, "status", "state", default="")
    return "" if state == "Open" else state


def unusable_queue(view: View, work: Waiting, with_children: set[tuple[str, str]]) -> Symptom | None:
    if not (groups := work.groups):
        return None
    type_name, name = groups.queue_type, work.queue
    line, said = lineage(view, groups, name), scheduler_says(view, work)
    if name and not line and (view.knows_all(type_name) or groups.blames_missing_queue(work.group)):
        return Symptom("queue-missing", work.subject, f"there is no {type_name} named {name}{said}", name)
    if line and groups.has_strict_tree:
        if (top := groups.parent_of(line[-1])) and view.lacks(type_name, top):
            evidence = f"the parent {top} of its queue does not exist{said}"
            return Symptom("queue-missing", work.subject, evidence, top)
        if (type_name, name) in with_children:
            evidence = f"the queue {name} has child queues, and only a leaf takes work{said}"
            return Symptom("queue-closed", work.subject, evidence, name)
    for queue in line:
        if state := closed_state(queue):
            return Symptom("queue-closed", work.subject, f"{objects.title(queue)} is {state}{said}", name)
    return None


def over_quota(view: View, work: Waiting) -> Symptom | None:
    said, need, bounds = scheduler_says(view, work), work.gpus, []
    if groups := work.groups:
        line = lineage(view, groups, work.queue)
        bounds = [(queue, *bound) for queue in line for bound in groups.bounds(queue, work.pods)]
    for queue, kind, bound in bounds:
        if need > bound + 1e-6:
            evidence = f"it needs {gpus(need)}, and the {kind} of {objects.title(queue)} is {bound:g}{said}"
            return Symptom("quota-too-small", work.subject, evidence, objects.name(queue))
    for queue, kind, bound in bounds:
        if need + allocated(queue) > bound + 1e-6:
            use = f"{objects.title(queue)} has {allocated(queue):g} of its {kind} of {bound:g} in use"
            return Symptom("quota-in-use", work.subject, f"it needs {gpus(need)}; {use}{said}", objects.name(queue))
    # Every scheduler is asked, because a snapshot may hold a pod without its group.
    if any(scheduler.blames_quota(work.group, said) for scheduler in group_schedulers().values()):
        evidence = f"it needs {gpus(need)}, and waits on the quota of the queue {work.queue}, not on nodes{said}"
        known = signatures.explain(work.subject, said)
        return Symptom("quota-in-use", work.subject, evidence, next_step=known.next_step if known else "")
    return None
