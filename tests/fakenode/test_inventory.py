"""A fake node's hardware, and how the settings become it."""

from dataclasses import replace
from types import SimpleNamespace
from typing import get_args

import pytest

from gpu_conformance.deployment import fake_nodes
from gpu_conformance.fakenode.inventory import HARDWARE, PROFILES, STUCK_FABRIC, Hardware, hardware_of
from gpu_conformance.kube.kinds import NODE
from gpu_conformance.settings import FakeNode, PoolSettings

H100 = Hardware.of_profile("gpu-1", "h100", 8)


def equipped(pool, *stack):
    patches = []
    names = [f"node-{number}" for number, _ in enumerate(fake_nodes.planned_nodes(pool, stack))]
    fake_nodes.equip(SimpleNamespace(patch=lambda _, change: patches.append(change)), names, pool, stack)
    return patches


def test_no_two_cards_share_a_uuid_or_a_slot():
    first, second = (Hardware.of_profile(name, "h100", 64).cards for name in ("gpu-1", "gpu-2"))

    assert len({card.uuid for card in first + second}) == 128
    assert len({card.bus for card in first}) == 64
    assert {len(card.bus) for card in first} == {len("00000000:18:00.0")}


def test_a_lost_card_comes_back_as_itself():
    assert H100.with_cards(7).cards == H100.cards[:7]
    assert H100.with_cards(7).with_cards(8) == H100


def test_cards_fail_and_recover():
    ill = H100.with_unhealthy(2)

    assert [card.healthy for card in ill.cards] == [False] * 2 + [True] * 6
    assert ill.with_unhealthy(0) == H100


def test_hardware_survives_its_annotation():
    broken = replace(H100, fabric=STUCK_FABRIC, allocation_fails=True).with_unhealthy(1)

    assert hardware_of(NODE.new("gpu-1", annotations={HARDWARE: broken.to_json()})) == broken
    assert hardware_of(NODE.new("real")) is None


@pytest.mark.parametrize(
    ("changes", "step"),
    [
        ({}, None),
        ({"fabric": "N/A"}, None),
        ({"fabric": STUCK_FABRIC}, "cuda"),
        ({"fabric": STUCK_FABRIC, "failing_validation": "driver"}, "driver"),
    ],
)
def test_which_validation_fails(changes, step):
    assert replace(H100, **changes).failing_step == step


def test_the_settings_offer_exactly_the_profiles():
    assert set(get_args(FakeNode.model_fields["profile"].annotation)) == set(PROFILES)


def test_a_node_is_shaped_as_its_settings_say():
    taint = {"key": "team", "value": "a", "effect": "NoExecute"}

    (node,) = equipped(PoolSettings(nodes=[FakeNode(gpus=7, profile="b200", fabric=STUCK_FABRIC, taints=[taint])]))

    hardware = hardware_of(node)
    assert (len(hardware.cards), hardware.product, hardware.fabric) == (7, "NVIDIA B200", STUCK_FABRIC)
    assert node["spec"]["taints"] == [{"key": "nvidia.com/gpu", "value": "whole", "effect": "NoSchedule"}, taint]


@pytest.mark.parametrize(
    ("stack", "plugins"),
    [
        (["kueue"], ["node-image"]),
        (["gpu-operator"], ["gpu-operator"]),
        (["gpu-operator", "hami"], ["gpu-operator", "hami"]),
    ],
)
def test_each_node_has_one_device_plugin(stack, plugins):
    nodes = equipped(PoolSettings(nodes=[FakeNode()], hami_nodes=[FakeNode()]), *stack)

    assert [hardware_of(node).plugin for node in nodes] == plugins
    without_operands = [node["metadata"]["labels"].get("nvidia.com/gpu.deploy.operands") == "false" for node in nodes]
    assert without_operands == [plugin != "gpu-operator" for plugin in plugins]
