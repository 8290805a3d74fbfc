"""Follows a history, and applies the invariants to each event."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gpu_conformance.devices.reader import Devices
from gpu_conformance.devices.selectable import named
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model import operations
from gpu_conformance.model.history import MAX_EVENTS, ClaimSeen, Event, History, NodeSeen, PodSeen, Start
from gpu_conformance.model.operations import Operation, Submit
from gpu_conformance.model.violations import Observation, Violation
from gpu_conformance.rules import invariants
from gpu_conformance.rules.charges import Charges, workload_of
from gpu_conformance.rules.claims import Claims
from gpu_conformance.rules.excuses import Excuses
from gpu_conformance.rules.gangs import Domains, GangTracker

_OF_A_DAEMON_SET = "pod-template-generation"


def judge(history: History, devices: Devices) -> list[Violation]:
    """Applies every rule to a saved history. A check's own failed wait or `assert` is repeated as it was recorded.

    An invariant that was broken after `MAX_EVENTS` is repeated too, because its events were not saved.
    """
    checker, found = Checker(devices), list[Violation]()
    for number, event in enumerate(history):
        if isinstance(event.what, Observation):
            found += event.what.violations()
        elif not isinstance(event.what, Violation):
            found += checker.feed(event)
        elif isinstance(history[number - 1].what, Observation):  # the observation has just reported it
            continue
        elif event.what.rule not in invariants.INVARIANTS or (number >= MAX_EVENTS and event.what not in found):
            found.append(event.what)
    return found


class Checker:
    """An event costs work in proportion to the pods of one node or one workload, never to those of the cluster."""

    def __init__(self, devices: Devices) -> None:
        self._devices, self._gang_seconds = devices, math.inf
        self._nodes: dict[str, Obj] = {}
        self._pods: dict[str, Obj] = {}
        self._on_node: dict[str, dict[str, Obj]] = defaultdict(dict)
        self._of_workload: dict[str, dict[str, Obj]] = defaultdict(dict)
        self._workloads: dict[str, Submit] = {}
        self._charges = Charges(devices, self._nodes, self._of_workload)
        self._gangs, self._claims = GangTracker(), Claims(self._pods)
        self._domains, self._churn = Domains(), invariants.Churn()
        self._undo: dict[str, Callable[[], None]] = {}
        """How to undo each pending operation if it is refused, by its title."""
        self._disruptions = 0
        self._agents_may_restart = self._is_cleaning_up = False
        self.excuses = Excuses()

    def feed(self, event: Event) -> list[Violation]:
        if isinstance(event.what, Violation | Observation):
            return []
        if not self._is_cleaning_up:
            implied = {"whole-gang": self._gangs.has_excuses, "restart": self._disruptions or self._agents_may_restart}
            self.excuses.count(event.at, filter(implied.get, implied))
        found = self._gangs.take_overdue(event.at - self._gang_seconds)
        match event.what:
            case Start() as start:
                self._gang_seconds = start.gang_seconds
                if start.resource:
                    scheme = named(start.resource, start.resource)
                    self._devices = self._charges.devices = self._devices.including(scheme)
            case ClaimSeen() as seen:
                found += self._claims.claim_changed(seen)
            case NodeSeen() as seen:
                self._node_changed(seen)
            case PodSeen() as seen:
                found += self._pod_changed(event.at, seen)
            case Operation() as operation if event.outcome in ("done", "refused"):
                self._ended(operation, is_refused=event.outcome == "refused")
            case Operation() as operation if not event.outcome:  # one whose outcome is unknown may still take effect
                self._began(operation)
        return [violation for violation in found if not self.excuses.covers(violation)]

    def is_due(self, at: float) -> bool:
        """Whether time alone has broken a rule by then."""
        return self._gangs.is_overdue(at - self._gang_seconds)

    def part_bound_gangs(self) -> list[Violation]:
        return [violation for _, violation in self._gangs.part_bound.values() if not self.excuses.covers(violation)]

    def would_overcommit(self, pod: Obj) -> bool:
        """Whether this change binds the pod to a node that, as last seen, has no room for it."""
        if not self._is_binding(self._pods.get(objects.uid(pod)), pod):
            return False
        return any(violation.rule == "node-capacity" for violation in self._overcommitted(pod))

    def _began(self, operation: Operation) -> None:
        """An operation's effects can show before its answer arrives, so the rules make room for them at once."""
        title = str(operation)
        match operation:
            case Submit(name, work, queue):
                self._workloads[name] = operation
                self._churn.start(name, work)
                self._charges.shrink(name, None)
                self._charges.assign(name, queue)
                self._gangs.forget(name)
            case operations.Excuse(rule, subject):
                self.excuses.begin(rule, subject)
            case operations.AtRest():
                self._churn.reset()
            case operations.AllowPods(name, pods):
                self._churn.allowed[name] += pods
            case operations.Scale(name, pods):
                self._undo[title] = self._resize(name, pods)
            case operations.Update(name, work):
                self._undo[title] = self._resize(name, work.pods)
            case operations.Delete(name):
                self._gangs.excuse(name, "deleted")
                self._charges.shrink(name, 0)
                self._undo[title] = partial(self._keep, name)
            case operations.ForceDelete(name):
                self._gangs.excuse(name, "deleted")
                self._churn.allowed[name] += len(self._of_workload[name])
            case operations.Suspend(name):
                self._gangs.excuse(name, "losing")
                self._churn.allowed[name] += len(self._of_workload[name])
                self._charges.shrink(name, 0)
                self._undo[title] = partial(self._keep, name)
            case operations.Resume(name):
                self._charges.shrink(name, None)
            case operations.DeletePod(_, name):
                self._pod_lost(name)
                self._undo[title] = partial(self._gangs.withdraw_excuse, name)
            case operations.EndPod(_, name, exit_code) if exit_code:
                self._pod_lost(name)
            case operations.Patch(subject, change) if _adds_evicting_taint(change):
                for pod in self._on_node[subject.removeprefix("Node ")].values():
                    self._pod_lost(workload_of(pod))
            case operations.Relabel(name, _, True):  # until the answer, either queue may be charged
                self._undo[title] = partial(self._charges.assign, name, self._charges.queues.get(name))
                self._charges.assign(name, None)
            case operations.CleanUp():
                self._is_cleaning_up = True
                for name in self._workloads:
                    self._gangs.excuse(name, "deleted")
            case operations.CreateQueue(queue):
                self._charges.set_limits(queue)
            case operations.EditQueue(queue):  # until the component has seen it, either limit may apply
                limits = self._charges.limits
                self._undo[title] = partial(limits.update, {queue.name: limits.get(queue.name, {})})
                self._charges.set_limits(queue, only_raise=True)
            case operations.AllowRestarts():
                self._agents_may_restart = True
            case operations.Disruption():
                self._disruptions += 1

    def _ended(self, operation: Operation, *, is_refused: bool) -> None:
        undo = self._undo.pop(str(operation), None)
        match operation:
            case operations.ExcuseMeanwhile(rule, subject):
                self.excuses.end(rule, subject)
            case operations.Disruption():
                self._disruptions -= 1
            case _ if is_refused:
                if undo:
                    undo()
            case operations.EditQueue(queue):
                self._charges.set_limits(queue)
            case operations.DeleteQueue(name):
                self._charges.limits.pop(name, None)
            case operations.Relabel(name, queue, True):
                self._charges.assign(name, queue)

    def _pod_lost(self, name: str) -> None:
        if submit := self._workloads.get(name):
            self._gangs.excuse(name, "losing")
            self._churn.lose_a_pod(name, submit.work)

    def _resize(self, name: str, pods: int) -> Callable[[], None]:
        submit = self._workloads[name]
        self._workloads[name] = replace(submit, work=replace(submit.work, pods=pods))
        self._churn.resize(name, pods)
        if pods > submit.work.pods:
            self._gangs.grow(name, submit.work.least)
        self._charges.shrink(name, pods if pods < submit.work.pods or name in self._charges.shrinking else None)

        def undo() -> None:
            self._workloads[name] = submit
            self._charges.shrink(name, None)

        return undo

    def _keep(self, name: str) -> None:
        self._gangs.withdraw_excuse(name)
        self._charges.shrink(name, None)

    def _node_changed(self, seen: NodeSeen) -> None:
        name = objects.name(seen.node)
        self._nodes.pop(name, None)
        self._nodes |= {} if seen.is_gone else {name: seen.node}
        for pod in self._on_node[name].values():  # what a share amounts to depends on the node's cards
            self._charges.pod_changed(pod)

    def _pod_changed(self, at: float, seen: PodSeen) -> list[Violation]:
        pod, old = seen.pod, self._pods.get(objects.uid(seen.pod))
        self._index(pod, is_gone=seen.is_gone)
        is_change = not seen.is_gone and not seen.was_there
        if seen.owner != "case":
            is_watched = seen.owner == "component" and is_change and not self._disruptions
            is_watched &= not (self._agents_may_restart and _OF_A_DAEMON_SET in objects.labels(pod))
            return invariants.restarted(old, pod) if old and is_watched else []
        name = workload_of(pod)
        self._charges.pod_changed(pod)
        if (submit := self._workloads.get(name)) and submit.work.gang:
            self._gangs.update(at, name, submit.work.least, self._of_workload[name].values())
        if not is_change:
            return []
        found = invariants.misplaced(pod, self._devices.holdings(pod), old)
        if old is None and submit:
            found += self._churn.pod_made(name)
        # Only a binding can over-commit: a node that loses a card keeps the pods that it has.
        if self._is_binding(old, pod) and not (submit and submit.is_foreign):
            found += self._overcommitted(pod) + self._claims.pod_bound(pod)
            found += self._charges.over_limits(pod)
            if submit:
                found += self._domains.pod_bound(submit, pod, self._nodes, self._of_workload[name])
        return found

    def _index(self, pod: Obj, *, is_gone: bool) -> None:
        uid = objects.uid(pod)
        for index in (self._pods, self._on_node[objects.node_of(pod)], self._of_workload[workload_of(pod)]):
            index.pop(uid, None)
            index |= {} if is_gone else {uid: pod}
        if objects.node_of(pod):
            self._on_node[""].pop(uid, None)

    def _is_binding(self, old: Obj | None, pod: Obj) -> bool:
        return objects.occupies_node(pod) and objects.node_of(pod) in self._nodes and not objects.node_of(old or {})

    def _overcommitted(self, pod: Obj) -> list[Violation]:
        node = self._nodes[objects.node_of(pod)]
        pods = self._on_node[objects.name(node)] | {objects.uid(pod): pod}
        held = invariants.held_on(node, pods.values(), self._devices)
        asked = [holding.resource for holding in self._devices.holdings(pod, node) if holding.count]
        found = [error for resource in asked for error in invariants.overcommitted_node(node, held, resource)]
        found += invariants.overcommitted_cards(node, held)
        return found + invariants.overcommitted_compute(node, pods.values(), pod)


def _adds_evicting_taint(change: Obj) -> bool:
    return any(taint.get("effect") == "NoExecute" for taint in objects.maps(change.get("spec"), "taints"))
