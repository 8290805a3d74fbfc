"""Kueue's admission checks, by which an outside controller delays admission, for example to provision nodes."""

import pytest

from gpu_conformance import Ability, Work, consistently, eventually

ADMISSION_CHECKS = "https://kueue.sigs.k8s.io/docs/concepts/admission_check/#admitting-workload-with-admissionchecks"


@pytest.mark.check("ADMIT-014", components="kueue", needs=Ability.OWN_CLUSTER, profile="quota", source=ADMISSION_CHECKS)
def test_admission_check_decides(scheduler):
    """While an admission check is pending, work MUST hold quota and get no pods; a rejection MUST free the quota."""
    queue = scheduler.queue(quota=1)
    check = scheduler.add_admission_check(queue)
    first = scheduler.submit(Work(kind="job", queue=queue))
    eventually(check.is_awaited_by(first))
    second = scheduler.expect_refused(Work(kind="job", queue=queue))
    consistently(first.is_gone)

    check.answer(first, "Rejected")
    eventually(check.is_awaited_by(second))

    check.answer(second, "Ready")
    eventually(second.is_running & first.is_gone)


@pytest.mark.check("ADMIT-015", components="kueue", needs=Ability.OWN_CLUSTER, profile="quota", source=ADMISSION_CHECKS)
def test_admission_check_asks_for_a_retry(scheduler):
    """Running work whose admission check asks for a retry MUST be evicted, and MUST run again only once it is ready."""
    queue = scheduler.queue(quota=1)
    check = scheduler.add_admission_check(queue)
    job = scheduler.submit(Work(kind="job", queue=queue))
    eventually(check.is_awaited_by(job))
    check.answer(job, "Ready")
    eventually(job.is_running)

    check.answer(job, "Retry")

    eventually(job.is_gone & check.is_awaited_by(job))
    consistently(job.is_gone)
    check.answer(job, "Ready")
    eventually(job.is_running)
