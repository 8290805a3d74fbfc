"""Renders docs/reference/troubleshooting.md."""

import re

from docs_source.markdown import page, table
from gpu_conformance.diagnose import signatures

_TEXT = """\
[`diagnose`](../how-to/diagnose.md) recognizes these error messages. Each cause links to the upstream code, guide or bug
report for the step that fails."""


def render() -> str:
    sections = [
        f"## {title}\n\n" + table(("Message", "Cause", "Next step"), map(_row, _rows(name)))
        for name, title in signatures.TABLES.items()
    ]
    return page("Troubleshooting", "src/gpu_conformance/diagnose/data/", _TEXT, *sections)


def _rows(name: str) -> list[signatures.Signature]:
    return [row for row in signatures.table().values() if row.table == name]


def _row(row: signatures.Signature) -> tuple[str, str, str]:
    cause = re.sub(r"\{(\w+)\}", lambda field: field[1].upper(), row.cause)
    first, *others = map(_link, row.source.split())
    linked = f"[{cause}]({first})" + "".join(f" [[{at}]]({link})" for at, link in enumerate(others, start=2))
    return "<br>".join(f"`{_plain(pattern.pattern)}`" for pattern in row.match), linked, row.next


def _link(source: str) -> str:
    if "#" in source:
        return "https://github.com/" + source.replace("#", "/issues/")
    owner, release, path = source.split("/", 2)
    repository, _, tag = release.partition("@")
    return f"https://github.com/{owner}/{repository}/blob/{tag or 'HEAD'}/{path}"


def _plain(pattern: str) -> str:
    """Returns the pattern's literal text, with dots for the parts that vary."""
    pattern = re.sub(r"\\\\(?:\{0,3\}|\?)|\(\?!.*?\)\)?|\(\?:[^()]*\)\?", "", pattern)
    pattern = re.sub(r"\(\?P<(\w+)>(?:[^()]|\([^()]*\))*\)", lambda group: group[1].upper(), pattern)
    pattern = re.sub(r"\.\{1,2\}", "'", pattern)
    pattern = re.sub(r"(?:\[(?:\\.|[^\]])*\]|\\[dSwn1]|\.(?=\{))(?:\{[\d,]+\}\??|\+)?", "...", pattern)
    pattern = re.sub(r"\(\?:([^|()]*)[^()]*\)", r"\1", pattern)
    return re.sub(r"(?:\(?\.\.\.\)?)+", "...", pattern.replace("\\", "").replace("[?", "").replace("?", ""))
