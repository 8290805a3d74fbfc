"""docs/reference/known-defects.md."""

from collections.abc import Sequence

from docs_source.markdown import page, table
from gpu_conformance.adapter.registry import adapters
from gpu_conformance.model.defects import Defect
from gpu_conformance.model.results import SEVERITIES
from gpu_conformance.settings import STOCK

_TEXT = """\
These failures have been traced to the component. A failure counts as one of them only if its check is listed, its
release is in the range, and its [violation](../architecture.md#rules) matches. A race comes and goes, so its case
also passes at times. Any other defect fails its cases on every run of a release in the range, for the cause that is
given. Where the range has no end, no later release that the suite has run is free of it.
[Running the suite](running.md#what-fails-a-run) says when a known defect fails a run.
The severities are model-labelled. The workarounds follow from the causes, and most have not been run."""
_HOW = """\
To see one through the suite, name its release and one of its checks:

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
    first = next(each for each in defects if each.component != STOCK)
    how = _HOW.format(component=first.component, version=first.versions[-1], check=first.checks[0])
    return page("Known defects", "each component's defects.yaml", _TEXT, how, *sections)


def _row(defect: Defect) -> tuple[str, ...]:
    name = (f"[{defect.id}]({defect.link})" if defect.link else defect.id) + " (race)" * defect.race
    findings = "".join(f" Finding: `{code}`." for code in defect.findings)
    checks = ", ".join(defect.checks) + f", by {defect.form}" * bool(defect.form)
    checks += ", or any other" if defect.in_any_case else ""
    severity = f"{SEVERITIES.get(defect.severity, 'unrated')}, with {defect.affects}"
    return name, defect.releases, checks, severity, defect.cause + findings, defect.workaround, defect.reproduce
