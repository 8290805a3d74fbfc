"""Plays an episode on a cluster, through the same code as a check, and applies the rules at each rest."""

import functools
import time
from collections.abc import Iterator

from gpu_conformance.adapter.queues import Admission, ReportsUsage
from gpu_conformance.errors import CannotRun
from gpu_conformance.explore import chart_values, cluster_steps, work_steps
from gpu_conformance.explore.episode import (
    CARD_MEMORY,
    REST,
    WAITS,
    ZONE,
    Episode,
    OnWork,
    Step,
    SubmitStep,
    ValueStep,
    WriteStep,
)
from gpu_conformance.explore.other_team import OtherTeam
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
        self._run, self._expected = run, expected
        self.created: dict[str, Obj] = {}  # by uid
        self.taken: list[Step] = []
        self.inapplicable: list[Step] = []  # skipped, because their subject was missing or in the wrong state
        self._last_node = run.pool.nodes[-1:]  # the other team's
        self._rested_at, self._suspended = time.monotonic(), list[str]()

    @functools.cached_property
    def _state(self) -> State:
        return State(self._run, self._expected)

    @functools.cached_property
    def other_team(self) -> OtherTeam:
        self._run.pool.require(nodes=1)
        return OtherTeam(self._state, self._last_node[0])

    def play(self, episode: Episode) -> None:
        if episode.is_about_values or not self._run.adapter.has(Feature.SCHEDULING):
            return self._vary_values([step for step in episode.steps if isinstance(step, ValueStep)])
        self._lay_out(episode)
        for step in episode.steps:
            self.taken.append(step)
            try:
                refusals = self._run.recorder.refusal_count
                if not self._take(step):
                    self.taken.pop()
                    self.inapplicable += [step] if refusals == self._run.recorder.refusal_count else []
            finally:
                made = [*self._state.scope.created, *(self.other_team.made if self._has_written else ())]
                self.created |= {objects.uid(obj): obj for obj in made if "uid" in obj["metadata"]}
        return self._rest(is_last=True)

    def _vary_values(self, steps: list[ValueStep]) -> None:
        """No step depends on an earlier one, so a failed episode keeps only its last."""
        done: list[Step] = []
        for step in steps:
            self.taken = [step]
            (done if chart_values.take(self._run, step) else self.inapplicable).append(step)
        self.taken = done

    @property
    def _has_written(self) -> bool:
        return any(isinstance(step, WriteStep) for step in self.taken)

    def _lay_out(self, episode: Episode) -> None:
        state, layout, pool = self._state, episode.layout, self._run.pool
        for controller in episode.controllers:
            self._run.controllers.add(controller)
        is_shared = Feature.SHARING in self._run.check.features
        pool.require(nodes=len(layout.cards) + any(isinstance(step, WriteStep) for step in episode.steps))
        pool.reshape(*layout.cards, **{"memory": CARD_MEMORY} if is_shared else {})
        for at, node in enumerate(pool.nodes):
            pool.label(node, {ZONE: f"z{at % 2}"})
        if layout.racks:
            state.topology = Topology(state.scheduler)
            for node, rack in zip(pool.nodes, layout.racks, strict=True):
                state.topology.move(node, rack)
        cluster_steps.create_queues(state, layout)

    def _take(self, step: Step) -> bool:
        """Returns whether the step applied. A webhook may refuse a change."""
        state = self._state
        if step in WAITS:
            self._rest() if step == REST else state.settle()
            return True
        try:
            if isinstance(step, SubmitStep):
                return work_steps.submit(state, step)
            if isinstance(step, WriteStep):
                return self.other_team.write(step)
            if isinstance(step, ValueStep):
                return False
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
        seconds = min(state.timeout(rule, cluster.limits.usage) for rule in audit.CONDUCT_RULES)
        audit.judge_conduct(run.installation, state.scheduler, run.recorder, run.conduct, seconds)
        for rule in self._suspended:
            run.recorder.suspended[rule] += time.monotonic() - self._rested_at
        self._rested_at = time.monotonic()
        state.end_excuses()
        state.note(operations.AtRest())
        state.deleted, state.was_disturbed = [], False
        for tracked in state.works.values():
            tracked.rest()
        if self._has_written and self.other_team.made:
            self.other_team.leave()
            return self._rest(is_last=True) if is_last else None
        return None

    def _observe(self) -> Iterator[Observation]:
        state, pool, component = self._state, self._state.pool, self._state.component
        works, records = [], []
        for tracked in [*state.live, *state.deleted]:
            workload, new_pods = tracked.workload, tracked.new_pods(state.scheduler.name, state.bound_before)
            if tracked.is_as_submitted and new_pods and new_pods == workload.pods:  # records may go with a node
                records.append(workload.observe_metadata())
            tracked.note_losses()
            queue = state.queues.get(tracked.queue)
            works.append(tracked.at_rest(queue, pool, new_pods, is_admitted=state.is_admitted(tracked)))
        racks = {name: pool.labels(name).get(Topology.rack, "") for name in pool.nodes}
        cards = [card for name in pool.nodes for card in pool.hardware(name).cards]
        seen = RestSeen(
            {name: NodeAtRest(pool.size(name), rack, pool.free(name, "cpu")) for name, rack in racks.items()},
            works,
            list(state.queues.values()),
            admits=isinstance(component, Admission),
            reclaims=component.has(Feature.RECLAIM),
            moves_pods=component.config.moves_running_pods,
            shares_have_changed=state.was_disturbed,
            unbounded=state.unbounded,
            unhealthy_cards=tuple(card.uuid for card in cards if not card.healthy),
            card_memory=CARD_MEMORY,
        )
        self._suspended = seen.suspended()
        yield seen
        yield from records  # last, because a pod that should not have been bound has wrong records too
