"""Plays an episode on a cluster, through the same code as a check would, and judges it at each rest."""

from collections.abc import Iterator
from dataclasses import replace

from gpu_conformance.adapter.queues import Admission, ReportsUsage
from gpu_conformance.errors import CannotRun
from gpu_conformance.explore import episode as steps
from gpu_conformance.explore.episode import Episode, OnComponent, OnNode, OnQueue, OnWork, Step, Submit
from gpu_conformance.explore.state import State
from gpu_conformance.explore.steps import component, nodes, queues, work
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
from gpu_conformance.traffic.topology import Topology
from gpu_conformance.traffic.usage import usage_agrees


class World:
    def __init__(self, run: CaseRun, expected: str = "") -> None:
        self._run, self._state = run, State(run, expected)
        self._created: dict[str, Obj] = {}
        self.taken: list[Step] = []
        self.inapplicable: list[Step] = []
        """The steps that named nothing that exists, or that could not be taken in the state that they met."""

    @property
    def created(self) -> list[Obj]:
        return list(self._created.values())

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
                self._created |= {objects.uid(each): each for each in self._state.scope.created}
        self._rest(is_last=True)

    def _lay_out(self, episode: Episode) -> None:
        state, layout, pool = self._state, episode.layout, self._run.pool
        for controller in episode.controllers:
            self._run.controllers.add(controller)
        is_shared = Feature.SHARING in self._run.check.features
        pool.reshape(*layout.cards, **{"memory": steps.CARD_MEMORY} if is_shared else {})
        for at, node in enumerate(pool.nodes):
            pool.label(node, {steps.ZONE: f"z{at % 2}"})
        if layout.racks:
            state.topology = Topology(state.scheduler)
            for node, rack in zip(pool.nodes, layout.racks, strict=True):
                state.topology.move(node, rack)
        queues.create_all(state, layout)
        if isinstance(state.component, Admission):
            state.excuse("whole-gang", "it admits by quota, and does not bind pods together")

    def _take(self, step: Step) -> bool:
        """Whether it applied. A webhook may refuse a change."""
        state = self._state
        if step in steps.WAITS:
            self._rest() if step == steps.REST else state.settle()
            return True
        try:
            match step:
                case Submit():
                    return work.submit(state, step)
                case OnWork():
                    return work.change(state, step)
                case OnNode():
                    return nodes.change(state, step)
                case OnQueue():
                    return queues.change(state, step)
                case OnComponent():
                    return component.disturb(state, step)
                case _:
                    return component.change_shared(state, step)
        except CannotRun:
            return False
        except ApiError as error:
            if not is_rejection(error) or "calling webhook" in error.message:
                raise
            return False

    def _rest(self, *, is_last: bool = False) -> None:
        """What it misses by going on early, the next one sees; but a change may be the cause of a late eviction."""
        run, state, cluster = self._run, self._state, self._run.cluster
        state.heal()
        state.pool.fake.await_schedulers()
        state.settle(self._observe, briefly=not (is_last or state.was_disturbed))
        eventually(no_errors("no gang is left part-bound", cluster.cache, run.recorder.part_bound_gangs))
        if broken := [each for each in state.live if each.is_broken_gang]:
            for each in broken:
                state.delete(each)
            return self._rest(is_last=is_last)
        if not any(each.may_back_off for each in state.live):  # or a replacement may be due
            is_slow = isinstance(state.component, ReportsUsage) and state.component.polls_usage
            seconds = cluster.limits.usage if is_slow else state.patience("reported-usage", cluster.limits.usage)
            eventually(usage_agrees(state.scheduler.admin, state.scheduler.workloads), seconds)
            seconds = state.patience("status", cluster.limits.usage)
            audit.compare_status(run.installation, state.scheduler, run.recorder, seconds)
        state.note(operations.AtRest())
        state.deleted, state.was_disturbed = [], False
        for each in state.works.values():
            each.rest()
        return None

    def _observe(self) -> Iterator[Observation]:
        state, pool, component = self._state, self._state.pool, self._state.component
        works, open_nodes = [], state.open_nodes
        for tracked in [*state.live, *state.deleted]:
            workload, new_pods = tracked.workload, tracked.new_pods(state.scheduler.name, state.bound_before)
            if tracked.is_as_submitted and new_pods and new_pods == workload.pods:  # records may go with a node
                yield workload.observe_metadata()
            tracked.note_losses()
            is_admitted = isinstance(component, Admission) and component.is_admitted(
                state.cluster.cache, workload.submission
            )
            works.append(
                tracked.at_rest(state.queues.get(tracked.queue), open_nodes, new_pods, is_admitted=is_admitted)
            )
        yield RestSeen(
            {
                name: NodeAtRest(pool.size(name), pool.labels(name).get(Topology.rack, ""), pool.free(name, "cpu"))
                for name in pool.nodes
            },
            [replace(work, evicted=()) for work in works] if state.was_disturbed and state.queues else works,
            list(state.queues.values()),
            admits=isinstance(component, Admission),
            reclaims=component.has(Feature.RECLAIM),
            moves_pods=component.config.moves_running_pods,
            nodes_have_changed=state.nodes_have_changed,
            unbounded=tuple(sorted(state.unbounded)),
            unhealthy_cards=tuple(
                card.uuid for name in pool.nodes for card in pool.hardware(name).cards if not card.healthy
            ),
            card_memory=steps.CARD_MEMORY,
        )
