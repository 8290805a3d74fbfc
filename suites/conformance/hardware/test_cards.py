"""The health of the GPUs on every idle node. With fake GPUs, these checks read only simulated output."""

import pytest

from gpu_conformance import Ability

AI_CONFORMANCE = "https://github.com/cncf/k8s-ai-conformance/blob/main/docs/AIConformance-1.37.yaml"
FEATURE_DISCOVERY = (
    "https://github.com/NVIDIA/k8s-device-plugin/blob/main/docs/gpu-feature-discovery/README.md#generated-labels"
)
DCGM = "https://docs.nvidia.com/datacenter/dcgm/latest/user-guide/dcgm-diagnostics.html"
GETTING_STARTED = (
    "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/getting-started.html#cuda-vectoradd"
)
NVLINK_CHECKS = "https://docs.nvidia.com/health-validation/v0.4/reference/checks/nvlink.md"
TROUBLESHOOTING = "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/troubleshooting.html#operator-validator-pods-crashing-with-error-code-system-not-yet-initialized"
NCCL_TESTS = "https://github.com/NVIDIA/nccl-tests/blob/master/doc/PERFORMANCE.md#bus-bandwidth"

HARDWARE = {"components": "kubernetes", "hardware_only": True}
REBOOT = "Drain and reboot it. If the fault comes back, replace the node."
REPLACE = "Replace it with a node from its group's current image."
CHECK_THE_TOOLKIT = "Check its driver and container toolkit."
CLOSE_THE_VARIABLE = (
    "EKS's NVIDIA AMI does this by default; waive GPU-013 if you accept it. Otherwise first set the device plugin's "
    "DEVICE_LIST_STRATEGY to cdi-cri, and only then turn off the container toolkit's "
    "accept-nvidia-visible-devices-envvar-when-unprivileged. In the other order, no pod gets its GPUs."
)
CHECK_THE_EXPORTER = "Read the log of its DCGM exporter."


@pytest.mark.check(
    "GPU-001", supports="secure_accelerator_access", needs=Ability.REAL_KUBELET, **HARDWARE, source=AI_CONFORMANCE
)
def test_container_sees_exactly_its_cards(probes):
    """On every node, a container that asks for one GPU MUST see exactly one."""
    probes.cards_of_one_gpu().expect("one-card-visible", then=CHECK_THE_TOOLKIT)


@pytest.mark.smoke
@pytest.mark.check("GPU-002", **HARDWARE, source=FEATURE_DISCOVERY)
def test_nvidia_smi_agrees_with_the_node(probes):
    """What nvidia-smi shows MUST agree with the node's capacity and labels."""
    probes.nvidia_smi().expect(
        "nvidia-smi-agrees", then="Read the logs of its device plugin and of GPU feature discovery."
    )


@pytest.mark.check("GPU-003", level="SHOULD", **HARDWARE)
def test_similar_nodes_have_the_same_driver(probes):
    """Nodes of the same kind SHOULD have the same driver."""
    probes.nvidia_smi().expect("same-driver", then=REPLACE)


@pytest.mark.check("GPU-004", **HARDWARE, source=DCGM)
def test_no_uncorrected_errors(probes):
    """A GPU MUST have no uncorrected memory error, no pending reset or repair, and no hardware slowdown."""
    probes.nvidia_smi().expect("healthy-cards", then=REBOOT)


@pytest.mark.check("GPU-005", needs=Ability.REAL_GPUS, **HARDWARE, source=GETTING_STARTED)
def test_cuda_runs(probes):
    """A small CUDA program MUST run on every node."""
    probes.cuda().expect("cuda-runs", then=CHECK_THE_TOOLKIT)


@pytest.mark.smoke
@pytest.mark.check("GPU-006", level="SHOULD", supports="accelerator_metrics", needs=Ability.REAL_KUBELET, **HARDWARE)
def test_dcgm_has_metrics_for_each_card(health):
    """DCGM exporter SHOULD have metrics for each card of its node."""
    health.exporters().expect("exports-its-cards", then=CHECK_THE_EXPORTER)


