"""Which kinds of job Kueue looks after. Only the CRDs are needed for that, not their controllers."""

import pytest

from gpu_conformance import Ability, consistently, eventually
from gpu_conformance.workloads.foreign_jobs import JOBSET, MPI_JOB, OLD_TF_JOB, ForeignJobs

INTEGRATION = {"components": "kueue", "needs": Ability.OWN_CLUSTER}


@pytest.fixture
def jobs(component, scheduler):
    return ForeignJobs(component, scheduler)


@pytest.mark.check("ADMIT-009", level="MUST", **INTEGRATION)
def test_crd_installed_after_kueue(jobs):
    """A kind of job whose CRD is installed after Kueue MUST be admitted, with no restart."""
    jobs.install(JOBSET)

    eventually(jobs.submit(JOBSET).is_admitted, jobs.discovery_seconds)


@pytest.mark.check("ADMIT-010", level="MUST", **INTEGRATION)
def test_integration_that_is_not_enabled(jobs):
    """A kind of job whose integration is not enabled MUST be left alone, and take no quota."""
    jobs.install(MPI_JOB)
    ignored = jobs.submit(MPI_JOB)

    jobs.fill_the_queue()

    consistently(ignored.is_left_alone)


@pytest.mark.check("ADMIT-011", level="MUST", **INTEGRATION)
def test_crd_that_is_too_old(jobs):
    """A kind of job in a version that is too old for Kueue MUST be left alone, and stall nobody."""
    jobs.install(OLD_TF_JOB)
    ignored = jobs.submit(OLD_TF_JOB)

    jobs.fill_the_queue()

    consistently(ignored.is_left_alone)
