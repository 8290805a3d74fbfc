"""In `healthy-busy`, the gang `vrun` runs two pods of 3 GPUs in the queue `default`, and the gang `vwait` waits.

In `volcano-jobs`, the Volcano Job job2 runs. In `volcano-vgpu`, share1-0 has 6000 of the 10000 MiB of two cards.
"""

import contextlib
from types import SimpleNamespace

import pytest
import yaml

from gpu_conformance.adapter.queues import Usage
from gpu_conformance.adapter.registry import devices
from gpu_conformance.components.volcano import devices as vgpu
from gpu_conformance.components.volcano.adapter import Volcano
from gpu_conformance.components.volcano.kinds import GROUP, POD_GROUP, QUEUE
from gpu_conformance.devices.scheme import Share
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.kinds import CONFIG_MAP, DEPLOYMENT, NODE, POD
from gpu_conformance.kube.tenancy import Tenancy
from gpu_conformance.layout import MANIFESTS
from gpu_conformance.model.features import Feature
from gpu_conformance.model.limits import USUAL
from gpu_conformance.model.work import CaseContext, Queue, Submission, Work
from gpu_conformance.traffic.queues import QueueAdmin
from gpu_conformance.traffic.submitter import Submitter

CONTEXT, DEFAULT = CaseContext("gc", "vc", {}, NVIDIA), Queue("default", 24, 24)
JOB = Submission(
    "job2", CaseContext("gc", "test", {}, NVIDIA), Work(kind="native", pods=2, gang=True), Queue("q1", 4, 4), {}
)
SHARER = Submission(
    "share1",
    CaseContext("gc", "test", {}, vgpu.NUMBER, 10000),
    Work(gpus=2, memory=6000, cores=30),
    Queue("q2", 2, 8),
    {},
)
VALUES = yaml.safe_load((MANIFESTS / "values" / "volcano.yaml").read_text())


def gang(name):
    return Submission(name, CONTEXT, Work(pods=2, gang=True), DEFAULT, {})


def usage_errors(cluster, queue=DEFAULT, context=CONTEXT):
    pods = [(pod, queue, devices().gpus(pod, cluster.node_of(pod))) for pod in cluster.items(POD, context.namespace)]
    (seen,) = Volcano().observe_usage(SimpleNamespace(cache=cluster), Usage(context, (queue,), tuple(pods)))
    return [violation.message for violation in seen.violations()]


def test_a_rejection_over_a_queue_that_has_since_opened_is_no_verdict(recording):
    cluster = recording()
    stale = "can only submit PodGroup to queue with state `Open`, queue `default` status is ``."

    assert Volcano().is_outdated(cluster, gang("new"), stale)
    assert not Volcano().is_outdated(cluster, gang("new"), stale.replace("``", "`Closed`"))
    assert not Volcano().is_outdated(cluster, gang("new"), "'minAvailable' should not be greater than total replicas")
    cluster.get(QUEUE, "default")["status"] = {}
    assert not Volcano().is_outdated(cluster, gang("new"), stale)


@pytest.mark.parametrize(("state", "offers", "is_rejected"), [("", 3, False), ("Closed", 1, True)])
def test_work_is_offered_again_only_while_the_webhook_is_behind(recording, state, offers, is_rejected):
    cache, seen = recording(), []
    cache.revision, cache.limits = 0, USUAL

    def create(manifest):
        seen.append(manifest)
        if len(seen) < 3:
            reason = f"can only submit PodGroup to queue with state `Open`, queue `default` status is `{state}`."
            raise ApiError("POST", 400, f"admission webhook denied the request: {reason}")
        return manifest

    cluster = SimpleNamespace(cache=cache, tenancy=Tenancy(), performing=contextlib.nullcontext)
    scope = SimpleNamespace(prefix="gc", namespace="vc", cluster=cluster, create=create, companions=[])
    admin = QueueAdmin(
        Volcano(),
        scope,
        SimpleNamespace(common_labels={}, fake=SimpleNamespace(await_schedulers=tuple), scheme=Volcano.devices),
    )

    work = Submitter(admin).send(gang("new"), [POD_GROUP.new("new", "vc")], may_be_rejected=True)

    assert (len(seen), bool(work.rejection)) == (offers, is_rejected)


