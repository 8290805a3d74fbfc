"""Makes an episode from a seed. Each uses only a few of the operations and traits, so that those meet often."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, get_args

from gpu_conformance.explore import episode as steps
from gpu_conformance.explore import vocabulary
from gpu_conformance.explore.coverage import Coverage, Pair
from gpu_conformance.explore.episode import Episode, OnCluster, OnComponent, OnNode, OnQueue, OnWork, Step, Submit
from gpu_conformance.explore.vocabulary import Vocabulary
from gpu_conformance.jobkinds import builtin
from gpu_conformance.jobkinds.known import KINDS
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.work import Work

CANDIDATES = 4
MOST_WORK = 6
"""At one time."""
_ON_VOLUMES: tuple[steps.WorkAction, ...] = ("provision_volume", "fail_volume", "delete_claim")


def generate(seed: int, length: int, words: Vocabulary, coverage: Coverage) -> Episode:
    """Of a few candidates for each step, it takes the one that `coverage` has seen least of."""
    author = _Author(random.Random(seed), words, coverage)
    made: list[Step] = []
    while len(made) < length:
        made.append(author.next_step())
        made += author.dice.choices([[], [steps.SETTLE], [steps.REST]], (6, 1, 2))[0]
    # Each that goes makes room, which the others must then get.
    leaving = author.dice.sample(sorted(author.live), len(author.live))
    return Episode(author.layout, (*made, *(each for name in leaving for each in (steps.REST, OnWork("delete", name)))))


class _Author:
    def __init__(self, dice: random.Random, words: Vocabulary, coverage: Coverage) -> None:
        self.dice, self._words, self._coverage = dice, words, coverage
        self.live: dict[str, Submit] = {}
        self._states: dict[str, str] = {}
        self.layout = vocabulary.layout(dice, words)
        self._kinds = [*self._some(list(builtin.KINDS), 2), *self._some(words.job_kinds, 1)]
        self._traits = self._some(vocabulary.traits(dice, words, self.layout), 5)
        unsuited = _ON_VOLUMES + ("orphan", "requeue") * (not words.has(Feature.ADMISSION))
        on_work = [each for each in get_args(steps.WorkAction) if each not in unsuited]
        self._on_work: list[steps.WorkAction] = ["delete", *self._some(on_work, 4), *_ON_VOLUMES]
        groups: list[tuple[str, ...]] = [("cordon", "uncordon"), ("taint", "untaint"), ("drain", "untaint")]
        groups += [("break_cards",), ("resize",), ("relabel",), ("fail_allocations",)]
        groups += [("move",)] * bool(self.layout.racks) + [("reregister", "replace")] * (
            Ability.RECREATE in words.abilities
        )
        self._on_node = [action for group in self._some(groups, 2) for action in group]
        on_queue = [each for each in get_args(steps.QueueAction) if each not in ("add_flavor", "promote")]
        on_queue += ["promote"] * any(each.parent for each in self.layout.queues)
        on_queue += ["add_flavor"] * bool(self.layout.racks and words.has(Feature.TOPOLOGY))
        self._on_queue = self._some(on_queue, 3)
        self._rare = self._some(self._rare_steps(), 2) if dice.random() < 0.5 else []

    def next_step(self) -> Step:
        makers: dict[Callable[[], Step | None], float] = {
            self._submit: 6 if len(self.live) < MOST_WORK else 0,
            self._work_step: 4 * bool(self.live),
            self._node_step: 1.5,
            self._queue_step: 0.8 * bool(self.layout.queues),
            lambda: OnCluster("relabel_namespace"): 0.2,
            self._rare_step: 0.6 * bool(self._rare and self.live),
        }
        candidates: list[Step] = []
        while not candidates:
            (maker,) = self.dice.choices(list(makers), list(makers.values()))
            candidates = [step for _ in range(CANDIDATES) if (step := maker())]
        step = max(candidates, key=lambda each: self._coverage.novelty(self._pairs(each)))
        self._coverage.met.update(self._pairs(step))
        self._follow(step)
        if isinstance(step, OnCluster) or (step.step == "component" and step.action in steps.ON_ALL_PODS):
            self._rare = [each for each in self._rare if steps.verb(each) != step.action]
        return step

    def _some(self, choices: Sequence[Any], count: int) -> list[Any]:
        return self.dice.sample(choices, min(count, len(choices)))

    def _rare_steps(self) -> list[Step]:
        """Each takes seconds."""
        words = self._words
        actions = get_args(steps.ComponentAction) if Ability.DISTURB_PODS in words.abilities else steps.ON_ALL_PODS
        found: list[Step] = [OnComponent(each) for each in actions if words.has(Feature.CHART)]
        found += [OnCluster("recreate_priority_classes")] * (
            Ability.RECREATE in words.abilities and words.has(Feature.PREEMPTION)
        )
        return [*found, *[OnCluster("create_queue_cycle")] * words.has(Feature.QUEUE_TREES)]

    def _rare_step(self) -> Step:
        step: Step = self.dice.choice(self._rare)
        if isinstance(step, OnComponent) and step.action not in ("restart", "kill", "upgrade"):
            return replace(step, number=self.dice.randint(1, 8))
        return step

    def _submit(self) -> Step:
        dice, kind = self.dice, self.dice.choice(self._kinds)
        work = Work(kind=kind, pods=dice.choice((1, 1, 2, 3)), gpus=dice.choice((1, 1, 1, 2)))
        gone = sorted(self._states.keys() - self.live.keys())
        step = Submit(
            dice.choice(gone) if gone and dice.random() < 0.2 else f"w{len(self._states) + 1}",
            replace(work, gang=bool(KINDS[kind].controller) and self._words.has(Feature.GANG)),
            dice.choice(self.layout.leaves).name if self.layout.queues else "",
            (dice.randrange(len(self.layout.cards)),) if dice.random() < 0.1 else (),
        )
        for trait in [each for each in self._traits if dice.random() < 0.25]:
            step = step if step.is_foreign or step.work.is_shared else trait(step)
        work = step.work
        if self._words.shares and 0 < work.gpus < 9 and not work.is_shared and dice.random() < 0.8:
            part = dice.choice((0.25, 0.5, 0.5, 0.75))
            by_memory = dice.random() < 0.5
            work = replace(work, memory=int(part * steps.CARD_MEMORY)) if by_memory else replace(work, share=part)
        ends_pods = not {"finish_pod", "fail_pod"}.isdisjoint(self._on_work)
        can_end = not KINDS[work.kind].is_replicated and work.exit_code is None
        return replace(step, work=replace(work, ends_on_request=ends_pods and can_end))

    def _work_step(self) -> Step | None:
        name = self.dice.choice(sorted(self.live))
        action: steps.WorkAction = self.dice.choice(self._on_work)
        submit, kind = self.live[name], KINDS[self.live[name].work.kind]
        action = "resume" if self._states[name] == "suspended" and action != "delete" else action
        applies = {
            "finish_pod": submit.work.ends_on_request,
            "fail_pod": submit.work.ends_on_request,
            "suspend": kind.suspension and submit.work.kind != "native",
            "resume": self._states[name] == "suspended",
            "scale": kind.is_replicated or submit.work.elastic,
            "orphan": submit.work.kind == "job",
            "requeue": submit.work.kind == "job" and len(self.layout.leaves) > 1,
            "update": kind.updated,
            **dict.fromkeys(_ON_VOLUMES, submit.has_volumes),
        }
        number = self.dice.randrange({"scale": 4, "requeue": len(self.layout.leaves)}.get(action) or 1)
        return OnWork(action, name, number) if applies.get(action, True) else None

    def _node_step(self) -> Step:
        node = self.dice.randrange(len(self.layout.cards))
        action = self.dice.choice(self._on_node)
        most = {"break_cards": 1, "resize": self.layout.cards[node] + 1, "relabel": 1, "move": 2}.get(action, 0)
        least = action == "resize" and self._words.shares  # with no card left, nothing says how large a share was
        return OnNode(action, node, self.dice.randint(least, most))

    def _queue_step(self) -> Step:
        queue, action = self.dice.choice(self.layout.leaves), self.dice.choice(self._on_queue)
        most = next((each.limit for each in self.layout.queues if each.name == queue.parent), sum(self.layout.cards))
        ranges = {"set_limit": (queue.quota, most), "set_quota": (0, queue.limit)}
        return OnQueue(action, queue.name, self.dice.randint(*ranges.get(action, (0, 0))))

    def _pairs(self, step: Step) -> list[Pair]:
        if isinstance(step, Submit):
            met = [*step.kinds, *(f"{each} beside {step.work.kind}" for each in step.kinds[1:])]
            met += ["a name that was used"] * (step.name in self._states)
        elif isinstance(step, OnWork):
            met = [*self.live[step.name].kinds, self._states[step.name]]
        else:
            met = [each for submit in self.live.values() for each in submit.kinds] or ["no work"]
        return [(steps.verb(step), each) for each in dict.fromkeys(met)]

    def _follow(self, step: Step) -> None:
        if isinstance(step, Submit):
            self.live[step.name], self._states[step.name] = step, "untouched"
        elif isinstance(step, OnWork):
            self._states[step.name] = "suspended" if step.action == "suspend" else f"after {step.action}"
            if step.action in ("delete", "orphan"):
                del self.live[step.name]
