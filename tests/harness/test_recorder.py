"""The history of a case on a real API server."""

import copy

import pytest

from gpu_conformance import Work, eventually
from gpu_conformance.adapter.registry import devices
from gpu_conformance.devices.reader import UnknownDevice
from gpu_conformance.devices.whole import AMD, NVIDIA
from gpu_conformance.kube.cache import Change
from gpu_conformance.kube.kinds import NODE
from gpu_conformance.model.operations import Operation
from gpu_conformance.model.violations import Violated
from gpu_conformance.rules import history_file
from gpu_conformance.rules.checker import judge


def test_a_node_that_the_cache_still_thinks_small_is_not_over_committed(recorded):
    scheduler, recorder = recorded
    (name,) = scheduler.pool.use(1)
    stale = copy.deepcopy(scheduler.pool.node(name))
    stale["status"]["allocatable"][NVIDIA] = "1"
    recorder._hear(Change(NODE, stale, stale))

    assert scheduler.run(Work(gpus=2)).nodes == [name]
    assert recorder.violations == judge(recorder.history, devices()) == []


@pytest.mark.parametrize("scheme", [None, AMD], ids=["nvidia", "amd"])
def test_a_binding_beyond_the_node_breaks_the_invariant_once_live_and_from_the_file(recorded, scheme, tmp_path):
    scheduler, recorder = recorded
    scheduler.pool.fake.use_scheme(scheduler.pool.nodes, scheme or scheduler.pool.scheme)
    submission = scheduler.submitter.prepare(Work(gpus=scheduler.pool.largest + 1))
    submission.template["spec"]["nodeName"] = scheduler.pool.nodes[0]
    submission.template["spec"]["containers"][0]["env"] = [{"name": "ANY", "value": "not-for-the-history"}]

    eventually(scheduler.submitter.send(submission).has_failed)

    with pytest.raises(Violated, match=r"(?s)has 8 GPUs, and its pods hold 9.*What led there.*step: submit pod"):
        recorder.abort()
    recorder.abort()
    (tmp_path / "saved").write_text(history_file.dumps(recorder.history, recorder.event_count))
    assert judge(history_file.read(tmp_path / "saved"), devices()) == recorder.violations != []
    assert "not-for-the-history" not in (tmp_path / "saved").read_text()


def test_work_that_is_not_refused_names_the_earlier_work_that_has_vanished(recorded):
    scheduler, _ = recorded
    scheduler.pool.use(1)
    deleted, vanished = scheduler.run(Work(name="deleted")), scheduler.run(Work(name="vanished"))
    deleted.delete()
    scheduler.scope.delete(vanished.objects[0])
    eventually(vanished.is_gone)

    with pytest.raises(Violated, match=r"vanished.* was running, and has lost a pod") as failure:
        scheduler.expect_refused(Work(gpus=scheduler.pool.gpus))

    assert deleted.name not in failure.value.violation.message


def test_a_pod_with_an_unknown_device_ends_the_case(recorded):
    scheduler, recorder = recorded
    submission = scheduler.submitter.prepare(Work(gpus=0))
    submission.template["spec"]["containers"][0]["resources"]["limits"]["google.com/tpu"] = "1"

    eventually(scheduler.submitter.send(submission).is_refused)

    with pytest.raises(UnknownDevice, match=r"asks for google\.com/tpu"):
        recorder.abort()


def test_what_a_check_does_is_recorded_as_values(recorded):
    scheduler, recorder = recorded

    scheduler.pool.cordon(scheduler.pool.nodes[-1])
    replicas = scheduler.run(Work(kind="deployment"))
    replicas.scale(2)
    replicas.delete()

    done = [event.what for event in recorder.history if isinstance(event.what, Operation) and event.outcome == "done"]
    assert [type(operation).__name__ for operation in done] == ["Patch", "Submit", "Scale", "Delete"]
    assert done[1].work == Work(kind="deployment")
