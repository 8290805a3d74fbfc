"""A fake node plays a part only where the pod that would do so is running."""

from dataclasses import replace

import pytest

from gpu_conformance.adapter.registry import node_agents
from gpu_conformance.components.gpu_operator import agent as operands
from gpu_conformance.components.hami import devices as hami
from gpu_conformance.components.volcano import devices as vgpu
from gpu_conformance.devices.whole import AMD, NVIDIA
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.fakenode.node_agents import AllocationFailed
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import NODE, POD

AGENTS = node_agents()
HAMI_PLUGIN = "hami-device-plugin"
EVERY_PART = {HAMI_PLUGIN, operands.DEVICE_PLUGIN}
NFD = "feature.node.kubernetes.io/"


def hardware(plugin, **changes):
    return replace(Hardware.of_profile("gpu-1", "h100", 2), plugin=plugin, **changes)


class Objects:
    """Applies merge patches to a few objects, and counts them."""

    def __init__(self, *held):
        self.held, self.patches = held, 0

    def get(self, kind, name, namespace=""):
        wanted = objects.title(kind.new(name, namespace))
        return next((entry for entry in self.held if objects.title(entry) == wanted), None)

    def items(self, kind, fieldSelector):
        return [entry for entry in self.held if entry["kind"] == kind.name]

    def patch(self, obj, change, subresource=""):
        self.patches += 1
        merge(obj, change)


def merge(obj, change):
    for key, value in change.items():
        if isinstance(value, dict):
            merge(obj.setdefault(key, {}), value)
        elif value is None:
            obj.pop(key, None)
        else:
            obj[key] = value


@pytest.mark.parametrize(
    ("plugin", "parts", "count"),
    [
        ("node-image", set(), 2),
        ("gpu-operator", {operands.DEVICE_PLUGIN}, 2),
        ("gpu-operator", {operands.DRIVER, HAMI_PLUGIN}, 0),
        ("hami", {HAMI_PLUGIN}, 20),
        ("hami", {operands.DEVICE_PLUGIN}, 0),
    ],
)
def test_devices_need_their_own_plugin(plugin, parts, count):
    assert len(AGENTS.devices(hardware(plugin), parts).get(NVIDIA, ())) == count


@pytest.mark.parametrize(("plugin", "healthy"), [("gpu-operator", 1), ("hami", 10)])
def test_an_unhealthy_card_is_listed_as_such(plugin, healthy):
    devices = AGENTS.devices(hardware(plugin).with_unhealthy(1), EVERY_PART)[NVIDIA]

    assert list(devices.values()) == [False] * healthy + [True] * healthy


def test_each_label_needs_the_pod_that_writes_it():
    node = hardware("gpu-operator")
    by_nfd, by_discovery = (
        operands.OperandsAgent().labels(node, {part}) for part in (operands.NFD_WORKER, operands.FEATURE_DISCOVERY)
    )

    assert operands.OperandsAgent().labels(node, set()) == {}
    assert by_nfd[f"{NFD}pci-10de.present"] == "true"
    assert not by_nfd.keys() & by_discovery.keys()
    assert by_discovery["nvidia.com/gpu.count"] == "2"
    assert by_discovery["nvidia.com/gpu.product"] == "NVIDIA-H100-80GB-HBM3"


def test_labels_outlive_their_pod_and_go_with_the_hardware():
    node, whole = NODE.new("gpu-1"), hardware("gpu-operator")
    AGENTS.publish(Objects(), node, whole, {operands.NFD_WORKER}, {})

    AGENTS.publish(Objects(), node, whole, set(), {})
    assert f"{NFD}pci-10de.present" in objects.labels(node)

    AGENTS.publish(Objects(), node, replace(whole, has_os_labels=False).with_cards(0), {operands.NFD_WORKER}, {})
    assert list(objects.labels(node)) == [f"{NFD}kernel-version.full"]


@pytest.mark.parametrize("plugin", ["node-image", "gpu-operator", "hami"])
def test_a_node_that_is_up_to_date_is_not_written_again(plugin):
    api, node = Objects(), NODE.new("gpu-1")

    for _ in range(2):
        AGENTS.publish(api, node, hardware(plugin), {operands.NFD_WORKER, *EVERY_PART}, {})

    assert api.patches == 1


