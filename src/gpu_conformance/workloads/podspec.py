"""The pods of a piece of work, and the built-in kinds that carry them."""

import copy
from collections.abc import Mapping, Sequence

from gpu_conformance.cluster.handle import Cluster
from gpu_conformance.cluster.kinds import DEPLOYMENT, JOB, POD, STATEFUL_SET, Obj
from gpu_conformance.cluster.objects import GPU
from gpu_conformance.cluster.scope import PULL_SECRET
from gpu_conformance.fakegpu.script import Script
from gpu_conformance.workloads.work import WORK, Submission, Work

HOSTNAME = "kubernetes.io/hostname"
LIFETIME_SECONDS = 900
"""A pod ends by itself, so that even a run that was killed frees its GPUs."""
LINGER_SECONDS = 300
CONTAINER_SECURITY = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
POD_SECURITY = {"runAsNonRoot": True, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}}


def template(work: Work, cluster: Cluster, labels: Mapping[str, str], hostnames: Sequence[str]) -> Obj:
    """Meets the restricted Pod Security Standard, and is pinned to the pool, so that no autoscaler buys it a node."""
    script = Script(work.exit_code, work.lingers)

    def container(name: str, gpus: int, does: Script) -> Obj:
        return {
            "name": name,
            "image": work.image or cluster.image,
            "imagePullPolicy": "IfNotPresent",
            "command": does.shell(work.command or "true", LIFETIME_SECONDS),
            "resources": {"limits": {GPU: str(gpus)} if gpus else {}},
            "securityContext": CONTAINER_SECURITY,
        }

    init = [container("init", work.init_gpus, Script(0))] if work.init_gpus else []
    if work.sidecar_gpus:
        init.append(container("sidecar", work.sidecar_gpus, Script()) | {"restartPolicy": "Always"})
    more = [container(f"more-{index}", gpus, script) for index, gpus in enumerate(work.more_containers)]
    in_pool = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": list(hostnames)}]}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    affinity: Obj = {"nodeAffinity": {required: {"nodeSelectorTerms": [in_pool]}}} if work.names_nodes else {}
    if work.one_per_node:
        apart = {"labelSelector": {"matchLabels": {WORK: labels[WORK]}}, "topologyKey": HOSTNAME}
        affinity["podAntiAffinity"] = {required: [apart]}
    spec = {
        "initContainers": init,
        "containers": [container("main", work.gpus, script), *more],
        "affinity": affinity,
        "nodeSelector": dict(work.selector),
        "tolerations": [*cluster.tolerations, *work.tolerations],
        "terminationGracePeriodSeconds": LINGER_SECONDS if work.lingers else 2,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": POD_SECURITY,
    }
    if cluster.pull_secret:
        spec["imagePullSecrets"] = [{"name": PULL_SECRET}]
    if work.kind not in ("deployment", "statefulset"):
        spec |= {"restartPolicy": "Never", "activeDeadlineSeconds": LIFETIME_SECONDS}
    return {"metadata": {"labels": dict(labels), "annotations": script.annotation()}, "spec": spec}


def main_limits(template: Obj) -> dict[str, str]:
    limits: dict[str, str] = template["spec"]["containers"][0]["resources"]["limits"]
    return limits


def pods(submission: Submission) -> list[Obj]:
    made = []
    for index in range(submission.work.pods):
        template = copy.deepcopy(submission.template)
        if submission.work.claims:
            claim = {"claimName": submission.work.claims[index]}
            template["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": claim}]
        name = f"{submission.name}-{index}"
        made.append(POD.new(name, submission.namespace, **template["metadata"], spec=template["spec"]))
    return made


def job(submission: Submission) -> Obj:
    count = submission.work.pods
    # An evicted pod is replaced, and a pod that fails by itself is not.
    spec = {"parallelism": count, "completions": count, "backoffLimit": 0 if submission.work.exit_code else 6}
    spec["activeDeadlineSeconds"] = LIFETIME_SECONDS
    labels = dict(submission.template["metadata"]["labels"])
    return JOB.new(submission.name, submission.namespace, labels=labels, spec=spec | {"template": submission.template})


def carriers(submission: Submission) -> list[Obj]:
    work = submission.work
    if work.kind == "pod":
        return pods(submission)
    if work.kind in ("job", "native"):
        return [job(submission)]
    spec = {
        "replicas": work.pods,
        "selector": {"matchLabels": {WORK: submission.name}},
        "template": submission.template,
    }
    if work.kind == "statefulset":
        spec |= {"serviceName": submission.name, "podManagementPolicy": "Parallel"}
    kind = DEPLOYMENT if work.kind == "deployment" else STATEFUL_SET
    return [
        kind.new(
            submission.name, submission.namespace, labels=dict(submission.template["metadata"]["labels"]), spec=spec
        )
    ]
