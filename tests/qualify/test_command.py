import json

import pytest
import yaml

from gpu_conformance.layout import MANIFESTS


def test_a_version_against_itself_is_go_after_a_real_upgrade_and_rollback(user, kueue_build):
    """With `blockAdmission`, under which one admitted pod that cannot start keeps all other work waiting."""
    folder, values = user.folder / "qualified", yaml.safe_load((MANIFESTS / "values" / "kueue.yaml").read_text())
    values["managerConfig"]["controllerManagerConfigYaml"] += "\nwaitForPodsReady: {timeout: 10m, blockAdmission: true}"

    outcome = user.command(
        "qualify",
        "--baseline=kueue",
        "--candidate=kueue",
        "--report-dir",
        folder,
        "-k",
        "READY-003",
        settings={"components": {"kueue": {"values": values}}},
    )

    assert outcome.code == 0
    assert "UPGRADE-001-kueue: passed\nUPGRADE-002-kueue: passed" in outcome.output
    assert "\ngo:" in outcome.output
    assert "Decision: go, on only 2 of " in outcome.output
    assert not any(json.loads((folder / "comparison.json").read_text()).values())
    assert (folder / "index.html").exists()


@pytest.mark.by_hand
def test_gpu_operator_against_itself_is_go(user):
    outcome = user.command("qualify", "--baseline=gpu-operator", "--candidate=gpu-operator", "-k", "READY-001")

    assert outcome.code == 0
    assert "UPGRADE-002-gpu-operator: passed" in outcome.output
