"""A run adapts to what the user's values turn on."""

import pytest

from gpu_conformance.kube.connect import connect
from gpu_conformance.kube.kinds import NODE
from gpu_conformance.kube.objects import labels


def test_kueue_without_its_pod_integration_is_tested_with_jobs(user, example):
    components = example("kueue")["components"]
    chosen = "READY-003 or QUOTA-001 or GANG-003 or ADMIT-011"

    outcome = user.run("-k", f"kueue and ({chosen})", settings={"components": components})

    assert outcome.code == 0
    assert outcome.statuses == {
        "ADMIT-011-kueue": "skipped",
        **dict.fromkeys(("GANG-003-kueue", "QUOTA-001-kueue", "READY-003-kueue"), "passed"),
    }
    assert "Not enabled" in outcome.output
    assert "add kubeflow.org/tfjob to integrations.frameworks" in outcome.case("ADMIT-011-kueue")["message"]
    assert "waitForPodsReady" in outcome.components["kueue"]["configurations"]["own"]["features"]


@pytest.mark.by_hand
def test_an_option_is_tested_in_its_own_configuration_beside_the_usual_one(user, kueue_build):
    chosen = ["-k", "OPTION-002 or READY-003-kueue"]

    outcome = user.run("--stack=kueue", "--configuration=tuned,manage-all-jobs", *chosen)

    assert {name: (case["status"], case["extra"]["configuration"]) for name, case in outcome.cases.items()} == {
        "READY-003-kueue": ("passed", "tuned"),
        "READY-003-kueue-manage-all-jobs": ("passed", "manage-all-jobs"),
        "OPTION-002-kueue-manage-all-jobs": ("passed", "manage-all-jobs"),
    }
    assert len({each["digest"] for each in outcome.components["kueue"]["configurations"].values()}) == 2


@pytest.mark.by_hand
def test_a_check_of_gpu_operator_leaves_no_automatic_driver_upgrade_running(user):
    values = user.write("values.yaml", "driver: {upgradePolicy: {autoUpgrade: true}}")
    own = {"gpu-operator": {"version": "v25.3.2", "values_files": [str(values)]}}
    options = {"settings": {"components": own}}
    assert user.command("up", **options).code == 0

    outcome = user.run("-k", "OPERAND-007", **options)

    nodes = connect(user.clusters()[0] / "kubeconfig").items(NODE)
    assert outcome.statuses == {"OPERAND-007-gpu-operator": "passed"}
    assert {labels(node).get("nvidia.com/gpu-driver-upgrade-state") for node in nodes} <= {None, "upgrade-done"}
    assert not [node for node in nodes if node["spec"].get("unschedulable")]
