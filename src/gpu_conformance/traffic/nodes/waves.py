"""Sends a probe through the idle nodes, a few at a time."""

import math
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from gpu_conformance.adapter import registry
from gpu_conformance.certificates import ssh_key
from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.errors import HarnessError
from gpu_conformance.kube import objects, starts
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import NODE, SECRET, Obj
from gpu_conformance.kube.scope import POD_SECURITY_LEVEL, Scope
from gpu_conformance.kube.waits import eventually, no_errors, step
from gpu_conformance.model.results import NodeResult
from gpu_conformance.model.violations import Violated
from gpu_conformance.rules.hardware.nodes import why_unfit
from gpu_conformance.traffic.nodes.probe_pod import SSH_SECRET, Probe, ProbePod, absence, manifest

Group = tuple[str, ...]
"""One node, or a pair."""
Outcome = str | NodeResult
"""What the probe printed, or which node of its group kept it from that."""
FAILED_STARTS = 3
"""So many, with none that started, are not the nodes' fault."""


@dataclass(frozen=True)
class ProbeScope:
    """Where a run's probes may go."""

    images: Mapping[str, str]
    """By their keys in the settings."""
    budget: float = math.inf
    left_out: Mapping[str, NodeResult] = field(default_factory=dict)
    passed_earlier: Mapping[str, NodeResult] = field(default_factory=dict)
    """These nodes are not probed again. Others are compared with their readings, and may get one as a partner."""
    namespace_labels: Mapping[str, str] = field(default_factory=dict)
    claim: Callable[[Collection[str]], Mapping[str, str]] = lambda _: {}
    """Tells other runs that these nodes are taken. Gives the nodes that they have, each with its run."""


class Waves:
    def __init__(self, cluster: Cluster, reach: ProbeScope, probe: Probe) -> None:
        self._cluster, self._reach, self._probe = cluster, reach, probe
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
        room, taken = self._reach.budget, set[str]()
        while waiting:
            if obstacle := self.obstacle(group := waiting[0]):
                found[waiting.popleft()] = obstacle
            elif (gpus := self._gpus(group)) <= room and taken.isdisjoint(group):
                wave.append(waiting.popleft())
                room, taken = room - gpus, taken | set(group)
            else:
                break
        claimed = self._reach.claim(taken) if wave else {}
        for group in wave:
            for node in claimed.keys() & group:
                found[group] = NodeResult(node, "skipped", f"run {claimed[node]} uses it", coverage="busy")
        return [group for group in wave if group not in found]

    def obstacle(self, group: Group) -> NodeResult | None:
        """Why the probe cannot run there now."""
        for name in group:
            if result := self._reach.left_out.get(name) or absence(self._cluster, name):
                return result
            node = self._node(name)
            if reason := why_unfit(node) or "it advertises no GPUs" * (not WHOLE.offer(node).gpus):
                return NodeResult(name, "skipped", reason, coverage="unfit")
        if self._gpus(group) > self._reach.budget:
            return NodeResult(group[0], "skipped", "its probe would exceed pool.gpu_budget", coverage="too large")
        return None

    def _gpus(self, group: Group) -> int:
        return sum(WHOLE.offer(self._node(name)).gpus for name in group)

    def _node(self, name: str) -> Obj:
        """An empty one where it has just gone. Its pod will show that."""
        return self._cluster.cache.get(NODE, name) or NODE.new(name)

    def _run_wave(self, wave: list[Group]) -> dict[Group, Outcome]:
        """Of a pair, the second node's pod starts first, and the first's joins it."""
        scope, found = self._scope(), dict[Group, Outcome]()
        nodes = {name: self._node(name) for group in wave for name in group}
        pods: dict[Group, list[ProbePod]] = {}

        def start(name: str, peer: Obj | None = None, *, serves: bool = False) -> ProbePod:
            image = self._reach.images[self._probe.image_setting]
            made = manifest(scope, self._probe, image, nodes[name], peer, serves=serves)
            self._pods.append(ProbePod(scope, self._probe, name, made))
            return self._pods[-1]

        def under_way() -> list[str]:
            for group, own in [(group, own) for group, own in pods.items() if group not in found]:
                outcomes = [each for pod in reversed(own) if (each := pod.outcome()) is not None]
                if outcomes:
                    found[group] = outcomes[0]
                elif len(own) < len(group) and objects.is_true(own[0].pod, "Ready"):
                    own.append(start(group[0], own[0].pod))
            return [group[0] for group in pods if group not in found]

        try:
            if len(wave[0]) > 1:
                self._give_a_key(scope)
            pods |= {group: [start(group[-1], serves=len(group) > 1)] for group in wave}
            eventually(no_errors("the probes end", self._cluster.cache, under_way, polls=True), math.inf)
        finally:
            try:
                scope.clear()
            except Violated:  # a node that has hung
                scope.clear(force=True)
        return found

    def _scope(self) -> Scope:
        labels = registry.opt_out_labels() | dict(self._reach.namespace_labels)
        if self._probe.is_heavy:
            return Scope(self._cluster, "stress", labels | {POD_SECURITY_LEVEL: "baseline"})
        return Scope(self._cluster, "probes", labels)

    def _give_a_key(self, scope: Scope) -> None:
        """It goes with the namespace."""
        scope.create_namespace()
        try:
            self._cluster.api.create(SECRET.new(SSH_SECRET, scope.namespace, labels=scope.labels, stringData=ssh_key()))
        except ApiError as error:
            if error.status != 409:
                raise