def test_a_waiting_gang_is_refused_in_volcanos_words(recording):
    cluster = recording()

    assert "Insufficient nvidia.com/gpu" in Volcano().refusal(cluster, gang("vwait"), [cluster.pod("vwait-0")])
    assert Volcano().refusal(cluster, gang("vrun"), [cluster.pod("vrun-0")]) == ""


def test_the_group_speaks_for_silent_pods_only_until_it_is_enqueued(recording):
    cluster = recording()
    pod, group = cluster.pod("vwait-0"), cluster.get(POD_GROUP, "vwait", "vc")
    del pod["status"]["conditions"]
    assert objects.phase(group) == "Inqueue"
    assert Volcano().refusal(cluster, gang("vwait"), [pod]) == ""

    group["status"]["phase"] = "Pending"

    assert "2/2 tasks in gang unschedulable" in Volcano().refusal(cluster, gang("vwait"), [pod])


def test_an_event_speaks_for_a_job_that_has_neither_pods_nor_a_condition(recording):
    """As on v1.12.1."""
    cluster, events = recording(), []
    cluster.api = SimpleNamespace(
        items=lambda *_, fieldSelector: events if "reason=Unschedulable" in fieldSelector else []
    )
    group = cluster.get(POD_GROUP, "vwait", "vc")
    group["metadata"]["name"], group["status"] = "vwait-1234", {"phase": "Pending"}
    assert Volcano().refusal(cluster, gang("vwait"), []) == ""

    events.append({"message": "queue resource quota insufficient"})

    assert Volcano().refusal(cluster, gang("vwait"), []) == "Unschedulable: queue resource quota insufficient"


def test_waiting_for_a_volume_is_neither_a_refusal_nor_running(recording):
    cluster = recording("volume-never-provisioned")
    pod = cluster.pod("vol-0")
    assert Volcano().refusal(cluster, gang("vol"), [pod]) == ""
    assert Volcano().status_errors(cluster, gang("vol"), [pod]) == []

    cluster.get(POD_GROUP, "vol", "vc")["status"]["phase"] = "Running"

    assert Volcano().status_errors(cluster, gang("vol"), [pod]) == [
        "PodGroup vc/vol says Running, and 0 of its minimum of 1 pods are bound"
    ]


def test_a_running_pod_is_described_truly(recording):
    cluster = recording()

    assert Volcano().metadata_errors(cluster, gang("vrun"), cluster.pod("vrun-0")) == []


@pytest.mark.parametrize(
    ("forge", "words"),
    [
        (lambda pod, group: group["spec"].update(queue="other"), "is 'other', not 'default'"),
        (lambda pod, group: group["status"].update(phase="Inqueue"), "phase is 'Inqueue'"),
        (lambda pod, group: objects.annotations(pod).pop(GROUP), "is None, not 'default'"),
        (lambda pod, group: objects.annotations(pod).update({GROUP: "vwait"}), "phase is 'Inqueue'"),
        (lambda pod, group: pod["spec"].update(schedulerName="default-scheduler"), "schedulerName is"),
    ],
    ids=["queue", "phase", "no group", "another group", "scheduler"],
)
def test_a_forged_record_is_caught(recording, forge, words):
    cluster = recording()
    forge(cluster.pod("vrun-0"), cluster.get(POD_GROUP, "vrun", "vc"))

    assert words in Volcano().metadata_errors(cluster, gang("vrun"), cluster.pod("vrun-0"))[0]


@pytest.mark.parametrize(("name", "gpus"), [("healthy-busy", 6), ("queues", 0), ("volume-never-provisioned", 8)])
def test_the_real_books_agree_with_the_pods(recording, name, gpus):
    cluster = recording(name)

    assert Volcano().reported_usage(cluster, DEFAULT, CONTEXT) == gpus
    assert usage_errors(cluster) == []


