"""`merge`, on reports that the plugin's own code writes from invented results."""

import json
import shutil
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.checks import catalogue
from gpu_conformance.cli.main import main
from gpu_conformance.deployment.plan import Request
from gpu_conformance.model.results import NOT_SELECTED, Case, ComponentInfo, Configuration
from gpu_conformance.plugin.items import Collected
from gpu_conformance.plugin.planning import plan_of
from gpu_conformance.plugin.results import Results, report_refusal
from gpu_conformance.plugin.sharding import shard_for
from gpu_conformance.report import ctrf, page
from gpu_conformance.report.folder import ReportFolder
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.waivers import waived

STACK = ("kai", "kueue")
CHECKS = [check for check in catalogue() if check.id in ("ALLOC-001", "GANG-001", "QUOTA-001")]
CASES = {case.name: case for case in (Collected(check, name) for check in CHECKS for name in STACK)}
PASSING = dict.fromkeys(CASES, "passed")
WAIVERS = {
    "waivers": [{"case": "GANG-001-kai", "reason": "known"}, {"case": "X-1", "reason": "old", "until": "2020-01-01"}]
}


@pytest.fixture(scope="session")
def run(parse_options):
    """Reports `statuses` as a run does. With `shard`, only the cases in `own`, or else those of the real split."""

    def write(folder, statuses=PASSING, shard=None, own=None, *, given=None, args=(), stack=STACK, **facts):
        file = folder.parent / "settings.yaml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(yaml.safe_dump(given or {}))
        option = parse_options(f"--stack={','.join(stack)}", *args, *([f"--shard={shard}"] if shard else []))
        request, cases = Request.read("auto", option.stack, file), [CASES[name] for name in statuses]
        record, split = shard_for(option, request, cases) if shard else (None, statuses)
        names = [name for name in statuses if name in (split if own is None else own)]
        results = Results(
            request, record.own_plan(names) if record else plan_of(option, request, cases), folder, 1, record
        )
        for name in names[: facts.get("reached")]:
            case = waived(result(folder, CASES[name], statuses[name]), request.waivers)
            message = {"case": ctrf.case_to_json(case), "run_facts": run_facts(names, **facts), "notes": ["slow disk"]}
            message |= {"coverage": {}, "stale": "", "crashed_controller": ""}
            results.pytest_runtest_logreport(SimpleNamespace(conformance=message))
        if "reached" in facts:
            results.write_draft()
        else:
            results.write(0)
        results.release()
        return folder

    return write


def result(folder, found, status):
    check, evidence, files = found.check, {}, ReportFolder(folder)
    files.add(f"allure-results/{found.name}-result.json", b"{}")
    if status == "failed":
        place = files.place_for_evidence(found.name)
        evidence = {"events.txt": f"{place}/events.txt"}
        for name in ("events.txt", "history.jsonl"):
            files.add(f"{place}/{name}", f"{name} of {found.name}".encode())
    case = Case(check.id, found.component, check.level, check.subject, check.requirement, status, profile=check.profile)
    return replace(case, message="" if status == "passed" else f"it was {status}", evidence=evidence)


def run_facts(names, target="embedded", digest="sha256:1", unavailable=(), broken=(), reached=None):
    needed = {CASES[name].component for name in names}
    absent = {name: "no registry answers" if name in needed else NOT_SELECTED for name in STACK}
    absent = {name: reason for name, reason in absent.items() if name in unavailable or name not in needed}
    present = ComponentInfo("v1.0.0", "official", digest, configurations={"tuned": Configuration("sha256:2")})
    infos = {name: ComponentInfo("", "none", absent=absent[name]) if name in absent else present for name in STACK}
    counted = [case for case in CASES.values() if absent.get(case.component, NOT_SELECTED) == NOT_SELECTED]
    return {
        "target": target,
        "gpus": "fake",
        "components": {name: asdict(info) for name, info in infos.items()},
        "musts": [[case.name, case.component, case.profile] for case in counted],
        "not_installed": {name: "Helm gave up" for name in broken if name not in absent},
    }


def merge(output, *folders):
    return main(["merge", *map(str, folders), f"--report-dir={output}"])