def test_hami_is_told_of_the_cards_and_again_when_one_changes():
    node, whole = NODE.new("gpu-1", status={"allocatable": {NVIDIA: "20"}}), hardware("hami")
    AGENTS.publish(Objects(), node, whole, set(), {})
    assert hami.cards_of(node) == ()

    AGENTS.publish(Objects(), node, whole, {HAMI_PLUGIN}, {})
    assert [card.uuid for card in hami.cards_of(node)] == [card.uuid for card in whole.cards]
    objects.annotations(node)[hami.HANDSHAKE] = "Requesting_2026-01-01 00:00:00"

    AGENTS.publish(Objects(), node, whole.with_unhealthy(1), {HAMI_PLUGIN}, {})
    assert objects.annotations(node)[hami.HANDSHAKE].startswith("Reported")
    assert (hami.SHARES.offer(node).gpus, hami.SHARES.offer(node).memory) == (1, whole.memory)


def test_volcanos_shared_cards_take_the_place_of_whole_ones_and_go_again():
    node, shared = NODE.new("gpu-1"), hardware("volcano-vgpu").with_unhealthy(1)

    AGENTS.publish(Objects(), node, shared, set(), {})
    assert AGENTS.devices(shared, EVERY_PART) == {NVIDIA: {}}
    assert [(card.uuid, card.healthy) for card in vgpu.cards_of(node)] == [
        (card.uuid, card.healthy) for card in shared.cards
    ]
    assert AGENTS.unpublished(node, shared) == [] != AGENTS.unpublished(node, shared.with_cards(3))

    AGENTS.publish(Objects(), node, hardware("node-image"), set(), {})
    assert (vgpu.cards_of(node), node["status"]["allocatable"]) == ((), {})


def binding(to_allocate, lock="2026-01-01T00:00:00Z,team,train"):
    node = NODE.new("gpu-1", annotations={hami.LOCK: lock})
    pod = POD.new("train", "team", annotations={hami.TO_ALLOCATE: to_allocate, hami.BIND_PHASE: "allocating"})
    return Objects(node, pod), objects.annotations(node), objects.annotations(pod)


def test_the_lock_is_released_with_the_last_container():
    api, node, pod = binding("GPU-a,NVIDIA,100,0:GPU-b,NVIDIA,100,0:;;GPU-c,NVIDIA,100,0:;")

    assert AGENTS.plugin_of(hardware("hami")).allocate(api, "gpu-1", []) == ["GPU-a", "GPU-b"]
    assert (hami.LOCK in node, pod[hami.BIND_PHASE]) == (True, "allocating")

    assert AGENTS.plugin_of(hardware("hami")).allocate(api, "gpu-1", []) == ["GPU-c"]
    assert (hami.LOCK in node, pod[hami.BIND_PHASE], pod[hami.TO_ALLOCATE]) == (False, "success", ";;;")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((";",), "no devices left"),
        (("GPU-a,NVIDIA,100,0:;", "2026-01-01T00:00:00Z,team,gone"), "no binding pod"),
    ],
)
def test_an_allocation_that_hami_did_not_prepare_fails(arguments, message):
    api, _, _ = binding(*arguments)

    with pytest.raises(AllocationFailed, match=message):
        AGENTS.plugin_of(hardware("hami")).allocate(api, "gpu-1", [])
    assert api.patches == 0


def test_with_no_lock_it_takes_the_pod_that_is_being_allocated():
    api, _, pod = binding("GPU-a,NVIDIA,100,0:;", "")

    assert AGENTS.plugin_of(hardware("hami")).allocate(api, "gpu-1", []) == ["GPU-a"]
    assert pod[hami.BIND_PHASE] == "success"
    with pytest.raises(AllocationFailed, match="no binding pod"):
        AGENTS.plugin_of(hardware("hami")).allocate(api, "gpu-1", [])


def test_only_a_reservation_pod_is_answered_and_only_once():
    api, pods = Objects(), [POD.new("one", labels={"app": app}) for app in ("kai-resource-reservation", "train")]

    for pod in pods * 2:
        AGENTS.answer(api, pod, lambda: ["GPU-a"])

    assert ([*map(objects.annotations, pods)], api.patches) == ([{"run.ai/reserve_for_gpu_index": "GPU-a"}, {}], 1)


def test_an_amd_node_offers_only_its_own_resource():
    assert list(AGENTS.devices(hardware("amd"), set())) == [AMD.resource]
