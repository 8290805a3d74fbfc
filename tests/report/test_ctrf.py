import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.errors import BadInput
from gpu_conformance.model.results import Case
from gpu_conformance.model.violations import Violation
from gpu_conformance.report import ctrf


@pytest.fixture
def read(tmp_path):
    def read_back(content):
        content = json.dumps(content) if isinstance(content, dict) else content
        path = tmp_path / "report.json"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ctrf.read(path)

    return read_back


@pytest.fixture
def minimal():
    test = {"status": "passed", "extra": {"id": "A-1", "component": "kai", "level": "MUST"}}
    components = {"kai": {"version": "v1", "source": "official", "verdict": "partial"}}
    extra = {"format": 1, "target": "kind", "gpus": "fake", "components": components}
    return {"results": {"tests": [test], "extra": extra}}


def test_a_run_reads_back_unchanged(sample, read):
    assert read(ctrf.render(sample)) == sample


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(message=st.text(st.characters()), seconds=st.floats(0, 1e6), counts=st.booleans())
def test_a_case_passes_through_json_unchanged(make_case, timeline, message, seconds, counts):
    case = make_case(message=message, seconds=seconds, counts=counts, diagnosis=(message,), timeline=timeline)
    plain = ctrf.case_to_json(case)
    assert json.loads(json.dumps(plain)) == plain
    assert ctrf.case_from_json(plain) == case


def test_the_public_fields_are_where_other_programs_look(sample):
    report = json.loads(ctrf.render(sample))
    results = report["results"]
    assert report["reportFormat"] == "CTRF"
    assert results["summary"] == {
        **{"tests": 8, "passed": 3, "failed": 2, "skipped": 2, "pending": 0, "other": 1},
        **{"start": 1_790_000_000_250, "stop": 1_790_000_095_500},
    }
    assert results["extra"].items() >= {"format": 1, "target": "embedded", "gpus": "fake"}.items()
    kai = {"version": "v0.16.9", "source": "go-module", "verdict": "not-conformant"}
    assert results["extra"]["components"]["kai"].items() >= kai.items()
    (known,) = [test for test in results["tests"] if "known_defect" in test["extra"]]
    assert (known["name"], known["status"], known["duration"]) == ("GANG-002-kai", "failed", 12_000)
    assert known["extra"].items() >= {"id": "GANG-002", "component": "kai", "level": "MUST"}.items()


def test_a_report_of_the_first_release_still_opens(saved_report, sample):
    assert ctrf.read(saved_report) == sample


def test_a_report_with_only_the_required_fields_reads(minimal, read):
    assert read(minimal).cases == (Case("A-1", "kai", "MUST", "", "", "passed"),)


def test_a_violation_keeps_all_its_fields(make_case):
    violation = Violation("starved", (), "it waits")

    plain = ctrf.case_to_json(make_case(violations=(violation,)))

    assert plain["extra"]["violations"] == [{"rule": "starved", "subjects": [], "message": "it waits"}]
    assert ctrf.case_from_json(plain).violations == (violation,)


def test_a_byte_order_mark_and_windows_line_endings_read_the_same(sample, read):
    assert read(ctrf.render(sample).replace("\n", "\r\n").encode("utf-8-sig")) == sample


def test_a_report_cut_short_is_called_so(make_run, make_case, read):
    run = make_run(make_case(message='caf\u00e9, "a}"', seconds=1.5e-7, counts=False))
    text = ctrf.render(run).rstrip()
    for length in range(1, len(text), 3):
        with pytest.raises(BadInput, match="report is cut short"):
            read(text[:length])


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        pytest.param(" \n", "is empty", id="empty"),
        pytest.param("<testsuites/>", "it is not JSON", id="xml"),
        pytest.param(b"\x1f\x8b\x08\xff", "it is not JSON", id="binary"),
        pytest.param("{}".encode("utf-16"), "it has no results.extra.format", id="utf-16"),
        pytest.param("[1]", "not a gpu-conformance report", id="list"),
        pytest.param('{"results": {"tool": {"name": "jest"}}}', "written by 'jest'", id="other-tool"),
        pytest.param('{"results": {"extra": {"format": 2}}}', "format 2 is newer", id="newer"),
        pytest.param('{"results": {"extra": {"format": true}}}', "not the number 1", id="odd-format"),
        pytest.param('{"a": 1,\n oops\n}', "broken JSON at line 2", id="broken"),
        pytest.param("[" * 200_000, "nested too deeply", id="deep"),
        pytest.param("1" * 10_000, "number that is too long", id="long-number"),
    ],
)
def test_other_files_are_refused_by_name(read, content, complaint):
    with pytest.raises(BadInput, match=f"report.json: .*{complaint}"):
        read(content)


@pytest.mark.parametrize(("field", "value"), [("status", "green"), ("attachments", 1), ("extra", [])])
def test_a_damaged_field_is_named(minimal, read, field, value):
    minimal["results"]["tests"][0][field] = value
    with pytest.raises(BadInput, match=rf"damaged report: results\.tests\[0\]\.{field}: "):
        read(minimal)


@pytest.mark.parametrize(("field", "value"), [("seconds", float("nan")), ("id", ""), ("known_defect", True)])
def test_a_damaged_field_under_extra_is_named(minimal, read, field, value):
    minimal["results"]["tests"][0]["extra"][field] = value
    with pytest.raises(BadInput, match=rf"damaged report: results\.tests\[0\]\.extra\.{field}: "):
        read(minimal)


def test_a_start_that_is_no_date_is_refused(minimal, read):
    minimal["results"]["extra"]["start"] = 1e300
    with pytest.raises(BadInput, match=r"damaged report: results\.extra\.start: "):
        read(minimal)


def test_a_huge_file_is_refused(tmp_path):
    path = tmp_path / "huge.json"
    with path.open("wb") as file:
        file.truncate(ctrf.MAX_BYTES + 1)
    with pytest.raises(BadInput, match="too large"):
        ctrf.read(path)
