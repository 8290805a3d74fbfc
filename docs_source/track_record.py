"""Renders docs/reference/track-record.md."""

from collections.abc import Sequence

from docs_source.markdown import page, table
from gpu_conformance.model.defects import Defect

_TEXT = """\
[The explorer](../how-to/explore.md) can find these [known defects](known-defects.md). To reproduce one, pass its
options to `gpu-conformance run --require-all`. A race may need several runs."""


def render(defects: Sequence[Defect]) -> str:
    found = sorted(
        (defect for defect in defects if defect.explored or defect.found_by_explorer),
        key=lambda defect: not defect.found_by_explorer,
    )
    head = ("Defect", "First found by", "Upstream report", "Options")
    return page("Track record", "each component's defects.yaml", _TEXT, table(head, map(_row, found)))


def _row(defect: Defect) -> tuple[str, ...]:
    link = f"[#{defect.link.rpartition('/')[2]}]({defect.link})" if defect.link else "none linked"
    command = f"--stack {defect.component}={defect.versions[-1]}"
    if defect.checks:
        command += f" -k {defect.checks[0]}-{defect.component}" + (" -m scale" if "SCALE" in defect.checks[0] else "")
    else:
        command += " -m explore --explore-minutes 30"
    return (
        defect.id + (" (race)" if defect.race else ""),
        "the explorer" if defect.found_by_explorer else "a check",
        link,
        f"`{command}`",
    )
