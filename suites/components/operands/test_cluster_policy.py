"""gpu-operator's operands and status follow the ClusterPolicy and the nodes."""

import pytest

from gpu_conformance import Ability, consistently, eventually

GETTING_STARTED = "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/getting-started.html#preventing-installation-of-operands-on-some-nodes"
OPERATOR_UPGRADE = (
    "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/upgrade.html#cluster-policy-updates"
)
POLICY_API = "https://github.com/NVIDIA/gpu-operator/blob/v26.7.0/api/nvidia/v1/clusterpolicy_types.go"
DRIVER_UPGRADES = "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/gpu-driver-upgrades.html#upgrades-with-the-upgrade-controller"


@pytest.mark.smoke
@pytest.mark.check("OPERAND-001", components="gpu-operator", source=GETTING_STARTED)
def test_gpu_nodes_are_labelled(cluster):
    """The label nvidia.com/gpu.present MUST be on every GPU node, and on no other."""
    nodes = {node["metadata"]["name"]: node["metadata"].get("labels", {}) for node in cluster.nodes()}
    labelled = {name for name, labels in nodes.items() if labels.get("nvidia.com/gpu.present") == "true"}

    assert labelled == set(filter(cluster.has_gpus, nodes))


@pytest.mark.check(
    "OPERAND-002",
    components="gpu-operator",
    needs=(Ability.OWN_CLUSTER, Ability.FAKE_NODES),
    profile="lifecycle",
    source=OPERATOR_UPGRADE,
)
def test_operand_follows_the_policy(operator, pool):
    """An operand that is turned off in the ClusterPolicy MUST leave the nodes, and come back when it is turned on."""
    operator.set({"gfd": {"enabled": False}})
    operator.expect(operator.runs(operator.FEATURE_DISCOVERY, on=[]))

    operator.set({"gfd": {"enabled": True}})
    operator.expect(operator.runs(operator.FEATURE_DISCOVERY, on=pool.nodes))


@pytest.mark.check(
    "OPERAND-003",
    components="gpu-operator",
    needs=(Ability.OWN_CLUSTER, Ability.FAKE_NODES),
    profile="lifecycle",
    source=GETTING_STARTED,
)
def test_operand_follows_the_node_label(operator, pool):
    """An operand that a node's label turns off MUST leave that node only, and the label MUST be kept."""
    chosen, *others = pool.nodes
    label = "nvidia.com/gpu.deploy.device-plugin"

    pool.label(chosen, {label: "false"})

    operator.expect(operator.runs(operator.DEVICE_PLUGIN, on=others))
    consistently(operator.runs(operator.DEVICE_PLUGIN, on=others))
    assert pool.labels(chosen)[label] == "false"


@pytest.mark.check(
    "OPERAND-004",
    components="gpu-operator",
    needs=(Ability.OWN_CLUSTER, Ability.FAKE_NODES),
    supports="driver_runtime_management",
    source=POLICY_API,
)
def test_failing_validator_is_not_ready(operator, pool):
    """The ClusterPolicy MUST NOT be ready while a node's validator fails, and MUST be ready once it passes."""
    node = pool.nodes[0]
    operator.come_to_rest()
    pool.alter(node, failing_validation="cuda")
    operator.delete_pod(operator.VALIDATOR, node)

    operator.expect(~operator.says_ready)
    consistently(~operator.says_ready)

    pool.alter(node, failing_validation=None)
    operator.delete_pod(operator.VALIDATOR, node)
    operator.expect(operator.says_ready)


@pytest.mark.check(
    "OPERAND-005",
    components="gpu-operator",
    needs=(Ability.OWN_CLUSTER, Ability.FAKE_NODES),
    profile="lifecycle",
    supports="driver_runtime_management",
    source=POLICY_API,
)
def test_status_during_a_manual_driver_upgrade(operator, pool):
    """The ClusterPolicy MUST NOT be ready while some nodes still run the old driver."""
    pool.require(nodes=2)
    operator.set(
        {"driver": {"version": operator.NEW_DRIVER}, "daemonsets": {"labels": {"gpu-conformance.io/round": "2"}}}
    )
    operator.expect(operator.offers_new_driver & ~operator.says_ready)

    operator.delete_pod(operator.DRIVER, pool.nodes[0])
    operator.expect(operator.runs_new_driver(on=pool.nodes[:1]) & operator.is_rolled_out)

    consistently(~operator.says_ready, windows=operator.REQUEUE_WINDOWS)


@pytest.mark.check(
    "OPERAND-006",
    components="gpu-operator",
    needs=(Ability.OWN_CLUSTER, Ability.FAKE_NODES),
    profile="lifecycle",
    source=DRIVER_UPGRADES,
)
def test_automatic_driver_upgrade(operator, pool):
    """With automatic upgrades on and no drain section, a new driver version MUST be rolled out to every node."""
    policy = {"autoUpgrade": True, "drain": None}

    operator.set({"driver": {"version": operator.NEW_DRIVER, "upgradePolicy": policy}})

    eventually(operator.has_started_an_upgrade)
    # By default the nodes take turns, and each can take two minutes.
    operator.set({"driver": {"upgradePolicy": {"maxParallelUpgrades": 0, "maxUnavailable": "100%"}}})
    operator.expect(operator.runs_new_driver(on=pool.nodes) & operator.has_finished_the_upgrade & pool.is_advertised)


@pytest.mark.check(
    "OPERAND-008",
    components="gpu-operator",
    needs=(Ability.OWN_CLUSTER, Ability.FAKE_NODES),
    profile="lifecycle",
    source=OPERATOR_UPGRADE,
)
def test_each_operand_off_and_on(operator, pool):
    """Each operand MUST leave when it is turned off, and the nodes MUST offer their GPUs once all are on again."""
    for operand, section in operator.SWITCHES:
        operator.set({section: {"enabled": False}})
        operator.expect(operator.runs(operand, on=[]))

        operator.set({section: {"enabled": True}})
        operator.expect(operator.runs(operand, on=pool.nodes))

    operator.expect(operator.says_ready & operator.is_rolled_out & pool.is_advertised)
