"""A probe's pod on one node: its manifest, and how it has fared."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from gpu_conformance.adapter import registry
from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.errors import HarnessError
from gpu_conformance.jobkinds import podspec
from gpu_conformance.kube import describe, objects, starts
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.keys import HOSTNAME
from gpu_conformance.kube.kinds import NODE, POD, Obj
from gpu_conformance.kube.scope import Scope
from gpu_conformance.model.results import Coverage, NodeResult, Status
from gpu_conformance.model.script import PEER, PROBE
from gpu_conformance.model.work import Priority, Work
from gpu_conformance.rules.hardware import nccl
from gpu_conformance.rules.hardware.nodes import EFA, is_leaving
from gpu_conformance.traffic import admission

SSH_SECRET = "probe-ssh"
LOG_BYTES = 16 << 20
_HUGE_PAGES = "hugepages-2Mi"


@dataclass(frozen=True)
class Probe:
    name: str
    image_setting: str
    """Its key under `images`."""
    command: Callable[[int, str], str]
    """Of the number of GPUs, and the address of the second pod."""
    seconds: float
    """To pull the image and run."""
    gpus: int | None = None
    """By default, all of the node's."""
    is_heavy: bool = False
    """It runs as root, with CPU, memory and the node's network cards."""


def _nominated(pod: Obj) -> str:
    return objects.text(pod, "status", "nominatedNodeName")


def absence(cluster: Cluster, name: str) -> NodeResult | None:
    """Where the node is no longer there for a probe."""
    node, cache = cluster.cache.get(NODE, name), cluster.cache
    if node is None or is_leaving(node):
        return NodeResult(name, "skipped", "it was removed during the run", coverage="gone")
    users = filter(registry.devices().uses_gpus, cache.lookup(POD, objects.node_of, name))
    theirs = [pod for pod in users if not objects.namespace(pod).startswith(cluster.namespace_prefix)]
    theirs += [pod for pod in cache.lookup(POD, _nominated, name) if not objects.node_of(pod)]
    if theirs:
        return NodeResult(name, "skipped", f"{objects.title(theirs[0])} uses it", coverage="busy")
    return None


def manifest(
    scope: Scope, probe: Probe, image: str, node: Obj, peer: Obj | None = None, *, serves: bool = False
) -> Obj:
    """It goes through the scheduler: bound directly, it could take the GPUs of a pod that is just being placed.

    With `serves`, it waits for the pod that has it as its `peer`.
    """
    gpus = probe.gpus or WHOLE.offer(node).gpus
    address = objects.text(peer, "status", "podIP")
    work = Work(
        gpus=gpus,
        image=image,
        command=nccl.SERVER if serves else probe.command(gpus, address),
        exit_code=None if serves else 0,
        tolerations=objects.tolerations_of(node),
        resources=_heavy_resources(probe, node, gpus) if probe.is_heavy else {},
        annotations={PROBE: probe.name} | ({PEER: objects.node_of(peer)} if peer else {}),
    )
    template = podspec.template(work, scope.cluster, {}, [objects.labels(node)[HOSTNAME]])
    WHOLE.ask(template, work, 0)
    spec = template["spec"]
    spec["activeDeadlineSeconds"] = int(2 * probe.seconds)
    if probe.is_heavy:
        _as_root(spec, has_ssh=serves or bool(peer))
    if serves:
        spec["containers"][0]["readinessProbe"] = {"tcpSocket": {"port": nccl.SSH_PORT}, "periodSeconds": 2}
    spec["priorityClassName"] = admission.priority_class(scope, Priority.HARMLESS, template)
    return POD.new(scope.name(probe.name), scope.namespace, annotations=template["metadata"]["annotations"], spec=spec)


def _heavy_resources(probe: Probe, node: Obj, gpus: int) -> Mapping[str, str]:
    resources, offered = {"cpu": str(2 * gpus), "memory": f"{4 * gpus}Gi"}, node["status"]["allocatable"]
    for_efa = (EFA, _HUGE_PAGES) if probe.name == "nccl" and objects.allocatable(node, EFA) else ()
    return resources | {name: offered[name] for name in for_efa if objects.allocatable(node, name)}


