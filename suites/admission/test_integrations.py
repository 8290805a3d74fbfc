"""Which kinds of job an admission controller looks after."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

INTEGRATION = {"needs": (Feature.ADMISSION, Ability.OWN_CLUSTER)}
WITH_JOBSET = {"needs": (Feature.ADMISSION, Ability.OWN_CLUSTER, Ability.RESTART), "with_components": "jobset"}


@pytest.mark.check("ADMIT-009", level="MUST", **WITH_JOBSET)
def test_crd_installed_after_kueue(scheduler, foreign_jobs):
    """A kind of job whose CRD is installed after the component MUST be admitted, with no restart."""
    foreign_jobs.install("JobSet", afresh=True)

    eventually(foreign_jobs.submit("JobSet").is_admitted, foreign_jobs.discovery_seconds)


@pytest.mark.check("ADMIT-010", level="MUST", **WITH_JOBSET)
def test_integration_that_is_not_enabled(scheduler, foreign_jobs):
    """A kind of job whose integration is not enabled MUST be left alone, and take no quota."""
    foreign_jobs.install("JobSet", integrated=False)
    ignored = foreign_jobs.submit("JobSet")

    foreign_jobs.fill_the_queue()

    consistently(ignored.is_left_alone)


@pytest.mark.check("ADMIT-011", level="MUST", **INTEGRATION)
def test_crd_that_is_too_old(scheduler, foreign_jobs):
    """A kind of job in a version that is too old MUST be left alone, and stall nobody."""
    foreign_jobs.install("old TFJob")
    ignored = foreign_jobs.submit("old TFJob")

    foreign_jobs.fill_the_queue()

    consistently(ignored.is_left_alone)


@pytest.mark.check("ADMIT-016", level="SHOULD", **INTEGRATION)
def test_orphaning_a_job_frees_its_quota(scheduler):
    """A Job that is deleted with `--cascade=orphan` SHOULD give its quota back once its pods have gone."""
    queue = scheduler.queue(quota=1)
    scheduler.run(Work(kind="job", queue=queue)).orphan()

    eventually(scheduler.submit(Work(queue=queue, name="successor")).is_running)
