"""MIG under the strategy `mixed`. With `--devices mig`, the other checks run on instances of one profile."""

import pytest

from gpu_conformance import Work, eventually

NVIDIA_PLUGIN = "https://github.com/NVIDIA/k8s-device-plugin/blob/main/README.md#configuration-option-details"
OPERATOR_MIG = "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/gpu-operator-mig.html"

BALANCED = ("1g.10gb", "1g.10gb", "2g.20gb", "3g.40gb")


@pytest.mark.check("MIG-001", devices="mig", supports="gpu_sharing", source=NVIDIA_PLUGIN)
def test_request_gets_its_profile(scheduler, pool):
    """A request MUST get an instance of its own profile, and MUST wait for one although others are free."""
    (node,) = pool.use(1)
    scheduler.default_queue()
    pool.partition(node, BALANCED)
    large = scheduler.run(Work(devices="mig-3g.40gb"))
    second = scheduler.expect_refused(Work(devices="mig-3g.40gb"))
    scheduler.run(Work(devices="mig-2g.20gb"))
    scheduler.run(Work(gpus=2))

    large.delete()

    eventually(second.is_running)


@pytest.mark.check("MIG-002", devices="mig", source=OPERATOR_MIG)
def test_repartitioned_node(scheduler, pool):
    """A node that is repartitioned MUST be used in its new shape, and no longer in the old one."""
    (node,) = pool.use(1)
    scheduler.default_queue()
    pool.partition(node, ["1g.5gb"] * 7, model="a100")
    scheduler.run(Work(devices="mig-1g.5gb")).delete()
    waiting = scheduler.expect_refused(Work(gpus=2, devices="mig-3g.20gb"))

    pool.partition(node, ["3g.20gb"] * 2, model="a100")

    eventually(waiting.is_running)
    scheduler.expect_refused(Work(devices="mig-1g.5gb"))


@pytest.mark.check("MIG-003", level="SHOULD", devices="mig")
def test_whole_and_split_cards_on_one_node(scheduler, pool):
    """On a node with a whole card and a split one, each SHOULD be handed out only to requests for its own kind."""
    (node,) = pool.use(1)
    scheduler.default_queue()
    pool.partition(node, (), BALANCED)

    scheduler.run(Work(devices="whole", name="whole"))
    scheduler.expect_refused(Work(devices="whole"))

    scheduler.run(Work(gpus=2))
