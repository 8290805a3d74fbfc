"""Diagnoses KAI: its Config and shards must become ready, and its queues must form a tree."""

from collections.abc import Iterator

from gpu_conformance.adapter.component import PodGroups
from gpu_conformance.components.kai.kinds import GROUP, QUEUE_LABEL
from gpu_conformance.diagnose.extension import Extension
from gpu_conformance.diagnose.finding import Symptom
from gpu_conformance.diagnose.rules.queues import lineage
from gpu_conformance.diagnose.scalars import message, number, word
from gpu_conformance.diagnose.shapes import AMOUNTS, STATUS, numbers
from gpu_conformance.diagnose.view import SETTLING_SECONDS, STARTING_SECONDS, View, created
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import condition, condition_text, dig

_UNSETTLED = {"Deployed": "False", "Available": "False", "DependenciesFulfilled": "False", "Reconciling": "True"}
_NON_PREEMPTIBLE = 100
_CONFIG, _SHARD = "Config.kai.scheduler", "SchedulingShard.kai.scheduler"
_QUEUE, _GROUP = "Queue.scheduling.run.ai", "PodGroup.scheduling.run.ai"
_CONDITION = {"message": message, "reasons": [{"reason": word, "message": message}]}
EXTENSION = Extension(
    annotations=r"kai\.scheduler/|(gpu-fraction|gpu-memory|gpu-fraction-num-devices|pod-group-name)$",
    shapes={
        _CONFIG: STATUS,
        _SHARD: STATUS,
        _QUEUE: {
            "spec": {"parentQueue": word, "resources": {"gpu": numbers("quota limit")}},
            "status": {"allocated": AMOUNTS},
        },
        _GROUP: {"spec": {"queue": word, "minMember": number}, "status": {"schedulingConditions": [_CONDITION]}},
    },
)


class KaiGroups(PodGroups):
    group_type, queue_type = _GROUP, _QUEUE
    group_annotation, queue_label = GROUP, QUEUE_LABEL
    parent_field = "parentQueue"
    has_strict_tree = True

    def bounds(self, queue: Obj, pods: list[Obj]) -> Iterator[tuple[str, float]]:
        """-1 means unlimited. Only work that cannot be preempted must stay within the quota."""
        is_guaranteed = any(dig(pod, "spec", "priority", default=0) >= _NON_PREEMPTIBLE for pod in pods)
        for kind in ("limit", "quota") if is_guaranteed else ("limit",):
            if (bound := dig(queue, "spec", "resources", "gpu", kind, default=-1)) >= 0:
                yield kind, bound

    def blames_quota(self, group: Obj | None, said: str) -> bool:
        return bool(_reasons(group) & {"OverLimit", "NonPreemptibleOverQuota"})

    def blames_missing_queue(self, group: Obj | None) -> bool:
        return "QueueDoesNotExist" in _reasons(group)


def _reasons(group: Obj | None) -> set[str]:
    conditions = dig(group, "status", "schedulingConditions", default=[])[-1:]
    return {reason.get("reason", "") for found in conditions for reason in found.get("reasons", ())}


def observe(view: View) -> Iterator[Symptom]:
    for obj in view.all(_CONFIG) + view.all(_SHARD):
        yield from _unsettled(view, obj)
    yield from _cycles(view)


def _unsettled(view: View, obj: Obj) -> Iterator[Symptom]:
    for kind, bad in _UNSETTLED.items():
        if (found := condition(obj, kind)).get("status") == bad:
            evidence, limit = condition_text(found), STARTING_SECONDS
            if objects.is_true(obj, "Available"):
                evidence, limit = f"{evidence}, although Available=True", SETTLING_SECONDS
            severity = view.severity_by_age(found.get("lastTransitionTime"), limit)
            yield Symptom("not-settled", objects.title(obj), evidence, severity=severity, component="kai")
            return
    if "status" not in obj and view.snapshot.taken_at:
        severity = view.severity_by_age(created(obj), STARTING_SECONDS)
        yield Symptom("not-settled", objects.title(obj), "its operator has written no status", severity=severity)


def _cycles(view: View) -> Iterator[Symptom]:
    groups = KaiGroups()
    for queue in view.all(groups.queue_type):
        line = lineage(view, groups, objects.name(queue))
        if groups.parent_of(line[-1]) == objects.name(queue):
            path = " > ".join(objects.name(ancestor) for ancestor in [*line, queue])
            yield Symptom("queue-cycle", objects.title(queue), f"its parents run in a circle: {path}")
