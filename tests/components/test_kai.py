"""In `healthy-busy`, KAI v0.16.9 has called the gang `kwait` unschedulable."""

from types import SimpleNamespace

import pytest

from gpu_conformance.components.kai.adapter import BIND_REQUEST, Kai
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube import objects
from gpu_conformance.model.work import CaseContext, Submission, Work
from gpu_conformance.traffic.workload import Workload


@pytest.fixture
def cluster(recording):
    return recording()


@pytest.fixture
def waiting(cluster):
    """One pod of that gang, as a workload."""
    cluster.lookup = lambda *_: [cluster.pod("kwait-0")]
    scope = SimpleNamespace(cluster=SimpleNamespace(cache=cluster), namespace="kai")
    return Workload(Kai(), scope, Submission("kwait", CaseContext("gc", "kai", {}, NVIDIA), Work(), None, {}))


def request_binding(cluster, owner=None, **status):
    request = BIND_REQUEST.new("kwait-0", "kai", spec={"selectedNode": "gpu-3"}, status=status)
    request["metadata"]["ownerReferences"] = [{"kind": "Pod", "uid": owner or objects.uid(cluster.pod("kwait-0"))}]
    cluster.objects.append(request)


def test_a_pod_with_a_bind_request_is_not_refused_whatever_its_conditions_say(cluster, waiting):
    assert waiting.is_refused.look().holds
    assert waiting.is_unassigned.look().holds

    request_binding(cluster)

    refused, unplaced = waiting.is_refused.look(), waiting.is_unassigned.look()
    assert (refused.holds, refused.final, unplaced.holds) == (False, True, False)
    assert "kai has chosen node gpu-3 for pod kwait-0" in unplaced.state
    assert waiting.holds_no_gpus.look().holds


@pytest.mark.parametrize("request_has", [{"phase": "Failed"}, {"owner": "an-earlier-pod-of-that-name"}])
def test_a_bind_request_that_no_longer_stands_promises_nothing(cluster, waiting, request_has):
    request_binding(cluster, **request_has)

    assert waiting.is_refused.look().holds
    assert waiting.is_unassigned.look().holds
