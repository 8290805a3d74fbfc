"""Builders of API objects, and the way from them to findings."""

import json
from datetime import datetime

from gpu_conformance.diagnose import Snapshot, findings_for
from gpu_conformance.diagnose.readers.api_objects import add_objects
from gpu_conformance.diagnose.shapes import all_shapes

GPU = "nvidia.com/gpu"
OLD, JUST_NOW, NOW = "2026-01-01T09:00:00Z", "2026-01-01T09:59:58Z", "2026-01-01T10:00:00Z"
KUEUE, VOLCANO, KAI = "kueue.x-k8s.io/v1beta2", "scheduling.volcano.sh/v1beta1", "scheduling.run.ai/v2"
GPU_TAINT = {"key": GPU, "effect": "NoSchedule"}
TOLERATION = {"key": GPU, "operator": "Exists"}
RESERVED = {"key": "dedicated", "value": "training", "effect": "NoExecute"}


def make(api_version, kind, name, namespace=None, *, labels=None, annotations=None, owner=None, at=OLD, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    metadata["creationTimestamp"] = at
    if owner:
        metadata["ownerReferences"] = [{"kind": owner[0], "name": owner[1]}]
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def cond(kind, status, reason="", message="", at=OLD):
    return {"type": kind, "status": str(status), "reason": reason, "message": message, "lastTransitionTime": at}


def node(name="n1", gpus=8, *, healthy=None, taints=(), labels=None, annotations=None, ready=True):
    known = {"feature.node.kubernetes.io/pci-10de.present": "true", f"{GPU}.product": "NVIDIA-B200"}
    amounts = {"cpu": "64", "pods": "110"}
    return make(
        "v1",
        "Node",
        name,
        labels=known | {"kubernetes.io/hostname": name} | (labels or {}),
        annotations=annotations,
        spec={"taints": [GPU_TAINT, *taints]},
        status={
            "capacity": amounts | {GPU: str(gpus)},
            "allocatable": amounts | {GPU: str(gpus if healthy is None else healthy)},
            "conditions": [cond("Ready", ready)],
        },
    )


def pod_spec(gpus=1, limits=None, **more):
    resources = {"limits": ({GPU: str(gpus)} if gpus else {}) | (limits or {})}
    return {"containers": [{"name": "main", "resources": resources}], "tolerations": [TOLERATION]} | more


def pod(name="p", gpus=1, on=None, *, limits=None, spec=None, status=None, namespace="team", since=OLD, **meta):
    waiting = {"phase": "Pending", "conditions": [cond("PodScheduled", False, "Unschedulable", "no room", since)]}
    status = status or ({"phase": "Running"} if on else waiting)
    spec = pod_spec(gpus, limits, nodeName=on, **(spec or {}))
    return make("v1", "Pod", name, namespace, spec=spec, status=status, **meta)


def daemon(name, *, tolerations=(TOLERATION,), selector=None, wanted=1):
    template = {"spec": {"tolerations": list(tolerations), "nodeSelector": selector}}
    status = {"desiredNumberScheduled": wanted}
    return make("apps/v1", "DaemonSet", name, "gpu-operator", spec={"template": template}, status=status)


def daemon_pod(name, on="n1", **more):
    return pod(f"{name}-abcde", 0, on, namespace="gpu-operator", owner=("DaemonSet", name), **more)


def deployment(name, image, available=1, args=()):
    spec = {"replicas": 1, "template": {"spec": {"containers": [{"name": "main", "image": image, "args": list(args)}]}}}
    return make("apps/v1", "Deployment", name, "system", spec=spec, status={"availableReplicas": available})


def volcano_queue(name="q", state="Open", allocated=0, capability=None):
    spec = {"capability": {GPU: str(capability)} if capability else None}
    return make(VOLCANO, "Queue", name, spec=spec, status={"state": state, "allocated": {GPU: str(allocated)}})


def kai_queue(name="q", parent=None, quota=-1, limit=-1, allocated=0):
    spec = {"parentQueue": parent, "resources": {"gpu": {"quota": quota, "limit": limit}}}
    return make(KAI, "Queue", name, spec=spec, status={"allocated": {GPU: str(allocated)}})


def gang(api_version, name="g", pods=1, gpus=1, queue="q", on=None, **more):
    key = "pod-group-name" if api_version == KAI else "scheduling.k8s.io/group-name"
    group = make(api_version, "PodGroup", name, "team", spec={"queue": queue, "minMember": pods})
    annotations = {key: name} | more.pop("annotations", {})
    return [group, *(pod(f"{name}-{index}", gpus, on, annotations=annotations, **more) for index in range(pods))]


def kueue_queues(quota=8, flavors=("a",), reserved=0, **spec):
    """A LocalQueue, its ClusterQueue and the flavors."""
    listed = [{"name": name, "resources": [{"name": GPU, "nominalQuota": quota}]} for name in flavors]
    status = {"flavorsReservation": [{"name": flavors[0], "resources": [{"name": GPU, "total": reserved}]}]}
    return [
        make(KUEUE, "LocalQueue", "lq", "team", spec={"clusterQueue": "cq"}),
        make(KUEUE, "ClusterQueue", "cq", spec={"resourceGroups": [{"flavors": listed}]} | spec, status=status),
        *(make(KUEUE, "ResourceFlavor", name) for name in flavors),
    ]


def workload(gpus=1, pods=1, *, refused=None, selector=None, counted=None, owner=("Job", "job"), **spec):
    """Admitted, unless Kueue's message for refusing it is given."""
    usage = {"flavors": {GPU: "a"}, "resourceUsage": {GPU: gpus * pods if counted is None else counted}} if gpus else {}
    status = {
        "conditions": [cond("QuotaReserved", True), cond("Admitted", True)],
        "admission": {"clusterQueue": "cq", "podSetAssignments": [{"name": "main", "count": pods} | usage]},
    }
    if refused is not None:
        status = {"conditions": [cond("QuotaReserved", False, "Pending", refused)]}
    sets = [{"name": "main", "count": pods, "template": {"spec": pod_spec(gpus, nodeSelector=selector)}}]
    return make(
        KUEUE, "Workload", "w", "team", owner=owner, spec={"queueName": "lq", "podSets": sets} | spec, status=status
    )


def hami_node(name="h1", memories=(16384, 16384), lock=None):
    cards = [
        {"id": f"{name}-{index}", "count": 10, "devmem": memory, "devcore": 100, "health": True}
        for index, memory in enumerate(memories)
    ]
    annotations = {"hami.io/node-nvidia-register": json.dumps(cards), "hami.io/mutex.lock": lock or ""}
    return node(name, 10 * len(cards), annotations={key: value for key, value in annotations.items() if value})


def hami_pod(name="p", memory=8192, cores=0, cards=(), asked_cores=None, **more):
    limits = {f"{GPU}mem": memory, f"{GPU}cores": asked_cores or cores}
    granted = "".join(f"{card},NVIDIA,{memory},{cores}:" for card in cards) + ";"
    return pod(
        name,
        len(cards) or 1,
        "h1" if cards else None,
        limits=limits,
        spec={"schedulerName": "hami-scheduler"},
        annotations={"hami.io/vgpu-devices-allocated": granted} if cards else None,
        **more,
    )


def cluster(*items, **fields):
    """A snapshot such as a live cluster gives: every list is whole."""
    snapshot = Snapshot(
        listed={name: ["*"] for name in all_shapes()}, taken_at=datetime.fromisoformat(NOW).timestamp(), **fields
    )
    damage = []
    add_objects(snapshot, [obj for item in items for obj in (item if isinstance(item, list) else [item])], damage)
    assert not damage
    return snapshot


def codes(snapshot):
    return [finding.code for finding in findings_for(snapshot)]


def problems(snapshot):
    """The codes of the errors and warnings."""
    return [finding.code for finding in findings_for(snapshot) if finding.severity != "info"]


DRA, DRIVER = "resource.k8s.io/v1", "gpu.nvidia.com"


def mig_node(name="m1", **instances):
    """With `g1=7`, it has seven of 1g.10gb."""
    made = node(name, 0)
    names = {"g1": "nvidia.com/mig-1g.10gb", "g3": "nvidia.com/mig-3g.40gb"}
    for field in ("capacity", "allocatable"):
        made["status"][field] |= {names[key]: str(count) for key, count in instances.items()}
    return made


def mig_pod(profile="1g.10gb", count=1, name="p", **more):
    return pod(name, 0, limits={f"nvidia.com/mig-{profile}": str(count)}, **more)


def selecting(*expressions):
    return {"selectors": [{"cel": {"expression": expression}} for expression in expressions]}


def dra_node(name="d1", cards=2, **more):
    """With its ResourceSlice and the DeviceClass."""
    attributes = {"type": {"string": "gpu"}, "productName": {"string": "H100"}, "index": {"int": 0}}
    devices = [{"name": f"gpu-{at}", "attributes": attributes} for at in range(cards)]
    spec = {"driver": DRIVER, "nodeName": name, "pool": {"name": name}, "devices": devices}
    of_class = selecting(f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == 'gpu'")
    return [
        node(name, 0, **more),
        make(DRA, "ResourceSlice", name, spec=spec),
        make(DRA, "DeviceClass", DRIVER, spec=of_class),
    ]


def claimant(*choices, name="p", holds=()):
    """A pod and its claim. With `holds`, it runs on d1 with those cards."""
    asked = [{"deviceClassName": DRIVER} | choice for choice in choices or [{}]]
    request = {"firstAvailable": asked} if len(asked) > 1 else {"exactly": asked[0]}
    results = [{"driver": DRIVER, "pool": "d1", "device": f"gpu-{at}"} for at in holds]
    status = {"allocation": {"devices": {"results": results}}} if holds else {}
    return [
        pod(name, 0, "d1" if holds else None, spec={"resourceClaims": [{"name": "gpus", "resourceClaimName": name}]}),
        make(DRA, "ResourceClaim", name, "team", spec={"devices": {"requests": [request]}}, status=status),
    ]
