"""The little Markdown that the generated pages need."""

from collections.abc import Iterable, Sequence


def page(title: str, source: str, *blocks: str) -> str:
    notice = f"<!-- `make docs` writes this page from {source}. -->"
    return "\n\n".join([f"# {title}", notice, *filter(None, blocks)]) + "\n"


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(" ".join(str(cell).split()).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(head), "|---" * len(head) + "|", *map(line, rows)])