@pytest.mark.parametrize("gpus", [5, 7])
def test_books_that_are_off_by_one_are_caught(recording, gpus):
    cluster = recording()
    cluster.get(QUEUE, "default")["status"]["allocated"][NVIDIA] = str(gpus)

    assert usage_errors(cluster) == [f"the status of queue default says {gpus} GPUs; its pods hold 6"]


def test_books_that_still_count_an_ended_pod_are_caught(recording):
    cluster = recording()
    cluster.pod("vrun-0")["status"]["phase"] = "Succeeded"

    assert usage_errors(cluster) == ["the status of queue default says 6 GPUs; its pods hold 3"]


@pytest.mark.parametrize("gpus", [3, 6])
def test_a_terminating_pod_may_be_booked_or_not(recording, gpus):
    cluster = recording()
    cluster.pod("vrun-0")["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    cluster.get(QUEUE, "default")["status"]["allocated"][NVIDIA] = str(gpus)

    assert usage_errors(cluster) == []


@pytest.mark.parametrize("key", ["job-name", "queue-name", "task-spec", "task-index"])
def test_each_annotation_of_a_jobs_pod_is_true_and_a_forged_one_is_caught(recording, key):
    cluster = recording("volcano-jobs")
    pod = cluster.pod("job2-worker-1")
    assert Volcano().metadata_errors(cluster, JOB, pod) == []

    objects.annotations(pod)[f"volcano.sh/{key}"] = "0"

    (fault,) = Volcano().metadata_errors(cluster, JOB, pod)
    assert fault.startswith(f"annotation volcano.sh/{key} is '0'")


def test_a_jobs_records_are_its_own_group_only(recording):
    cluster = recording("volcano-jobs")

    (record,) = Volcano().records(cluster, JOB)

    assert objects.name(record) == objects.annotations(cluster.pod("job2-worker-0"))[GROUP]


def test_shares_are_parts_of_the_nodes_cards(recording):
    cluster = recording("volcano-vgpu")
    pod = cluster.pod("share1-0")
    node = cluster.node_of(pod)

    assert (vgpu.VGPU.offer(node).gpus, vgpu.VGPU.offer(node).memory) == (2, 10000)
    assert vgpu.VGPU.holding(pod, node).shares == {card.uuid: Share(0.6, 0.3) for card in vgpu.cards_of(node)}


@pytest.mark.parametrize(
    ("key", "old", "new"),
    [
        (vgpu.ASSIGNED_NODE, "gpu-1", "gpu-2"),
        (vgpu.ASSIGNED, ",6000,", ",5999,"),
        (vgpu.ASSIGNED, ",30:", ",31:"),
        (vgpu.ASSIGNED, "GPU-", "GPU-foreign-"),
    ],
)
def test_a_share_is_described_truly_and_a_forged_one_is_caught(recording, key, old, new):
    cluster = recording("volcano-vgpu")
    pod = cluster.pod("share1-0")
    assert Volcano().metadata_errors(cluster, SHARER, pod) == []

    objects.annotations(pod)[key] = objects.annotations(pod)[key].replace(old, new, 1)

    (fault,) = Volcano().metadata_errors(cluster, SHARER, pod)
    assert key in fault


def test_a_share_of_two_cards_is_booked_twice(recording):
    cluster = recording("volcano-vgpu")
    assert usage_errors(cluster, SHARER.queue, SHARER.context) == []

    cluster.get(QUEUE, "q2")["status"]["allocated"][vgpu.MEMORY] = "6k"

    assert usage_errors(cluster, SHARER.queue, SHARER.context) == [
        "the status of queue q2 says 0.6 GPUs; its pods hold 1.2"
    ]


def test_it_has_settled_only_while_the_default_queue_is_open(recording):
    cluster = recording()
    assert Volcano().unsettled(cluster) == []

    cluster.get(QUEUE, "default")["status"]["state"] = "Closed"

    assert Volcano().unsettled(cluster) == ["the state of Queue default is 'Closed', not 'Open'"]


@pytest.mark.parametrize(
    ("edits", "off"),
    [
        ({}, set()),
        ({"name: gang": "name: other"}, {Feature.GANG}),
        ({"enableHierarchy: true": "enableHierarchy: false"}, {Feature.QUEUE_TREES}),
        ({"name: capacity": "name: other"}, {Feature.QUOTA, Feature.QUEUE_TREES, Feature.RECLAIM}),
        ({"name: capacity": "name: proportion"}, {Feature.QUEUE_TREES, Feature.RECLAIM}),
        ({"name: capacity": "name: proportion", " reclaim,": ""}, {Feature.QUEUE_TREES, Feature.RECLAIM}),
        ({" preempt,": "", "VGPUEnable: true": "VGPUEnable: false"}, {Feature.PREEMPTION, Feature.SHARING}),
    ],
)
def test_what_a_configuration_rules_out(recording, edits, off):
    """A recording keeps no ConfigMap of Volcano's, so this mounts the configuration that the run had."""
    cluster, config = recording(), VALUES["custom"]["scheduler_config_override"]
    for old, new in edits.items():
        assert old in config
        config = config.replace(old, new)
    scheduler = cluster.get(DEPLOYMENT, "volcano-scheduler", "volcano-system")
    scheduler["spec"]["template"]["spec"]["volumes"][0]["configMap"] = {"name": "config"}
    cluster.objects.append(CONFIG_MAP.new("config", "volcano-system", data={"notes": "{", "scheduler.conf": config}))

    found = Volcano().read_config(cluster, scheduler)

    assert set(found.turned_off) == off | (set() if "proportion" in config else {Feature.QUEUE_WEIGHTS})
    assert bool(found.harm_to_others) == ("proportion" in config and " reclaim," in config)


def test_two_containers_on_one_card_add_up():
    node = NODE.new("n", annotations={"volcano.sh/node-vgpu-register": "GPU-a,10,1000,NVIDIA,true,hami-core:"})
    pod = POD.new(
        "p", "ns", annotations={vgpu.ASSIGNED_NODE: "n", vgpu.ASSIGNED: "GPU-a,NVIDIA,600,10:;GPU-a,NVIDIA,600,10:;"}
    )

    assert vgpu.VGPU.holding(pod, node).shares["GPU-a"].memory == 1.2


@pytest.mark.parametrize(
    ("metrics", "cycles"),
    [
        (
            "volcano_e2e_job_scheduling_latency_milliseconds_count 1\n"
            "volcano_e2e_scheduling_latency_milliseconds_sum 4840.987579999995\n"
            "volcano_e2e_scheduling_latency_milliseconds_count 1773\n",
            1773,
        ),
        ("volcano_e2e_scheduling_latency_milliseconds_count 1.000001e+06\n", 1000001),
        ("go_goroutines 200\n", None),
    ],
)
def test_cycles_are_counted_from_the_schedulers_metrics(recording, metrics, cycles):
    asked = []
    api = SimpleNamespace(text=lambda path: asked.append(path) or metrics)

    assert Volcano().cycles(SimpleNamespace(cache=recording(), api=api, tenancy=Tenancy())) == cycles
    assert ["/volcano-scheduler-" in path for path in asked] == [True]


@pytest.mark.parametrize(
    ("status", "claim"),
    [
        ({}, None),
        ({"phase": "Inqueue"}, "Inqueue, and 2 of its pods run"),
        ({"running": 1}, "that 1 pods run, and 2 do"),
        ({"conditions": [{"type": "Unschedulable", "status": "True"}]}, "Unschedulable=True, and all its pods run"),
    ],
)
def test_a_groups_status_is_compared_with_its_pods(recording, status, claim):
    cluster = recording()
    cluster.get(POD_GROUP, "vrun", "vc")["status"] |= {
        "conditions": [],
        "running": 2,
    } | status  # a snapshot keeps no count

    errors = Volcano().status_errors(cluster, gang("vrun"), [cluster.pod("vrun-0"), cluster.pod("vrun-1")])

    assert errors == [f"PodGroup vc/vrun says {claim}"] * bool(claim)
