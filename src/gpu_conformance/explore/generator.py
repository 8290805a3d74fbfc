"""Makes an episode from a seed. Each uses only a few of the operations and traits, so that those meet often."""

import random
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, get_args

from gpu_conformance.explore import episode as steps
from gpu_conformance.explore.coverage import Coverage, Pair, kinds_of
from gpu_conformance.explore.episode import Episode, Layout, OnNode, OnQueue, OnWork, QueuePlan, Step, Submit
from gpu_conformance.jobkinds.known import KINDS
from gpu_conformance.model.features import Feature
from gpu_conformance.model.work import Priority, Work

CANDIDATES = 4
MOST_WORK = 6
"""At one time."""
RACK = "gpu-conformance.io/rack"
_KINDS = ("pod", "job", "native", "deployment", "statefulset")


def generate(seed: int, length: int, features: Collection[Feature], coverage: Coverage, *, shares: bool) -> Episode:
    """Of a few candidates for each step, it takes the one that `coverage` has seen least of."""
    author = _Author(random.Random(seed), features, coverage, shares)
    made: list[Step] = []
    while len(made) < length:
        made.append(author.next_step())
        made += author.dice.choices([[], [steps.SETTLE], [steps.REST]], (6, 1, 2))[0]
    # Each that goes makes room, which the others must then get.
    leaving = author.dice.sample(sorted(author.live), len(author.live))
    return Episode(author.layout, (*made, *(each for name in leaving for each in (steps.REST, OnWork("delete", name)))))


