"""A pod whose volume is slow, fails or goes away must not cost the cluster its GPUs."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

VOLUME_BINDER = (
    "https://pkg.go.dev/k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding#SchedulerVolumeBinder"
)
KAI_BINDER = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/developer/binder.md"
VOLCANO_API = "https://pkg.go.dev/volcano.sh/apis/pkg/apis/scheduling/v1beta1#PodGroupPhase"

# A volume that is never provisioned can stall a scheduler for everyone.
VOLUMES = (Feature.VOLUMES, Ability.OWN_CLUSTER)


@pytest.mark.smoke
@pytest.mark.check("VOLUME-001", needs=VOLUMES, source=VOLUME_BINDER)
def test_pod_follows_its_volume(scheduler, volumes):
    """A pod MUST wait for its volume, and then run on the node that its claim names."""
    claim = volumes.claim()
    work = scheduler.submit(Work(claims=(claim.name,)))
    eventually(claim.has_selected_node)
    consistently(work.holds_no_gpus)

    claim.provision()

    eventually(work.is_running)
    assert work.nodes == [claim.node]


@pytest.mark.check("VOLUME-002", needs=VOLUMES, source=VOLUME_BINDER)
def test_failed_provisioning_is_retried(scheduler, pool, volumes):
    """When provisioning fails, a node that fits MUST be selected again; once the pod is gone its GPUs MUST be free."""
    full, free = pool.use(2)
    scheduler.fill([full])
    claim = volumes.claim()
    work = scheduler.submit(Work(gpus=pool.size(free), claims=(claim.name,)))

    for _ in range(3):
        eventually(claim.has_selected_node)
        assert claim.node == free
        claim.fail()

    work.delete()
    scheduler.fill([free])


@pytest.mark.check("VOLUME-003", needs=VOLUMES, source=f"{KAI_BINDER}#why-a-separate-binder")
def test_stuck_provisioner_blocks_no_other_pod(scheduler, pool, volumes):
    """A volume that nobody provisions MUST NOT stop other pods from being scheduled."""
    pool.require(nodes=2)
    claim = volumes.claim()
    scheduler.submit(Work(claims=(claim.name,)))
    eventually(claim.has_selected_node)

    eventually(scheduler.submit(Work(name="bystander")).is_running)


@pytest.mark.check("VOLUME-004", needs=VOLUMES, source=VOLCANO_API)
def test_unbound_pod_is_not_reported_as_running(scheduler, volumes):
    """Work whose pod waits for a volume MUST NOT be reported as running."""
    claim = volumes.claim()
    work = scheduler.submit(Work(claims=(claim.name,)))
    eventually(claim.has_selected_node)

    consistently(work.has_correct_status, windows=4)

    claim.provision()
    eventually(work.is_running)


@pytest.mark.check("VOLUME-005", needs=VOLUMES, source=f"{KAI_BINDER}#error-handling")
def test_pod_that_cannot_bind_holds_no_gpus(scheduler, pool, volumes):
    """A pod whose claim is deleted before it binds MUST hold no GPUs."""
    pool.use(1)
    claim = volumes.claim()
    scheduler.submit(Work(gpus=pool.gpus, claims=(claim.name,)))
    eventually(claim.has_selected_node)

    claim.delete()

    eventually(scheduler.submit(Work(gpus=pool.gpus, name="successor")).is_running)


@pytest.mark.check("VOLUME-006", level="SHOULD", needs=(*VOLUMES, Feature.GANG))
def test_gang_waits_for_all_its_volumes(scheduler, volumes):
    """A gang SHOULD hold no GPUs while the volume of one member is missing."""
    ready, missing = volumes.claim(), volumes.claim()
    gang = scheduler.submit(Work(pods=2, gang=True, claims=(ready.name, missing.name)))
    eventually(ready.has_selected_node | missing.has_selected_node)
    ready, missing = (ready, missing) if ready.node else (missing, ready)

    ready.provision()
    consistently(gang.holds_no_gpus, windows=5)

    eventually(missing.has_selected_node)
    missing.provision()
    eventually(gang.is_running)
