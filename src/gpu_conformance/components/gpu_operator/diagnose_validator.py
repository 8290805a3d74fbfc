"""Validators that do not complete."""

import re
from collections.abc import Iterator

from gpu_conformance.diagnose.finding import Symptom
from gpu_conformance.diagnose.rules.stack import StackPod, stack_pods
from gpu_conformance.diagnose.view import STARTING_SECONDS, View

_STEPS = {
    "driver-validation": "Read the log of the driver's pod on the node: the driver is not loaded.",
    "toolkit-validation": "Read the log of the container toolkit's pod on the node, and check the runtime's config.",
    "cuda-validation": "Read the log of nvidia-cuda-validator, and check the Fabric state in `nvidia-smi -q`.",
    "plugin-validation": "Read the log of the device plugin's pod on the node: it offers no usable GPU.",
}
# The validator waits at its first step while the driver is built and loaded.
_VALIDATING_SECONDS = 600


def observe(view: View) -> Iterator[Symptom]:
    pods = stack_pods(view, lambda name, _: name.startswith(("nvidia-operator-validator", "nvidia-cuda-validator")))
    cuda_failures = [pod for pod in pods if pod.is_failing and pod.row.name.startswith("nvidia-cuda-validator")]
    cuda_fails_on, stuck_on = {pod.row.node for pod in cuda_failures}, set()
    for pod in pods:
        if pod.row.name.startswith("nvidia-operator-validator") and pod.row.status.startswith("Init:"):
            stuck_on.add(pod.row.node)
            yield _stuck(view, pod, pod.row.node in cuda_fails_on)
    for pod in cuda_failures:
        if pod.row.node not in stuck_on:
            yield _stuck(view, pod, cuda_fails=True)


def _stuck(view: View, pod: StackPod, cuda_fails: bool) -> Symptom:
    row = pod.row
    done = re.fullmatch(r"Init:([0-3])/4", row.status)
    step = pod.step or (list(_STEPS)[int(done[1])] if done else "cuda-validation" if cuda_fails else "")
    evidence = f"{row.name} is {row.status}" + (f" at the step {step}" if step else "; a table does not show the step")
    machine = view.machines.get(row.node) or view.machines.get(row.name)
    logged = machine.validator_errors if machine else []
    evidence += pod.detail + "".join(f"; its log says: {line}" for line in logged)
    limit = _VALIDATING_SECONDS if step == "driver-validation" else STARTING_SECONDS
    is_young = not pod.is_failing and not cuda_fails and row.age_seconds is not None and row.age_seconds < limit
    subject = f"Node {row.node}" if row.node else pod.title
    advice = _STEPS.get(step, "Run `kubectl describe` on the pod to see which init container fails, and read its log.")
    return Symptom("validator-stuck", subject, evidence, step, "info" if is_young else None, advice)