class _Author:
    def __init__(self, dice: random.Random, features: Collection[Feature], coverage: Coverage, shares: bool) -> None:
        self.dice, self._features, self._coverage, self._shares = dice, features, coverage, shares
        self.live: dict[str, Submit] = {}
        self._states: dict[str, str] = {}
        self._names = 0
        self.layout = self._layout()
        self._kinds = dice.sample(_KINDS, 2)
        self._traits = self._some(list(self._all_traits()), 4)
        self._on_work: list[steps.WorkAction] = ["delete", *self._some(get_args(steps.WorkAction), 3)]
        groups = [("cordon", "uncordon"), ("taint", "untaint"), ("break cards of",), ("resize",), ("relabel",)]
        groups += [("move",)] * bool(self.layout.racks)
        self._on_node = [action for group in self._some(groups, 3) for action in group]

    def next_step(self) -> Step:
        makers: dict[Callable[[], Step | None], float] = {
            self._submit: 5 if len(self.live) < MOST_WORK else 0,
            self._work_step: 4 * bool(self.live),
            self._node_step: 1.5,
            self._queue_step: bool(self.layout.queues),
            lambda: steps.RESTART: 0.1 * (Feature.CHART in self._features),
        }
        candidates: list[Step] = []
        while not candidates:
            (maker,) = self.dice.choices(list(makers), list(makers.values()))
            candidates = [step for _ in range(CANDIDATES) if (step := maker())]
        step = max(candidates, key=lambda each: self._coverage.novelty(self._pairs(each)))
        self._coverage.met.update(self._pairs(step))
        self._follow(step)
        return step

    def _some(self, choices: Collection[Any], count: int) -> list[Any]:
        return self.dice.sample(list(choices), min(count, len(choices)))

    def _layout(self) -> Layout:
        dice = self.dice
        cards = tuple(dice.choice((1, 2, 2, 3, 4)) for _ in range(dice.choice((1, 2, 2, 3))))
        has_racks = Feature.DOMAINS in self._features and not self._shares and dice.random() < 0.3
        racks = tuple(f"r{dice.randrange(2)}" for _ in cards) if has_racks else ()
        if Feature.QUOTA not in self._features:
            return Layout(cards)
        total, count = sum(cards), dice.choice((1, 2, 2, 3))
        cuts = sorted(dice.randint(0, total) for _ in range(count - 1))
        quotas = [end - start for start, end in zip([0, *cuts], [*cuts, total], strict=True)]
        queues = [QueuePlan(f"q{at}", quota, dice.randint(max(quota, 1), total)) for at, quota in enumerate(quotas)]
        if Feature.QUEUE_TREES in self._features and dice.random() < 0.3:
            quota = sum(quotas[:2])
            parent = QueuePlan("p", quota, dice.randint(max(quota, *(each.limit for each in queues[:2])), total))
            queues = [parent, *(replace(each, parent="p") for each in queues[:2]), *queues[2:]]
        return Layout(cards, tuple(queues), racks)

    def _all_traits(self) -> dict[str, Callable[[Work], dict[str, Any]]]:
        dice, has, largest = self.dice, self._features.__contains__, max(self.layout.cards)

        def gang(work: Work) -> dict[str, Any]:
            pods = max(work.pods, 2)
            minimum = dice.choice((None, pods - 1)) if has(Feature.GANG_MINIMUM) else None
            return {} if KINDS[work.kind].is_replicated else {"gang": True, "pods": pods, "minimum": minimum}

        traits: dict[str, tuple[object, Callable[[Work], dict[str, Any]]]] = {
            "gang": (has(Feature.GANG), gang),
            "priority": (
                has(Feature.PREEMPTION),
                lambda _: {"priority": dice.choice((Priority.HIGH, Priority.PROTECTED))},
            ),
            "edge": (True, lambda _: {"gpus": dice.choices((0, largest, largest + 1, 2**62), (3, 6, 2, 1))[0]}),
            "containers": (not self._shares, lambda _: {"more_containers": (1,)}),
            "init": (not self._shares, lambda _: {"init_gpus": dice.randint(1, 2)}),
            "sidecar": (not self._shares, lambda _: {"sidecar_gpus": 1}),
            "lingering": (True, lambda _: {"stays_terminating": True}),
            "brief": (True, lambda work: {} if KINDS[work.kind].is_replicated else {"exit_code": dice.randrange(2)}),
            "selector": (True, lambda _: {"selector": {steps.ZONE: f"z{dice.randrange(2)}"}}),
            "apart": (has(Feature.PLACEMENT), lambda _: {"one_per_node": True}),
            "rack": (self.layout.racks, lambda work: (asked := gang(work)) and asked | {"same_domain": RACK}),
        }
        return {name: make for name, (is_possible, make) in traits.items() if is_possible}

    def _submit(self) -> Step:
        dice, traits = self.dice, self._all_traits()
        work = Work(kind=dice.choice(self._kinds), pods=dice.choice((1, 1, 2, 3)), gpus=dice.choice((1, 1, 1, 2)))
        for name in [each for each in self._traits if dice.random() < 0.35]:
            work = replace(work, **traits[name](work))
        if self._shares and 0 < work.gpus < 9 and dice.random() < 0.8:
            part = dice.choice((0.25, 0.5, 0.5, 0.75))
            work = replace(work, share=part) if dice.random() < 0.5 else replace(work, memory=int(part * 10000))
        work = replace(
            work, ends_on_request=not KINDS[work.kind].is_replicated and work.exit_code is None and self._ends_pods
        )
        gone = sorted(self._states.keys() - self.live.keys())
        name = dice.choice(gone) if gone and dice.random() < 0.2 else f"w{self._names + 1}"
        queue = dice.choice(self.layout.leaves).name if self.layout.queues else ""
        nodes = (dice.randrange(len(self.layout.cards)),) if dice.random() < 0.1 else ()
        return Submit(name, work, queue, nodes)

    @property
    def _ends_pods(self) -> bool:
        return not {"finish a pod of", "fail a pod of"}.isdisjoint(self._on_work)

    def _work_step(self) -> Step | None:
        name = self.dice.choice(sorted(self.live))
        action: steps.WorkAction = self.dice.choice(self._on_work)
        work = self.live[name].work
        action = "resume" if self._states[name] == "suspended" and action != "delete" else action
        applies = {
            "finish a pod of": work.ends_on_request,
            "fail a pod of": work.ends_on_request,
            "suspend": work.kind == "job",
            "resume": self._states[name] == "suspended",
            "scale": KINDS[work.kind].is_replicated,
        }
        return (
            OnWork(action, name, self.dice.randrange(4) if action == "scale" else 0)
            if applies.get(action, True)
            else None
        )

    def _node_step(self) -> Step:
        node = self.dice.randrange(len(self.layout.cards))
        action: steps.NodeAction = self.dice.choice(self._on_node)
        most = {"break cards of": 1, "resize": self.layout.cards[node] + 1, "relabel": 1, "move": 2}.get(action, 0)
        return OnNode(action, node, self.dice.randint(0, most))

    def _queue_step(self) -> Step:
        queue = self.dice.choice(self.layout.leaves)
        most = next((each.limit for each in self.layout.queues if each.name == queue.parent), sum(self.layout.cards))
        action = self.dice.choice(get_args(steps.QueueAction))
        return OnQueue(action, queue.name, self.dice.randint(queue.quota, most) if action == "set the limit of" else 0)

    def _pairs(self, step: Step) -> list[Pair]:
        if isinstance(step, Submit):
            met = [*kinds_of(step), *(f"{each} beside {step.work.kind}" for each in kinds_of(step)[1:])]
            met += ["a name that was used"] * (step.name in self._states)
        elif isinstance(step, OnWork):
            met = [*kinds_of(self.live[step.name]), self._states[step.name]]
        else:
            met = [each for submit in self.live.values() for each in kinds_of(submit)] or ["no work"]
        return [(steps.verb(step), each) for each in dict.fromkeys(met)]

    def _follow(self, step: Step) -> None:
        if isinstance(step, Submit):
            self._names += step.name not in self._states
            self.live[step.name], self._states[step.name] = step, "untouched"
        elif isinstance(step, OnWork):
            self._states[step.name] = "suspended" if step.action == "suspend" else f"after {step.action}"
            if step.action == "delete":
                del self.live[step.name]
