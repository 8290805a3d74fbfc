"""NVIDIA's real device plugin and feature discovery do what their configuration says."""

import pytest

from gpu_conformance import SHOW_CARDS, Feature, Work, consistently

PLUGIN = "https://github.com/NVIDIA/k8s-device-plugin#configuring-the-nvidia-device-plugin-binary"
SHARING = "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/gpu-sharing.html"
UPGRADE = "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/upgrade.html#using-helm"


@pytest.mark.check("AGENT-001", needs=Feature.NODE_AGENTS, source=PLUGIN)
def test_nodes_advertise_what_is_configured(agents_as_given):
    """With each of your configurations, a node MUST advertise what it promises, and its labels MUST agree."""
    agents_as_given.expect_promises_kept()


@pytest.mark.check("AGENT-002", needs=Feature.NODE_AGENTS, source=SHARING)
def test_configuration_label_takes_effect(agents, scheduler, pool):
    """A change of a node's configuration label MUST take effect, and MUST disturb no running pod."""
    cards = pool.gpus
    undisturbed = scheduler.run(Work()).stays_as_it_is()

    agents.select("time-sliced-4")

    scheduler.run(Work(gpus=cards + 1))
    consistently(undisturbed)


@pytest.mark.check("AGENT-003", needs=Feature.NODE_AGENTS, source=UPGRADE)
def test_operator_upgrade_keeps_pods_on_their_cards(agents, scheduler, pool):
    """An upgrade of gpu-operator MUST keep running pods on their cards, and MUST give those cards to no other pod."""
    pool.reshape(8)
    holder = scheduler.run(Work(gpus=7, command=SHOW_CARDS))
    (held,), undisturbed = holder.devices().values(), holder.stays_as_it_is()

    agents.upgrade_operator()

    (given,) = scheduler.run(Work(command=SHOW_CARDS)).devices().values()
    assert len({*held, *given}) == 8, f"a running pod has {held}, and a new one got {given}"
    consistently(undisturbed)


@pytest.mark.check("AGENT-004", level="SHOULD", needs=Feature.NODE_AGENTS, devices="time-sliced", profile="node-agents")
def test_card_is_named_once(agents, scheduler, pool):
    """A container with several time slices of one card SHOULD be given that card once."""
    pool.reshape(8)

    (given,) = scheduler.run(Work(gpus=8, command=SHOW_CARDS)).devices().values()

    assert set(given) == agents.devices_of(0) | agents.devices_of(1), f"it is given {given}"
    agents.expect_named_once(given)


@pytest.mark.check("AGENT-014", level="SHOULD", needs=Feature.NODE_AGENTS, source=SHARING)
def test_plugin_starts_as_its_node_is_labelled(agents):
    """A new pod of the device plugin SHOULD start with its node's configuration, and not with the default."""
    agents.select("time-sliced-4")

    agents.restart_plugin()

    agents.expect_started_with("time-sliced-4")
