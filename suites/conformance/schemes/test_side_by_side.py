"""Nodes that offer different kinds of device, in one cluster."""

import pytest

from gpu_conformance import Work, eventually

NVIDIA_PLUGIN = "https://github.com/NVIDIA/k8s-device-plugin/blob/main/README.md#configuration-option-details"
TIME_SLICING = "https://docs.nvidia.com/datacenter/cloud-native/gpu-operator/latest/gpu-sharing.html"
DRA_API = "https://pkg.go.dev/k8s.io/api/resource/v1#ResourceClaim"
DEVICE_PLUGINS = "https://kubernetes.io/docs/concepts/extend-kubernetes/compute-storage-net/device-plugins/#device-plugin-registration"


def each_request_gets_its_own_kind(scheduler, pool):
    scheduler.default_queue()  # with room for both
    other, plain = pool.reshape(4, 4)
    pool.offer_as(plain, "whole", 1)
    whole = scheduler.run(Work(devices="whole"))
    second = scheduler.expect_refused(Work(devices="whole"))
    own = scheduler.run(Work(gpus=4))
    assert (whole.nodes, own.nodes) == ([plain], [other])

    whole.delete()

    eventually(second.is_running)


@pytest.mark.check("MIG-004", devices="mig", source=NVIDIA_PLUGIN)
def test_instances_beside_whole_cards(scheduler, pool):
    """In a cluster with whole cards and MIG instances, each request MUST get only the kind that it asks for."""
    each_request_gets_its_own_kind(scheduler, pool)


@pytest.mark.check("SLICE-001", devices="time-sliced-renamed", supports="gpu_sharing", source=TIME_SLICING)
def test_time_slices_beside_whole_cards(scheduler, pool):
    """In a cluster with whole cards and renamed time slices, each request MUST get only the kind that it asks for."""
    each_request_gets_its_own_kind(scheduler, pool)


@pytest.mark.check("DRA-008", devices="dra", source=DRA_API)
def test_claims_beside_whole_cards(scheduler, pool):
    """In a cluster with whole cards and DRA devices, each request MUST get only the kind that it asks for."""
    each_request_gets_its_own_kind(scheduler, pool)


@pytest.mark.check("VENDOR-001", devices="amd", source=DEVICE_PLUGINS)
def test_two_vendors(scheduler, pool):
    """In a cluster with NVIDIA's and AMD's cards, each request MUST get only the kind that it asks for."""
    each_request_gets_its_own_kind(scheduler, pool)
