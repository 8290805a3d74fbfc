from pathlib import Path
from xml.etree import ElementTree

import pytest

from gpu_conformance.errors import BadInput
from gpu_conformance.model.results import ComponentInfo, KnownDefect, Mark, Timeline, Waiver
from gpu_conformance.report import ctrf, files, junit, markdown, terminal

NAMES = ["index.html", "junit.xml", "report.json", "summary.md"]


def test_a_second_run_replaces_the_first(sample, make_run, tmp_path):
    folder = tmp_path / "not" / "yet"
    files.write(make_run(), folder)
    files.write(sample, folder)
    assert sorted(path.name for path in folder.iterdir()) == NAMES
    assert ctrf.read(folder / "report.json") == sample


def test_a_full_disk_leaves_the_old_report_whole(sample, make_run, tmp_path, monkeypatch):
    def fill_up(path, text, encoding):
        path.write_bytes(text[:10].encode())
        raise OSError(28, "No space left on device")

    files.write(sample, tmp_path)
    monkeypatch.setattr(Path, "write_text", fill_up)
    with pytest.raises(BadInput, match="cannot be written: No space left"):
        files.write(make_run(), tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == NAMES
    assert ctrf.read(tmp_path / "report.json") == sample


def test_secrets_and_control_characters_reach_no_report(make_run, make_case, tmp_path):
    text = "pass\x1b[31mword=hunter2hunter2 \x00\udc80 https://me:hunter2@registry.test"
    (tmp_path / "log.txt").write_text(text, errors="replace")
    case = make_case(
        status="failed",
        message=text,
        trace=text,
        rerun=text,
        diagnosis=(text,),
        evidence={text: "log.txt"},
        known_defect=KnownDefect("K-1", text),
        timeline=Timeline(1, {text: 1}, marks=(Mark(0, "fault", text),)),
    )
    run = make_run(case, components={"kai": ComponentInfo(text, "supplied")}, problems=(text,))
    files.write(run, tmp_path)
    for output in [*((tmp_path / name).read_text() for name in NAMES), terminal.summary(run, 500, False)]:
        assert "registry.test" in output
        assert not [bad for bad in ("hunter2", "\x1b", "\x00", "\\u001b") if bad in output]
    ElementTree.parse(tmp_path / "junit.xml")


def test_junit_counts_a_defect_that_is_not_excused_as_a_failure_and_other_as_an_error(sample):
    root = ElementTree.fromstring(junit.render(sample))
    assert {case.get("name"): case[0].tag for case in root.iter("testcase") if len(case)} == {
        "DEV-001-kubernetes": "skipped",
        "DEV-001-kai": "skipped",
        "GANG-002-kai": "failure",
        "QUOTA-001-kueue": "error",
        "QUOTA-002-kueue": "failure",
        "problem-1": "error",
    }
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["9", "2", "2"]
    kai = root.find("testsuite[@name='kai']")
    assert [kai.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    assert "Known defect SAMPLE-1" in kai.findtext(".//failure")
    assert "Rerun: gpu-conformance run" in kai.findtext(".//failure")


def test_junit_is_not_red_for_what_the_run_excused(make_run, make_case):
    known = make_case("A-1", "failed", known_defect=KnownDefect("K-1", "a cause"), excused=True)
    waived = make_case("A-2", "failed", waiver=Waiver("A-2-*", "a reason"), excused=True)

    root = ElementTree.fromstring(junit.render(make_run(known, waived)))

    assert (root.get("failures"), root.get("errors")) == ("0", "0")
    messages = [skipped.get("message") for skipped in root.iter("skipped")]
    assert messages == ["failed. Known defect K-1: a cause", "failed. Waived: a reason"]


def test_text_from_the_cluster_stays_text_in_the_markdown(make_run, make_case):
    run = make_run(make_case(status="failed", profile="core", component="a|b", message="@all <img> `x`\n# more"))

    text = markdown.render(run)

    assert "- `` ALLOC-001-a|b: @all <img> `x` ``\n" in text
    assert "| `a\\|b v1.0.0` |" in text


def test_markup_stays_text_in_junit(make_run, make_case):
    text = '"]]></failure><x a="&amp;'
    root = ElementTree.fromstring(junit.render(make_run(make_case(status="failed", message=text))))
    assert root.find(".//failure").get("message") == text
