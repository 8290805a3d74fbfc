"""One cluster with nodes of two schemes."""

import pytest

from gpu_conformance import Work, eventually


def is_not_taken_for_a_whole_card(scheduler, pool):
    scheduler.default_queue()  # with room for both
    other, plain = pool.reshape(4, 4)
    pool.offer_as(plain, "whole", 1)
    whole = scheduler.run(Work(devices="whole"))
    second = scheduler.expect_refused(Work(devices="whole"))
    own = scheduler.run(Work(gpus=4))
    assert (whole.nodes, own.nodes) == ([plain], [other])

    whole.delete()

    eventually(second.is_running)


@pytest.mark.check("MIG-004", devices="mig")
def test_instances_beside_whole_cards(scheduler, pool):
    """Beside a node of MIG instances, a request for a whole card MUST wait for one, and each MUST get its own."""
    is_not_taken_for_a_whole_card(scheduler, pool)


@pytest.mark.check("SLICE-001", devices="time-sliced-renamed", supports="gpu_sharing")
def test_time_slices_beside_whole_cards(scheduler, pool):
    """Beside a node of renamed time slices, a request for a whole card MUST wait for one, and each MUST get its own."""
    is_not_taken_for_a_whole_card(scheduler, pool)


@pytest.mark.check("DRA-008", devices="dra")
def test_claims_beside_whole_cards(scheduler, pool):
    """Beside a node of DRA devices, a request for a whole card MUST wait for one, and each MUST get its own."""
    is_not_taken_for_a_whole_card(scheduler, pool)


@pytest.mark.check("VENDOR-001", devices="amd")
def test_two_vendors(scheduler, pool):
    """Beside a node of AMD's cards, a request for one of NVIDIA's MUST wait for one, and each MUST get its own."""
    is_not_taken_for_a_whole_card(scheduler, pool)
