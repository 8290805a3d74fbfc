"""Reads a case's evidence files for a page, within a budget."""

from dataclasses import dataclass
from pathlib import Path

from gpu_conformance.model.results import Case
from gpu_conformance.report.scrub import scrubbed

FILE_BYTES = 64 * 2**10
PAGE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Excerpt:
    title: str
    file: str
    text: str
    note: str = ""


def excerpts(case: Case, folder: Path, limit: int) -> list[Excerpt]:
    return [Excerpt(title, file, *_read(folder, file, limit)) for title, file in case.evidence.items()]


def bytes_per_file(files: int) -> int:
    return min(FILE_BYTES, PAGE_BYTES // max(files, 1))


def _read(folder: Path, file: str, limit: int) -> tuple[str, str]:
    try:
        path = (folder / file).resolve()
        # A report may come from someone else, and must not pull this machine's files into a page.
        if not path.is_relative_to(folder.resolve()):
            return "", "not shown: it lies outside the report folder"
        if any(part.startswith(".") for part in path.relative_to(folder.resolve()).parts):
            return "", "not shown: it is a hidden file"
        if not path.is_file():
            return "", "not shown: the file is missing"
        size = path.stat().st_size
        with path.open("rb") as stream:
            if size <= limit:
                return scrubbed(stream.read(limit).decode(errors="replace")), ""
            head = stream.read(limit // 4)
            stream.seek(size - (limit - len(head)))
            tail = stream.read(limit - len(head))
    except (OSError, ValueError, RuntimeError):
        return "", "not shown: the file cannot be read"
    # The lines that were cut in two are dropped, because half a secret is not recognised as a secret.
    start, end = head.decode(errors="replace"), tail.decode(errors="replace")
    start = scrubbed(start.rpartition("\n" if "\n" in start else " ")[0])
    end = scrubbed(end.partition("\n")[2]).rpartition("PRIVATE KEY-----")[2]
    return f"{start}\n[...]\n{end}", f"the start and the end of {size:,} bytes"
