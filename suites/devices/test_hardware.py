"""The cards themselves, on every node of the pool. With fake GPUs these observe only our fake `nvidia-smi`."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from gpu_conformance import Ability, Work, eventually
from gpu_conformance.cluster import objects
from gpu_conformance.cluster.kinds import POD
from gpu_conformance.fakegpu import operands
from gpu_conformance.workloads import health, instance_types
from gpu_conformance.workloads.work import SHOW_CARDS

HARDWARE = {"components": "kubernetes", "of_hardware": True, "needs": Ability.REAL_KUBELET}


@pytest.mark.check("GPU-001", level="MUST", supports="secure_accelerator_access", **HARDWARE)
def test_container_sees_exactly_its_cards(scheduler, pool):
    """On every node, a container that asks for one GPU MUST see exactly one."""
    probes = [scheduler.run(Work(gpus=1, nodes=(node,), command=SHOW_CARDS)) for node in pool.nodes]

    for probe in probes:
        (cards,) = probe.devices().values()
        assert len(cards) == 1 and cards != ["all"], f"on {probe.nodes[0]} it sees {cards}"


@pytest.mark.smoke
@pytest.mark.check("GPU-002", level="MUST", **HARDWARE)
def test_nvidia_smi_agrees_with_the_node(scheduler, pool):
    """What nvidia-smi shows MUST agree with the node's capacity and labels."""
    answers = health.nvidia_smi(scheduler)
    nodes = health.counted([pool.node(name) for name in answers])
    faults = [fault for node in nodes for fault in health.disagreements(node, answers[objects.name(node)])]

    assert not faults, "; ".join(faults)


@pytest.mark.check("GPU-003", level="SHOULD", **HARDWARE)
def test_like_nodes_have_the_same_driver(scheduler, pool):
    """Nodes of the same kind SHOULD have the same driver."""
    drivers = {}
    for node, answer in health.nvidia_smi(scheduler).items():
        kind = objects.labels(pool.node(node)).get(instance_types.INSTANCE_TYPE) or answer.findtext("gpu/product_name")
        drivers.setdefault(kind, {})[node] = answer.findtext("driver_version")

    for kind, versions in drivers.items():
        assert len(set(versions.values())) == 1, f"the {kind} nodes have the drivers {versions}"


@pytest.mark.check("GPU-004", level="MUST", **HARDWARE)
def test_no_uncorrected_errors(scheduler):
    """A GPU MUST have no uncorrected memory error and no pending reset."""
    faults = [fault for node, smi in health.nvidia_smi(scheduler).items() for fault in health.memory_faults(node, smi)]

    assert not faults, "; ".join(faults)


@pytest.mark.check("GPU-005", level="MUST", **HARDWARE | {"needs": Ability.REAL_GPUS})
def test_cuda_runs(component, cluster, scheduler, pool):
    """A small CUDA program MUST run on every node."""
    cuda = {"image": cluster.cuda_image, "command": "/cuda-samples/vectorAdd", "exit_code": 0}
    probes = [scheduler.submit(Work(nodes=(node,), **cuda)) for node in pool.nodes]

    for probe in probes:
        eventually(probe.is_finished, 4 * component.slow_seconds)
        printed = probe.log(probe.pods[0])
        assert "Test PASSED" in printed, f"on {probe.work.nodes[0]} it printed: {printed[-500:]}"


@pytest.mark.smoke
@pytest.mark.check("GPU-006", level="SHOULD", supports="accelerator_metrics", **HARDWARE)
def test_dcgm_has_metrics_for_each_card(cluster):
    """DCGM exporter SHOULD have metrics for each card of its node."""
    pods = [pod for pod in cluster.cache.items(POD) if objects.is_true(pod, "Ready")]
    exporters = {objects.node_of(pod): pod for pod in pods if operands.is_exporter(pod)}
    if not exporters:
        pytest.skip("DCGM exporter is not installed")

    for node in health.counted(cluster.gpu_nodes("whole")):
        pod = exporters.get(objects.name(node))
        assert pod, f"node {objects.name(node)} has no DCGM exporter that is ready"
        text = cluster.api.text(f"{POD.path(objects.namespace(pod))}/{objects.name(pod)}:9400/proxy/metrics")
        cards = {each.labels.get("UUID") for family in text_string_to_metric_families(text) for each in family.samples}
        assert len(cards - {None}) >= objects.allocatable(node), f"node {objects.name(node)} has metrics for {cards}"
