"""For every code: a case that fires, the words that its evidence must hold, and a near miss."""

import pytest
from diagnose_objects import (
    GPU,
    JUST_NOW,
    KAI,
    OLD,
    RESERVED,
    TOLERATION,
    VOLCANO,
    claimant,
    cluster,
    codes,
    cond,
    daemon,
    daemon_pod,
    deployment,
    dra_node,
    gang,
    hami_node,
    hami_pod,
    kai_queue,
    kueue_queues,
    make,
    mig_node,
    mig_pod,
    node,
    pod,
    volcano_queue,
    workload,
)
from diagnose_texts import MISMATCH, POD_TABLE, as_yaml, files, lspci, query, table, xid, xml

from gpu_conformance.diagnose import findings_for, signatures
from gpu_conformance.diagnose.codes import CODES
from gpu_conformance.diagnose.snapshot import CardMetric, Gap

WORKER, PLUGIN = "gpu-operator-node-feature-discovery-worker", "nvidia-device-plugin-daemonset"
QUEUED = {"kueue.x-k8s.io/queue-name": "lq"}
TOO_BIG = "insufficient quota for nvidia.com/gpu in flavor a, request (16) > maximum capacity (8)"
BUSY = "insufficient unused quota for nvidia.com/gpu in flavor a, 2 more needed"
WITH_CLAIM = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
SLOW = "    Clocks Event Reasons\n        {} : Active\n    Fabric\n"


def on_node(*items, **fields):
    return cluster(node(), *items, **fields)


def eks_node(hardware_ready=True, efa=32):
    made = node(labels={"node.kubernetes.io/instance-type": "p5.48xlarge"})
    made["status"]["conditions"].append(cond("AcceleratedHardwareReady", hardware_ready))
    made["status"]["allocatable"]["vpc.amazonaws.com/efa"] = str(efa)
    return cluster(made)


def validator(state):
    statuses = [
        {"name": "driver-validation", "state": {"terminated": {"exitCode": 0}}},
        {"name": "toolkit-validation", "state": state},
    ]
    return daemon_pod("nvidia-operator-validator", at=JUST_NOW, status={"initContainerStatuses": statuses})


