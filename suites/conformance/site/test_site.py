"""The user's own queues and jobs, from `site` in the settings. A failure is the site's, and not the component's."""

import pytest

from gpu_conformance import Ability, Feature

YOUR_SITE = "docs/how-to/your-site.md#read-the-result"
A_CHANGE = "docs/how-to/your-site.md#judge-a-change"

SITE = (Feature.SITE, Ability.OWN_CLUSTER, Ability.FAKE_NODES)


@pytest.mark.check("SITE-001", needs=SITE, source=YOUR_SITE)
def test_objects_are_accepted(site):
    """Every object of the site MUST be accepted by the API server and the webhooks."""
    site.expect(site.is_accepted)


@pytest.mark.check("SITE-002", needs=SITE, source=YOUR_SITE)
def test_queues_are_usable(site):
    """Every queue of the site MUST become active, and place a pod."""
    site.expect(site.is_active)
    site.expect_usable()


@pytest.mark.check("SITE-003", needs=SITE, source=YOUR_SITE)
def test_guarantee(site, guaranteed_queue):
    """A queue of the site MUST get its guaranteed GPUs on this pool."""
    site.expect_guarantees([guaranteed_queue], "alone")


@pytest.mark.check("SITE-004", needs=SITE, source=YOUR_SITE)
def test_all_guarantees_at_once(site, guaranteed_queues):
    """The queues of the site MUST get their guaranteed GPUs all at once."""
    site.expect_guarantees(guaranteed_queues, "together")


@pytest.mark.check("SITE-005", needs=(*SITE, Feature.RECLAIM), source=YOUR_SITE)
def test_guarantee_after_lending(site, lenders):
    """A queue of the site whose policy is to reclaim MUST get its guaranteed GPUs back from borrowers."""
    site.expect_guarantees(site.plan.guaranteed)
    for lender in lenders:
        site.lend(lender)
        site.expect_guarantees([lender], "taken back")


@pytest.mark.check("SITE-006", needs=SITE, source=YOUR_SITE)
def test_limit(site, limited_queue):
    """A queue of the site MUST NOT get more GPUs than its limit."""
    site.expect_limit(limited_queue)


@pytest.mark.check("SITE-007", needs=SITE, source=YOUR_SITE)
def test_job(site, site_job):
    """A job of the site MUST be placed whole, be charged for its GPUs and return them, or do as `site.expect` says."""
    job = site.submit(site_job)
    if site_job.expected == "reject":
        site.expect(job.is_rejected)
    elif site_job.expected == "wait":
        site.expect(job.waits)
        site.expect_to_last(job.stays_unplaced)
    else:
        site.expect(job.is_placed_whole)
        site.expect(job.is_charged)
        job.delete()
        site.expect(job.is_refunded)


@pytest.mark.check("SITE-008", needs=SITE, source=A_CHANGE)
def test_most_that_a_queue_gets(site, capacities, measured_queue):
    """A queue of the site that asks for the whole pool MUST NOT get more than its limit of any resource."""
    capacities.measure_alone_and_borrowing(measured_queue)

    site.expect(capacities.are_within_limits)


@pytest.mark.check("SITE-009", needs=SITE, source=A_CHANGE)
def test_most_that_a_queue_takes_back(site, capacities, rival_queues):
    """The queues of the site MUST NOT get more than their limits of any resource while they lend and reclaim."""
    capacities.measure_reclaiming(rival_queues)

    site.expect(capacities.are_within_limits)
