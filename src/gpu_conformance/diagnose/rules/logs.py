"""Known failures in logs and bare messages."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator

from gpu_conformance.diagnose import signatures, types
from gpu_conformance.diagnose.finding import Observation
from gpu_conformance.diagnose.gpu_nodes import advertised, gpu_sign
from gpu_conformance.diagnose.signatures import Signature
from gpu_conformance.diagnose.snapshot import Machine, Sighting
from gpu_conformance.diagnose.view import View

# The objects say whether these last, which a line in a controller's log cannot.
_SHOWN_BY_OBJECTS = ("created", "admitted", "scheduled", "started")


def observe(view: View) -> Iterator[Observation]:
    for machine in view.machines.values():
        stored = [Sighting(row.id, "", line) for line in machine.failures for row, _ in signatures.matches(line)]
        by_log: dict[str, list[Observation]] = defaultdict(list)
        for sighting in (*stored, *machine.sightings):
            by_log[sighting.source] += _observed(view, machine, sighting)
        for found in by_log.values():
            yield from signatures.clearest(found)


def _observed(view: View, machine: Machine, sighting: Sighting) -> Iterator[Observation]:
    node, signature = view.get(types.NODE, machine.name), signatures.table().get(sighting.signature)
    name = machine.name if node or machine.gpus else ""
    subject = f"Node {machine.name}" if name or not sighting.source else sighting.source
    if not signature and sighting.line:
        yield Observation("unknown-error", subject, sighting.line, node=name)
    elif signature and not _has_passed(view, machine, sighting, signature):
        seen = signature.observed(subject, sighting.line, sighting.details, name)
        is_harmless = node and signature.code == "plugin-failed" and not gpu_sign(view, node)
        yield dataclasses.replace(seen, severity="info") if is_harmless else seen


def _has_passed(view: View, machine: Machine, sighting: Sighting, signature: Signature) -> bool:
    node = view.get(types.NODE, machine.name)
    is_working = node and advertised(node) and advertised(node) == advertised(node, "capacity")
    return bool(
        sighting.has_passed
        or (signature.cleared_by in _SHOWN_BY_OBJECTS and view.knows_all(types.POD))
        # The driver's own container fails this way until it has loaded the driver.
        or (signature.cleared_by == "nvidia-smi" and machine.gpu_count)
        or (is_working and "previous" in sighting.source)
    )
