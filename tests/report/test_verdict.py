"""A pass needs evidence for the whole plan, and every output says the same."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from gpu_conformance.cli.main import main
from gpu_conformance.model.results import (
    Case,
    ClusterInfo,
    ComponentInfo,
    KnownDefect,
    Named,
    NodeInfo,
    NodeResult,
    Run,
    RunPlan,
    Waiver,
)
from gpu_conformance.model.verdict import decide
from gpu_conformance.qualify.decision import decision_on
from gpu_conformance.report import ctrf, files, terminal
from gpu_conformance.report.outcome import verdict_of

HARMLESS = [
    {"status": "passed"},
    {"status": "passed", "level": "SHOULD"},
    {"status": "skipped", "message": "it needs a real GPU"},
    {"status": "failed", "excused": True, "known_defect": KnownDefect("KAI-1", "a cause")},
    {"status": "failed", "excused": True, "waiver": Waiver("*", "a reason")},
]
quick = settings(derandomize=True, database=None, max_examples=15, deadline=None, phases=[Phase.generate])


def case(id, status="passed", **fields):
    return Case(id, "kai", **{"level": "MUST", "subject": "gang", "requirement": "It MUST.", "status": status} | fields)


@st.composite
def passing_runs(draw):
    kinds = [HARMLESS[0], *draw(st.lists(st.sampled_from(HARMLESS), max_size=5))]
    cases, cluster = [case(f"A-{number}", **fields) for number, fields in enumerate(kinds)], None
    if names := [f"gpu-{number}" for number in range(draw(st.integers(0, 3)))]:
        by_node = tuple(NodeResult(name, "passed", coverage="probed") for name in names)
        cases += [case(check, profile="hardware", by_node=by_node) for check in ("GPU-002", "GPU-004")]
        nodes = tuple(map(NodeInfo, names))
        cluster = ClusterInfo("prod", "https://eks.example", "v1", "me", nodes, ("GPU-002", "GPU-004"), min_coverage=1)
    planned = tuple(case.name for case in cases)
    plan = RunPlan(planned, (Named("kai", planned),), is_sign_off=bool(cluster))
    components = {"kai": ComponentInfo("v1", "official")}
    return Run("embedded", "fake", 1, 2, components, tuple(draw(st.permutations(cases))), cluster=cluster, plan=plan)


def passes(run, whole):
    """What each output says."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files.write(run, folder / "new")
        (folder / "old").write_text(ctrf.render(whole))
        texts = {file.name: file.read_text() for file in (folder / "new").rglob("*.*")}
        extra = json.loads(texts["report.json"])["results"]["extra"]
        junit = ElementTree.fromstring(texts["junit.xml"])
        return {
            "exit code": verdict_of(run).exit_code == 0,
            "passed": extra["passed"],
            "result": extra["result"] == "passed",
            "not_shown": not extra["not_shown"],
            "accepted": extra.get("accepted", extra["passed"]),
            "junit": junit.get("errors") == junit.get("failures") == "0",
            "allure": "gpu-conformance-result.json" not in texts,
            "markdown": texts["summary.md"].startswith(("## GPU conformance: PASSED", "## GPU conformance: ACCEPTED")),
            "page": 'GPU conformance: <a class="no-worse"' in texts["index.html"],
            "terminal": terminal.summary(run, 120, False).startswith(("PASSED", "ACCEPTED")),
            "read back": verdict_of(ctrf.read(folder / "new" / "report.json")).has_passed,
            "compare": main(["compare", str(folder / "old"), str(folder / "new")]) == 0,
            "qualify": decision_on(whole, run, [], {}).word == "go",
        }


@quick
@given(passing_runs())
def test_a_whole_run_passes_in_every_output(run):
    assert [name for name, has_passed in passes(run, run).items() if not has_passed] == []


@quick
@given(passing_runs(), st.data())
def test_dropping_any_result_gives_no_pass_in_any_output(run, data):
    dropped = data.draw(st.sampled_from(run.cases))

    rest = replace(run, cases=tuple(case for case in run.cases if case is not dropped))

    assert [name for name, has_passed in passes(rest, run).items() if has_passed] == []
    assert dropped.name in {item.subject for item in verdict_of(rest).not_shown}


@quick
@given(passing_runs().filter(lambda run: run.cluster), st.data())
def test_dropping_any_result_of_a_node_gives_no_pass_in_any_output(run, data):
    chosen = data.draw(st.sampled_from([case for case in run.cases if case.by_node]))
    dropped = data.draw(st.sampled_from(chosen.by_node))
    fewer = replace(chosen, by_node=tuple(result for result in chosen.by_node if result is not dropped))

    rest = replace(run, cases=tuple(fewer if case is chosen else case for case in run.cases))

    assert [name for name, has_passed in passes(rest, run).items() if has_passed] == []


@quick
@given(passing_runs(), st.data())
def test_stopping_at_any_point_gives_no_pass_in_any_output(run, data):
    """Before its last case, the plan alone must show it. After that, the draft says that the run has not finished."""
    done = data.draw(st.integers(0, len(run.cases)))
    problems = ("the run has not finished",) if done == len(run.cases) else ()

    stopped = replace(run, cases=run.cases[:done], problems=problems)

    assert [name for name, has_passed in passes(stopped, run).items() if has_passed] == []


def test_no_plan_and_no_evidence_is_no_pass():
    assert decide([], []).result == "incomplete"


@pytest.mark.parametrize(
    ("second", "named", "result", "subjects"),
    [
        (case("B-1", "skipped"), (), "passed", []),
        (case("B-1", "skipped", required=True), (), "incomplete", ["B-1-kai"]),
        (case("B-1", "other"), (), "incomplete", ["B-1-kai"]),
        (case("B-1", "skipped"), (Named("sharing", ("B-1-kai",)),), "incomplete", ["sharing"]),
        (case("B-1"), (Named("jobs.yaml", reason="it is empty"),), "incomplete", ["jobs.yaml"]),
        (case("B-1", "failed"), (Named("jobs.yaml", reason="it is empty"),), "failed", ["jobs.yaml"]),
    ],
)
def test_what_is_not_shown(make_run, second, named, result, subjects):
    verdict = verdict_of(make_run(case("A-1"), second, plan=RunPlan(("A-1-kai", "B-1-kai"), named)))

    assert (verdict.result, [item.subject for item in verdict.not_shown]) == (result, subjects)


@pytest.mark.parametrize(
    ("more", "problems", "code"),
    [
        ([case("B-1")], (), 0),
        ([case("B-1", "failed", level="SHOULD")], (), 0),
        ([case("B-1", "failed")], (), 1),
        ([case("B-1", "failed", counts=False)], (), 1),
        ([case("B-1", "other")], (), 1),
        ([], ("the API server has stopped answering",), 1),
    ],
)
def test_compare_and_qualify_agree(make_run, tmp_path, more, problems, code):
    old, new = make_run(case("A-1")), make_run(case("A-1"), *more, problems=problems)
    files.write(old, tmp_path / "old")
    files.write(new, tmp_path / "new")

    assert main(["compare", str(tmp_path / "old"), str(tmp_path / "new")]) == code
    assert decision_on(old, new, [], {}).verdict.exit_code == code
