"""gpu-operator's options for its operands."""

import pytest

from gpu_conformance import Ability, consistently, eventually

GETTING_STARTED = "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/getting-started.html#pre-installed-nvidia-gpu-drivers"
POLICY_API = "https://github.com/NVIDIA/gpu-operator/blob/v26.7.0/api/nvidia/v1/clusterpolicy_types.go"
DRIVER_OBJECTS = "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/gpu-driver-configuration.html"


@pytest.mark.check(
    "OPTION-014",
    components="gpu-operator",
    needs=Ability.OWN_CLUSTER,
    configurations="host-driver",
    source=GETTING_STARTED,
)
def test_driver_on_the_host(operator, pool):
    """Where the nodes have their own driver, the operator MUST NOT deploy one, and the nodes MUST offer their GPUs."""
    works_without_it = operator.runs(operator.DRIVER, on=[]) & operator.says_ready & pool.is_advertised

    operator.expect(works_without_it)  # after a change of configuration, an earlier driver must leave first
    consistently(works_without_it)


@pytest.mark.check(
    "OPTION-017",
    components="gpu-operator",
    needs=Ability.OWN_CLUSTER,
    configurations="operand-resources",
    source=POLICY_API,
)
def test_resources_and_tolerations(operator):
    """The resources and tolerations in the values MUST reach every container of every operand."""
    operator.expect(operator.is_rolled_out & operator.all_tolerate("example.com/reserved"))

    eventually(operator.all_request("memory", "2Mi"))


@pytest.mark.check(
    "OPTION-018",
    components="gpu-operator",
    needs=(Ability.OWN_CLUSTER, Ability.FAKE_NODES),
    configurations="driver-objects",
    source=DRIVER_OBJECTS,
)
def test_driver_objects(operator, pool):
    """Each node MUST run one driver: that of the NVIDIADriver which selects it."""
    pool.require(nodes=2)
    chosen, label = pool.nodes[0], "gpu-conformance.io/driver"
    for node in pool.nodes:
        pool.label(node, {label: "new" if node == chosen else "old"})

    operator.add_new_driver({label: "new"}, rest={label: "old"})

    drivers_match = operator.runs_new_driver(on=[chosen]) & operator.runs(operator.DRIVER, on=pool.nodes)
    operator.expect(drivers_match & pool.is_advertised)
    consistently(drivers_match)
