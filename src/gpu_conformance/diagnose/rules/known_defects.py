"""Listed defects of the versions that run here, where a finding that goes with one is present."""

from collections.abc import Iterable, Iterator

from gpu_conformance.defects import Defect
from gpu_conformance.diagnose.codes import CODES
from gpu_conformance.diagnose.finding import Observation, some
from gpu_conformance.diagnose.versions import versions
from gpu_conformance.diagnose.view import View


def observe(view: View, found: list[Observation], known: Iterable[Defect]) -> Iterator[Observation]:
    running = versions(view)
    # A state that was lowered to a note may yet pass, and is no sign of a defect.
    signs = {
        (seen.code, seen.component) for seen in found if seen.severity != "info" or CODES[seen.code].severity == "info"
    }
    for defect in known:
        matching = [code for code in defect.findings if signs & {(code, ""), (code, defect.component)}]
        if matching and (version := running.get(defect.component)) in defect.versions:
            evidence = f"{defect.id} shows as {some(matching)}: {defect.cause} {defect.link}"
            step = f"It is known in {', '.join(defect.versions)}. Check that the cause fits, then try another release."
            yield Observation("known-defect", f"{defect.component} {version}", evidence, defect.id, next_step=step)
