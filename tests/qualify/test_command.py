import json

import pytest
import yaml

from gpu_conformance.layout import MANIFESTS
from gpu_conformance.qualify.runs import Side
from gpu_conformance.qualify.sides import stacks


@pytest.mark.parametrize(
    ("baseline", "candidate", "expected"),
    [
        ("kueue,kai=v0.16.9", "kai=v0.19.0", "kueue,kai=v0.19.0"),
        ("kubernetes=v1.33.4,kueue", "kubernetes=v1.34.3", "kubernetes=v1.34.3,kueue"),
        ("kubernetes=v1.33.4,kueue=v0.17.8", "kueue=v0.19.2", "kubernetes=v1.33.4,kueue=v0.19.2"),
        ("kubernetes", "kubernetes=v1.35", "kubernetes=v1.35"),
    ],
)
def test_a_candidate_inherits_what_it_does_not_name(baseline, candidate, expected):
    assert stacks("embedded", (baseline, candidate), (None, None)) == (baseline, expected)


def test_a_side_lists_its_cases_whatever_pytest_prints():
    selection = Side("embedded", "kubernetes", None).selection(["-k", "ALLOC-001-kubernetes", "-qq", "--require-all"])

    assert selection.cases == ["ALLOC-001-kubernetes"]
    assert (selection.options["--require-all"], selection.own_files) == ("True", [])


@pytest.mark.parametrize(
    ("selection", "cause"),
    [
        ("NO-SUCH-CASE", "it has no case"),
        ("GPU-002", "counts towards a verdict"),
        ("ALLOC-001-kubernetes", "no case of kueue"),
    ],
)
def test_a_selection_that_cannot_give_go_starts_no_cluster(user, kueue_build, selection, cause):
    outcome = user.command("qualify", "--baseline=kubernetes", "--candidate=kueue", "-k", selection)

    assert outcome.code == 2
    assert 'this selection can never give "go"' in outcome.output and cause in outcome.output
    assert not user.state.exists()


@pytest.mark.by_hand
def test_only_the_component_whose_values_change_is_upgraded_and_rolled_back(user, kueue_build, base_settings):
    """With `blockAdmission`, under which one admitted pod that cannot start keeps all other work waiting."""
    folder, values = user.folder / "qualified", yaml.safe_load((MANIFESTS / "values" / "kueue.yaml").read_text())
    values["managerConfig"]["controllerManagerConfigYaml"] += "\nwaitForPodsReady: {timeout: 10m, blockAdmission: true}"
    changed = values | {"controllerManager": {"manager": {"podAnnotations": {"team": "ml"}}}}
    candidate = user.write(
        "candidate.yaml", yaml.safe_dump(base_settings | {"components": {"kueue": {"values": changed}}})
    )

    outcome = user.command(
        *(
            "qualify",
            "--baseline=kueue",
            f"--candidate-settings={candidate}",
            f"--report-dir={folder}",
            "-k",
            "READY-003",
        ),
        settings={"components": {"kueue": {"values": values}}},
    )

    assert outcome.code == 0
    assert "Decision: go, on only 2 of " in outcome.output
    notes = json.loads((folder / "decision.json").read_text())["notes"]
    assert [note for note in notes if "UPGRADE" in note] == ["UPGRADE-001-kueue: passed", "UPGRADE-002-kueue: passed"]
    assert not any(json.loads((folder / "comparison.json").read_text()).values())
    assert (folder / "index.html").exists()

    # The candidate becomes the next baseline, in the same folder. Nothing changes this time, so nothing is upgraded.
    again = ["qualify", "--baseline=kueue", "--candidate=kueue", f"--report-dir={folder}", "-k", "READY-003"]
    again += [f"--baseline-report={folder}"]
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    refused = user.command(*again)
    assert refused.code == 2 and "the Helm values of kueue" in refused.output
    assert {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()} == before

    reused = user.command(*again, f"--settings={candidate}")
    assert reused.code == 0 and reused.output.count("gpu-conformance: running ") == 1
    assert json.loads((folder / "decision.json").read_text())["reused"]["folder"] == str(folder / "candidate")
    assert (folder / "baseline" / "report.json").read_bytes() == before[folder / "candidate" / "report.json"]


@pytest.mark.by_hand
def test_kubernetes_is_upgraded_in_place_and_the_component_is_not(user, kueue_build, local_target):
    if local_target != "embedded":
        pytest.skip("only the embedded target upgrades its control plane in place")
    folder, sides = user.folder / "qualified", ("--baseline=kubernetes=v1.33.4,kueue", "--candidate=kubernetes=v1.34.3")

    outcome = user.command(
        "qualify",
        *sides,
        f"--report-dir={folder}",
        "-k",
        "READY-003 or DRA-001-kubernetes or DRA-012 or RESOURCE-003-kubernetes",
    )

    def read(name):
        return json.loads((folder / name).read_text())

    assert outcome.code == 0
    upgrades = [note for note in read("decision.json")["notes"] if "UPGRADE" in note]
    assert upgrades == ["UPGRADE-004-kubernetes: passed", "UPGRADE-004-kueue: passed"]
    versions = [
        read(f"{side}/report.json")["results"]["extra"]["components"]["kubernetes"]["version"]
        for side in ("baseline", "candidate")
    ]
    assert versions == ["v1.33.4", "v1.34.3"]
    moves = {case["name"]: (case["old"], case["new"]) for case in read("comparison.json")["new"]}
    assert moves == dict.fromkeys(
        ["DRA-001-kubernetes", "DRA-012-kueue", "RESOURCE-003-kubernetes"], ("skipped", "passed")
    )
