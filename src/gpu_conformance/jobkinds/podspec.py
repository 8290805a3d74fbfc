"""The pod template of a piece of work, before a device scheme and a component add to it."""

from collections.abc import Mapping, Sequence

from gpu_conformance.jobkinds.builtin import LIFETIME_SECONDS
from gpu_conformance.jobkinds.known import kind_of
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import HOSTNAME, POD, Obj
from gpu_conformance.kube.scope import PULL_SECRET, Scope
from gpu_conformance.model.script import EXIT_CODE, EXIT_FILE, Script
from gpu_conformance.model.work import WORK, Work

LINGER_SECONDS = 300
CONTAINER_SECURITY = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
POD_SECURITY = {"runAsNonRoot": True, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}}


def template(
    work: Work, cluster: Cluster, labels: Mapping[str, str], hostnames: Sequence[str], seconds: int = LIFETIME_SECONDS
) -> Obj:
    """The template meets the restricted Pod Security Standard, and is pinned so that no autoscaler adds a node."""
    script, options = Script(work.exit_code, work.stays_terminating), cluster.pod_options
    folder, _, file = EXIT_FILE.rpartition("/")

    def container(name: str, behaviour: Script) -> Obj:
        listens = work.ends_on_request and behaviour is script
        return {
            "name": name,
            "image": work.image or cluster.image,
            "imagePullPolicy": "IfNotPresent",
            "command": behaviour.shell(work.command or "true", seconds, ends_on_request=listens),
            "volumeMounts": [{"name": file, "mountPath": folder}] if listens else [],
            "env": [{"name": key, "value": value} for key, value in work.env.items()],
            "resources": {"limits": {**options.resources, **(work.resources if name == "main" else {})}},
            "securityContext": CONTAINER_SECURITY,
        }

    init = [container("init", Script(0))] if work.init_gpus else []
    if work.sidecar_gpus:
        init.append(container("sidecar", Script()) | {"restartPolicy": "Always"})
    more = [container(f"more-{index}", script) for index in range(len(work.more_containers))]
    in_pool = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": list(hostnames)}]}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    affinity: Obj = {"nodeAffinity": {required: {"nodeSelectorTerms": [in_pool]}}} if work.pin_to_pool else {}
    if work.one_per_node:
        apart = {"labelSelector": {"matchLabels": {WORK: labels[WORK]}}, "topologyKey": HOSTNAME}
        affinity["podAntiAffinity"] = {required: [apart]}
    spec = {
        "initContainers": init,
        "containers": [container("main", script), *more],
        "affinity": affinity,
        "nodeSelector": dict(work.selector),
        "tolerations": [*cluster.tolerations, *work.tolerations],
        "terminationGracePeriodSeconds": LINGER_SECONDS if work.stays_terminating else 2,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": POD_SECURITY,
    }
    if work.ends_on_request:
        shown = {"path": file, "fieldRef": {"fieldPath": f"metadata.annotations['{EXIT_CODE}']"}}
        spec["volumes"] = [{"name": file, "downwardAPI": {"items": [shown]}}]
    if work.pod_resources:
        spec["resources"] = {"requests": dict(work.pod_resources), "limits": dict(work.pod_resources)}
    if options.runtime_class:
        spec["runtimeClassName"] = options.runtime_class
    if cluster.pull_secret:
        spec["imagePullSecrets"] = [{"name": PULL_SECRET}]
    if not kind_of(work).is_replicated:
        spec |= {"restartPolicy": "Never", "activeDeadlineSeconds": seconds}
    annotations = script.annotation() | dict(work.annotations)
    return {"metadata": {"labels": dict(labels), "annotations": annotations}, "spec": spec}


def pod(scope: Scope, word: str, of: Obj) -> Obj:
    """Returns a bare pod with this template."""
    return POD.new(scope.name(word), scope.namespace, annotations=of["metadata"]["annotations"], spec=of["spec"])
