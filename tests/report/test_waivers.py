from dataclasses import replace
from datetime import date, timedelta

import pytest

from gpu_conformance.model.results import Waiver
from gpu_conformance.report import changelist, ctrf, waivers
from gpu_conformance.report.comparison import compare
from gpu_conformance.report.outcome import verdict_of

TODAY, YESTERDAY = date.today(), date.today() - timedelta(1)


@pytest.mark.parametrize(
    ("waiver", "status", "excused"),
    [
        (Waiver("ALLOC-001-kai", "r"), "failed", True),
        (Waiver("ALLOC-*", "r", TODAY), "failed", True),
        (Waiver("ALLOC-*", "r", YESTERDAY), "failed", False),
        (Waiver("ALLOC-001", "r"), "failed", False),
        (Waiver("*-kueue", "r"), "failed", False),
        (Waiver("*", "r"), "other", False),
    ],
)
def test_what_a_waiver_excuses(make_case, make_run, waiver, status, excused):
    case = waivers.waived(make_case(status=status), [waiver])

    assert (case.status, verdict_of(make_run(case)).has_passed) == (status, excused)


def test_a_waived_failure_still_counts_against_the_verdict(make_case, make_run):
    run = make_run(waivers.waived(make_case(status="failed", profile="core"), [Waiver("*", "r")]))

    assert (run.verdict("kai"), run.profiles("kai")) == ("not-conformant", {"core": "not-conformant"})


def test_a_waiver_that_excuses_nothing_is_pointed_out(make_case):
    given = [Waiver("A-1-*", "r"), Waiver("A-1-kai", "r", YESTERDAY), Waiver("A-2-kai", "r"), Waiver("B-*", "r")]

    assert waivers.remarks([make_case("A-1", "failed"), make_case("A-2")], given) == [
        f"the waiver for A-1-kai expired on {YESTERDAY}, and excuses nothing",
        "the waiver for A-2-kai matches no failure",
        "the waiver for B-* matches no failure: no case of this run has such a name",
    ]


@pytest.mark.parametrize(
    ("until", "headline"), [(TODAY, "No regressions apart from 1 waived"), (YESTERDAY, "1 regression")]
)
def test_compare_honours_the_waiver_in_a_saved_report_until_it_expires(make_case, make_run, tmp_path, until, headline):
    old = make_case()
    new = replace(old, status="failed", waiver=Waiver("*", "accepted", until), excused=True)
    (tmp_path / "report.json").write_text(ctrf.render(make_run(new)))

    comparison = compare(make_run(old), ctrf.read(tmp_path / "report.json"))

    assert (changelist.headline(comparison), bool(comparison.blockers)) == (headline, until == YESTERDAY)
    assert len(comparison.of("regressed")) == 1
