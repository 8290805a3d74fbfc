"""A scheduler keeps its own pods when HAMi is in the same cluster."""

import pytest

from gpu_conformance import Feature, Work

CORE_API = "https://pkg.go.dev/k8s.io/api/core/v1#PodSpec"


@pytest.mark.smoke
@pytest.mark.check("TOGETHER-003", needs=Feature.MIXED_NODES, with_components="hami", source=CORE_API)
def test_hami_leaves_others_alone(component, scheduler):
    """Beside HAMi, a pod MUST keep its own scheduler, and get none of HAMi's annotations.

    HAMi takes the default scheduler's GPU pods by design, so only those need a namespace that opts out.
    """
    (opted_out,) = scheduler.run(Work()).running
    gpus = 0 if scheduler.name == "default-scheduler" else 1
    exposed = scheduler.dry_run(Work(gpus=gpus), beside=component.scheduler("hami"))

    for pod in (opted_out, exposed):
        assert pod["spec"]["schedulerName"] == scheduler.name, f"it is handed to {pod['spec']['schedulerName']}"
        assert not [key for key in pod["metadata"]["annotations"] if key.startswith("hami.io/")]
