"""Each component keeps the protocols of its features, and a package can add one."""

import subprocess
import sys
from dataclasses import replace

import pytest

from gpu_conformance import Feature, Work
from gpu_conformance.adapter import Chart, Gangs, Queues, Scheduling
from gpu_conformance.adapter.registry import PROTOCOLS, adapter_error, adapters, charts
from gpu_conformance.checks import catalogue
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import kind_of
from gpu_conformance.layout import DATA
from gpu_conformance.model.work import CaseContext, Queue

EXAMPLE = DATA / "examples" / "packing-scheduler"


def test_the_built_in_components_come_in_their_order():
    assert list(adapters()) == [
        "kubernetes",
        "gpu-operator",
        "device-plugin",
        "dra-driver",
        "kueue",
        "kai",
        "volcano",
        "hami",
        "karpenter",
        "jobset",
        "lws",
        "kuberay",
        "mpi-operator",
        "training-operator",
        "trainer",
    ]


@pytest.mark.parametrize("adapter", adapters().values())
def test_a_protocol_that_is_implemented_is_listed_as_a_feature(adapter):
    implemented = {protocol for protocol in PROTOCOLS.values() if issubclass(adapter, protocol)}
    listed = {base for feature in adapter.features for base in PROTOCOLS[feature].__mro__}

    assert implemented <= listed


@pytest.mark.parametrize("adapter", [adapter for adapter in adapters().values() if issubclass(adapter, Queues)])
def test_a_queue_is_counted_in_the_cases_resource_and_is_of_kinds_that_are_cleaned_up(adapter):
    context = CaseContext("gc", "team", {}, "example.com/card")
    parent = Queue("parent", 4, 4, is_parent=True)

    for queue in (parent, Queue("child", 1, 2, parent=parent)):
        manifests = adapter().queue_manifests(queue, context)
        assert queue.name in map(objects.name, manifests)
        assert {kind_of(obj) for obj in manifests if not objects.namespace(obj)} <= set(adapter.queue_kinds)
        assert "nvidia" not in repr(manifests)
        assert manifests != adapter().queue_manifests(replace(queue, limit=9), context)


class Half(Chart, Scheduling):
    name, versions, scheduler_name, harmless_change = "half", ("v1.0.0",), "half", {}
    features = frozenset({Feature.CHART, Feature.SCHEDULING})
    packaging = is_core = charts()["kueue"].is_core


@pytest.mark.parametrize(
    ("adapter", "problem"),
    [
        (Half, ""),
        (Work, "not a subclass of Chart or Scheduling"),
        (
            type("A", (Half,), {"features": Half.features | {Feature.QUOTA}}),
            "lists QUOTA, and is not a subclass of Queues",
        ),
        (type("B", (Half, Gangs), {}), "it lacks gang_manifests"),
        (type("C", (Half, Queues), {}), "it lacks queue_errors, queue_kinds, queue_manifests, reported_usage"),
        (type("D", (Half,), {"name": "other"}), "must be that of its entry point"),
        (type("E", (Half,), {"versions": ()}), "`versions`"),
    ],
)
def test_a_class_that_breaks_a_protocol_is_named(adapter, problem):
    found = adapter_error("half", adapter)

    assert problem in found and bool(found) == bool(problem)


def test_the_example_is_short():
    files = [file for file in EXAMPLE.rglob("*") if file.suffix in (".py", ".toml", ".yaml")]

    assert 0 < sum(len(file.read_text().splitlines()) for file in files) < 150


def test_a_package_that_cannot_be_loaded_is_named(user):
    user.write("broken-1.dist-info/METADATA", "Name: broken\nVersion: 1\n")
    user.write("broken-1.dist-info/entry_points.txt", "[gpu_conformance.components]\nbroken = no_such_module:Adapter\n")

    outcome = user.spawn("-m", "gpu_conformance", "list", env={"PYTHONPATH": user.folder}, reports=False).finish()

    assert outcome.code == 2
    assert "error: the component broken (no_such_module:Adapter) cannot be used: ModuleNotFoundError" in outcome.output


@pytest.mark.slow
def test_the_example_gets_the_checks_of_its_features_and_a_verdict(user, tmp_path):
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", f"--target={tmp_path}", EXAMPLE], check=True)

    outcome = user.run("--stack=packing", "--profile=core", "-k", "packing]", "-n0", env={"PYTHONPATH": tmp_path})

    assert (outcome.code, outcome.components["packing"]["profiles"]["core"]) == (0, "conformant")
    assert {"READY-001-packing", "ALLOC-010-packing"} <= outcome.statuses.keys()
    assert (
        not {f"{check.id}-packing" for check in catalogue() if Feature.GANG in check.features} & outcome.statuses.keys()
    )
