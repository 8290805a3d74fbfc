"""An install is finished when its objects have settled and work runs, not when Helm returns."""

import pytest

from gpu_conformance import Feature, Work, consistently, eventually

GETTING_STARTED = (
    "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/getting-started.html#verifying-operator-health"
)
DEVICE_PLUGINS = "https://kubernetes.io/docs/concepts/extend-kubernetes/compute-storage-net/device-plugins/#device-plugin-registration"
SCHEDULER = "https://kubernetes.io/docs/concepts/scheduling-eviction/kube-scheduler/#kube-scheduler"

pytestmark = pytest.mark.smoke


@pytest.mark.check("READY-001", needs=Feature.CHART, runs_if_install_fails=True, source=GETTING_STARTED)
def test_install_converges(component):
    """An install MUST converge: its pods are ready, and its own objects reach a stable and correct status."""
    component.require_installed()

    eventually(component.is_up, component.slow_seconds)
    eventually(component.is_settled, component.slow_seconds)
    consistently(component.is_up & component.is_settled)


@pytest.mark.check("READY-002", needs=Feature.SCHEDULING, runs_if_install_fails=True, source=DEVICE_PLUGINS)
def test_nodes_advertise_their_gpus(component, pool):
    """Every GPU node MUST offer the scheduler all the GPUs that it has."""
    component.require_working()
    component.require_provided_gpus()

    eventually(pool.is_advertised)


@pytest.mark.check("READY-003", source=SCHEDULER)
def test_probe_pod_runs(scheduler):
    """A pod that asks a ready scheduler for one GPU MUST run."""
    eventually(scheduler.submit(Work(gpus=1)).is_running)
