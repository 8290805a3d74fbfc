"""Runs a probe's pods on the idle nodes, a few at a time, and collects their outcomes."""

import math
import time
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from gpu_conformance.adapter import registry
from gpu_conformance.certificates import ssh_key
from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.errors import HarnessError
from gpu_conformance.jobkinds import podspec
from gpu_conformance.kube import describe, objects, starts
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import HOSTNAME, NODE, POD, SECRET, Obj
from gpu_conformance.kube.scope import POD_SECURITY_LEVEL, Scope
from gpu_conformance.kube.waits import eventually, no_errors, step
from gpu_conformance.model.results import Coverage, NodeResult, Status
from gpu_conformance.model.script import PEER, PROBE
from gpu_conformance.model.violations import Violated
from gpu_conformance.model.work import Priority, Work
from gpu_conformance.rules.hardware import nccl
from gpu_conformance.rules.hardware.nodes import EFA, is_leaving, why_unfit
from gpu_conformance.traffic import admission

SSH_SECRET = "probe-ssh"
LOG_BYTES = 16 << 20
_HUGE_PAGES = "hugepages-2Mi"
Group = tuple[str, ...]  # one node, or a pair
Outcome = str | NodeResult  # what the probe printed, or the result of the node that prevented it
FAILED_STARTS = 3  # if this many probes fail to start and none starts, the nodes are not the cause


@dataclass(frozen=True)
class ProbeScope:
    """Where a run's probes may go."""

    images: Mapping[str, str]  # by their keys in the settings
    budget: float = math.inf
    left_out: Mapping[str, NodeResult] = field(default_factory=dict)
    passed_earlier: Mapping[str, NodeResult] = field(default_factory=dict)
    """These nodes are not probed again. Others are compared with their readings, and may get one as a partner."""
    namespace_labels: Mapping[str, str] = field(default_factory=dict)
    claim: Callable[[Collection[str]], Mapping[str, str]] = lambda _: {}
    """Announces to other runs that these nodes are taken. Returns the nodes that they have, each with its run."""


@dataclass(frozen=True)
class Probe:
    name: str
    image_setting: str  # its key under `images`
    command: Callable[[int, str], str]  # takes the number of GPUs and the address of the second pod
    seconds: float  # the time to pull the image and run
    gpus: int | None = None  # by default, all of the node's
    is_heavy: bool = False  # runs as root, with CPU, memory and the node's network cards


def _nominated(pod: Obj) -> str:
    return objects.text(pod, "status", "nominatedNodeName")


