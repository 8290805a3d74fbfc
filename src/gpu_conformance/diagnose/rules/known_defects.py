"""Reports a known defect if its version is running and a finding matches it."""

import re
from collections.abc import Iterable, Iterator

from gpu_conformance.diagnose.codes import CODES
from gpu_conformance.diagnose.finding import Symptom, some
from gpu_conformance.diagnose.versions import versions
from gpu_conformance.diagnose.view import View
from gpu_conformance.model.defects import Defect


def observe(view: View, found: list[Symptom], known: Iterable[Defect]) -> Iterator[Symptom]:
    running = versions(view)
    # A state that was lowered to a note may be transient, so it is not evidence of a defect.
    persistent = [seen for seen in found if seen.severity != "info" or CODES[seen.code].severity == "info"]
    for defect in known:
        shown = {
            seen.code
            for seen in persistent
            if seen.component in ("", defect.component) and re.search(defect.evidence, seen.evidence)
        }
        matching = [code for code in defect.findings if code in shown]
        if matching and defect.holds_for(version := running.get(defect.component, "")):
            evidence = f"{defect.id} shows as {some(matching)}: {defect.cause} {defect.link}"
            step = f"The defect is known {defect.releases}. Check that the cause fits, then try another release."
            yield Symptom("known-defect", f"{defect.component} {version}", evidence, defect.id, next_step=step)
