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
from gpu_conformance.kube import describe, objects, starts
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import NODE, POD, SECRET, Obj
from gpu_conformance.kube.scope import POD_SECURITY_LEVEL, Scope
from gpu_conformance.kube.waits import eventually, no_errors, step
from gpu_conformance.model.results import Coverage, NodeResult, Status
from gpu_conformance.model.violations import Violated
from gpu_conformance.model.work import Priority
from gpu_conformance.rules.hardware.nodes import is_leaving, why_closed, why_unfit
from gpu_conformance.traffic import admission
from gpu_conformance.traffic.holders import holder
from gpu_conformance.traffic.nodes.probe_pod import SSH_SECRET, Probe, Target, is_mig, manifests

LOG_BYTES = 16 << 20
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
    on_trial: Collection[str] = ()
    """These nodes are probed although they are cordoned or tainted."""
    split_cards: Mapping[str, int] = field(default_factory=dict)
    """The number of cards of each node that does not hand them out whole."""

    def target(self, cluster: Cluster, name: str) -> Target:
        """If the node has just gone, its target has no cards."""
        node, (scheme, _) = cluster.cache.get(NODE, name) or NODE.new(name), cluster.schemes.get(name, ("", ""))
        cards = self.split_cards.get(name) or WHOLE.offer(node).gpus
        return Target(node, cards, scheme, cluster.claimable_efa.get(name, 0), name in self.on_trial)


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


class ProbePod:
    def __init__(self, scope: Scope, probe: Probe, node: str, made: list[Obj]) -> None:
        self._cluster, self._probe, self.node = scope.cluster, probe, node
        admission.priority_class(scope, Priority.HARMLESS, made[-1])
        *_, self.pod = map(scope.create, made)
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
            if reason := self._why_not(target := self._limits.target(self._cluster, name)):
                return NodeResult(name, "skipped", reason, coverage="unfit")
            if self._probe.is_heavy and is_mig(target.scheme):
                return NodeResult(name, "skipped", f"{self._probe.name} needs whole cards, not MIG", coverage="split")
        if self._gpus(group) > self._limits.budget:
            return NodeResult(group[0], "skipped", "its probe would exceed pool.gpu_budget", coverage="too large")
        return None

    def _why_not(self, target: Target) -> str:
        closed = "" if target.is_on_trial else why_closed(target.node, self._cluster.tolerations)
        return why_unfit(target.node) or closed or ("" if target.cards else "it advertises no GPUs")

    def _gpus(self, group: Group) -> int:
        return sum(self._limits.target(self._cluster, name).cards for name in group)

    def _run_wave(self, wave: list[Group]) -> dict[Group, Outcome]:
        """In a pair, the second node's pod starts first, and the first node's pod joins it."""
        scope, found = self.scope(), dict[Group, Outcome]()
        targets = {name: self._limits.target(self._cluster, name) for group in wave for name in group}
        pods: dict[Group, list[ProbePod]] = {}

        def start(name: str, peer: Obj | None = None, *, serves: bool = False) -> ProbePod:
            image = self._limits.images[self._probe.image_setting]
            made = manifests(scope, self._probe, image, targets[name], peer, serves=serves)
            self._pods.append(ProbePod(scope, self._probe, name, made))
            return self._pods[-1]

        def unfinished() -> list[str]:
            self._cluster.tenancy.before_case()  # a probe may outlast the pods that hold the schedulers' nodes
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
            for target in targets.values() if self._probe.is_heavy and not self._cluster.tenancy.is_only_user else ():
                scope.create(holder(scope, target.node, int(2 * self._probe.seconds), target.tolerations))
            pods |= {group: [start(group[-1], serves=len(group) > 1)] for group in wave}
            eventually(no_errors("the probes end", self._cluster.cache, unfinished, polls=True), math.inf)
        finally:
            try:
                scope.clear()
            except Violated:  # a node that has hung
                scope.clear(force=True)
        return found

    def scope(self) -> Scope:
        labels = registry.opt_out_labels() | dict(self._limits.namespace_labels)
        if self._probe.is_heavy:
            return Scope(self._cluster, "stress", labels | {POD_SECURITY_LEVEL: "baseline"})
        return Scope(self._cluster, "probes", labels)
