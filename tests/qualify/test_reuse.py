"""Which earlier run may serve as the baseline. No test here starts a cluster."""

import json
import shutil
from dataclasses import replace
from datetime import date

import pytest
import yaml

from gpu_conformance.cli import qualify
from gpu_conformance.deployment import plan
from gpu_conformance.layout import DATA
from gpu_conformance.model import results
from gpu_conformance.model.results import Case, ComponentInfo, Run, RunPlan
from gpu_conformance.qualify import inputs, outputs, reuse
from gpu_conformance.qualify.decision import decision_on
from gpu_conformance.qualify.runs import Selection, Side
from gpu_conformance.report import files
from gpu_conformance.report.folder import QUALIFICATION_FILES, ReportFolder
from gpu_conformance.sources.image import Image
from gpu_conformance.sources.published import Release

SECRET, EVENTS = "correct-horse-battery", "evidence/B-001-kueue/events.txt"
RELEASE = Release("v0.19.2", "supplied", DATA / "pytest.ini", (Image(("kueue:v0.19.2",), {"build": 1}, ()),))
CASES = (
    Case("A-001", "kueue", "MUST", "core", "It MUST.", "passed"),
    Case("B-001", "kueue", "MUST", "core", "It MUST.", "failed", evidence={"Events": EVENTS}),
)
NAMES = [case.name for case in CASES]
COMPONENTS = {"kueue": ComponentInfo(RELEASE.version, RELEASE.source, RELEASE.digest)}
RUN = Run("embedded", "fake", 1_700_000_000, 1_700_000_060, COMPONENTS, CASES, plan=RunPlan(tuple(NAMES)))
QUEUE = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ClusterQueue", "metadata": {"name": "a"}, "spec": {}}


@pytest.fixture
def wanted(tmp_path_factory, base_settings, local_target, monkeypatch):
    """Returns a function that describes a baseline, whose files are in a new folder each time."""
    target = plan.local_target(local_target)
    monkeypatch.setattr(inputs, "_SCRYPT_COST", 2)

    def make(stack="kueue", secret=SECRET, queue=QUEUE, release=RELEASE, cases=NAMES, options=(), own="", **more):
        folder = tmp_path_factory.mktemp("checkout")
        settings = {"components": {"kueue": {"values_files": ["values.yaml"]}}, "site": {"queues": ["queue.yaml"]}}
        settings |= base_settings | {"waivers": [{"case": "B-*", "reason": "known", "until": date(2999, 1, 1)}]} | more
        for name, content in {"settings": settings, "values": {"password": secret}, "queue": queue}.items():
            (folder / f"{name}.yaml").write_text(yaml.safe_dump(content))
        (folder / "test_own.py").write_text(own)
        request = plan.Request.read(target.name, stack, folder / "settings.yaml")
        given = inputs.Inputs.of(request, target, Selection(cases, dict(options), [str(folder / "test_own.py")]))
        return reuse.Wanted(request, plan.Plan({"kueue": release}), target.architecture(), given, cases)

    return make


def save(folder, wanted, run=RUN):
    folder.mkdir(parents=True, exist_ok=True)
    ReportFolder(folder).add(EVENTS, b"the pod waited")
    files.write(run, folder)
    reuse.record(folder, wanted.inputs)


def refusal(folder, wanted):
    with pytest.raises(reuse.NotReusable) as raised:
        reuse.find(folder, wanted)
    return str(raised.value)


def test_the_side_that_matches_is_found_wherever_the_checkout_is(tmp_path, wanted):
    save(tmp_path / "baseline", wanted())
    save(tmp_path / "candidate", wanted(secret="another"))

    assert reuse.find(tmp_path, wanted(mirror="127.0.0.1:2")).folder == tmp_path / "baseline"
    assert reuse.find(tmp_path, wanted(secret="another")).folder == tmp_path / "candidate"
    assert reuse.find(tmp_path / "baseline", wanted()).run == RUN


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"release": replace(RELEASE, version="v0.18.0")}, "the version of kueue (v0.19.2, now v0.18.0)"),
        ({"release": replace(RELEASE, images=(Image(("kueue:v0.19.2",), {"build": 2}, ()),))}, "the chart or images"),
        ({"stack": "gpu-operator,kueue"}, "the stack ("),
        ({"secret": "another"}, "the Helm values of kueue"),
        ({"queue": QUEUE | {"spec": {"cohortName": "all"}}}, "the site's files"),
        ({"pool": {"nodes": [{"gpus": 4}]}}, "the setting pool"),
        ({"time_scale": 2}, "the setting time_scale"),
        ({"waivers": []}, "the setting waivers"),
        ({"cases": [*NAMES, "C-001-kueue"]}, "the selection (it lacks C-001-kueue)"),
        ({"cases": NAMES[:1]}, "the selection (it also has B-001-kueue)"),
        ({"options": {"--real-nodes": "True"}}, "--real-nodes (unset, now True)"),
        ({"own": "assert True"}, "your own checks"),
    ],
)
def test_any_difference_is_refused_by_name(tmp_path, wanted, change, named):
    save(tmp_path, wanted())

    message = refusal(tmp_path, wanted(**change))

    assert message.startswith(f"{tmp_path} differs in {named}")
    assert ";" not in message


def test_another_kubernetes_is_refused(tmp_path, wanted, embedded_only):
    save(tmp_path, wanted())

    assert "Kubernetes (v1.34.3, now v1.33.4)" in refusal(tmp_path, wanted(stack="kubernetes=v1.33.4,kueue"))


