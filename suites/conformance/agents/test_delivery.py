"""Under each scheduler, what the real device plugin advertises reaches a pod."""

import pytest

from gpu_conformance import SHOW_CARDS, Work

DEVICE_PLUGINS = "https://kubernetes.io/docs/concepts/extend-kubernetes/compute-storage-net/device-plugins/"
ON_REAL_AGENTS = {"profile": "node-agents", "source": DEVICE_PLUGINS}


def given_to_pods(scheduler, pool, agents):
    """Fills a node of eight devices with two pods. Returns what they see, and what the node has."""
    pool.reshape(8)
    given = scheduler.run(Work(pods=2, gpus=4, command=SHOW_CARDS)).devices()
    cards = range(len(pool.hardware(agents.node).cards))
    return [set(devices) for devices in given.values()], {name for card in cards for name in agents.devices_of(card)}


@pytest.mark.check("AGENT-005", devices="whole", **ON_REAL_AGENTS)
def test_whole_cards_reach_pods(agents, scheduler, pool):
    """Two pods that fill a node MUST each get their own whole cards from the real device plugin."""
    (first, second), cards = given_to_pods(scheduler, pool, agents)

    assert (len(first), first ^ second) == (4, cards), f"they see {first} and {second}"


@pytest.mark.check("AGENT-006", devices="time-sliced", **ON_REAL_AGENTS)
def test_time_slices_reach_pods(agents, scheduler, pool):
    """Two pods that take all of a node's time slices MUST each see a card, and together all cards."""
    (first, second), cards = given_to_pods(scheduler, pool, agents)

    assert first and second and first | second == cards, f"they see {first} and {second}"


@pytest.mark.check("AGENT-007", devices="mig-single", **ON_REAL_AGENTS)
def test_mig_instances_reach_pods_under_single(agents, scheduler, pool):
    """Under the MIG strategy `single`, two pods that fill a node MUST each get their own instances."""
    (first, second), instances = given_to_pods(scheduler, pool, agents)

    assert (len(first), first ^ second) == (4, instances), f"they see {first} and {second}"


@pytest.mark.check("AGENT-008", devices="mig", **ON_REAL_AGENTS)
def test_mig_instances_reach_pods_under_mixed(agents, scheduler, pool):
    """Under the MIG strategy `mixed`, two pods that fill a node MUST each get their own instances."""
    (first, second), instances = given_to_pods(scheduler, pool, agents)

    assert (len(first), first ^ second) == (4, instances), f"they see {first} and {second}"
