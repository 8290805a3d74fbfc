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
from gpu_conformance.rules.churn import Churn
from gpu_conformance.rules.claims import Claims
from gpu_conformance.rules.domains import Domains
from gpu_conformance.rules.gangs import GangTracker


def judge(history: History, devices: Devices) -> list[Violation]:
    """Applies every rule to a saved history. A check's own failed wait or `assert` is repeated as it was recorded.

    So is an invariant that was broken after `MAX_EVENTS`, because the events that led to it were not saved.
    """
    checker, found = Checker(devices), list[Violation]()
    for number, event in enumerate(history):
        if isinstance(event.what, Observation):
            found += event.what.violations()
        elif not isinstance(event.what, Violation):
            found += checker.feed(event)
        elif isinstance(history[number - 1].what, Observation):  # the observation has just given it again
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
        self._domains, self._churn = Domains(), Churn()
        self._undo: dict[str, Callable[[], None]] = {}
        """For each operation that is under way, by its title: what takes its effect back if it is refused."""
        self._disruptions = 0
        self._excused: set[tuple[str, str]] = set()

    def feed(self, event: Event) -> list[Violation]:
        if isinstance(event.what, Violation | Observation):
            return []
        found = self._gangs.take_overdue(event.at - self._gang_seconds)
        match event.what:
            case Start() as start:
                self._gang_seconds = start.gang_seconds
                if start.resource:
                    self._devices = self._charges.devices = self._devices.including(
                        named(start.resource, start.resource)
                    )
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
        return [each for each in found if not self._is_excused(each)]

    def is_due(self, at: float) -> bool:
        """Whether time alone has broken a rule by then."""
        return self._gangs.is_overdue(at - self._gang_seconds)

    def part_bound_gangs(self) -> list[Violation]:
        return [violation for _, violation in self._gangs.part_bound.values() if not self._is_excused(violation)]

    def would_overcommit(self, pod: Obj) -> bool:
        """Whether this change binds the pod to a node that, as last seen, has no room for it."""
        if not self._is_binding(self._pods.get(objects.uid(pod)), pod):
            return False
        return any(each.rule == "node-capacity" for each in self._overcommitted(pod))

    def _is_excused(self, violation: Violation) -> bool:
        return any((violation.rule, subject) in self._excused for subject in ("", *violation.subjects))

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
                self._excused.add((rule, subject))
            case operations.AtRest():
                self._churn.reset()
            case operations.AllowPods(name, pods):
                self._churn.allow(name, pods)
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
                self._churn.allow(name, len(self._of_workload[name]))
            case operations.Suspend(name):
                self._gangs.excuse(name, "losing")
                self._churn.allow(name, len(self._of_workload[name]))
                self._charges.shrink(name, 0)
                self._undo[title] = partial(self._keep, name)
            case operations.Resume(name):
                self._charges.shrink(name, None)
            case operations.DeletePod(_, name):
                self._lose_a_pod(name)
                self._undo[title] = partial(self._gangs.withdraw_excuse, name)
            case operations.EndPod(_, name, exit_code) if exit_code:
                self._lose_a_pod(name)
            case operations.Patch(subject, change) if _evicts(change):
                for pod in self._on_node[subject.removeprefix("Node ")].values():
                    self._lose_a_pod(workload_of(pod))
            case operations.Relabel(name, _, True):  # until the answer, either queue may be charged
                self._undo[title] = partial(self._charges.assign, name, self._charges.queue_of(name))
                self._charges.assign(name, None)
            case operations.CleanUp():
                for name in self._workloads:
                    self._gangs.excuse(name, "deleted")
            case operations.CreateQueue(queue):
                self._charges.tally.limit(queue)
            case operations.EditQueue(queue):  # until the component has taken it in, either limit may apply
                self._undo[title] = self._charges.tally.saved(queue.name)
                self._charges.tally.limit(queue, only_raise=True)
            case operations.Disruption() | operations.AllowRestarts():
                self._disruptions += 1

    def _ended(self, operation: Operation, *, is_refused: bool) -> None:
        undo = self._undo.pop(str(operation), None)
        match operation:
            case operations.ExcuseMeanwhile(rule, subject):
                self._excused.discard((rule, subject))
            case operations.Disruption():
                self._disruptions -= 1
            case _ if is_refused:
                if undo:
                    undo()
            case operations.EditQueue(queue):
                self._charges.tally.limit(queue)
            case operations.DeleteQueue(name):
                self._charges.tally.forget(name)
            case operations.Relabel(name, queue, True):
                self._charges.assign(name, queue)

    def _lose_a_pod(self, name: str) -> None:
        if submit := self._workloads.get(name):
            self._gangs.excuse(name, "losing")
            self._churn.lose_a_pod(name, submit.work)

    def _resize(self, name: str, pods: int) -> Callable[[], None]:
        """Returns a function that gives the workload its former size."""
        submit = self._workloads[name]
        self._workloads[name] = replace(submit, work=replace(submit.work, pods=pods))
        self._churn.resize(name, pods)
        if pods > submit.work.pods:
            self._gangs.grow(name, submit.work.least)
        self._charges.shrink(name, pods if pods < submit.work.pods or self._charges.is_shrinking(name) else None)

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
        self._file(pod, is_gone=seen.is_gone)
        is_news = not seen.is_gone and not seen.was_there
        if seen.owner != "case":
            is_watched = seen.owner == "component" and is_news and not self._disruptions
            return invariants.restarted(old, pod) if old and is_watched else []
        name = workload_of(pod)
        self._charges.pod_changed(pod)
        if (submit := self._workloads.get(name)) and submit.work.gang:
            self._gangs.update(at, name, submit.work.least, self._of_workload[name].values())
        if not is_news:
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

    def _file(self, pod: Obj, *, is_gone: bool) -> None:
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
        asked = [each.resource for each in self._devices.holdings(pod, node) if each.count]
        found = [fault for resource in asked for fault in invariants.overcommitted_node(node, held, resource)]
        return (
            found
            + invariants.overcommitted_cards(node, held)
            + invariants.overcommitted_compute(node, pods.values(), pod)
        )


def _evicts(change: Obj) -> bool:
    """Whether a patch gives a node a taint that removes its pods."""
    return any(taint.get("effect") == "NoExecute" for taint in objects.maps(change.get("spec"), "taints"))
