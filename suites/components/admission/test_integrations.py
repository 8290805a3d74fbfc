"""Which kinds of job Kueue manages."""

import pytest

from gpu_conformance import Ability, consistently, eventually

RUN_JOBSETS = "https://kueue.sigs.k8s.io/docs/tasks/run/jobsets/"
CONFIG_API = "https://pkg.go.dev/sigs.k8s.io/kueue/apis/config/v1beta2#Integrations"
RUN_TFJOBS = "https://kueue.sigs.k8s.io/docs/tasks/run/kubeflow/tfjobs/"


@pytest.mark.check(
    "ADMIT-009",
    components="kueue",
    needs=(Ability.OWN_CLUSTER, Ability.RESTART),
    with_components="jobset",
    source=RUN_JOBSETS,
)
def test_crd_installed_after_kueue(scheduler, foreign_jobs):
    """A kind of job whose CRD is installed after Kueue MUST be admitted, with no restart."""
    foreign_jobs.install("JobSet", afresh=True)

    eventually(foreign_jobs.submit("JobSet").is_admitted, foreign_jobs.discovery_seconds)


@pytest.mark.check(
    "ADMIT-010",
    components="kueue",
    needs=(Ability.OWN_CLUSTER, Ability.RESTART),
    with_components="jobset",
    source=CONFIG_API,
)
def test_integration_that_is_not_enabled(scheduler, foreign_jobs):
    """A kind of job whose integration is not enabled MUST be left alone, and take no quota."""
    foreign_jobs.install("JobSet", integrated=False)
    ignored = foreign_jobs.submit("JobSet")

    foreign_jobs.fill_the_queue()

    consistently(ignored.is_left_alone)


@pytest.mark.check("ADMIT-011", components="kueue", needs=Ability.OWN_CLUSTER, source=RUN_TFJOBS)
def test_crd_that_is_too_old(scheduler, foreign_jobs):
    """A kind of job in a version that is too old MUST be left alone, and MUST NOT block other work."""
    foreign_jobs.install("old TFJob")
    ignored = foreign_jobs.submit("old TFJob")

    foreign_jobs.fill_the_queue()

    consistently(ignored.is_left_alone)
