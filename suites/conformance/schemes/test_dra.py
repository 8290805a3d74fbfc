"""What only a ResourceClaim can ask for. With `--devices dra`, the other checks run on claims too."""

import pytest

from gpu_conformance import DeviceRequest, Feature, Work, consistently, eventually

DRA_API = "https://pkg.go.dev/k8s.io/api/resource/v1"
VOLCANO_API = "https://pkg.go.dev/volcano.sh/apis/pkg/apis/scheduling/v1beta1#PodGroupSpec"

USUAL, RARE = "NVIDIA H100 80GB HBM3", "NVIDIA L40S"


@pytest.mark.check("DRA-001", devices="dra", supports="dra_support", source=f"{DRA_API}#ExactDeviceRequest")
def test_selector(scheduler, pool):
    """A claim MUST get only a device that matches its selector, and MUST wait for one although others are free."""
    _, node = pool.reshape(2, 2, product=USUAL)
    pool.alter(node, cards=1, product=RARE)
    selective = Work(request=DeviceRequest(products=(RARE,)))
    holder = scheduler.run(selective)
    assert holder.nodes == [node], f"it is on {holder.nodes}"
    second = scheduler.expect_refused(selective)

    holder.delete()

    eventually(second.is_running)


@pytest.mark.check(
    "DRA-002", devices="dra", needs=Feature.PLACEMENT, supports="dra_support", source=f"{DRA_API}#ResourceClaimStatus"
)
def test_shared_claim(scheduler, pool):
    """A claim that two pods share MUST count once, and MUST last until the second has gone."""
    pool.reshape(2)
    sharers = scheduler.run(Work(pods=2, request=DeviceRequest(is_common=True)))
    scheduler.run(Work(name="neighbour"))
    extra = scheduler.expect_refused(Work())

    sharers.lose_a_pod()
    scheduler.catch_up()
    consistently(extra.is_unassigned & sharers.runs(1))

    sharers.delete()
    eventually(extra.is_running)


@pytest.mark.check(
    "DRA-016", devices="dra", needs=Feature.PLACEMENT, supports="dra_support", source=f"{DRA_API}#ResourceClaimStatus"
)
def test_unused_claim_returns_its_devices(scheduler, pool):
    """A claim that outlives its last pod MUST give its devices back."""
    pool.reshape(1)
    scheduler.run(Work(request=DeviceRequest(is_common=True))).delete()

    scheduler.run(Work(name="successor"))


@pytest.mark.check(
    "DRA-003", devices="dra", needs=Feature.PLACEMENT, supports="dra_support", source=f"{DRA_API}#ExactDeviceRequest"
)
def test_all_devices(scheduler, pool):
    """A claim for all of a node's devices MUST wait until every one is free, and MUST then leave none."""
    pool.reshape(3)
    holder = scheduler.run(Work())
    everything = scheduler.expect_refused(Work(gpus=3, request=DeviceRequest(takes_all=True)))

    holder.delete()

    eventually(everything.is_running)
    scheduler.expect_refused(Work())


@pytest.mark.check("DRA-004", level="SHOULD", devices="dra", needs=Feature.PLACEMENT, supports="dra_support")
def test_first_available(scheduler, pool):
    """A claim with several choices SHOULD take a later one where the first is taken, and wait only when all are."""
    _, node = pool.reshape(1, 1, product=USUAL)
    pool.alter(node, product=RARE)
    flexible = Work(request=DeviceRequest(products=(RARE, USUAL)))
    scheduler.run(Work(request=DeviceRequest(products=(RARE,))))
    second = scheduler.run(flexible)
    third = scheduler.expect_refused(flexible)

    second.delete()

    eventually(third.is_running)


@pytest.mark.check("DRA-015", devices="dra", needs=(Feature.GANG, Feature.PLACEMENT), source=VOLCANO_API)
def test_gang_that_requests_only_claims(scheduler, pool):
    """A gang that requests only claims MUST get no device until all its pods fit, and MUST then run."""
    pool.reshape(3)
    blocker = scheduler.run(Work())
    gang = scheduler.expect_refused(Work(pods=3, gang=True, resources={"cpu": "0"}))

    blocker.delete()

    eventually(gang.is_running)
