"""What the device plugin's configuration promises, and which values start the real agents."""

import pytest
import yaml

from gpu_conformance.components.gpu_operator.adapter import GpuOperator
from gpu_conformance.components.gpu_operator.device_plugin import mig_manager, promise
from gpu_conformance.components.gpu_operator.device_plugin.adapter import DevicePlugin
from gpu_conformance.deployment.portable import make_portable
from gpu_conformance.errors import NotShown
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.kube.kinds import CONFIG_MAP
from gpu_conformance.settings import FakeNode

TWO_CARDS = Hardware.of_profile("n", "h100", 2)


def sharing(text):
    return {"sharing": {"timeSlicing": yaml.safe_load(text)}}


@pytest.mark.parametrize(
    ("config", "strategy", "mig_config", "expected"),
    [
        ({}, "single", "all-disabled", {"gpu": 2}),
        (sharing("resources: [{name: gpu, replicas: 4}]"), "single", "all-disabled", {"gpu": 8}),
        (sharing("resources: [{name: gpu, replicas: 4, devices: [0]}]"), "none", "all-disabled", {"gpu": 5}),
        (sharing("resources: [{name: gpu, replicas: null}]"), "single", "all-disabled", {"gpu": 2}),
        (
            sharing("{renameByDefault: true, resources: [{name: gpu, replicas: 3}]}"),
            "none",
            "all-disabled",
            {"gpu.shared": 6},
        ),
        (sharing("resources: [{name: gpu, replicas: 2}]"), "single", "all-3g.40gb", {"gpu": 8}),
        ({}, "mixed", "all-balanced", {"mig-1g.10gb": 4, "mig-2g.20gb": 2, "mig-3g.40gb": 2}),
        ({"flags": {"migStrategy": "mixed"}}, "single", "all-7g.80gb", {"mig-7g.80gb": 2}),
    ],
)
def test_the_promised_resources(config, strategy, mig_config, expected):
    promised = promise.promise_of(config, strategy, mig_manager.configured(TWO_CARDS, mig_config, {}))

    assert promised.resources == {f"nvidia.com/{name}": count for name, count in expected.items()}


def test_a_key_that_the_plugin_did_not_load_is_named_whatever_its_case():
    config = {"Version": "v1", "sharing": {"time-slicing": {"a": 1}, "mps": None}}

    assert [*promise.ignored_keys(config, {"version": "v1", "sharing": {}})] == ["sharing.time-slicing"]


@pytest.mark.parametrize("devices", ["{1g.10gb: 8}", "{4g.40gb: 2}", "{9g.1gb: 1}", "[1g.10gb]"])
def test_a_mig_configuration_that_no_card_can_have_is_not_shown(devices):
    text = f"mig-configs: {{own: [{{devices: all, mig-enabled: true, mig-devices: {devices}}}]}}"

    with pytest.raises(NotShown, match="own cannot be applied"):
        mig_manager.configured(TWO_CARDS, "own", {"data": {"config.yaml": text}})


@pytest.mark.parametrize(
    ("values", "labels", "expected"),
    [
        ({}, {}, False),
        ({"devicePlugin": {"version": "v0.20.2"}}, {"nvidia.com/mig.config": "all-disabled"}, False),
        ({"devicePlugin": {"config": {"name": "own"}}}, {}, True),
        ({"devicePlugin": {"enabled": False, "config": {"name": "own"}}}, {}, False),
        ({"mig": {"strategy": "mixed"}}, {}, True),
        ({}, {"nvidia.com/mig.config": "all-balanced"}, True),
    ],
)
def test_the_values_that_bring_the_real_agents_into_the_gate(values, labels, expected):
    assert DevicePlugin.is_configured(values, [FakeNode(labels=labels)]) is expected


@pytest.mark.parametrize(
    ("text", "section"),
    [
        ("version: v1", "devicePlugin"),
        ('{"sharing": {}}', "devicePlugin"),
        ("version: v1\nmig-configs: {}", "migManager"),
    ],
)
def test_a_config_map_becomes_values_with_which_the_chart_creates_it(text, section):
    values = GpuOperator().values_in(CONFIG_MAP.new("own", data={"any": text}))

    assert make_portable(GpuOperator(), values) == []
    config = values[section]["config"]
    assert (config["name"], config["create"], config["data"]["any"]) == ("own", True, text)


def test_a_plugin_configuration_always_has_a_default_that_exists():
    values = {"devicePlugin": {"config": {"name": "own", "data": {"sliced": "version: v1"}}}}

    make_portable(GpuOperator(), values)

    config = values["devicePlugin"]["config"]
    assert config["default"] in config["data"].keys() - {"sliced"}
