from dataclasses import replace

import pytest

from gpu_conformance.model.results import Case, ComponentInfo, Configuration, KnownDefect, Run, Waiver
from gpu_conformance.qualify import outputs
from gpu_conformance.qualify.decision import RERUNS, decision_on
from gpu_conformance.report import files


def run(**statuses):
    cases = (
        Case(f"{name}-001", "kai", "MUST", "gang", "It MUST.", status, message="seen")
        for name, status in statuses.items()
    )
    return Run("embedded", "fake", 0, 1, {}, tuple(cases))


GOOD, BAD = run(A="passed", B="passed"), run(A="passed", B="failed")


def test_a_fix_is_a_go():
    decision = decision_on(BAD, GOOD, [(BAD, GOOD)], {"upgrade": run(UPGRADE="passed")})

    assert decision.against == ()
    assert [change.case.id for change in decision.comparison.of("fixed")] == ["B-001"]


def test_a_regression_that_repeats_is_a_no_go():
    assert decision_on(GOOD, BAD, [(GOOD, BAD)] * 2, {}).against == (
        "B-001-kai passed -> failed: seen. Evidence: candidate/index.html",
    )


def test_a_reason_names_the_cause_and_the_run_that_has_the_evidence():
    failure = replace(
        BAD.cases[1],
        message="Expected: it runs.\nSeen after 30 s: it waits.\n  more",
        known_defect=KnownDefect("KAI-1", "It miscounts."),
        evidence={"Events": "evidence/B-001-kai/events.txt"},
    )
    bad = replace(BAD, cases=(BAD.cases[0], failure))

    (reason,) = decision_on(BAD, GOOD, [(GOOD, bad)] * 2, {}).against

    assert "Expected: it runs. Seen after 30 s: it waits. (known defect KAI-1). Cause: It miscounts." in reason
    assert reason.endswith("Evidence: candidate-rerun-1/evidence/B-001-kai")


def test_the_fixes_are_listed_by_defect_and_a_changed_failure_is_noted():
    def failing(*defects):
        cases = [replace(BAD.cases[1], id=f"B-{n}", known_defect=defect) for n, defect in enumerate(defects)]
        return replace(GOOD, cases=(GOOD.cases[0], *cases))

    first, second = KnownDefect("KAI-1", "It miscounts."), KnownDefect("KAI-2", "It leaks.")
    old, new = failing(first, first, second), failing(None, None, None)
    new = replace(new, cases=(*(replace(case, status="passed") for case in new.cases[:3]), new.cases[3]))

    decision = decision_on(old, new, [(old, new)] * 2, {})

    assert decision.fixes == ["KAI-1 (B-0-kai and 1 more): It miscounts."]
    assert decision.remarks == ["B-2-kai fails on both sides, but no longer by KAI-2: seen"]


def decision_after(baseline, candidate, bad=BAD, **options):
    """Each letter is a try: F fails, and p passes."""
    (old, new), *reruns = [
        [bad if letter == "F" else GOOD for letter in pair] for pair in zip(baseline, candidate, strict=True)
    ]
    return decision_on(old, new, reruns, {}, **options)


@pytest.mark.parametrize(
    ("baseline", "candidate", "word"),
    [
        ("ppp", "FFp", "no go"),
        ("ppp", "Fpp", "no go"),
        ("pFp", "FFF", "no go"),
        ("Fpp", "pFF", "no go"),
        ("pFp", "Fpp", "go"),
        ("pFF", "Fpp", "go"),
        ("Fpp", "ppp", "go"),
    ],
)
def test_failing_more_often_than_the_baseline_is_a_regression(baseline, candidate, word):
    decision = decision_after(baseline, candidate)

    rates = f"failed {candidate.count('F')} of 3 tries, and {baseline.count('F')} of 3 on the baseline"
    assert len(baseline) == 1 + RERUNS
    assert decision.word == word
    assert rates in (decision.races if word == "go" else decision.against)[0]


def test_a_listed_race_is_a_regression_unless_the_baseline_is_known_to_have_it():
    race = replace(BAD, cases=(BAD.cases[0], replace(BAD.cases[1], known_defect=KnownDefect("X", "why", True))))

    assert decision_after("ppp", "FFp", race).word == "no go"
    assert decision_after("ppp", "FFp", race, is_race_of_baseline=bool).word == "go"
    assert decision_after("ppp", "FFF", race, is_race_of_baseline=bool).word == "no go"


def test_a_value_that_changed_and_did_not_run_is_a_no_go():
    def with_cdi(text):
        own = Configuration("", (), {"cdi.enabled": "false"}, {"cdi.enabled": text} if text else {})
        return replace(GOOD, components={"kai": ComponentInfo("v1", "official", configurations={"own": own})})

    assert decision_on(with_cdi("true"), with_cdi("true"), [], {}).word == "go"
    assert "cdi.enabled: unset -> true was not tested" in decision_on(with_cdi(""), with_cdi("true"), [], {}).against[0]