def webhook(ready):
    hooks = [{"name": "pods", "clientConfig": {"service": {"namespace": "system", "name": "hook"}}}]
    labels, endpoints = {"kubernetes.io/service-name": "hook"}, [{"conditions": {"ready": ready}}]
    return [
        make("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "hooks", webhooks=hooks),
        make("discovery.k8s.io/v1", "EndpointSlice", "hook-1", "system", labels=labels, endpoints=endpoints),
    ]


def kai_config(reconciling, at=OLD):
    conditions = [cond("Available", True), cond("Reconciling", reconciling, at=at)]
    return make("kai.scheduler/v1", "Config", "kai-config", status={"conditions": conditions})


def policy(state="ready", reason="Reconciled", error=False):
    conditions = [cond("Ready", not error, reason), cond("Error", error, reason)]
    return make("nvidia.com/v1", "ClusterPolicy", "policy", status={"state": state, "conditions": conditions})


def kueue(version="v0.17.8", frameworks="[batch/job, kubeflow.org/mpijob]", args=()):
    settings = {"controller_manager_config.yaml": f"integrations:\n  frameworks: {frameworks}\n"}
    manager = pod("kueue-controller-manager-1", 0, "n1", status={"phase": "Running", "startTime": OLD})
    manager["spec"]["containers"][0]["image"] = image = f"registry.k8s.io/kueue/kueue:{version}"
    return [
        deployment("kueue", image, args=args),
        manager,
        make("v1", "ConfigMap", "settings", "system", data=settings),
    ]


def job(**more):
    return make("batch/v1", "Job", "job", "team", labels=QUEUED, **more)


def mpi_job(served="v2beta1", crd_at="2026-01-01T08:00:00Z"):
    spec = {"versions": [{"name": served, "served": True}]}
    return [
        make("apiextensions.k8s.io/v1", "CustomResourceDefinition", "mpijobs.kubeflow.org", at=crd_at, spec=spec),
        make(f"kubeflow.org/{served}", "MPIJob", "mpi", "team", labels=QUEUED),
    ]


def claim(phase="Pending", **annotations):
    annotations = {f"volume.kubernetes.io/{key.replace('_', '-')}": value for key, value in annotations.items()}
    return make("v1", "PersistentVolumeClaim", "data", "team", annotations=annotations, status={"phase": phase})


def admitted(quota, gpus, *others):
    """A Job of two pods, of which one runs."""
    pods = [pod("job-0", gpus, "n1", owner=("Job", "job")), pod("job-1", gpus, owner=("Job", "job"))]
    return on_node(kueue_queues(quota, reserved=2 * gpus), workload(gpus, 2), pods, *others)


def two_nodes(used_first, used_second, *items):
    return on_node(node("n2"), pod("a", used_first, "n1"), pod("b", used_second, "n2"), *items)


def metric(value):
    return cluster(hami_node(), hami_pod(cards=["h1-0"]), metrics=[CardMetric("h1", "h1-0", "memory", value)])


def stateful_set(replicas):
    held = workload(4, 2, owner=("StatefulSet", "db"))
    return on_node(
        kueue_queues(reserved=8), held, make("apps/v1", "StatefulSet", "db", "team", spec={"replicas": replicas})
    )


ELASTIC = {"annotations": {"kueue.x-k8s.io/elastic-job": "true"}}
FRACTION = {"gpus": 0, "on": "n1", "annotations": {"gpu-fraction": "0.6", "gpu-fraction-num-devices": "2"}}
WELL = POD_TABLE.splitlines()[-1]
MIG_STATE = "nvidia.com/mig.config.state"
FAILED = {"status": {"phase": "Failed"}}

# fmt: off
CASES = [
    ("xid-error", "fallen off the bus", files(n1=xid(79)), files(n1=query() + xid(31))),
    ("gpu-missing", "missing: 0000:21:00.0", files(n1=query(), n2=query([3])),
        files(n1=query(), n2=query([3], product="Tesla T4"))),
    ("gpu-missing", "missing: 0000:18:00.0", files(n1=xml(), n2=table([0])), files(n1=xml(), n2=table())),
    ("gpu-missing", "7 GPUs (NVIDIA-B200), against 8 on n1", on_node(node("n2", 7)),
        on_node(node("n2", 7, labels={"node.kubernetes.io/instance-type": "small"}))),
    ("mlx5-missing", "missing: 0000:42:00.0, 0000:43:00.0", files(n1=lspci(4), n2=lspci(2)),
        files(n1=query() + lspci(4), n2=query())),
    ("mlx5-missing", "0 mlx5 devices", files(n1="mlx5_0 mlx5_1", n2="$ ls /sys/class/infiniband\n"),
        files(n1="mlx5_0 mlx5_1", n2="$ ls /tmp\n")),
    ("gpu-error", "ERR! on 1 GPU (0000:18:00.0)", files(n1=table().replace(" N/A ", "ERR! ", 1)), files(n1=table())),
    ("gpu-error", "version mismatch", files(n1="Failed to initialize NVML: Driver/library version mismatch"),
        files(n1="Failed to initialize NVML: Driver/library version mismatch\n" + query())),
    ("fabric-manager-mismatch", "570.86.15 and the driver is 580.126.20", files(n1=MISMATCH),
        files(n1=MISMATCH + query(driver="570.86.15"))),
    ("fabric-incomplete", "In Progress", files(n1=query(fabric="In Progress")), files(n1=query(fabric="N/A"))),
    ("fabric-incomplete", "Insufficient", files(n1="Fabric\n  State : Completed\n  Status : Insufficient Resources"),
        files(n1="Fabric\n  State : Completed\n  Status : Success")),
    ("gpu-reset-pending", "row remap", files(n1=xml().replace("pending>No", "pending>Yes")),
        files(n1=query().replace("    Fabric\n", "    MIG Mode\n        Pending : Yes\n    Fabric\n"))),
    ("gpu-slowdown", "HW Thermal Slowdown",
        files(n1=query().replace("    Fabric\n", SLOW.format("HW Thermal Slowdown"))),
        files(n1=query().replace("    Fabric\n", SLOW.format("SW Power Cap")))),
    ("node-condition", "AcceleratedHardwareReady=False", eks_node(hardware_ready=False), eks_node()),
    ("efa-missing", "a p5.48xlarge can have 32", eks_node(efa=0), eks_node()),
    ("mig-unfinished", "failed", cluster(node(labels={MIG_STATE: "failed"})),
        cluster(node(labels={MIG_STATE: "success"}))),
    ("operands-paused", "device-plugin", cluster(node(labels={f"{GPU}.deploy.device-plugin": "paused-for-mig-change"})),
        cluster(node(labels={f"{GPU}.deploy.device-plugin": "true"}))),
    ("pod-not-running", "Failed", on_node(pod(on="n1", **FAILED)), on_node(pod(gpus=0, on="n1", **FAILED))),
    ("unknown-error", "odd", files(a="level=error msg=odd"),
        files(a="level=error msg=odd\nlevel=info msg=Waiting for signal")),
    ("node-not-ready", "Ready=False", cluster(node(ready=False)), on_node()),
    ("nfd-worker-missing", "taint dedicated=training:NoExecute",
        cluster(node(gpus=0, taints=[RESERVED]), daemon(WORKER)),
        cluster(node(taints=[RESERVED]), daemon(WORKER, tolerations=[{"operator": "Exists"}]), daemon_pod(WORKER))),
    ("nfd-worker-missing", "selector pool=system", on_node(daemon(WORKER, selector={"pool": "system"})),
        cluster(node(labels={f"{GPU}.deploy.operands": "false"}), daemon(WORKER, selector={"pool": "system"}))),
    ("operand-missing", "does not tolerate the taint dedicated", cluster(node(taints=[RESERVED]), daemon(PLUGIN)),
        cluster(node(taints=[RESERVED]), daemon(PLUGIN, tolerations=[TOLERATION, RESERVED]), daemon_pod(PLUGIN))),
    ("operand-missing", "the node has false",
        cluster(node(gpus=0, labels={"device-plugin": "false"}), daemon(PLUGIN, selector={"device-plugin": "true"})),
        cluster(node(labels={"device-plugin": "false"}), daemon(PLUGIN, selector={"device-plugin": "true"}))),
    ("component-down", "0 of 1", on_node(deployment("vc", "volcanosh/vc-scheduler:v1.15.1", 0)),
        on_node(deployment("web", "nginx:1.27.0", 0))),
    ("component-down", "ImagePullBackOff", files(pods=POD_TABLE.replace("Running", "ImagePullBackOff", 1)),
        files(pods=POD_TABLE)),
    ("validator-stuck", "at the step toolkit-validation: no runtime",
        on_node(validator({"terminated": {"exitCode": 1, "message": "no runtime"}})),
        on_node(validator({"running": {}}))),
    ("validator-stuck", "at the step cuda-validation", files(pods=POD_TABLE),
        files(pods=POD_TABLE.replace("Init:Error", "Completed"))),
    ("webhook-no-endpoints", "system/hook", on_node(webhook(False)), on_node(webhook(True))),
    ("not-settled", "Reconciling=True", on_node(kai_config(True)), on_node(kai_config(True, JUST_NOW))),
    ("ready-but-empty", "NoGPUNodes", cluster(policy(reason="NoGPUNodes")), on_node(policy())),
    ("ready-but-empty", "want 0 pods", cluster(policy(), daemon(PLUGIN, wanted=0)),
        cluster(policy(), daemon(PLUGIN), daemon("nvidia-dcgm", wanted=0))),
    ("operator-not-ready", "ready, with Error=True", on_node(policy(error=True)), on_node(policy())),
    ("gpus-not-advertised", "pci-10de.present", cluster(node(gpus=0)),
        cluster(node(gpus=0, labels={f"{GPU}.present": "false"}))),
    ("gpu-unhealthy", "7 of its capacity of 8", cluster(node(healthy=7)), on_node()),
    ("queue-cycle", "q > q", on_node(kai_queue(parent="q")), on_node(kai_queue(parent="top"), kai_queue("top"))),
    ("queue-missing", "named q", on_node(gang(VOLCANO), kai_queue()), on_node(gang(VOLCANO), volcano_queue())),
    ("queue-missing", "named q", on_node(gang(KAI), volcano_queue()), on_node(gang(KAI), kai_queue())),
    ("queue-missing", "no LocalQueue lq", on_node(kueue_queues()[1:], workload(refused="")),
        files(w=as_yaml([workload(refused=BUSY)]))),
    ("queue-missing", "ClusterQueue cq", on_node(kueue_queues()[:1], workload(refused="")),
        on_node(kueue_queues(), workload(refused=""))),
    ("flavor-missing", "ResourceFlavor a", on_node(kueue_queues()[:2], workload(refused="ClusterQueue cq is inactive")),
        on_node(kueue_queues(), workload(refused=BUSY))),
    ("queue-closed", "stopPolicy Hold", on_node(kueue_queues(stopPolicy="Hold"), workload(refused="")),
        on_node(kueue_queues(stopPolicy="None"), workload(refused=BUSY))),
    ("queue-closed", "is Closed", on_node(gang(VOLCANO), volcano_queue(state="Closed")),
        on_node(volcano_queue(state="Closed"))),
    ("queue-closed", "only a leaf", on_node(gang(KAI), kai_queue(), kai_queue("child", "q")),
        on_node(gang(KAI, queue="child"), kai_queue(), kai_queue("child", "q"))),
    ("kueue-integration-off", "kubeflow.org/mpijob", on_node(kueue(frameworks="[batch/job]"), mpi_job()),
        on_node(kueue(), mpi_job())),
    ("kueue-integration-too-old", "serves v1,", on_node(kueue(), mpi_job("v1")), on_node(kueue(), mpi_job())),
    ("kueue-crd-late", JUST_NOW, on_node(kueue("v0.8.0"), mpi_job(crd_at=JUST_NOW)),
        on_node(kueue("v0.8.1"), mpi_job(crd_at=JUST_NOW))),
    ("kueue-feature-gate-off", "ElasticJobsViaWorkloadSlices", on_node(kueue(), job(**ELASTIC)),
        on_node(kueue(args=["--feature-gates=ElasticJobsViaWorkloadSlices=true"]), job(**ELASTIC))),
    ("kueue-no-workload", "queue lq", on_node(kueue(), job()), on_node(kueue(), job(), workload())),
    ("request-impossible", "9 GPUs", on_node(pod(gpus=9)), on_node(pod(gpus=8))),
    ("request-impossible", "16385 MiB", cluster(hami_node(), hami_pod(memory=16385)),
        cluster(hami_node(), hami_pod(memory=16384))),
    ("request-altered", "120, and HAMi recorded 100", cluster(hami_node(), hami_pod("p", 1, 100, ["h1-0"], 120)),
        cluster(hami_node(), hami_pod("p", 1, 100, ["h1-0"]))),
    ("volume-missing", "data does not exist",
        on_node(pod(spec=WITH_CLAIM)), on_node(pod(spec=WITH_CLAIM), claim("Bound"))),
    ("volume-not-provisioned", "selected-node n1", on_node(pod(spec=WITH_CLAIM), claim(selected_node="n1")),
        on_node(pod(spec=WITH_CLAIM), pod("full", 8, "n1"), claim())),
    ("volume-not-provisioned", "removes selected-node", on_node(pod(spec=WITH_CLAIM), claim(storage_provisioner="ebs")),
        on_node(pod(spec=WITH_CLAIM), claim("Bound", storage_provisioner="ebs"))),
    ("quota-too-small", "maximum capacity", on_node(kueue_queues(), workload(refused=TOO_BIG)),
        on_node(kueue_queues(), workload(refused=f"{TOO_BIG}, {BUSY}"))),
    ("quota-too-small", "capability", on_node(gang(VOLCANO, pods=3), volcano_queue(capability=2)),
        on_node(gang(VOLCANO, pods=2), volcano_queue(capability=2))),
    ("quota-too-small", "the quota of Queue q is 1",
        on_node(gang(KAI, gpus=2, spec={"priority": 100}), kai_queue(quota=1)),
        on_node(gang(KAI, gpus=2, spec={"priority": 50}), kai_queue(quota=1))),
    ("flavor-mismatch", "node affinity",
        on_node(kueue_queues(), workload(refused="flavor a doesn't match node affinity")),
        on_node(kueue_queues(), workload(refused=f"flavor b doesn't match node affinity, {BUSY}"))),
    ("kueue-quota-exceeds-capacity", "16 GPUs, and its nodes have 8",
        admitted(16, 8), admitted(8, 4, pod("x", 4, "n1"))),
    ("no-eligible-node", "taint dedicated", cluster(node(taints=[RESERVED]), pod()),
        on_node(node("n2", taints=[RESERVED]), pod())),
    ("no-eligible-node", "selector zone=b", on_node(pod(spec={"nodeSelector": {"zone": "b"}})),
        cluster(node(labels={"zone": "b"}), pod(spec={"nodeSelector": {"zone": "b"}}))),
    ("gang-too-large", "2 GPUs short", on_node(gang(VOLCANO, pods=5, gpus=2), volcano_queue()),
        on_node(gang(VOLCANO, pods=4, gpus=2), volcano_queue(), pod("x", 1, "n1"))),
    ("hami-node-locked", "has Failed", cluster(hami_node(lock=f"{JUST_NOW},team,p"), pod(on="h1", **FAILED)),
        cluster(hami_node(lock=f"{JUST_NOW},team,p"), pod(on="h1"))),
    ("hami-node-locked", "3600 s", cluster(hami_node(lock=OLD)), cluster(hami_node(lock=JUST_NOW))),
    ("kueue-workload-inactive", "spec.active", on_node(workload(refused="", active=False)),
        on_node(workload(refused="", active=True))),
    ("kueue-no-flavor", "no flavor",
        on_node(kueue_queues(), workload(0)), on_node(kueue_queues(reserved=1), workload(1))),
    ("kueue-admitted-pending", "1 of its 2 pods", admitted(8, 4, pod("x", 4, "n1")),
        on_node(kueue_queues(reserved=1), workload(), pod(on="n1", owner=("Job", "job")))),
    ("card-overcommitted", "16386 MiB", cluster(hami_node(), [hami_pod(name, 8193, 0, ["h1-0"]) for name in "ab"]),
        cluster(hami_node(), [hami_pod(name, 8192, 0, ["h1-0"]) for name in "ab"])),
    ("card-overcommitted", "9 GPUs of 8", on_node(pod("a", 8, "n1"), pod("b", 1, "n1")),
        on_node(pod("a", 8, "n1"), pod("b", 1, "n1", **FAILED))),
    ("queue-books-wrong", "says 8 GPUs", on_node(volcano_queue(allocated=8)),
        on_node(volcano_queue(allocated=8), gang(VOLCANO, gpus=8, on="n1"))),
    ("queue-books-wrong", "hold 1.2", on_node(kai_queue(allocated="600m"), gang(KAI, **FRACTION)),
        on_node(kai_queue(allocated="1199999999n"), gang(KAI, **FRACTION))),
    ("queue-books-wrong", "flavorsReservation", on_node(kueue_queues(reserved=8)), on_node(kueue_queues())),
    ("queue-books-wrong", "counts none", on_node(kueue_queues(), workload(2**62, 4, counted=0)),
        on_node(kueue_queues(reserved=8), workload(2, 4))),
    ("queue-books-wrong", "scaled to 0", stateful_set(0), stateful_set(2)),
    ("metric-wrong", "says 12288 MiB, the pods 8192", metric(12288), metric(8192)),
    ("pending-beside-free-gpus", "room on n1", on_node(pod()), on_node(pod(since=JUST_NOW))),
    ("pending-beside-free-gpus", "room on h1",
        cluster(hami_node(memories=[16384]), hami_pod("a", 8192, 0, ["h1-0"]), hami_pod()),
        cluster(hami_node(memories=[16384]), hami_pod("a", 8193, 0, ["h1-0"]), hami_pod())),
    ("gang-does-not-fit", "4 GPUs short, with 10 free", two_nodes(3, 3, gang(KAI, pods=3, gpus=4), kai_queue()),
        two_nodes(0, 4, gang(KAI, pods=3, gpus=4), kai_queue())),
    ("gpus-fragmented", "6 are free, at most 3", two_nodes(5, 5, pod(gpus=4)), two_nodes(7, 6, pod(gpus=4))),
    ("queue-refuses", "uses no nvidia.com/gpu", on_node(kueue_queues(), workload(refused=BUSY)),
        on_node(kueue_queues(reserved=7), workload(refused=BUSY))),
    ("quota-in-use", "2 more needed", on_node(kueue_queues(reserved=7), workload(refused=BUSY)),
        on_node(kueue_queues(), workload(refused=TOO_BIG))),
    ("quota-in-use", "2 of its limit of 2",
        on_node(gang(KAI), gang(KAI, "h", 2, on="n1"), kai_queue(limit=2, allocated=2)),
        on_node(gang(KAI), gang(KAI, "h", 2, on="n1"), kai_queue(limit=3, allocated=2))),
    ("gpus-in-use", "0 of the 8", on_node(pod("a", 8, "n1"), pod()), on_node(pod("a", 7, "n1"), pod())),
    ("work-waiting", "too little cpu", on_node(pod(limits={"cpu": "65"})), on_node(pod(limits={"cpu": "64"}))),
    ("kueue-first-flavor", "a, then b", on_node(kueue_queues(flavors="ab", reserved=1), workload()),
        on_node(kueue_queues(flavors="ab", reserved=1), workload(selector={"pool": "a"}))),
    ("input-incomplete", "counts 8 GPUs", files(n1=query()[:2000]), files(n1=query())),
    ("too-little-evidence", "no Node objects", files(pods=WELL), files(pods=WELL, n1=query())),
    ("claim-missing", "DeviceClass gpus", cluster(dra_node(), claimant({"deviceClassName": "gpus"})),
        cluster(dra_node(), claimant())),
    ("device-not-published", "driver 'gpu.nvidia.com'", cluster(dra_node(cards=0), claimant()),
        cluster(dra_node(), claimant())),
    ("mig-profile-missing", "offer nvidia.com/mig-1g.10gb", cluster(mig_node(g1=7), mig_pod("3g.40gb")),
        cluster(mig_node(g1=7), mig_pod())),
    ("device-not-covered", "habana.ai/gaudi", on_node(pod(gpus=0, limits={"habana.ai/gaudi": "1"})),
        on_node(pod(gpus=0, limits={"vpc.amazonaws.com/efa": "1"}))),
    ("input-skipped", "empty", on_node(gaps=[Gap("a", "it is empty", True)]), on_node(gaps=[Gap("a", "it is empty")])),
]
# fmt: on


@pytest.mark.parametrize(("code", "words", "firing", "near_miss"), CASES, ids=[case[0] for case in CASES])
def test_rule_fires_and_spares_the_near_miss(code, words, firing, near_miss):
    def found(snapshot):
        # A rule may leave a note on a state that is too young to count.
        severities = ("info",) if CODES[code].severity == "info" else ("error", "warning")
        return [
            finding for finding in findings_for(snapshot) if finding.code == code and finding.severity in severities
        ]

    assert found(firing), codes(firing)
    assert words in " ".join(found(firing)[0].evidence)
    assert not found(near_miss)


def test_every_code_has_a_case():
    elsewhere = {"known-defect", *(row.code for row in signatures.table().values())}
    assert {case[0] for case in CASES} | elsewhere == set(CODES)
