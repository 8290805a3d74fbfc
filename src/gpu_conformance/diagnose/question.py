"""Explains one job: the objects that it owns, and the findings that affect it."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from gpu_conformance.adapter import registry
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.codes import CODES
from gpu_conformance.diagnose.extension import extensions
from gpu_conformance.diagnose.finding import Finding, Symptom, some
from gpu_conformance.diagnose.rules import gathered, observations, safe_line
from gpu_conformance.diagnose.rules.stack import pod_state
from gpu_conformance.diagnose.snapshot import Snapshot
from gpu_conformance.diagnose.view import View
from gpu_conformance.diagnose.waiting import group_of, group_schedulers, is_unplaced
from gpu_conformance.errors import BadInput
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig
from gpu_conformance.text import nearest

_SHORT = {"po": "pod", "deploy": "deployment", "sts": "statefulset", "ds": "daemonset"}
_SHORT_OF_CRDS = {"vcjob": "job", "wl": "workload"}
_FOR_ALL_WORK = ("component-down", "webhook-no-endpoints", "queue-cycle")
_NEEDS_NODES = {"no-eligible-node", "gpus-in-use", "too-few-gpus", "request-impossible"}
_NEEDS_NODES |= {"gang-does-not-fit", "gang-too-large"}
_LINES = 8


@dataclass(frozen=True)
class Answer:
    trail: list[str]
    """The state of the job, its queues, its groups and its pods."""
    findings: list[Finding]


def answer(snapshot: Snapshot, target: str, namespace: str) -> Answer:
    """`target` is written as for kubectl, such as `job/train`. Raises BadInput if the snapshot does not have it."""
    view = View(snapshot)
    family = _family(view, target, namespace)
    pods = [obj for obj in family if obj["kind"] == "Pod"]
    groups = [group_of(view, pod, scheduler) for pod in pods for scheduler in group_schedulers().values()]
    by_title = {objects.title(obj): obj for obj in (*family, *filter(None, groups)) if obj["kind"] != "Pod"}
    others = list(by_title.values())
    queues = {objects.title(queue): queue for obj in others for queue in _queues(view, obj)}
    own = {*map(objects.title, (*others, *pods)), *queues}
    own |= {f"Node {objects.node_of(pod)}" for pod in pods if objects.occupies_node(pod)}
    found = observations(view, registry.known_defects())
    codes = {seen.code for seen in found if seen.subject in own}
    is_stuck = any(map(is_unplaced, pods)) or (not pods and not any(objects.is_true(obj, "Complete") for obj in others))

    def is_relevant(seen: Symptom) -> bool:
        if seen.subject in own or seen.code == "input-incomplete" or (seen.node and f"Node {seen.node}" in own):
            return True
        if seen.code == "known-defect":
            return any(code in seen.evidence for code in codes)
        if not is_stuck or (seen.severity or CODES[seen.code].severity) != "error":
            return False
        if seen.subject.startswith("Node ") or "nvidia-" in seen.subject:
            return not codes.isdisjoint(_NEEDS_NODES)
        return seen.code in _FOR_ALL_WORK

    states = Counter(pod_state(view, pod).row.status for pod in pods)
    nodes = sorted({objects.node_of(pod) for pod in pods} - {""})
    trail = [f"{objects.title(obj)}: {_state(obj)}" for obj in (*others[:_LINES], *queues.values())]
    trail.append(f"Pods: {some(f'{count} {state}' for state, count in states.most_common()) or 'none'}")
    trail[-1] += f", on {some(nodes)}" if nodes else ""
    return Answer(list(map(safe_line, trail)), gathered(view, filter(is_relevant, found)))


def _family(view: View, target: str, namespace: str) -> list[Obj]:
    """Returns the object and all that it owns. An owner that is not in the snapshot is found by its children."""
    word, _, name = target.partition("/")
    word = word.partition(".")[0].lower()
    word = (_SHORT | _SHORT_OF_CRDS).get(word, word)
    inside = [obj for obj in view.snapshot.objects if objects.namespace(obj) == namespace and obj["kind"] != "Event"]
    children: dict[tuple[str, str], list[Obj]] = defaultdict(list)
    for obj in inside:
        for owner in objects.owners(obj):
            kind, parent = owner.get("kind", ""), owner.get("name", "")
            children[("Deployment", parent.rpartition("-")[0]) if kind == "ReplicaSet" else (kind, parent)].append(obj)
    keys = [*((obj["kind"], objects.name(obj)) for obj in inside), *children]
    of_kind = [key for key in keys if word in (key[0].lower(), types.plural(key[0]))]
    waiting = [key for key in dict.fromkeys(of_kind) if key[1] == name]
    if not waiting:
        hint = f"; {nearest(name, [key[1] for key in of_kind[:20]])}" if of_kind else ""
        raise BadInput(f"there is no {target} in the namespace {namespace}, or it may not be read{hint}")
    family = {id(obj): obj for obj in inside if (obj["kind"], objects.name(obj)) in waiting}
    for key in waiting:
        for child in children.pop(key, ()):
            family[id(child)] = child
            waiting.append((child["kind"], objects.name(child)))
    return list(family.values())


def _queues(view: View, obj: Obj) -> list[Obj]:
    found = [queue for extension in extensions() if extension.queues_of for queue in extension.queues_of(view, obj)]
    schedulers = [scheduler for scheduler in group_schedulers().values() if scheduler.group_type == types.type_of(obj)]
    found += [view.get(scheduler.queue_type, dig(obj, "spec", "queue", default="")) for scheduler in schedulers]
    return list(filter(None, found))


def _state(obj: Obj) -> str:
    conditions = dig(obj, "status", "conditions", default=())
    phase = dig(obj, "status", "phase") or dig(obj, "status", "state")
    words = ["suspended" if dig(obj, "spec", "suspend") else "", phase]
    words += [f"{condition.get('type')}={condition.get('status')}" for condition in conditions[-3:] if not phase]
    return ", ".join(filter(None, words)) or "exists"