def unavailable(cluster: Cluster, name: str) -> NodeResult | None:
    """Returns a skipped result if the node has gone, or if other work uses its GPUs."""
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
    """Builds a pod for the scheduler to place. If bound directly, it could take GPUs that another pod is about to get.

    With `serves`, the pod waits for the pod that has it as its `peer`.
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
    """Stays within the baseline Pod Security Standard."""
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
        self._began, self._failing_since, self._was_seen = time.monotonic(), 0.0, False
        self.start_failure = ""

    def outcome(self) -> Outcome | None:
        """Returns what the pod printed, or the reason why it printed nothing, or None while it is still running."""
        seen = self._cluster.cache.get(POD, objects.name(self.pod), objects.namespace(self.pod))
        is_lost = self._was_seen and (not seen or objects.is_deleting(seen))
        self.pod, self._was_seen = seen or self.pod, self._was_seen or bool(seen)
        if objects.phase(self.pod) == "Succeeded" and not is_lost:
            return self._log()
        is_displaced = is_lost or objects.is_true(self.pod, "DisruptionTarget")
        absent = unavailable(self._cluster, self.node)
        if absent and (absent.coverage == "gone" or objects.phase(self.pod) != "Running" or is_displaced):
            return absent
        if is_displaced:
            return NodeResult(self.node, "skipped", "its probe was evicted", coverage="busy")
        return self._failure()

    def _failure(self) -> NodeResult | None:
        pod, limits, now = self.pod, self._cluster.limits, time.monotonic()
        is_refused = objects.condition(pod, "PodScheduled").get("status") == "False"
        self._failing_since = (self._failing_since or now) if is_refused or starts.failure(pod) else 0
        has_lasted = self._failing_since and now - self._failing_since > limits.start_failure
        if not (has_lasted or objects.is_finished(pod) or now - self._began > self._probe.seconds):
            return None
        if not objects.node_of(pod):
            return self._result("other", f": no probe was placed: {describe.pod_line(pod)}", "Probe it again.")
        has_started = any("running" in status.get("state", ()) for status in describe.container_statuses(pod))
        if has_started:
            text = f" did not finish the probe {self._probe.name} in {self._probe.seconds:g} s"
            return self._result("failed", text, "Look for Xid lines in its `dmesg`, and reboot it.", "probed")
        cause = starts.failure_with_events(self._cluster.api, pod)
        if not cause and not objects.text(pod, "status", "reason"):
            return self._result("other", f": its probe gave no result: {describe.pod_line(pod)}", "Probe it again.")
        self.start_failure = cause or describe.pod_line(pod)
        step = starts.remedy(self.start_failure, self._probe.image_setting)
        return self._result("failed", f" cannot start a test pod: {self.start_failure}", step, "unfit")

    def _log(self) -> Outcome:
        try:
            return self._cluster.api.log(self.pod, "main", limitBytes=LOG_BYTES)
        except HarnessError as error:
            if isinstance(error, ApiError) and error.status in (401, 403):
                raise
            text = f": its probe's log cannot be read: {error}"
            return self._result("other", text, "Check its kubelet's port 10250.")

    def _result(self, status: Status, text: str, step: str, coverage: Coverage = "not reached") -> NodeResult:
        return NodeResult(self.node, status, f"node {self.node}{text}", step, coverage)


class Waves:
    def __init__(self, cluster: Cluster, limits: ProbeScope, probe: Probe) -> None:
        self._cluster, self._limits, self._probe = cluster, limits, probe
        self._pods: list[ProbePod] = []

    def run(self, groups: Sequence[Group]) -> dict[Group, Outcome]:
        found: dict[Group, Outcome] = {}
        waiting = deque(groups)
        while waiting:
            if wave := self._next_wave(waiting, found):
                with step(f"probe {', '.join(node for group in wave for node in group)}: {self._probe.name}"):
                    found |= self._run_wave(wave)
            failures = [pod.start_failure for pod in self._pods]
            if len(failures) >= (FAILED_STARTS if waiting else 2) and all(failures):
                remedy = starts.remedy(failures[0], self._probe.image_setting)
                raise HarnessError(f"no node can start the probe {self._probe.name}: {failures[0]}\n{remedy}")
        return found

    def _next_wave(self, waiting: deque[Group], found: dict[Group, Outcome]) -> list[Group]:
        wave: list[Group] = []
        room, taken = self._limits.budget, set[str]()
        while waiting:
            if obstacle := self.obstacle(group := waiting[0]):
                found[waiting.popleft()] = obstacle
            elif (gpus := self._gpus(group)) <= room and taken.isdisjoint(group):
                wave.append(waiting.popleft())
                room, taken = room - gpus, taken | set(group)
            else:
                break
        claimed = self._limits.claim(taken) if wave else {}
        for group in wave:
            for node in claimed.keys() & group:
                found[group] = NodeResult(node, "skipped", f"run {claimed[node]} uses it", coverage="busy")
        return [group for group in wave if group not in found]

    def obstacle(self, group: Group) -> NodeResult | None:
        for name in group:
            if result := self._limits.left_out.get(name) or unavailable(self._cluster, name):
                return result
            node = self._node(name)
            if (reason := why_unfit(node)) or not WHOLE.offer(node).gpus:
                return NodeResult(name, "skipped", reason or "it advertises no GPUs", coverage="unfit")
        if self._gpus(group) > self._limits.budget:
            return NodeResult(group[0], "skipped", "its probe would exceed pool.gpu_budget", coverage="too large")
        return None

    def _gpus(self, group: Group) -> int:
        return sum(WHOLE.offer(self._node(name)).gpus for name in group)

    def _node(self, name: str) -> Obj:
        """Returns an empty node if it has just gone. Its pod will show that."""
        return self._cluster.cache.get(NODE, name) or NODE.new(name)

    def _run_wave(self, wave: list[Group]) -> dict[Group, Outcome]:
        """In a pair, the second node's pod starts first, and the first node's pod joins it."""
        scope, found = self._scope(), dict[Group, Outcome]()
        nodes = {name: self._node(name) for group in wave for name in group}
        pods: dict[Group, list[ProbePod]] = {}

        def start(name: str, peer: Obj | None = None, *, serves: bool = False) -> ProbePod:
            image = self._limits.images[self._probe.image_setting]
            made = manifest(scope, self._probe, image, nodes[name], peer, serves=serves)
            self._pods.append(ProbePod(scope, self._probe, name, made))
            return self._pods[-1]

        def unfinished() -> list[str]:
            for group, own in [(group, own) for group, own in pods.items() if group not in found]:
                if outcomes := [outcome for pod in reversed(own) if (outcome := pod.outcome()) is not None]:
                    found[group] = outcomes[0]
                elif len(own) < len(group) and objects.is_true(own[0].pod, "Ready"):
                    own.append(start(group[0], own[0].pod))
            return [group[0] for group in pods if group not in found]

        try:
            if len(wave[0]) > 1:  # the key is deleted with the namespace
                scope.create_namespace()
                key = SECRET.new(SSH_SECRET, scope.namespace, labels=scope.labels, stringData=ssh_key())
                admission.create_if_absent(self._cluster.api, key)
            pods |= {group: [start(group[-1], serves=len(group) > 1)] for group in wave}
            eventually(no_errors("the probes end", self._cluster.cache, unfinished, polls=True), math.inf)
        finally:
            try:
                scope.clear()
            except Violated:  # a node that has hung
                scope.clear(force=True)
        return found

    def _scope(self) -> Scope:
        labels = registry.opt_out_labels() | dict(self._limits.namespace_labels)
        if self._probe.is_heavy:
            return Scope(self._cluster, "stress", labels | {POD_SECURITY_LEVEL: "baseline"})
        return Scope(self._cluster, "probes", labels)
