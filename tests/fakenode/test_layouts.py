"""Cards that are divided or renamed."""

from dataclasses import replace

import pytest

from gpu_conformance.devices import mig
from gpu_conformance.devices.selectable import SELECTABLE
from gpu_conformance.errors import BadInput, CannotRun
from gpu_conformance.fakenode import discovery, layouts, slices
from gpu_conformance.fakenode.inventory import Hardware, parse

LAID_OUT = [scheme for scheme in SELECTABLE.values() if scheme.layout]


def hardware(layout, count, model="h100"):
    return layouts.with_devices(replace(Hardware.of_profile("n", model, 8), layout=layout), count)


@pytest.mark.parametrize("scheme", LAID_OUT, ids=lambda scheme: scheme.name)
@pytest.mark.parametrize("model", ["h100", "a100", "t4"])
def test_a_node_offers_just_as_many_devices_as_a_check_asks_for(scheme, model):
    for count in range(17):
        node = parse(hardware(scheme.layout, count, model).to_json())
        offers = {name: len(devices) for name, devices in layouts.offers(node).items()}
        offers |= {scheme.resource: len(published)} if (published := slices.devices(node)) else {}

        assert offers == ({scheme.resource: count} if count else {})


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("mig", {"gpu.count": "2", "mig.strategy": "mixed", "mig-1g.10gb.count": "8", "mig-1g.10gb.memory": "9856"}),
        ("mig-single", {"gpu.count": "8", "gpu.memory": "9856", "gpu.product": "NVIDIA-H100-80GB-HBM3-MIG-1g.10gb"}),
        ("time-sliced", {"gpu.count": "2", "gpu.replicas": "4", "gpu.product": "NVIDIA-H100-80GB-HBM3-SHARED"}),
        ("time-sliced-renamed", {"gpu.sharing-strategy": "time-slicing", "gpu.product": "NVIDIA-H100-80GB-HBM3"}),
        ("", {"gpu.count": "8", "gpu.replicas": "1", "mig.strategy": "single", "mig-1g.10gb.count": None}),
    ],
)
def test_the_labels_are_those_of_gpu_feature_discovery(layout, expected):
    labels = discovery.simulated(hardware(layout, 8))

    assert {key: labels[f"nvidia.com/{key}"] for key in expected} == expected


@pytest.mark.parametrize("instances", ["1g.10gb " * 7, "3g.40gb 3g.40gb", "4g.40gb 3g.40gb", "1g.20gb " * 4, ""])
def test_instances_that_fit_a_card(instances):
    (card,) = layouts.partitioned(hardware("mig", 1), [instances.split()], "h100").cards

    assert list(card.instances) == instances.split()


@pytest.mark.parametrize("instances", ["1g.10gb " * 8, "4g.40gb 4g.40gb", "3g.40gb 3g.40gb 1g.10gb", "1g.5gb"])
def test_instances_that_do_not_fit_a_card(instances):
    with pytest.raises(BadInput, match=r"do not fit|no MIG profile"):
        mig.require_fit("h100", instances.split())


def test_a_card_fails_with_all_its_devices():
    (health,) = layouts.offers(layouts.with_unhealthy(hardware("time-sliced", 8), 4)).values()

    assert list(health.values()) == [True] * 4 + [False] * 4
    with pytest.raises(CannotRun, match="1 cannot fail alone"):
        layouts.with_unhealthy(hardware("time-sliced", 8), 1)
