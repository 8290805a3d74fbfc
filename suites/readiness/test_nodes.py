"""A node can pass gpu-operator's validation and still be short of a GPU."""

import pytest

from gpu_conformance.workloads import health

pytestmark = pytest.mark.smoke


@pytest.mark.check("NODE-001", level="MUST", components="kubernetes", of_hardware=True)
def test_like_nodes_have_like_gpu_counts(pool):
    """Nodes of the same kind MUST have the same number of GPUs."""
    short = health.short_nodes([pool.node(name) for name in pool.nodes])

    assert not short, "; ".join(short)


@pytest.mark.check("NODE-002", level="MUST", components="kubernetes", of_hardware=True)
def test_fabric_is_complete(scheduler):
    """The NVLink fabric of every GPU MUST be complete, or absent."""
    stuck = [fault for node, smi in health.nvidia_smi(scheduler).items() for fault in health.fabric_faults(node, smi)]

    assert not stuck, "; ".join(stuck)
