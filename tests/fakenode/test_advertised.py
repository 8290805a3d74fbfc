"""What READY-001 and READY-002 make of nodes that hand out something other than whole cards."""

import pytest

from gpu_conformance.components.gpu_operator.policy import node_errors
from gpu_conformance.devices.selectable import offered_and_described
from gpu_conformance.kube.kinds import NODE

GPU, INSTANCE = "nvidia.com/gpu", "nvidia.com/mig-1g.10gb"
SLICED = {f"{GPU}.count": "2", f"{GPU}.replicas": "4"}


def node(resource, offered, capacity=None, labels=None):
    status = {"allocatable": {resource: str(offered)}, "capacity": {resource: str(capacity or offered)}}
    return NODE.new("n", labels=labels or {}, status=status)


@pytest.mark.parametrize(
    ("resource", "offered", "capacity", "labels", "described"),
    [
        (GPU, 8, 8, SLICED, 8),
        (GPU, 4, 4, SLICED, 8),
        (f"{GPU}.shared", 4, 4, SLICED, 8),
        (INSTANCE, 7, 7, {f"{INSTANCE}.count": "14", f"{GPU}.count": "2"}, 14),
        (INSTANCE, 7, 7, {f"{INSTANCE}.count": "many"}, 7),
        ("amd.com/gpu", 7, 8, {}, 8),
    ],
)
def test_a_lost_device_shows_under_every_scheme(resource, offered, capacity, labels, described):
    assert offered_and_described(None, node(resource, offered, capacity, labels), resource) == (offered, described)


@pytest.mark.parametrize(("resource", "is_silent"), [(GPU, False), (INSTANCE, False), ("amd.com/gpu", True)])
def test_only_nvidias_resources_show_that_its_device_plugin_works(resource, is_silent):
    assert (("node n advertises no GPUs", False) in node_errors(node(resource, 8), None, [], [])) == is_silent
