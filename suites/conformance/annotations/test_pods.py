"""The labels, annotations and records that a component writes about a pod are present and correct."""

import pytest

from gpu_conformance import Feature, Work, eventually

HAMI_PROTOCOL = "https://github.com/Project-HAMi/HAMi/blob/v2.10.0/docs/develop/protocol.md#schedule-decision"
KAI_GROUPER = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/developer/pod-grouper.md#podgroup-crd"


@pytest.mark.smoke
@pytest.mark.check("ANNOT-001", source=HAMI_PROTOCOL)
def test_pod_metadata_is_correct(scheduler, pool):
    """The labels, annotations and records of a pod MUST match where it is and what it holds."""
    work = scheduler.run(Work(pods=min(2, len(pool.nodes)), gpus=pool.smallest))

    eventually(work.has_correct_metadata)


@pytest.mark.check("ANNOT-002", profile="gang", needs=Feature.GANG, source=KAI_GROUPER)
def test_job_metadata_is_correct(scheduler, pool):
    """The labels, annotations and records of a job's pods MUST name their job, group and queue."""
    pool.require(gpus=2)

    eventually(scheduler.run(Work(kind="native", pods=2, gang=True)).has_correct_metadata)


@pytest.mark.check("ANNOT-003", profile="sharing", needs=Feature.SHARING, also_by_memory=True, source=HAMI_PROTOCOL)
def test_metadata_of_a_share_is_correct(scheduler):
    """The annotations of a pod that shares a card MUST name a card of its node, and the share that it asked for."""
    eventually(scheduler.run(Work(share=0.25)).has_correct_metadata)


@pytest.mark.check("ANNOT-004", level="SHOULD", needs=Feature.GANG)
def test_records_are_deleted_with_the_work(scheduler):
    """What a component recorded about work SHOULD be removed when the work is deleted."""
    work = scheduler.run(Work(kind="native"))
    eventually(~work.has_left_no_trace)

    work.delete()

    eventually(work.has_left_no_trace)


@pytest.mark.check("ANNOT-005", level="SHOULD")
def test_status_after_waiting(scheduler, pool):
    """Once work that had to wait runs, no status or condition SHOULD still say that it waits."""
    pool.use(1)
    (holder,) = scheduler.fill()
    waiting = scheduler.expect_refused(Work(gpus=1))

    holder.delete()

    eventually(waiting.is_running)
    eventually(waiting.has_correct_status)