def read(folder):
    return replace(ctrf.read(folder / "report.json"), stop=1)


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(autouse=True)
def no_job_summary(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


@pytest.fixture
def no_page():
    """The page is slow to render, and is a function of the run and its evidence."""
    with mock.patch.object(page, "for_run", return_value="<title>GPU conformance: "):
        yield


@pytest.fixture
def shards(run, tmp_path, no_page):
    statuses = PASSING | {"GANG-001-kueue": "failed"}
    return [run(tmp_path / "artifacts" / f"part-{index}", statuses, f"{index}/2") for index in (1, 2)]


@pytest.mark.usefixtures("no_page")
def test_any_split_merges_into_the_single_run(run):
    statuses = st.sampled_from(["passed", "passed", "failed", "skipped", "other"])
    components = st.sets(st.sampled_from(STACK), max_size=1)

    @settings(derandomize=True, database=None, deadline=None, max_examples=25)
    @given(
        st.dictionaries(st.sampled_from([*CASES]), st.tuples(statuses, st.integers(1, 3)), min_size=1),
        components,
        components,
    )
    def check(plan, unavailable, broken):
        results = {name: "skipped" if CASES[name].component in unavailable else plan[name][0] for name in plan}
        facts = {"given": WAIVERS, "unavailable": unavailable, "broken": broken}
        with tempfile.TemporaryDirectory() as folder:
            top = Path(folder)
            single = read(run(top / "single", results, **facts))
            own = {index: [name for name in plan if plan[name][1] == index] for index in (3, 1, 2)}
            parts = [run(top / str(index), results, f"{index}/3", names, **facts) for index, names in own.items()]

            assert merge(top / "merged", *parts) == verdict_of(single).exit_code
            assert read(top / "merged") == single

    check()


def test_the_merged_folder_has_the_files_of_a_single_run(run, tmp_path, capsys):
    statuses = PASSING | {"GANG-001-kueue": "failed", "ALLOC-001-kai": "failed"}
    with mock.patch("time.time", return_value=2):
        single = contents(run(tmp_path / "single", statuses))
        parts = [run(tmp_path / str(index), statuses, f"{index}/2") for index in (1, 2)]
    for part in parts:
        (part / ".gpu-conformance-files").unlink()  # actions/upload-artifact leaves out hidden files
    before = list(map(contents, parts))

    assert merge(tmp_path / "merged", *parts) == 1

    merged = contents(tmp_path / "merged")
    assert b"kueue=v1.0.0 (official)" in merged.pop("allure-results/environment.properties")
    assert {*single.pop(".gpu-conformance-files").split()} < {*merged.pop(".gpu-conformance-files").split()}
    assert merged == single
    assert b"events.txt of GANG-001-kueue" in merged["index.html"]
    assert capsys.readouterr().out.startswith("FAILED: 2 new failures")
    assert list(map(contents, parts)) == before


@pytest.mark.usefixtures("no_page")
def test_a_shard_answers_only_for_its_own_cases(run, tmp_path):
    statuses = PASSING | {"ALLOC-001-kai": "skipped"}

    shard = read(run(tmp_path / "1", statuses, "1/2", ["ALLOC-001-kai", "ALLOC-001-kueue"], given=WAIVERS))
    only_skips = read(run(tmp_path / "2", statuses, "1/2", ["ALLOC-001-kai"]))

    assert verdict_of(shard).has_passed and verdict_of(only_skips).has_passed
    assert shard.verdict("kueue") == "partial"
    assert shard.notes == ("slow disk", "the waiver for X-1 expired on 2020-01-01, and excuses nothing")
    assert "PASSED (shard 1 of 2, not the whole result)" in (tmp_path / "1" / "summary.md").read_text()


@pytest.mark.usefixtures("no_page")
def test_a_named_component_with_no_case_in_any_shard_is_not_shown(run, tmp_path):
    shard = read(run(tmp_path / "1", shard="1/2", stack=[*STACK, "volcano"]))

    assert [item.subject for item in verdict_of(shard).not_shown] == ["volcano"]


@pytest.mark.usefixtures("no_page")
def test_a_shard_that_is_missing_or_did_not_finish_is_named(run, tmp_path):
    whole, empty = run(tmp_path / "1", shard="1/4", own=CASES), run(tmp_path / "2", shard="2/4", own=[])
    killed = run(tmp_path / "killed", shard="3/4", own=CASES, reached=1)

    assert merge(tmp_path / "a", whole, empty) == merge(tmp_path / "b", empty, killed) == 1

    assert read(tmp_path / "a").problems == ("shards 3, 4 of 4 are missing",)
    assert read(tmp_path / "b").problems == ("shards 1, 4 of 4 are missing", "shard 3 of 4 did not finish")
    assert len(verdict_of(read(tmp_path / "b")).not_shown) >= 2 + len(CASES) - 1


@pytest.mark.usefixtures("no_page")
def test_a_chart_that_failed_in_one_shard_is_not_excused_by_another_shards_failure(run, tmp_path):
    statuses, rest = PASSING | {"GANG-001-kai": "failed"}, CASES.keys() - {"GANG-001-kai"}
    first = run(tmp_path / "1", statuses, "1/2", ["GANG-001-kai"], given=WAIVERS)
    second = run(tmp_path / "2", statuses, "2/2", rest, given=WAIVERS, broken=["kai"])

    assert merge(tmp_path / "merged", first, second) == 1
    assert read(tmp_path / "merged").problems == ("kai is not installed: Helm gave up",)


@pytest.mark.usefixtures("no_page")
@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"shard": "1/2"}, "are both shard 1 of 2"),
        ({"shard": None}, "not a shard's report; it is of a run without --shard"),
        ({"shard": "2/3"}, "differ in the number of shards"),
        ({"statuses": dict([*PASSING.items()][1:])}, "their plans: only one has ALLOC-001-kai"),
        ({"stack": [*STACK, "volcano"]}, "they name different components"),
        ({"stack": ["kai=v0.1.0", "kueue"]}, "differ in the releases in the stack"),
        ({"target": "kind"}, "differ in the target: embedded and kind"),
        ({"digest": "sha256:9"}, ": v1.0.0 (official, sha256:1) and v1.0.0 (official, sha256:9)"),
        ({"unavailable": ["kueue"]}, "the release of kueue: v1.0.0 (official, sha256:1) and no registry answers"),
        ({"given": {"components": {"kai": {"values": {"replicas": 2}}}}}, "differ in the values of kai"),
        ({"given": WAIVERS}, "differ in the settings"),
        ({"args": ["--require-all"]}, "differ in --require-all"),
    ],
)
def test_shards_of_different_runs_are_refused_and_the_earlier_report_stays(run, tmp_path, capsys, other, cause):
    first, second = (
        run(tmp_path / "1", shard="1/2", own=CASES),
        run(tmp_path / "2", **{"shard": "2/2"} | other, own=CASES),
    )
    before = contents(output := run(tmp_path / "earlier"))

    assert merge(output, first, second) == 2
    assert cause in capsys.readouterr().err
    assert contents(output) == before


