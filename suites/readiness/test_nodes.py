"""A node can pass gpu-operator's validation and still be short of a GPU."""

import pytest

from gpu_conformance.cluster import objects
from gpu_conformance.workloads import health, instance_types

pytestmark = pytest.mark.smoke


@pytest.mark.check("NODE-001", level="MUST", components="kubernetes", of_hardware=True)
def test_like_nodes_have_like_gpu_counts(cluster):
    """Nodes of the same kind MUST have the same number of GPUs."""
    short = health.short_nodes(health.counted(cluster.gpu_nodes("whole")))

    assert not short, "; ".join(short)


@pytest.mark.check("NODE-002", level="MUST", components="kubernetes", of_hardware=True)
def test_fabric_is_complete(scheduler):
    """The NVLink fabric of every GPU MUST be complete, or absent."""
    stuck = [fault for node, smi in health.nvidia_smi(scheduler).items() for fault in health.fabric_faults(node, smi)]

    assert not stuck, "; ".join(stuck)


@pytest.mark.check("NODE-003", level="SHOULD", components="kubernetes", of_hardware=True)
def test_gpu_count_matches_the_instance_type(cluster):
    """An EC2 node SHOULD advertise as many GPUs as its instance type has."""
    nodes = health.counted(cluster.gpu_nodes("whole"))
    types = {objects.name(node): objects.labels(node).get(instance_types.INSTANCE_TYPE, "") for node in nodes}
    known = {name: gpus for name, kind in types.items() if (gpus := instance_types.gpus_of(kind))}
    if not known:
        pytest.skip("no node is of a known EC2 instance type")

    counts = {objects.name(node): objects.allocatable(node) for node in nodes}
    wrong = [
        f"{name} has {counts[name]}; a {types[name]} has {gpus}" for name, gpus in known.items() if counts[name] != gpus
    ]
    assert not wrong, "; ".join(wrong)
