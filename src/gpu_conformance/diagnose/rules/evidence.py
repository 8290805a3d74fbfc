"""Reports what the input lacks, so that an empty diagnosis is not mistaken for a healthy cluster."""

from collections.abc import Iterator

from gpu_conformance.adapter import registry
from gpu_conformance.devices.reader import A_CLAIM
from gpu_conformance.devices.selectable import RESOURCES
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Severity, Symptom
from gpu_conformance.diagnose.gpu_nodes import gpu_evidence
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube import objects

CODES = ("input-skipped", "input-incomplete", "device-not-covered", "too-little-evidence")


def observe(view: View) -> Iterator[Symptom]:
    for gap in view.snapshot.gaps:
        yield Symptom("input-skipped" if gap.harmless else "input-incomplete", gap.source, gap.reason)
    for pod in [pod for pod in view.all(types.POD) if not objects.is_finished(pod)]:
        devices = registry.devices()
        others = [held.resource for held in devices.known_holdings(pod) if held.resource not in RESOURCES]
        for asked in [*(resource for resource in devices.unknown(pod) if resource != A_CLAIM), *others]:
            severity: Severity = "info" if objects.node_of(pod) else "warning"
            yield Symptom("device-not-covered", objects.title(pod), f"it asks for {asked}", asked, severity)
    nodes = view.all(types.NODE)
    if any(machine.gpu_count and machine.gpus for machine in view.machines.values()):
        return
    if not any(gpu_evidence(view, node) and objects.dig(node, "status", "allocatable") for node in nodes):
        seen = f"none of the {len(nodes)} nodes shows a GPU" if nodes else "there are no Node objects"
        yield Symptom("too-little-evidence", "the input", f"{seen}, and there is no complete nvidia-smi output")
    elif not view.all(types.POD) and not view.snapshot.pod_rows and not view.knows_all(types.POD):
        yield Symptom("too-little-evidence", "the input", "there are GPU nodes, and no pods or nvidia-smi output")
