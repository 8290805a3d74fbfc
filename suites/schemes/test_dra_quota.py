"""A claim is charged to its queue or refused, and is never free."""

import pytest

from gpu_conformance import Ability, DeviceRequest, Feature, Work, eventually

USUAL, RARE = "NVIDIA H100 80GB HBM3", "NVIDIA L40S"
QUOTA = (Feature.QUOTA, Ability.OWN_CLUSTER)
LARGEST = 2**63 - 1
ABSURD = {"gpus": LARGEST, "more_containers": (LARGEST,), "name": "absurd"}
"""In 64 bits, the sum is -2."""


def is_charged_or_refused(scheduler, pool, request):
    pool.reshape(2, product=USUAL)
    queue = scheduler.queue(quota=1)

    scheduler.expect_refused(Work(gpus=2, queue=queue, request=request))

    scheduler.run(Work(queue=queue))


@pytest.mark.check("DRA-005", devices="dra", needs=QUOTA)
def test_all_devices_are_not_free(scheduler, pool):
    """A claim for all of a node's devices MUST NOT get more of them than its queue's limit."""
    is_charged_or_refused(scheduler, pool, DeviceRequest(takes_all=True))


@pytest.mark.check("DRA-006", devices="dra", needs=QUOTA)
def test_choices_are_not_free(scheduler, pool):
    """A claim with several choices MUST NOT get more devices than its queue's limit."""
    is_charged_or_refused(scheduler, pool, DeviceRequest(products=(RARE, USUAL)))


@pytest.mark.check("DRA-007", devices="dra", needs=QUOTA)
def test_shared_claim_is_not_free(scheduler, pool):
    """A claim that is not made from a template MUST NOT get more devices than its queue's limit."""
    is_charged_or_refused(scheduler, pool, DeviceRequest(is_common=True))


@pytest.mark.check("DRA-010", devices="dra", needs=QUOTA)
def test_absurd_count_is_not_free(scheduler, pool):
    """Claims whose counts overflow MUST be refused, and MUST leave their queue's limit as it was."""
    pool.reshape(2)
    queue = scheduler.queue(quota=1)
    scheduler.expect_refused(Work(queue=queue, **ABSURD))

    scheduler.run(Work(queue=queue))

    scheduler.expect_refused(Work(queue=queue))


@pytest.mark.check("DRA-011", devices="dra", needs=(*QUOTA, Feature.RECLAIM))
def test_absurd_count_does_not_stop_reclaim(scheduler, pool):
    """Claims whose counts overflow MUST NOT keep other work of their queue from taking its quota back."""
    pool.reshape(2)
    owner = scheduler.queue(quota=1)
    scheduler.run(Work(pods=2, queue=scheduler.queue(quota=1, limit=2)))
    scheduler.expect_refused(Work(queue=owner, **ABSURD))

    scheduler.run(Work(queue=owner, name="claimant"))


@pytest.mark.check("DRA-012", profile="dra", needs=(*QUOTA, Feature.ADMISSION, Ability.FAKE_NODES))
def test_class_without_quota(scheduler, pool):
    """Work that claims a class for which its queue has no quota MUST NOT be admitted, even where DRA is not set up."""
    (node,) = pool.use(1)
    queue = scheduler.queue(quota=1)
    pool.offer_as(node, "dra", 2)

    scheduler.expect_refused(Work(kind="job", gpus=2, devices="dra", queue=queue))


@pytest.mark.check("DRA-013", devices="dra", needs=(*QUOTA, Feature.ADMISSION))
def test_requeued_claim_is_charged_again(scheduler):
    """Work that is requeued after a delay MUST be charged for its claims as it was at first."""
    queue = scheduler.queue(quota=1)
    check = scheduler.add_admission_check(queue)
    job = scheduler.submit(Work(kind="job", queue=queue))
    eventually(check.is_awaited_by(job))

    check.answer(job, "Retry", after=2)

    eventually(~check.is_awaited_by(job))
    eventually(check.is_awaited_by(job))
    check.answer(job, "Ready")
    eventually(job.is_running)
    eventually(scheduler.reports_true_usage)


@pytest.mark.check("DRA-014", devices="dra", needs=(*QUOTA, Feature.PLACEMENT))
def test_burst_of_bare_claims(scheduler):
    """Of a burst of pods that ask for nothing but claims, exactly as many MUST run as their queue's limit allows."""
    burst = scheduler.submit(Work(pods=4, resources={"cpu": "0"}, queue=scheduler.queue(quota=2)))

    eventually(burst.runs(2) & burst.is_refused)
