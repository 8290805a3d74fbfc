"""MIG under the strategy `mixed`. With `--devices mig`, the other checks run on instances of one profile."""

import pytest

from gpu_conformance import Feature, Work, eventually

BALANCED = ("1g.10gb", "1g.10gb", "2g.20gb", "3g.40gb")


@pytest.mark.check("MIG-001", devices="mig", supports="gpu_sharing")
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


@pytest.mark.check("MIG-002", devices="mig")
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


@pytest.mark.check("MIG-003", devices="mig", level="SHOULD")
def test_whole_and_split_cards_on_one_node(scheduler, pool):
    """On a node with a whole card and a split one, each SHOULD be handed out, and neither for the other."""
    (node,) = pool.use(1)
    scheduler.default_queue()
    pool.partition(node, (), BALANCED)

    scheduler.run(Work(devices="whole", name="whole"))
    scheduler.expect_refused(Work(devices="whole"))

    scheduler.run(Work(gpus=2))


@pytest.mark.check("MIG-005", devices="mig", level="SHOULD", needs=(Feature.QUOTA, Feature.MIG_BY_SIZE))
def test_instance_is_charged_by_its_size(scheduler, pool):
    """An instance of N compute slices SHOULD cost its queue N GPUs."""
    (node,) = pool.use(1)
    queue = scheduler.queue(quota=3)
    pool.partition(node, BALANCED)
    large = scheduler.run(Work(devices="mig-3g.40gb", queue=queue))
    small = scheduler.expect_refused(Work(queue=queue))

    large.delete()

    eventually(small.is_running)