def _as_root(spec: Obj, *, has_ssh: bool) -> None:
    """Within the baseline Pod Security Standard."""
    volumes: dict[str, Obj] = {"/dev/shm": {"name": "shm", "emptyDir": {"medium": "Memory"}}}
    if has_ssh:
        volumes[nccl.KEYS] = {"name": "ssh", "secret": {"secretName": SSH_SECRET, "defaultMode": 0o400}}
    spec |= {"securityContext": {"runAsUser": 0}, "volumes": list(volumes.values())}
    mounts = [{"name": volume["name"], "mountPath": path} for path, volume in volumes.items()]
    spec["containers"][0] |= {"securityContext": {}, "volumeMounts": mounts}


class ProbePod:
    def __init__(self, scope: Scope, probe: Probe, node: str, made: Obj) -> None:
        self._cluster, self._probe, self.node = scope.cluster, probe, node
        self.pod = scope.create(made)
        self._began, self._troubled_since, self._was_seen = time.monotonic(), 0.0, False
        self.start_failure = ""

    def outcome(self) -> str | NodeResult | None:
        """What it printed, or why there is nothing. None while it is under way."""
        seen = self._cluster.cache.get(POD, objects.name(self.pod), objects.namespace(self.pod))
        is_lost = self._was_seen and (not seen or objects.is_deleting(seen))
        self.pod, self._was_seen = seen or self.pod, self._was_seen or bool(seen)
        if objects.phase(self.pod) == "Succeeded" and not is_lost:
            return self._log()
        is_displaced = is_lost or objects.is_true(self.pod, "DisruptionTarget")
        absent = absence(self._cluster, self.node)
        if absent and (absent.coverage == "gone" or objects.phase(self.pod) != "Running" or is_displaced):
            return absent
        if is_displaced:
            return NodeResult(self.node, "skipped", "its probe was evicted", coverage="busy")
        return self._trouble()

    def _trouble(self) -> NodeResult | None:
        pod, limits, now = self.pod, self._cluster.limits, time.monotonic()
        is_refused = objects.condition(pod, "PodScheduled").get("status") == "False"
        self._troubled_since = (self._troubled_since or now) if is_refused or starts.failure(pod) else 0
        has_lasted = self._troubled_since and now - self._troubled_since > limits.start_failure
        if not (has_lasted or objects.is_finished(pod) or now - self._began > self._probe.seconds):
            return None
        if not objects.node_of(pod):
            return self._result("other", f": no probe was placed: {describe.pod_line(pod)}", "Probe it again.")
        has_started = any("running" in each.get("state", ()) for each in describe.container_statuses(pod))
        if has_started:
            fault = f" did not finish the probe {self._probe.name} in {self._probe.seconds:g} s"
            return self._result("failed", fault, "Look for Xid lines in its `dmesg`, and reboot it.", "probed")
        if not (cause := starts.failure_with_events(self._cluster.api, pod)) and not objects.text(
            pod, "status", "reason"
        ):
            return self._result("other", f": its probe gave no result: {describe.pod_line(pod)}", "Probe it again.")
        self.start_failure = cause or describe.pod_line(pod)
        step = starts.remedy(self.start_failure, self._probe.image_setting)
        return self._result("failed", f" cannot start a test pod: {self.start_failure}", step, "unfit")

    def _log(self) -> str | NodeResult:
        try:
            return self._cluster.api.log(self.pod, "main", limitBytes=LOG_BYTES)
        except HarnessError as error:
            if isinstance(error, ApiError) and error.status in (401, 403):
                raise
            return self._result(
                "other", f": its probe's log cannot be read: {error}", "Check its kubelet's port 10250."
            )

    def _result(self, status: Status, text: str, step: str, coverage: Coverage = "not reached") -> NodeResult:
        return NodeResult(self.node, status, f"node {self.node}{text}", step, coverage)
