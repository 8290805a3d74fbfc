"""Reproductions of upstream bugs in handling DRA claims."""

import pytest

from gpu_conformance import Ability, DeviceRequest, Feature, Work, eventually

USUAL, RARE = "NVIDIA H100 80GB HBM3", "NVIDIA L40S"
QUOTA = (Feature.QUOTA, Ability.OWN_CLUSTER)
LARGEST = 2**63 - 1
OVERFLOWING = {"gpus": LARGEST, "more_containers": (LARGEST,), "name": "absurd"}
"""In a 64-bit integer, the two counts add up to -2."""


@pytest.mark.check(
    "DRA-009",
    level="SHOULD",
    devices="dra",
    needs=Feature.PLACEMENT,
    source="https://github.com/kubernetes/kubernetes/pull/137347",
)
def test_later_choice_takes_all(scheduler, pool):
    """A claim whose first choice no node has SHOULD get all the devices that its second asks for.

    Reproduces KUBERNETES-LATER-CHOICE.
    """
    pool.reshape(2, product=USUAL)

    scheduler.run(Work(gpus=2, request=DeviceRequest(products=(RARE, USUAL), takes_all=True)))


@pytest.mark.check(
    "DRA-011",
    devices="dra",
    needs=(*QUOTA, Feature.RECLAIM),
    source="https://github.com/kubernetes-sigs/kueue/issues/12896",
)
def test_overflowing_count_does_not_stop_reclaim(scheduler, pool):
    """Claims whose counts overflow MUST NOT keep other work of their queue from taking its quota back.

    Reproduces KUEUE-COUNT-OVERFLOW.
    """
    pool.reshape(2)
    owner = scheduler.queue(quota=1)
    scheduler.run(Work(pods=2, queue=scheduler.queue(quota=1, limit=2)))
    scheduler.expect_refused(Work(queue=owner, **OVERFLOWING))

    scheduler.run(Work(queue=owner, name="claimant"))


@pytest.mark.check(
    "DRA-013",
    components="kueue",
    needs=QUOTA,
    devices="dra",
    source="https://github.com/kubernetes-sigs/kueue/issues/13930",
)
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
