import subprocess
import sys
from dataclasses import replace

import pytest

from gpu_conformance.model.results import NOT_SELECTED, ComponentInfo, KnownDefect, Waiver
from gpu_conformance.report.terminal import summary

DEFECT = KnownDefect("K-1", "It adds up wrongly.")


def lines(run, width=100):
    return [" ".join(line.split()) for line in summary(run, width, False).splitlines()]


@pytest.fixture
def profiled(make_run, make_case):
    known = {"status": "failed", "profile": "sharing", "excused": True}
    return make_run(
        make_case(profile="core"),
        make_case(profile="core", component="kueue"),
        make_case("GANG-001", profile="gang"),
        make_case("GANG-007", **known | {"profile": "gang"}, level="SHOULD", known_defect=DEFECT),
        *(make_case(f"SHARE-00{n}", **known, known_defect=replace(DEFECT, cause=f"cause {n}")) for n in (1, 2, 3)),
        make_case("QUOTA-001", profile="quota"),
        make_case("QUOTA-001", "failed", profile="quota", component="kueue", excused=True, waiver=Waiver("Q*", "why")),
        unrun_by_profile={"kai": {"quota": 1, "volumes": 4}, "kueue": {"gang": 2}},
    )


def test_it_leads_with_the_outcome_and_then_the_profiles(profiled):
    shown = lines(profiled)

    assert shown[0] == "PASSED: no new failure (4 passed, 4 known defects, 1 waived); left out: 7 unselected MUST cases"
    start = shown.index("embedded kai kueue")
    assert shown[start + 1] == "fake GPUs v1.0.0 v1.0.0"
    assert shown[start + 3 : start + 7] == [
        "core pass pass",
        "gang pass* not tested",
        "quota partial 1 waived",
        "sharing 3 defects -",
    ]
    assert "QUOTA-001-kueue: why" in shown


def test_new_failures_come_first_and_then_what_to_do(profiled, make_case):
    new = make_case("SHARE-004", "failed", profile="sharing", message="two pods on a card\nand much more")

    shown = lines(replace(profiled, cases=(*profiled.cases, new)))

    assert shown[0] == "FAILED: 1 new failure"
    assert "sharing 4 failed -" in shown
    assert shown[2:6] == ["New failures", "SHARE-004-kai: two pods on a card", "", "What to do"]


@pytest.mark.parametrize(
    ("excuse", "headline", "cell"),
    [({}, "FAILED: 1 new failure", "1 failed"), ({"known_defect": DEFECT, "excused": True}, "PASSED", "pass*")],
)
def test_a_failure_outside_the_verdict_shows_in_its_profile(make_run, make_case, excuse, headline, cell):
    run = make_run(make_case(profile="core"), make_case("B-1", "failed", profile="core", counts=False, **excuse))

    shown = lines(run)

    assert shown[0].startswith(headline)
    assert f"core {cell}" in shown
    assert run.verdict("kai") == "conformant"


@pytest.mark.parametrize(
    ("case", "problems", "headline"),
    [
        ({"status": "other"}, (), "INCOMPLETE: ALLOC-001-kai: no reason was given"),
        ({"status": "failed", "known_defect": DEFECT}, (), "FAILED: 1 known defect"),
        ({}, ("the run was interrupted",), "INCOMPLETE: the run was interrupted"),
    ],
)
def test_the_headline_says_why_a_run_failed(make_run, make_case, case, problems, headline):
    assert lines(make_run(make_case(**case), problems=problems))[0] == headline


def test_a_component_that_was_left_out_has_one_line(make_run, make_case):
    components = {"kai": ComponentInfo("v1", "official"), "kueue": ComponentInfo("", "none", absent=NOT_SELECTED)}
    components["hami"] = ComponentInfo("", "none", absent="hami v2 is not found. " + "Because. " * 40)
    skipped = [
        make_case(f"A-{n}", "skipped", component="hami", message="hami is not in the cluster") for n in range(50)
    ]

    shown = lines(make_run(make_case(profile="core"), *skipped, components=components))

    assert [line[:21] for line in shown[1:] if "hami" in line or "kueue" in line] == ["hami v2 is not found."]
    assert shown[0].endswith("; left out: hami")


def test_any_number_of_failures_fits_a_screen(make_run, make_case):
    cases = [make_case(f"A-{n}", status, message=f"{n} " * 99) for n in range(200) for status in ("failed", "other")]

    shown = lines(make_run(*cases))

    assert len(shown) <= 36
    assert sum(line.endswith("more, on the page") for line in shown) == 2


@pytest.mark.parametrize("width", [40, 60, 120])
def test_lines_fit_the_width(sample, profiled, width, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    assert max(len(line) for run in (sample, profiled) for line in summary(run, width, False).splitlines()) <= width


def test_only_the_caller_decides_on_colour(sample, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b" not in summary(sample, 80, False)
    assert summary(sample, 80, True).startswith("\x1b[1;31mFAILED")


def test_rich_markup_stays_text(make_run, make_case):
    text = "[/red]:smile:[b]"
    case = make_case(status="failed", component=text, message=text, profile="core")
    assert summary(make_run(case), 120, False).count(text) == 3


def test_importing_the_summary_does_not_import_rich():
    code = "import sys, gpu_conformance.report.terminal; print('rich' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
