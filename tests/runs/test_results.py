"""What a run reports, and its exit code."""

import json
import re
import shlex
from xml.etree import ElementTree

import pytest

from gpu_conformance.layout import DATA

SLOW_CLEAN_UP = '''
import time

import pytest


@pytest.mark.check("OWN-SLOW", level="MUST")
def test_slow_clean_up(component):
    """Its clean-up MUST take a while."""
    component.afterwards(lambda: time.sleep(2))
'''


@pytest.fixture(scope="module")
def mixed(keeper, own_checks):
    """One case of each status, from a user's own checks."""
    return keeper.run(*own_checks, "-k", "not OWN-HOLD")


def allure_results(outcome):
    results = [json.loads(file.read_text()) for file in outcome.report_dir.glob("allure-results/*-result.json")]
    return {result["name"].partition(":")[0]: result for result in results}


def test_report_json_tells_the_four_statuses_apart(mixed, local_target):
    assert mixed.code == 1
    assert mixed.statuses == {
        "OWN-PASS-kubernetes": "passed",
        "OWN-FAIL-kubernetes": "failed",
        "OWN-SKIP-kubernetes": "skipped",
        "OWN-BUG-kubernetes": "other",
    }
    assert mixed.case("OWN-SKIP-kubernetes")["message"] == "it needs a second rack"
    extra = mixed.report["results"]["extra"]
    assert (extra["format"], extra["target"], extra["gpus"]) == (1, local_target, "fake")
    assert mixed.components["kubernetes"]["verdict"] == "not-conformant"
    assert mixed.components["kubernetes"]["version"].startswith("v1.")


def test_failure_carries_its_reason_and_evidence(mixed):
    case = mixed.case("OWN-FAIL-kubernetes")

    assert "Insufficient nvidia.com/gpu" in case["message"]
    evidence = "".join((mixed.report_dir / each["path"]).read_text() for each in case["attachments"])
    assert "FailedScheduling" in evidence
    assert f"Rerun: {case['extra']['rerun']}" in mixed.output


def test_rerun_command_runs_that_case_alone(keeper, mixed):
    program, *args = shlex.split(mixed.case("OWN-FAIL-kubernetes")["extra"]["rerun"])

    again = keeper.spawn("-m", program.replace("-", "_"), *args).finish()

    assert again.statuses == {"OWN-FAIL-kubernetes": "failed"}


def test_junit_xml_has_the_same_cases(mixed):
    cases = ElementTree.parse(mixed.report_dir / "junit.xml").iter("testcase")

    marks = {case.get("name"): {child.tag for child in case} & {"failure", "error", "skipped"} for case in cases}
    tags = {"passed": set(), "failed": {"failure"}, "skipped": {"skipped"}, "other": {"error"}}
    assert marks == {name: tags[status] for name, status in mixed.statuses.items()}


def test_allure_results_have_steps_and_attachments(mixed):
    results = allure_results(mixed)

    assert {name: result["status"] for name, result in results.items()} == mixed.statuses | {
        "OWN-BUG-kubernetes": "broken"
    }
    failed = results["OWN-FAIL-kubernetes"]
    assert [step["status"] for step in failed["steps"] if step["name"].startswith("eventually")] == ["passed", "failed"]
    assert failed["attachments"]
    assert all((mixed.report_dir / "allure-results" / each["source"]).exists() for each in failed["attachments"])


def test_require_all_fails_a_run_with_a_skipped_must(keeper, own_checks):
    args = [*own_checks, "-k", "OWN-PASS or OWN-SKIP"]

    lenient, strict = keeper.run(*args), keeper.run(*args, "--require-all")

    assert (lenient.code, strict.code) == (0, 1)
    assert lenient.components["kubernetes"]["verdict"] == "partial"
    assert strict.not_shown == {"OWN-SKIP-kubernetes": "it needs a second rack"}
    assert strict.output.splitlines()[-1].startswith("GPU conformance: INCOMPLETE: OWN-SKIP-kubernetes")


def test_a_named_profile_that_has_no_case_is_not_shown(keeper):
    outcome = keeper.run("--stack=kubernetes", "--profile=preemption,gang")

    assert (outcome.code, outcome.result, list(outcome.not_shown)) == (1, "incomplete", ["gang"])
    assert set(outcome.statuses.values()) == {"passed"}