@pytest.mark.check("GPU-007", level="SHOULD", supports="accelerator_metrics", needs=Ability.REAL_KUBELET, **HARDWARE)
def test_dcgm_names_the_real_cards(probes, health):
    """The cards in a node's DCGM metrics SHOULD be those that nvidia-smi shows there."""
    health.require_exporters()
    health.exporters_beside(probes.nvidia_smi()).expect("exports-every-card", then=CHECK_THE_EXPORTER)


@pytest.mark.check("GPU-008", level="SHOULD", **HARDWARE)
def test_similar_nodes_have_the_same_firmware(probes):
    """The cards of nodes of the same kind SHOULD have the same firmware."""
    probes.nvidia_smi().expect("same-firmware", then="Replace the node, or waive this check.")


@pytest.mark.check("GPU-009", **HARDWARE, source=NVLINK_CHECKS)
def test_nvlinks_are_up(probes):
    """Every NVLink of every GPU MUST be up."""
    probes.nvidia_smi().expect("nvlinks-up", then=REBOOT)


@pytest.mark.smoke
@pytest.mark.check("NODE-002", **HARDWARE, source=TROUBLESHOOTING)
def test_fabric_is_complete(probes):
    """The NVLink fabric of every GPU MUST be complete and healthy, or absent."""
    probes.nvidia_smi().expect("healthy-fabric", then="Check that its Fabric Manager runs, at the driver's version.")


@pytest.mark.check("GPU-010", **HARDWARE, source=DCGM)
def test_dcgm_diagnostics(probes):
    """Every node MUST pass `dcgmi diag`."""
    probes.dcgm().expect("dcgm-passes", then=REBOOT)


@pytest.mark.check("GPU-011", **HARDWARE, source=NCCL_TESTS)
def test_all_reduce_within_a_node(probes):
    """NCCL's all-reduce within a node MUST be as fast as the settings ask, and nearly as fast as on its peers."""
    probes.all_reduce_within_nodes().expect("enough-bandwidth", then=REBOOT)


@pytest.mark.check("GPU-012", supports="high_performance_networking", **HARDWARE, source=NCCL_TESTS)
def test_all_reduce_between_nodes(probes):
    """NCCL's all-reduce between two nodes MUST be as fast as the settings ask, and nearly as fast as in other pairs."""
    probes.all_reduce_between_pairs().expect(
        "enough-bandwidth", then="Check its EFA devices, security group and placement group."
    )


@pytest.mark.check("GPU-013", supports="secure_accelerator_access", **HARDWARE, source=AI_CONFORMANCE)
def test_variable_gives_no_cards(probes):
    """On every node, a pod that asks for no GPU MUST see none, even if its image sets NVIDIA_VISIBLE_DEVICES."""
    probes.cards_of_no_gpu().expect("no-card-visible", then=CLOSE_THE_VARIABLE)


@pytest.mark.check("GPU-014", level="SHOULD", **HARDWARE)
def test_full_pcie_links(probes):
    """Each GPU's PCIe link SHOULD be as wide and as fast as on similar nodes."""
    probes.nvidia_smi().expect("full-pcie-links", then=REBOOT)


@pytest.mark.check("GPU-015", level="SHOULD", **HARDWARE)
def test_similar_nodes_have_the_same_numa_layout(probes):
    """The GPUs of nodes of the same kind SHOULD be on the same NUMA nodes."""
    probes.nvidia_smi().expect("same-numa-layout", then=REPLACE)


@pytest.mark.check("GPU-016", level="SHOULD", **HARDWARE)
def test_persistence_mode(probes):
    """Persistence mode SHOULD be on for every GPU."""
    probes.nvidia_smi().expect("persistence-mode", then="Start nvidia-persistenced on it.")
