"""NVIDIA's real agents judge the user's configurations, and the simulation."""

import pytest
import yaml

from gpu_conformance.fakenode.names import node_name
from gpu_conformance.layout import cache_dir

STACK = "--stack=gpu-operator=v25.3.2"
CONFIG, MIG = "nvidia.com/device-plugin.config", "nvidia.com/mig.config"
COMPARISON = """
import pytest

from gpu_conformance import Feature, eventually
from gpu_conformance.fakenode import discovery, layouts


def compare(agents, scheduler, pool):
    pool.reshape(8)
    hardware = pool.hardware(agents.node)
    simulated = {key: text for key, text in discovery.simulated(hardware).items() if text is not None}
    node = pool.fake.node(agents.node)

    real = {key: text for key, text in node["metadata"]["labels"].items() if key.startswith("nvidia.com/")}
    of_others = ("nvidia.com/gpu.deploy.", "nvidia.com/gpu.present", "nvidia.com/gpu-driver", "nvidia.com/device-")
    assert real.pop("nvidia.com/gfd.timestamp") and real.pop("nvidia.com/gpu.machine")
    assert {key: text for key, text in real.items() if not key.startswith(of_others)} == simulated
    offered = {name: int(count) for name, count in node["status"]["allocatable"].items() if "nvidia" in name}
    assert {name: count for name, count in offered.items() if count} == {
        name: len(devices) for name, devices in layouts.offers(hardware).items()
    }
"""
ONE_COMPARISON = """
@pytest.mark.check("SAME-{number}", devices="{devices}", needs=Feature.NODE_AGENTS)
def test_{number}(agents, scheduler, pool):
    "The simulation MUST agree with the real agents."
    compare(agents, scheduler, pool)
"""


def sliced(key="timeSlicing", **entry):
    return {"version": "v1", "sharing": {key: {"resources": [{"name": "nvidia.com/gpu", "replicas": 4} | entry]}}}


def try_values(user, values, *labels):
    """Runs AGENT-001, with one node for each set of labels."""
    file = user.write("prod-values.yaml", yaml.safe_dump(values))
    settings = {"components": {"gpu-operator": {"values_files": [str(file)]}}}
    settings |= {"pool": {"nodes": [{"gpus": 2, "labels": own} for own in labels]}} if labels else {}
    return user.run(STACK, "-k", "AGENT-001", settings=settings).case("AGENT-001-device-plugin")


def configured(files, **more):
    data = {key: yaml.safe_dump(config) for key, config in files.items()}
    return {"devicePlugin": {"config": {"name": "plugin", "create": True, "data": data, **more}}}


def lines_by_title(case):
    assert case["status"] == "failed"
    first, *lines = case["message"].splitlines()
    assert "prod-values.yaml" in first
    return dict(line.partition(": ")[::2] for line in lines)


def test_each_wrong_configuration_fails_by_name(user):
    wrong = {
        "one": (sliced(replicas=1), "number of replicas must be >= 2"),
        "singular": (yaml.safe_load(yaml.safe_dump(sliced()).replace("replicas", "replica")), "no replicas specified"),
        "future": (sliced() | {"version": "v2"}, "unknown version: v2"),
        "dashed": (sliced("time-slicing"), "ignores the key sharing.time-slicing"),
        "unknown": (sliced(name="nvidia.com/gpus"), "nvidia.com/gpus, which no node can have"),
        "first-card": (sliced(devices=[0]), "it advertises 8 nvidia.com/gpu, and not 5"),
        "mixed": ({"version": "v1", "flags": {"migStrategy": "mixed"}}, '"migStrategy": "single"'),
    }
    files = {key: config for key, (config, _) in wrong.items()} | {"sound": sliced()}

    seen = lines_by_title(try_values(user, configured(files, default="sound"), {}, {CONFIG: "absent"}))

    expected = {key: words for key, (_, words) in wrong.items()} | {"absent": "does not exist"}
    assert {title.split()[2] for title in seen} == set(expected)
    assert not [line for title, line in seen.items() if expected[title.split()[2]] not in line]


@pytest.mark.by_hand
def test_a_default_that_names_no_key_fails(user):
    seen = lines_by_title(try_values(user, configured({"sound": sliced()}, default="any")))

    assert "specified config does not exist" in seen[f"the configuration any on {node_name('gpu', 1)}"]


@pytest.mark.by_hand
def test_cards_that_do_not_suit_the_strategy_single_fail(user):
    one_whole = {"one-whole": [{"devices": [0], "mig-enabled": True, "mig-devices": {"1g.10gb": 7}}]}
    manager = {"name": "mig", "create": True, "data": {"config.yaml": yaml.safe_dump({"mig-configs": one_whole})}}
    names = ("all-balanced", "one-whole", "all-enabled", "all-1g.10gb")

    seen = lines_by_title(try_values(user, {"migManager": {"config": manager}}, *({MIG: name} for name in names)))

    assert [title.rpartition(" ")[2] for title in seen] == list(names[:3])
    assert all("crashes" in line and "MIG" in line.upper() for line in seen.values())


@pytest.mark.by_hand
def test_mig_cards_under_the_strategy_none_fail(user):
    seen = lines_by_title(try_values(user, {"mig": {"strategy": "none"}}, {MIG: "all-1g.10gb"}))

    assert ["offered as whole ones" in line for line in seen.values()] == [True]


@pytest.mark.by_hand
def test_sound_configurations_pass(user):
    instances = sliced(name="nvidia.com/mig-1g.10gb", replicas=2) | {"flags": {"migStrategy": "mixed"}}
    renamed = sliced()
    renamed["sharing"]["timeSlicing"] |= {"renameByDefault": True, "failRequestsGreaterThanOne": True}
    values = configured({"sliced": sliced(), "renamed": renamed, "instances": instances}) | {
        "mig": {"strategy": "mixed"}
    }

    assert try_values(user, values, {}, {MIG: "all-balanced", CONFIG: "instances"})["status"] == "passed"


def test_the_simulation_has_the_real_agents_resources_and_labels(user):
    schemes = ("whole", "time-sliced", "time-sliced-renamed", "mig-single", "mig")
    checks = [ONE_COMPARISON.format(number=number, devices=name) for number, name in enumerate(schemes)]

    outcome = user.run(user.write("test_same.py", "\n".join([COMPARISON, *checks])), STACK, "-n0", "-vv")

    assert list(outcome.statuses.values()) == ["passed"] * len(schemes)
    assert "real: nvidia-device-plugin v0.20.2" in outcome.output


@pytest.mark.by_hand
def test_a_machine_that_cannot_build_the_library_is_incomplete(user):
    cache = user.folder / "cache"
    for entry in cache_dir().glob("*/*"):
        if entry.parent.name != "libraries" and not entry.name.startswith("gcc"):
            (cache / entry.parent.name).mkdir(parents=True, exist_ok=True)
            (cache / entry.parent.name / entry.name).symlink_to(entry)
    closed = dict.fromkeys(("HTTPS_PROXY", "https_proxy"), "http://127.0.0.1:1") | {"NO_PROXY": "", "no_proxy": ""}

    outcome = user.run(STACK, "-k", "AGENT-009", env={"GPU_CONFORMANCE_CACHE": cache, **closed})

    assert outcome.result == "incomplete"
    assert "the fake NVML library could not be built" in outcome.not_shown["AGENT-009-device-plugin"]