@pytest.mark.by_hand
def test_two_workers_give_one_report(keeper):
    names = {f"ALLOC-00{number}-kubernetes" for number in range(1, 5)}

    outcome = keeper.run("--stack", "kubernetes", "-n", "2", "-v", "-k", " or ".join(names))

    assert outcome.code == 0
    assert outcome.statuses == dict.fromkeys(names, "passed")
    assert set(allure_results(outcome)) == names
    assert "[gw0]" in outcome.output
    assert "[gw1]" in outcome.output
    assert len(keeper.clusters()) == 1


@pytest.mark.by_hand
def test_smoke_workers_share_one_cluster_and_give_the_verdicts_of_one_process(keeper):
    smoke = ["--stack", "kubernetes", "-m", "smoke", "-v"]

    alone, shared = keeper.run(*smoke), keeper.run(*smoke, "-n", "2")

    assert shared.code == 0
    assert shared.statuses == alone.statuses
    assert len(re.findall(r"starting the \w+ cluster: done", shared.output)) == 1
    assert "[gw0]" in shared.output
    assert "[gw1]" in shared.output
    assert len(keeper.clusters()) == 1


def test_durations_charge_the_clean_up_to_the_teardown(keeper):
    check = keeper.write("slow/test_slow.py", SLOW_CLEAN_UP)

    outcome = keeper.run(check, "--stack", "kubernetes", "--durations=0", "--durations-min=0")

    seconds = {phase: float(text) for text, phase in re.findall(r"^([\d.]+)s (\w+) ", outcome.output, re.M)}
    assert outcome.code == 0
    assert seconds["teardown"] >= 2
    assert seconds["call"] >= 0


def test_pytest_in_the_checkout_takes_settings_from_elsewhere(keeper):
    # pytest takes the value for a test path, and looks for its root and its pytest.ini from there.
    args = ["--settings", keeper.settings_file(), "--target", keeper.target, "--stack", "kubernetes", "-m", "smoke"]

    outcome = keeper.spawn("-m", "pytest", *args, "-k", "ALLOC-001", "-p", "no:cacheprovider", cwd=DATA).finish()

    assert outcome.code == 0
    assert outcome.statuses == {"ALLOC-001-kubernetes": "passed"}


def test_collecting_starts_nothing_and_ignores_the_folder(user):
    user.write("conftest.py", "raise SystemExit('the conftest.py of another project was loaded')")
    user.write("test_other.py", "def test_other(): pass")

    outcome = user.run("--collect-only", "-q", "--stack", "kai")

    assert outcome.code == 0
    assert "[ALLOC-001-kai]" in outcome.output
    assert "-kueue]" not in outcome.output
    assert "test_other.py" not in outcome.output
    assert not user.state.exists()
    assert not outcome.report_dir.exists()


@pytest.mark.parametrize(
    ("args", "settings", "reason"),
    [
        (["-k", "ALLOC-00"], {"pool": {"nodes": [{"gpus": 0}]}}, "no node of its pool advertises a GPU"),
        (["-k", "GPU-005", "--require-all"], {}, "it needs a real GPU"),
    ],
)
def test_a_run_that_judged_nothing_fails_and_says_why(keeper, args, settings, reason):
    outcome = keeper.run("--stack", "kubernetes", *args, settings=settings)

    assert outcome.code == 1
    assert outcome.result == "incomplete"
    assert reason in next(iter(outcome.not_shown.values()))


def test_with_no_n_the_run_has_workers_and_says_each_thing_once(embedded_only, user):
    outcome = user.run("--stack", "kubernetes", "--profile", "core", "-v")

    said = re.findall(r"gpu-conformance: (.*)", outcome.output)
    assert outcome.code == 0
    assert re.fullmatch(r"plan: \d+ cases, 2 workers, on embedded", said[0])
    assert "[gw1]" in outcome.output
    assert len(set(said)) == len(said)
    assert outcome.components["kubernetes"]["profiles"]["core"] == "conformant"


@pytest.mark.by_hand
def test_x_ends_a_run_with_chosen_workers_as_it_ends_one_without(embedded_only, user, own_checks):
    outcome = user.run(*own_checks, "--with-catalogue", "-k", "not OWN-HOLD", "-x")

    assert "workers, on embedded" in outcome.output
    assert (outcome.code, outcome.problems) == (1, [])
    assert not user.clusters()


def test_n_0_stays_serial(user):
    run = user.start("run", "--stack", "kubernetes", "-n", "0")

    run.wait_for("cases, one at a time")


def test_a_kept_cluster_is_used_in_place_of_workers(keeper):
    outcome = keeper.run("--stack", "kubernetes", "--setup-plan")

    assert "cases, one at a time" in outcome.output
    assert "using the kept cluster" in outcome.output
