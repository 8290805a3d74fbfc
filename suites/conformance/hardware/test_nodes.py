"""A node can pass gpu-operator's validation and still be short of a GPU. These checks read every GPU node's object."""

import pytest

NODE_CHECKS = "https://docs.nvidia.com/health-validation/reference/checks/node.md"
NODE_AGENT = "https://pkg.go.dev/github.com/aws/eks-node-monitoring-agent"
EFA = "https://docs.aws.amazon.com/eks/latest/userguide/device-management-efa.html"

HARDWARE = {"components": "kubernetes", "hardware_only": True}
FIND_THE_CARD = "Read its device plugin's log and its `dmesg`. If a card is lost, replace the node."


@pytest.mark.smoke
@pytest.mark.check("NODE-001", **HARDWARE, source=NODE_CHECKS)
def test_similar_nodes_have_the_same_gpu_count(health):
    """Nodes of the same kind MUST have the same number of GPUs."""
    health.nodes().expect("as-many-gpus-as-peers", then=FIND_THE_CARD)


@pytest.mark.smoke
@pytest.mark.check("NODE-003", level="SHOULD", **HARDWARE)
def test_gpu_count_matches_the_instance_type(health):
    """An EC2 node SHOULD advertise as many GPUs as its instance type has."""
    health.nodes().expect("gpus-of-its-type", then=FIND_THE_CARD)


@pytest.mark.check("NODE-004", **HARDWARE, source=NODE_AGENT)
def test_conditions(health):
    """A GPU node MUST be Ready, and each condition of EKS's node monitoring agent MUST be True."""
    health.nodes().expect("good-conditions", then="Read its events, and reboot or replace it as the reason says.")


@pytest.mark.check("NODE-005", **HARDWARE, source=EFA)
def test_efa(health):
    """A node MUST offer all its EFA devices, and at least as many as similar nodes or the settings have."""
    health.nodes().expect(
        "all-efa-devices",
        then="Check the network cards of its launch template, and the EFA device plugin.",
    )


@pytest.mark.check("NODE-006", level="SHOULD", **HARDWARE)
def test_topology_labels(health):
    """A node SHOULD have each network topology label that nodes of the same kind have."""
    health.nodes().expect("topology-labels", then="Replace it: topology-aware scheduling passes it over.")


@pytest.mark.check("NODE-007", level="SHOULD", **HARDWARE)
def test_mig_configuration(health):
    """MIG manager SHOULD have finished with each node."""
    health.nodes().expect("mig-configured", then="Read the log of its nvidia-mig-manager pod.")
