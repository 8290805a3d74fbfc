"""A damaged report is refused at its first bad entry, and not after an error has been made for each."""

import json

import pytest

from gpu_conformance.errors import BadInput
from gpu_conformance.report import ctrf

MANY = 1000
TIMELINE = ("tests", 4, "extra", "timeline")


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("tests",), [{}] * MANY),
        (("tests", 0, "attachments"), [{}] * MANY),
        (("tests", 0, "extra", "measurements"), dict.fromkeys(map(str, range(MANY)), "x")),
        ((*TIMELINE, "holds"), [{}] * MANY),
        ((*TIMELINE, "marks"), [{}] * MANY),
        (("extra", "components"), {str(number): {} for number in range(MANY)}),
        (("extra", "problems"), [0] * MANY),
    ],
    ids=lambda argument: argument[-1] if isinstance(argument, tuple) else "",
)
def test_only_the_first_bad_entry_is_looked_at(saved_report, tmp_path, place, value):
    document = json.loads(saved_report.read_text())
    part = document["results"]
    for step in place[:-1]:
        part = part[step]
    part[place[-1]] = value

    (tmp_path / "report.json").write_text(json.dumps(document))

    with pytest.raises(BadInput, match="damaged report") as refusal:
        ctrf.read(tmp_path / "report.json")

    assert refusal.value.__context__.error_count() < 10


def test_millions_of_entries_are_not_even_parsed(tmp_path):
    (tmp_path / "report.json").write_text('{"results": {"tests": [' + "{}," * 3_000_000)

    with pytest.raises(BadInput, match="over 1,000,000 objects and lists"):
        ctrf.read(tmp_path / "report.json")