@pytest.mark.usefixtures("no_page")
def test_shards_may_differ_in_their_mirror_and_their_secrets(run, tmp_path):
    def of_machine(name):
        return {"mirror": f"{name}.invalid", "components": {"kai": {"values": {"password": name}}}}

    parts = [run(tmp_path / name, shard=f"{index}/2", given=of_machine(name)) for index, name in enumerate("ab", 1)]

    assert merge(tmp_path / "merged", *parts) == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"suite": "0.0.1"}, "differ in the suite's version"),
        ({"index": 3}, "damaged report: results.extra.shard does not fit"),
        ({"index": 0}, "damaged report: results.extra.shard.index"),
        ({"count": 10**12}, "damaged report: results.extra.shard.count"),
        ({"plan": {}}, "damaged report: results.extra.shard does not fit"),
    ],
)
def test_a_changed_report_is_refused(shards, tmp_path, capsys, change, cause):
    report = json.loads((file := shards[1] / "report.json").read_text())
    report["results"]["extra"]["shard"] |= change
    file.write_text(json.dumps(report))

    assert merge(tmp_path / "merged", *shards) == 2
    assert cause in capsys.readouterr().err


def test_a_folder_with_no_shard_is_refused(shards, tmp_path, capsys):
    report_refusal(tmp_path / "refused", "auto", "unknown component")
    (tmp_path / "empty").mkdir()
    (shards[1] / "report.json").write_text('{"results": {"to')
    causes = {"refused": "did not start: unknown component", "empty": "holds no report.json", "typo": "cannot be read"}

    for folder, cause in (causes | {shards[1]: "cut short"}).items():
        assert merge(tmp_path / "merged", shards[0], tmp_path / folder) == 2
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "merged").exists()


def test_the_output_may_not_overlap_an_input(shards, tmp_path, capsys):
    (tmp_path / "link").symlink_to(shards[0])
    before = contents(tmp_path / "artifacts")

    for output, relation in ((tmp_path / "link", "is"), (tmp_path, "holds"), (shards[1] / "evidence", "is inside")):
        assert merge(output, *shards) == 2
        assert f"it {relation} the input" in capsys.readouterr().err
    assert contents(tmp_path / "artifacts") == before


def test_it_takes_a_folder_of_artifacts_and_a_lone_one_that_was_unpacked(shards, tmp_path):
    assert merge(tmp_path / "a", tmp_path / "artifacts") == merge(tmp_path / "b", *shards[0].glob("[!.]*")) == 1

    assert (len(read(tmp_path / "a").cases), read(tmp_path / "a").problems) == (len(CASES), ())
    assert read(tmp_path / "b").problems == ("shard 2 of 2 is missing",)


def test_evidence_comes_only_from_inside_a_shard_and_never_replaces_other_evidence(shards, tmp_path):
    (failing,) = [part for part in shards if (part / "evidence").exists()]
    (other,) = {*shards} - {failing}
    shutil.copytree(failing / "evidence", other / "evidence")
    (other / "evidence/GANG-001-kueue/events.txt").write_text("of another case")
    (tmp_path / "private.txt").write_text("of this machine")
    (failing / "evidence/GANG-001-kueue/link.txt").symlink_to(tmp_path / "private.txt")
    report = json.loads((file := failing / "report.json").read_text())
    (attachments,) = [test["attachments"] for test in report["results"]["tests"] if "attachments" in test]
    attachments.append({"name": "outside", "path": "../../private.txt"})
    file.write_text(json.dumps(report))

    assert merge(tmp_path / "merged", *shards) == 1

    run, files = read(tmp_path / "merged"), contents(tmp_path / "merged")
    (evidence,) = [case.evidence for case in run.cases if case.evidence]
    assert [files[path] for path in evidence.values()] == [b"events.txt of GANG-001-kueue"]
    assert b"of another case" in files.values() and b"of this machine" not in files.values()
    assert run.notes[-1].endswith("lacks evidence of GANG-001-kueue")