def test_a_job_controller_outside_the_stack_is_compared_too(tmp_path, wanted, monkeypatch):
    save(tmp_path, wanted(), replace(RUN, components=COMPONENTS | {"jobset": COMPONENTS["kueue"]}))

    monkeypatch.setattr(plan.Request, "release_of", lambda *_: RELEASE)
    assert reuse.find(tmp_path, wanted()).folder == tmp_path
    monkeypatch.setattr(plan.Request, "release_of", lambda *_: replace(RELEASE, images=()))
    assert "the chart or images of jobset" in refusal(tmp_path, wanted())


def test_a_waiver_that_has_expired_since_is_a_difference(tmp_path, wanted, monkeypatch):
    save(tmp_path, wanted())
    monkeypatch.setattr(results.Waiver, "has_expired", True)

    assert refusal(tmp_path, wanted()).endswith("differs in the setting waivers")


def test_a_changed_file_of_the_suite_is_a_difference(tmp_path, wanted, monkeypatch):
    save(tmp_path / "run", wanted())
    monkeypatch.setattr(inputs, "MANIFESTS", shutil.copytree(inputs.MANIFESTS, tmp_path / "manifests"))
    assert reuse.find(tmp_path / "run", wanted()).run == RUN

    (inputs.MANIFESTS / "values" / "kueue.yaml").write_text("{}")

    assert refusal(tmp_path / "run", wanted()).endswith("differs in the suite's code and checks")


def test_the_users_checks_include_the_modules_that_they_load(tmp_path):
    own = {"conftest.py": "", "test_own.py": "def test_nothing(): pass"}
    for name, text in own.items():
        (tmp_path / name).write_text(text)

    selection = Side("embedded", "kubernetes", None).selection([str(tmp_path)])

    assert sorted(selection.own_files) == [str(tmp_path / name) for name in own]


def test_the_record_gives_no_quick_way_to_test_a_guess_at_a_secret(tmp_path, wanted):
    same = wanted()
    for name in ("one", "other"):
        save(tmp_path / name, same)

    one, other = ((tmp_path / name / reuse.RECORD).read_text() for name in ("one", "other"))

    assert not [text for text in (SECRET, *same.inputs.private.values()) if text in one]
    assert json.loads(one)["inputs"]["private"] != json.loads(other)["inputs"]["private"]


@pytest.mark.parametrize(
    "run",
    [replace(RUN, problems=("the run has not finished",)), replace(RUN, cases=CASES[1:])],
    ids=["killed", "a failure and a missing case"],
)
def test_an_incomplete_run_is_refused(tmp_path, wanted, run):
    save(tmp_path, wanted(), run)

    assert "is incomplete" in refusal(tmp_path, wanted())


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / reuse.RECORD).unlink(), "only qualify records"),
        (lambda folder: (folder / reuse.RECORD).write_text("[]"), "is damaged"),
        (lambda folder: (folder / "report.json").write_text("{"), "cut short"),
        (lambda folder: files.write(replace(RUN, start=0), folder), "has changed since"),
        (shutil.rmtree, "holds no report"),
    ],
)
def test_a_run_that_cannot_be_verified_is_refused(tmp_path, wanted, damage, cause):
    save(tmp_path / "run", wanted())

    damage(tmp_path / "run")

    assert cause in refusal(tmp_path / "run", wanted())


def test_only_files_in_the_evidence_folder_are_copied(tmp_path, wanted):
    (mine := tmp_path / "mine.txt").write_text("private")
    names = [EVENTS, str(mine), "../mine.txt", "evidence/../../mine.txt", "evidence/link", "evidence/missing"]
    failure = replace(CASES[1], evidence={name: name for name in names})
    save(tmp_path / "run", wanted(), replace(RUN, cases=(CASES[0], failure)))
    (tmp_path / "run" / "evidence" / "link").symlink_to(mine)

    assert list(reuse.find(tmp_path / "run", wanted()).evidence) == [EVENTS]


def test_every_output_says_what_was_reused_even_from_the_folder_that_it_replaces(tmp_path, wanted, capsys):
    fixed = replace(RUN, cases=(CASES[0], replace(CASES[1], status="passed", evidence={})))
    outputs.write(decision_on(RUN, RUN, [], {}), [], tmp_path)
    save(tmp_path / "candidate", wanted())
    earlier = reuse.find(tmp_path, wanted())

    with ReportFolder(tmp_path).claimed(QUALIFICATION_FILES):
        earlier.copy_to(tmp_path / "baseline")
        outputs.write(decision_on(earlier.run, fixed, [], {}), ["a note"] * 100, tmp_path, earlier)
        ReportFolder(tmp_path).discard_previous()

    texts = [(tmp_path / name).read_text() for name in ("comparison.md", "decision.json", "index.html")]
    for text in [*texts, " ".join(capsys.readouterr().out.split())]:
        assert "The baseline was reused from" in text and "its 2 cases ran on 2023-11-14 22:13 UTC" in text
    reused = {"folder": str(tmp_path / "candidate"), "start": "2023-11-14T22:13:20+00:00", "cases": 2}
    assert json.loads(texts[1])["reused"] == reused
    assert "the pod waited" in texts[2]


def test_the_fallback_turns_a_refusal_into_a_line(tmp_path, user):
    sides = ["--baseline=kubernetes", "--candidate=kubernetes", f"--settings={user.settings_file()}"]
    options = [*sides, f"--target={user.target}", f"--baseline-report={tmp_path}", "--baseline-fallback"]

    prepared = qualify._prepare(qualify._parser().parse_args(options), ["-k", "ALLOC-001"])
    outputs.write(decision_on(RUN, RUN, [], {}), [], tmp_path, prepared.earlier)

    assert f"The baseline was not reused: {tmp_path} holds no report" in (tmp_path / "comparison.md").read_text()
    assert json.loads((tmp_path / "decision.json").read_text())["reused"] is None
