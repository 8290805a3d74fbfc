"""What the options of the operands promise."""

import pytest

from gpu_conformance import Ability, Feature, consistently, eventually


@pytest.mark.check("OPTION-014", needs=(Feature.OPERANDS, Ability.OWN_CLUSTER), configurations="host-driver")
def test_driver_on_the_host(operator, pool):
    """Where the nodes bring their own driver, none MUST be rolled out, and the nodes MUST still offer their GPUs."""
    works_without = operator.runs(operator.DRIVER, on=[]) & operator.says_ready & pool.is_advertised

    operator.expect(works_without)  # after a change of configuration, an earlier driver must leave first
    consistently(works_without)


@pytest.mark.check("OPTION-017", needs=(Feature.OPERANDS, Ability.OWN_CLUSTER), configurations="operand-resources")
def test_resources_and_tolerations(operator):
    """The resources and tolerations in the values MUST reach every container of every operand."""
    operator.expect(operator.is_rolled_out & operator.all_tolerate("example.com/reserved"))

    eventually(operator.all_request("memory", "2Mi"))


@pytest.mark.check(
    "OPTION-018", needs=(Feature.OPERANDS, Ability.OWN_CLUSTER, Ability.FAKE_NODES), configurations="driver-objects"
)
def test_driver_objects(operator, pool):
    """Each node MUST run one driver: that of the NVIDIADriver which selects it."""
    pool.require(nodes=2)
    chosen, label = pool.nodes[0], "gpu-conformance.io/driver"
    for node in pool.nodes:
        pool.label(node, {label: "new" if node == chosen else "old"})

    operator.add_new_driver({label: "new"}, rest={label: "old"})

    each_has_its_own = operator.runs_new_driver(on=[chosen]) & operator.runs(operator.DRIVER, on=pool.nodes)
    operator.expect(each_has_its_own & pool.is_advertised)
    consistently(each_has_its_own)
