"""The facts about work and pods that violations carry, and that known defects can match."""

from collections.abc import Sequence

from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.violations import Facts, as_facts
from gpu_conformance.model.work import Work

PODS_SHOWN = 8


def work_facts(work: Work) -> Facts:
    names = ("kind", "pods", "gpus", "gang", "devices", "share", "memory", "cores")
    return as_facts({name: value for name in names if (value := getattr(work, name)) not in (None, "")})


def pod_facts(pods: Sequence[Obj], *reasons: str) -> Facts:
    """`states` has one word for each pod. `reason` has only what the cluster said, in its own words."""
    pods = pods[:PODS_SHOWN]
    exits = [
        objects.dig(container, state, "terminated", "exitCode")
        for pod in pods
        for container in describe.container_statuses(pod)
        for state in ("state", "lastState")
    ]
    return {
        "names": " ".join(map(objects.name, pods)),
        "states": " ".join(map(_state, pods)),
        "reason": " | ".join(dict.fromkeys(filter(None, [*reasons, *map(describe.pod_reason, pods)]))),
        "exit_code": str(next(filter(None, exits), 0)),
    }


def _state(pod: Obj) -> str:
    if objects.is_deleting(pod):
        return "Terminating"
    return objects.phase(pod) if objects.node_of(pod) else "Unbound"
