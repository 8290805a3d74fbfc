"""What the input leaves out, so that silence is not taken for health."""

from collections.abc import Iterator

from gpu_conformance.cluster import objects
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Observation
from gpu_conformance.diagnose.gpu_nodes import gpu_sign
from gpu_conformance.diagnose.view import View


def observe(view: View) -> Iterator[Observation]:
    for gap in view.snapshot.gaps:
        yield Observation("input-skipped" if gap.harmless else "input-incomplete", gap.source, gap.reason)
    nodes = view.all(types.NODE)
    if any(machine.gpu_count and machine.gpus for machine in view.machines.values()):
        return
    if not any(gpu_sign(view, node) and objects.dig(node, "status", "allocatable") for node in nodes):
        seen = f"none of the {len(nodes)} nodes shows a GPU" if nodes else "there are no Node objects"
        yield Observation("too-little-evidence", "the input", f"{seen}, and there is no whole nvidia-smi output")
    elif not view.all(types.POD) and not view.snapshot.pod_rows and not view.knows_all(types.POD):
        yield Observation("too-little-evidence", "the input", "there are GPU nodes, and no pods or nvidia-smi output")
