"""Plays an episode on a cluster, through the same code as a check, and applies the rules at each rest."""

from collections.abc import Iterator
from dataclasses import replace

from gpu_conformance.adapter.queues import Admission, ReportsUsage
from gpu_conformance.errors import CannotRun
from gpu_conformance.explore import cluster_steps, work_steps
from gpu_conformance.explore.episode import CARD_MEMORY, REST, WAITS, ZONE, Episode, OnWork, Step, SubmitStep
from gpu_conformance.explore.state import State
from gpu_conformance.harness import audit
from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.scope import is_rejection
from gpu_conformance.kube.waits import eventually, no_errors
from gpu_conformance.model import operations
from gpu_conformance.model.features import Feature
from gpu_conformance.model.violations import Observation
from gpu_conformance.rules.rest import NodeAtRest, RestSeen
from gpu_conformance.traffic.queues import usage_agrees
from gpu_conformance.traffic.topology import Topology


class World:
    def __init__(self, run: CaseRun, expected: str = "") -> None:
        self._run, self._state = run, State(run, expected)
        self.created: dict[str, Obj] = {}  # by uid
        self.taken: list[Step] = []
        self.inapplicable: list[Step] = []  # skipped, because their subject was missing or in the wrong state

    def play(self, episode: Episode) -> None:
        self._lay_out(episode)
        for step in episode.steps:
            self.taken.append(step)
            try:
                refusals = self._run.recorder.refusal_count
                if not self._take(step):
                    self.taken.pop()
                    self.inapplicable += [step] if refusals == self._run.recorder.refusal_count else []
            finally:
                self.created |= {objects.uid(obj): obj for obj in self._state.scope.created}
        self._rest(is_last=True)

    def _lay_out(self, episode: Episode) -> None:
        state, layout, pool = self._state, episode.layout, self._run.pool
        for controller in episode.controllers:
            self._run.controllers.add(controller)
        is_shared = Feature.SHARING in self._run.check.features
        pool.reshape(*layout.cards, **{"memory": CARD_MEMORY} if is_shared else {})
        for at, node in enumerate(pool.nodes):
            pool.label(node, {ZONE: f"z{at % 2}"})
        if layout.racks:
            state.topology = Topology(state.scheduler)
            for node, rack in zip(pool.nodes, layout.racks, strict=True):
                state.topology.move(node, rack)
        cluster_steps.create_queues(state, layout)
        if isinstance(state.component, Admission):
            state.excuse("whole-gang", "it admits by quota, and does not bind pods together")

    def _take(self, step: Step) -> bool:
        """Returns whether the step applied. A webhook may refuse a change."""
        state = self._state
        if step in WAITS:
            self._rest() if step == REST else state.settle()
            return True
        try:
            if isinstance(step, SubmitStep):
                return work_steps.submit(state, step)
            return work_steps.change(state, step) if isinstance(step, OnWork) else cluster_steps.take(state, step)
        except CannotRun:
            return False
        except ApiError as error:
            if not is_rejection(error) or "calling webhook" in error.message:
                raise
            return False

    def _rest(self, *, is_last: bool = False) -> None:
        """An intermediate rest waits briefly, unless a node or queue has changed, which may cause a late eviction."""
        run, state, cluster = self._run, self._state, self._run.cluster
        state.heal()
        state.pool.fake.await_schedulers()
        state.settle(self._observe, briefly=not (is_last or state.was_disturbed))
        eventually(no_errors("no gang is left part-bound", cluster.cache, run.recorder.part_bound_gangs))
        if broken := [tracked for tracked in state.live if tracked.is_broken_gang]:
            for tracked in broken:
                state.delete(tracked)
            return self._rest(is_last=is_last)
        if not any(tracked.may_back_off for tracked in state.live):  # or a replacement may be due
            is_slow = isinstance(state.component, ReportsUsage) and state.component.polls_usage
            seconds = cluster.limits.usage if is_slow else state.timeout("reported-usage", cluster.limits.usage)
            eventually(usage_agrees(state.scheduler.admin, state.scheduler.workloads), seconds)
            seconds = state.timeout("status", cluster.limits.usage)
            audit.compare_status(run.installation, state.scheduler, run.recorder, seconds)
        state.note(operations.AtRest())
        state.deleted, state.was_disturbed = [], False
        for tracked in state.works.values():
            tracked.rest()
        return None

    def _observe(self) -> Iterator[Observation]:
        state, pool, component = self._state, self._state.pool, self._state.component
        works, records, open_nodes = [], [], state.schedulable_nodes
        for tracked in [*state.live, *state.deleted]:
            workload, new_pods = tracked.workload, tracked.new_pods(state.scheduler.name, state.bound_before)
            if tracked.is_as_submitted and new_pods and new_pods == workload.pods:  # records may go with a node
                records.append(workload.observe_metadata())
            tracked.note_losses()
            cache, queue = state.cluster.cache, state.queues.get(tracked.queue)
            is_admitted = isinstance(component, Admission) and component.is_admitted(cache, workload.submission)
            works.append(tracked.at_rest(queue, open_nodes, new_pods, is_admitted=is_admitted))
        racks = {name: pool.labels(name).get(Topology.rack, "") for name in pool.nodes}
        cards = [card for name in pool.nodes for card in pool.hardware(name).cards]
        yield RestSeen(
            {name: NodeAtRest(pool.size(name), rack, pool.free(name, "cpu")) for name, rack in racks.items()},
            [replace(work, evicted=()) for work in works] if state.was_disturbed and state.queues else works,
            list(state.queues.values()),
            admits=isinstance(component, Admission),
            reclaims=component.has(Feature.RECLAIM),
            moves_pods=component.config.moves_running_pods,
            nodes_have_changed=state.nodes_have_changed,
            unbounded=tuple(sorted(state.unbounded)),
            unhealthy_cards=tuple(card.uuid for card in cards if not card.healthy),
            card_memory=CARD_MEMORY,
        )
        yield from records  # last, because a pod that should not have been bound has wrong records too
