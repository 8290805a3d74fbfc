"""docs/reference/track-record.md."""

from collections.abc import Sequence

from docs_source.markdown import page, table
from gpu_conformance.model.defects import Defect

_TEXT = """\
These are the [known defects](known-defects.md) that [the explorer](../how-to/explore.md) has found, or
has met since a check found them.
Each command follows `gpu-conformance run --require-all`. A race may need several runs."""


def render(defects: Sequence[Defect]) -> str:
    met = sorted(
        (each for each in defects if each.explored or each.found_by_explorer),
        key=lambda each: not each.found_by_explorer,
    )
    head = ("Defect", "Found here by", "Upstream report", "Shown by")
    return page("Track record", "each component's defects.yaml", _TEXT, table(head, map(_row, met)))


def _row(defect: Defect) -> tuple[str, ...]:
    link = f"[#{defect.link.rpartition('/')[2]}]({defect.link})" if defect.link else "none linked"
    command = f"--stack {defect.component}={defect.versions[-1]} -k {defect.checks[0]}-{defect.component}"
    command += " -m scale" * defect.checks[0].startswith("SCALE")
    return (
        defect.id + " (race)" * defect.race,
        "the explorer" if defect.found_by_explorer else "a check",
        link,
        f"`{command}`",
    )
