"""Renders docs/reference/known-defects.md."""

from collections.abc import Sequence

from docs_source.markdown import page, table
from gpu_conformance.adapter.registry import adapters
from gpu_conformance.model.defects import Defect
from gpu_conformance.model.results import SEVERITIES
from gpu_conformance.settings import STOCK

_TEXT = """\
These failures have been traced to the component. A failure counts as a known defect only if its check, its release and
its [violation](../how-to/add-a-scheduler.md#list-known-defects) all match. A race fails only some runs; any other
defect fails every run. If a range of releases has no end, no tested release fixes the defect.
See [when a known defect fails a run](running.md#what-fails-a-run).
The severities are model-labelled. The workarounds follow from the causes, and most have not been tested."""
_HOW = """\
To reproduce a defect, name its release and one of its checks:

```sh
gpu-conformance run --stack {component}={version} -k {check} --require-all
```"""


def render(defects: Sequence[Defect]) -> str:
    head = ("Defect", "Releases", "Checks", "Severity", "Cause", "Workaround", "Reproduce")
    sections = [
        f"## {name}\n\n" + table(head, map(_row, own))
        for name in adapters()
        if (own := [defect for defect in defects if defect.component == name])
    ]
    first = next(defect for defect in defects if defect.component != STOCK)
    how = _HOW.format(component=first.component, version=first.versions[-1], check=first.checks[0])
    return page("Known defects", "each component's defects.yaml", _TEXT, how, *sections)


def _row(defect: Defect) -> tuple[str, ...]:
    name = (f"[{defect.id}]({defect.link})" if defect.link else defect.id) + (" (race)" if defect.race else "")
    findings = "".join(f" Finding: `{code}`." for code in defect.findings)
    checks = ", ".join(defect.checks) or "only [the explorer](../how-to/explore.md)"
    checks += f", by {defect.form}" if defect.form else ""
    checks += ", or any other" if defect.in_any_case else ""
    severity = f"{SEVERITIES.get(defect.severity, 'unrated')}, with {defect.affects}"
    return name, defect.releases, checks, severity, defect.cause + findings, defect.workaround, defect.reproduce
