"""gpu-operator's validator and other pods of the stack that do not start, from objects or from a table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.cluster.objects import dig
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Observation
from gpu_conformance.diagnose.rules.operands import NFD_WORKER, OPERAND
from gpu_conformance.diagnose.snapshot import PodRow
from gpu_conformance.diagnose.view import STARTING_SECONDS, View, created

_STEPS = {
    "driver-validation": "Read the log of the driver's pod on the node: the driver is not loaded.",
    "toolkit-validation": "Read the log of the container toolkit's pod on the node, and check the runtime's config.",
    "cuda-validation": "Read the log of nvidia-cuda-validator, and check the Fabric state in `nvidia-smi -q`.",
    "plugin-validation": "Read the log of the device plugin's pod on the node: it offers no usable GPU.",
}
_STACK = re.compile(
    r"gpu-operator-|kueue-controller-manager|volcano-(?:scheduler|controllers|admission)-(?!init)"
    r"|hami-(?:scheduler|device-plugin)|kai-(?:operator|scheduler)"
)
_FAILING = re.compile(r"Error|BackOff|ErrImage|InvalidImageName|OOMKilled|ExitCode|Signal")
# The validator waits at its first step while the driver is built and loaded.
_VALIDATING_SECONDS = 600


@dataclass(frozen=True)
class _Pod:
    row: PodRow
    step: str = ""
    detail: str = ""


def observe(view: View) -> Iterator[Observation]:
    pods = [
        _from_object(view, pod)
        for pod in view.all(types.POD)
        if _is_of_stack(objects.name(pod), objects.namespace(pod))
    ]
    known = {pod.row.name for pod in pods}
    pods += [
        _Pod(row) for row in view.snapshot.pod_rows if row.name not in known and _is_of_stack(row.name, row.namespace)
    ]
    failing = [pod for pod in pods if _FAILING.search(pod.row.status)]
    cuda_fails_on = {pod.row.node for pod in failing if pod.row.name.startswith("nvidia-cuda-validator")}
    stuck_on = set()
    for pod in pods:
        if pod.row.name.startswith("nvidia-operator-validator") and pod.row.status.startswith("Init:"):
            stuck_on.add(pod.row.node)
            yield _stuck(view, pod, pod.row.node in cuda_fails_on)
    for pod in failing:
        row = pod.row
        if row.name.startswith("nvidia-cuda-validator") and row.node not in stuck_on:
            yield _stuck(view, pod, cuda_fails=True)
        elif "-validator" not in row.name:
            evidence = f"its status is {row.status}" + (f" on node {row.node}" if row.node else "") + pod.detail
            yield Observation(
                "component-down", _title(row), evidence, re.sub(r"(-[a-z0-9]{8,10})?-\w{5}$", "", row.name)
            )


def _is_of_stack(name: str, namespace: str) -> bool:
    own = OPERAND.match(name) or NFD_WORKER.search(name) or _STACK.match(name)
    return bool(own) or name.startswith("nvidia-cuda-validator") or namespace == "kai-scheduler"


def _title(row: PodRow) -> str:
    return f"Pod {row.namespace}/{row.name}" if row.namespace else f"Pod {row.name}"


def _stuck(view: View, pod: _Pod, cuda_fails: bool) -> Observation:
    row = pod.row
    done = re.fullmatch(r"Init:([0-3])/4", row.status)
    step = pod.step or (list(_STEPS)[int(done[1])] if done else "cuda-validation" if cuda_fails else "")
    evidence = f"{row.name} is {row.status}" + (f" at the step {step}" if step else "; a table does not show the step")
    machine = view.machines.get(row.node) or view.machines.get(row.name)
    evidence += pod.detail + "".join(
        f"; its log says: {line}" for line in (machine.validator_errors if machine else ())
    )
    limit = _VALIDATING_SECONDS if step == "driver-validation" else STARTING_SECONDS
    is_young = (
        not _FAILING.search(row.status) and not cuda_fails and row.age_seconds is not None and row.age_seconds < limit
    )
    subject = f"Node {row.node}" if row.node else _title(row)
    advice = _STEPS.get(step, "Run `kubectl describe` on the pod to see which init container fails, and read its log.")
    return Observation("validator-stuck", subject, evidence, step, "info" if is_young else None, advice)


def _from_object(view: View, pod: Obj) -> _Pod:
    """The status as kubectl would print it."""
    age = view.age(created(pod)) if view.snapshot.taken_at else None
    row = PodRow(objects.namespace(pod), objects.name(pod), objects.phase(pod), objects.node_of(pod), age)
    # An evicted pod, or a failed try of a hook, stays on record after its replacement runs.
    if objects.is_deleting(pod) or (objects.is_finished(pod) and "cuda-validator" not in row.name):
        return _Pod(row)
    inits = dig(pod, "status", "initContainerStatuses", default=[]) if row.status != "Running" else []
    for index, status in enumerate(inits):
        if dig(status, "state", "terminated", "exitCode") != 0:
            reason, detail = _trouble(status)
            row.status = f"Init:{reason or f'{index}/{len(inits)}'}"
            return _Pod(row, status.get("name", ""), detail)
    for status in dig(pod, "status", "containerStatuses", default=()):
        reason, detail = _trouble(status)
        if reason:
            row.status = reason
            return _Pod(row, "", detail)
    return _Pod(row)


def _trouble(status: Obj) -> tuple[str, str]:
    """The reason for which a container fails, if it does, and what it said."""
    ended = dig(status, "state", "terminated", default={})
    last = ended or dig(status, "lastState", "terminated", default={})
    waiting = dig(status, "state", "waiting", default={})
    reason = waiting.get("reason", "") if _FAILING.search(waiting.get("reason", "")) else ""
    # Between two crashes a container shows as running.
    if not reason and (ended.get("exitCode") or (last.get("exitCode") and not status.get("ready"))):
        reason = "OOMKilled" if last.get("reason") == "OOMKilled" else "Error"
    said = last.get("message") or waiting.get("message")
    return reason, f": {said}" if said else ""