def test_an_upgrade_that_fails_or_does_not_run_is_a_no_go():
    for status in ("failed", "other", "skipped"):
        assert "UPGRADE-001-kai" in decision_on(GOOD, GOOD, [], {"upgrade": run(UPGRADE=status)}).against[0]


def test_a_run_that_broke_or_passed_nothing_is_a_no_go():
    assert decision_on(GOOD, replace(GOOD, problems=("the run was interrupted",)), [], {}).against
    assert decision_on(run(A="failed"), run(A="failed"), [], {}).against == ("the candidate passed no case",)
    assert decision_on(run(A="passed"), BAD, [], {}).against


def test_no_go_without_evidence():
    outside = replace(GOOD, cases=tuple(replace(case, counts=False) for case in GOOD.cases))

    assert "count towards no verdict" in decision_on(outside, outside, [], {}).against[0]
    assert "kueue differs between the sides" in decision_on(GOOD, GOOD, [], {}, changed=["kai", "kueue"]).against[0]


def test_a_go_on_a_selection_says_how_little_it_covers():
    assert decision_on(GOOD, GOOD, [], {}).headline == "go"
    assert decision_on(GOOD, replace(GOOD, unrun={"kai": 90}), [], {}).headline == "go, on only 2 of 92 MUST cases"


def test_regression_checks_decide_although_they_count_towards_no_verdict():
    good, bad = (replace(side, cases=tuple(replace(case, counts=False) for case in side.cases)) for side in (GOOD, BAD))
    options = {"changed": ["kai"], "regression_checks": {"A-001", "B-001"}}

    assert decision_on(bad, good, [], {}, **options).word == "go"
    assert decision_on(good, bad, [], {}, **options).against[0].startswith("B-001-kai passed -> failed")


def test_a_waived_failure_is_no_reason_against():
    def waived(failing):
        return replace(failing, cases=tuple(replace(case, waiver=Waiver("*", "why")) for case in failing.cases))

    assert decision_on(GOOD, waived(BAD), [], {"upgrade": waived(run(UPGRADE="failed"))}).against == ()
    assert decision_on(run(A="passed"), waived(BAD), [], {}).against == ()


def test_every_output_leads_with_a_no_go_for_the_upgrade(tmp_path, capsys):
    outputs.write(decision_on(GOOD, GOOD, [], {"upgrade": run(UPGRADE="failed")}), [], tmp_path)

    texts = {file.name: file.read_text() for file in tmp_path.iterdir()} | {"terminal": capsys.readouterr().out}
    assert texts["terminal"].startswith("Decision: no go\n")
    assert texts["comparison.md"].startswith("## GPU conformance: no go\n\n### Why\n\n- `UPGRADE-001-kai is failed")
    assert texts["decision.json"].startswith('{\n  "decision": "no go"')
    assert "<title>GPU conformance: no go</title>" in texts["index.html"]
    assert not [name for name, text in texts.items() if "No regressions" in text]


def test_an_earlier_go_does_not_outlive_bad_input(user):
    folder = user.folder / "qualified"
    outputs.write(decision_on(GOOD, GOOD, [], {}), [], folder)
    files.write(GOOD, folder / "candidate")

    assert user.command("qualify", "--baseline=kia", "--candidate=kai", "--report-dir", folder).code == 2

    own = sorted(set(folder.iterdir()) - {folder / "previous-report"})
    assert [file.name for file in own] == ["comparison.md", "decision.json", "index.html"]
    assert all("no decision" in file.read_text() and "kia" in file.read_text() for file in own)
    assert (folder / "previous-report" / "candidate" / "report.json").exists()


def test_bad_input_is_refused_before_any_run(user):
    outcome = user.command("qualify", "--baseline", "kia=v0.15.2", "--candidate", "kai")

    assert outcome.code == 2
    assert "did you mean 'kai'" in outcome.output


def configured(base, *features, **settings):
    info = ComponentInfo("v1", "official", configurations={"own": Configuration("", features, settings)})
    return replace(base, components={"kai": info})


def test_a_lost_feature_is_a_no_go_unless_it_is_waived():
    old, new = configured(GOOD, "gpuSharing", sharing="true"), configured(GOOD, "more")

    decision = decision_on(old, new, [], {})

    assert decision.against == ("kai gpuSharing is on in the baseline, and off in the candidate",)
    assert decision.comparison.set_up == ("kai sharing: true -> unset",)
    assert decision_on(old, new, [], {}, waivers=[Waiver("kai gpuSharing", "on purpose")]).against == ()


def test_a_job_of_the_site_may_be_removed_but_must_not_stop_running():
    def site(**statuses):
        return replace(GOOD, cases=tuple(replace(case, profile="site") for case in run(**statuses).cases))

    both = site(A="passed", B="passed")

    assert decision_on(both, site(A="passed"), [], {}, changed=["kai"]).against == ()
    assert decision_on(both, site(A="passed", B="skipped"), [], {}).against == ("B-001-kai passed -> skipped: seen",)
    for fewer in (run(C="passed"), replace(site(A="passed"), unrun_by_profile={"kai": {"site": 1}})):
        assert "B-001-kai passed -> absent: not in the new report" in decision_on(both, fewer, [], {}).against
