"""KAI's consolidation, and its minimum run time before preemption."""

import pytest

from gpu_conformance import Ability, Feature, Priority, Work, consistently, eventually

KAI_SCHEDULING = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/scheduling-deep-dive/README.md#the-scheduling-cycle"
MIN_RUNTIME = "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/plugins/minruntime.md"

EVICTION = (Feature.QUOTA, Ability.OWN_CLUSTER, Ability.FAKE_NODES)


@pytest.mark.check("OPTION-012", components="kai", needs=EVICTION, configurations="binpack", source=KAI_SCHEDULING)
def test_consolidation(scheduler, pool):
    """Work that fits only if a pod is moved MUST run, and so MUST the pod that was moved."""
    first, second = pool.reshape(2, 2)
    pool.cordon(second)
    one = scheduler.run(Work(kind="job"))
    pool.cordon(first)
    pool.cordon(second, False)
    other = scheduler.run(Work(kind="job"))
    pool.cordon(first, False)

    large = scheduler.submit(Work(gpus=2))

    eventually(large.is_running & one.is_running & other.is_running)


@pytest.mark.check("OPTION-013", components="kai", needs=EVICTION, configurations="min-run-time", source=MIN_RUNTIME)
def test_minimum_run_time(scheduler, pool):
    """Work MUST NOT be preempted before its minimum run time, and MUST be afterwards."""
    pool.reshape(1)
    low = scheduler.run(Work(priority=Priority.LOW))
    untouched = low.stays_as_it_is()

    high = scheduler.submit(Work(priority=Priority.HIGH))

    consistently(untouched, seconds=7)
    eventually(high.is_running)
