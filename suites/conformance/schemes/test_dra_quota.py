"""A claim is charged to its queue or refused, and is never free."""

import pytest

from gpu_conformance import Ability, DeviceRequest, Feature, Work, eventually

KUEUE_DRA = "https://kueue.sigs.k8s.io/docs/concepts/dynamic_resource_allocation/#limitations"
VOLCANO_DRA = "https://github.com/volcano-sh/volcano/blob/v1.15.1/docs/user-guide/how_to_use_dra_quota.md"

USUAL, RARE = "NVIDIA H100 80GB HBM3", "NVIDIA L40S"
QUOTA = (Feature.QUOTA, Ability.OWN_CLUSTER)
LARGEST = 2**63 - 1
OVERFLOWING = {"gpus": LARGEST, "more_containers": (LARGEST,), "name": "absurd"}
"""In a 64-bit integer, the two counts add up to -2."""


def is_charged_or_unsupported(scheduler, pool, request):
    pool.reshape(2, product=USUAL)
    queue = scheduler.queue(quota=1)
    claimant = scheduler.expect_refused(Work(gpus=2, queue=queue, request=request))
    scheduler.run(Work(queue=queue)).delete()

    queue = scheduler.edit_queue(queue, quota=2, limit=2)

    is_unsupported = claimant.is_refused_for("not support") | claimant.is_refused_for("feature is disabled")
    eventually(claimant.is_running | is_unsupported)
    if not claimant.running:  # a plain claim of the same size shows that only the form of the claim is refused
        scheduler.run(Work(gpus=2, queue=queue))


@pytest.mark.check("DRA-005", devices="dra", needs=QUOTA, source=KUEUE_DRA)
def test_claim_for_all_devices_is_charged(scheduler, pool):
    """A claim for all of a node's devices MUST wait until its queue's limit allows them, unless it is unsupported."""
    is_charged_or_unsupported(scheduler, pool, DeviceRequest(takes_all=True))


@pytest.mark.check("DRA-006", devices="dra", needs=QUOTA, source=KUEUE_DRA)
def test_claim_with_choices_is_charged(scheduler, pool):
    """A claim with several choices MUST wait until its queue's limit allows its devices, unless it is unsupported."""
    is_charged_or_unsupported(scheduler, pool, DeviceRequest(products=(RARE, USUAL)))


@pytest.mark.check("DRA-007", devices="dra", needs=QUOTA, source=f"{VOLCANO_DRA}#option-2-direct-resourceclaim")
def test_shared_claim_is_charged(scheduler, pool):
    """A claim not made from a template MUST wait until its queue's limit allows it, unless it is unsupported."""
    is_charged_or_unsupported(scheduler, pool, DeviceRequest(is_common=True))


@pytest.mark.check("DRA-010", devices="dra", needs=QUOTA, source=f"{VOLCANO_DRA}#quota-semantics")
def test_overflowing_count_is_refused(scheduler, pool):
    """Claims whose counts overflow MUST be refused, and MUST leave their queue's limit as it was."""
    pool.reshape(2)
    queue = scheduler.queue(quota=1)
    scheduler.expect_refused(Work(queue=queue, **OVERFLOWING))

    scheduler.run(Work(queue=queue))

    scheduler.expect_refused(Work(queue=queue))


@pytest.mark.check("DRA-014", devices="dra", needs=(*QUOTA, Feature.PLACEMENT), source=f"{VOLCANO_DRA}#quota-semantics")
def test_burst_of_pods_that_request_only_claims(scheduler):
    """When a burst of pods requests only claims, exactly as many pods as their queue's limit allows MUST run."""
    burst = scheduler.submit(Work(pods=4, resources={"cpu": "0"}, queue=scheduler.queue(quota=2)))

    eventually(burst.runs(2) & burst.is_refused)
