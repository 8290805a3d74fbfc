"""A gang gets GPUs for all its pods, or for none."""

import pytest

from gpu_conformance import Feature, Work, consistently, eventually

VOLCANO_API = "https://pkg.go.dev/volcano.sh/apis/pkg/apis/scheduling/v1beta1#PodGroupSpec"
BATCH_API = "https://pkg.go.dev/k8s.io/api/batch/v1#JobSpec"

GANG = {"needs": Feature.GANG, "supports": "gang_scheduling"}


def whole_pool(pool, **options):
    pool.require(nodes=2, alike=True)
    return Work(pods=len(pool.nodes), gpus=pool.largest, gang=True, **options)


@pytest.mark.check("GANG-001", **GANG, source=VOLCANO_API)
def test_gang_that_fits_runs_whole(scheduler, pool):
    """A gang that exactly fits MUST run whole."""
    eventually(scheduler.submit(whole_pool(pool)).is_running)


def waits_for_the_last_gpu(scheduler, gang):
    blocker = scheduler.run(Work(gpus=1))
    gang = scheduler.submit(gang)

    eventually(gang.is_refused)
    consistently(gang.is_unassigned)

    blocker.delete()
    eventually(gang.is_running)


@pytest.mark.smoke
@pytest.mark.check("GANG-002", **GANG, source=VOLCANO_API)
def test_gang_that_does_not_fit_holds_no_gpus(scheduler, pool):
    """A gang MUST get none of its GPUs while it cannot get all of them."""
    waits_for_the_last_gpu(scheduler, whole_pool(pool))


@pytest.mark.check("GANG-003", **GANG, source=VOLCANO_API)
def test_job_as_a_gang(scheduler, pool):
    """A job that is declared a gang MUST get none of its GPUs while it cannot get all of them."""
    waits_for_the_last_gpu(scheduler, whole_pool(pool, kind="native"))


@pytest.mark.check("GANG-004", **GANG, source=VOLCANO_API)
def test_two_gangs_do_not_deadlock(scheduler, pool):
    """When two gangs compete for the same GPUs, one MUST run whole, and then the other."""
    blocker = scheduler.run(Work(gpus=1))
    one, other = scheduler.submit(whole_pool(pool)), scheduler.submit(whole_pool(pool))
    eventually(one.is_refused & other.is_refused)

    blocker.delete()
    eventually(one.is_running | other.is_running)
    winner, loser = (one, other) if one.running else (other, one)
    consistently(winner.is_running & loser.is_unassigned)

    winner.delete()
    eventually(loser.is_running)


@pytest.mark.check("GANG-005", **GANG, source=BATCH_API)
def test_lost_member_is_replaced(component, scheduler, pool):
    """A job's gang that loses a member MUST become whole again."""
    gang = scheduler.run(whole_pool(pool, kind="native"))

    gang.lose_a_pod()

    eventually(gang.is_running, component.slow_seconds)  # the Job controller backs off


@pytest.mark.check("GANG-006", **GANG, source=VOLCANO_API)
def test_gang_waits_for_its_last_member(scheduler, pool):
    """A gang MUST get no GPUs until all its members exist."""
    gang = scheduler.submit(whole_pool(pool), hold_back=1)
    scheduler.catch_up()
    consistently(gang.is_unassigned)

    scheduler.submit_rest(gang)

    eventually(gang.is_running)


@pytest.mark.check("GANG-007", level="SHOULD", **GANG)
def test_oversized_gang_blocks_no_other_work(scheduler, pool):
    """A gang that is larger than the pool SHOULD NOT keep other work from running."""
    scheduler.expect_refused(Work(pods=len(pool.nodes) + 1, gpus=pool.largest, gang=True))

    scheduler.fill()
