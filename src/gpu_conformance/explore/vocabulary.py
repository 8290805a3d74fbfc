"""The values that an episode can be made of: its layout, and each trait of its work."""

import random
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from gpu_conformance.explore.episode import CARD_MEMORY, TOLERATION, ZONE, Layout, QueuePlan, Submit
from gpu_conformance.jobkinds.known import KINDS
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.work import Priority
from gpu_conformance.traffic.topology import Topology

MOST_OF_THE_CPU = {"cpu": "100"}
"""A stand-in node has 192."""
Trait = Callable[[Submit], Submit]


@dataclass(frozen=True)
class Vocabulary:
    features: Collection[Feature]
    shares: bool = False
    job_kinds: tuple[str, ...] = ()
    """Beside those that every cluster has."""
    queue_kinds: tuple[str, ...] = ()
    abilities: Collection[Ability] = ()
    has_elastic_jobs: bool = False

    def has(self, feature: Feature) -> bool:
        return feature in self.features


def layout(dice: random.Random, words: Vocabulary) -> Layout:
    cards = tuple(dice.choice((1, 2, 2, 3, 4)) for _ in range(dice.choice((1, 2, 2, 3))))
    has_racks = words.has(Feature.DOMAINS) and not words.shares and dice.random() < 0.35
    racks = tuple(f"r{dice.randrange(2)}" for _ in cards) if has_racks else ()
    if not words.has(Feature.QUOTA):
        return Layout(cards)
    total, count = sum(cards), dice.choice((1, 2, 2, 3))
    cuts = sorted(dice.randint(0, total) for _ in range(count - 1))
    quotas = [end - start for start, end in zip([0, *cuts], [*cuts, total], strict=True)]
    queues = [
        QueuePlan(f"q{at}", quota, dice.choice((total, dice.randint(max(quota, 1), total))))
        for at, quota in enumerate(quotas)
    ]
    if words.has(Feature.ADMISSION) and dice.random() < 0.3:
        zones = [("z0", "z1"), ("", ""), ("", "z1")]
        queues = [replace(each, flavors=dice.choice(zones)) for each in queues]
    elif words.has(Feature.QUEUE_TREES) and dice.random() < 0.35:
        children = [replace(each, parent="p") for each in queues[: dice.choice((1, 2))]]
        quota = sum(each.quota for each in children)
        parent = QueuePlan("p", quota, dice.randint(max(quota, *(each.limit for each in children)), total))
        queues = [parent, *children, *queues[len(children) :]]
    options: dict[Feature, Callable[[QueuePlan], dict[str, Any]]] = {
        Feature.QUEUE_TREES: lambda each: {"is_parentless": not each.parent and words.has(Feature.PLACEMENT)},
        Feature.ADMISSION: lambda _: {"is_tolerant": True},
        Feature.QUEUE_PRIORITY: lambda _: {"priority": dice.choice((None, 25, 110))},
        Feature.QUEUE_WEIGHTS: lambda _: {
            "weight": dice.choice((None, 3, 0 if words.has(Feature.NESTED_WEIGHTS) else 1))
        },
        Feature.RESERVED_QUOTA: lambda each: {"reserved": 0 if "p" in (each.name, each.parent) else each.quota // 2},
    }
    for option in [option for feature, option in options.items() if words.has(feature) and dice.random() < 0.25]:
        queues = [replace(each, **option(each)) for each in queues]
    late = dice.choice(words.queue_kinds) if words.queue_kinds and dice.random() < 0.15 else ""
    return Layout(cards, tuple(queues), racks, late)


def traits(dice: random.Random, words: Vocabulary, plan: Layout) -> list[Trait]:
    """Those that the component can express. One that does not suit a kind of job leaves it as it is."""
    largest, is_whole = max(plan.cards), not words.shares

    def of_work(changes: Callable[[], dict[str, Any]], *kinds: str) -> Trait:
        return lambda step: replace(step, work=replace(step.work, **changes())) if _is_of(step, kinds) else step

    def gang(step: Submit, **more: Any) -> Submit:
        kind, pods = KINDS[step.work.kind], max(step.work.pods, 2)
        has_minimum = words.has(Feature.GANG_MINIMUM) and "minimum" in kind.options
        work = replace(step.work, gang=True, pods=pods, minimum=dice.choice((None, pods - 1)) if has_minimum else None)
        return step if kind.is_replicated and not kind.controller else replace(step, work=replace(work, **more))

    def named(step: Submit) -> Submit:
        return replace(step, naming=dice.choice(("dotted", "longest"))) if _is_of(step, ("pod", "job")) else step

    def with_volumes(step: Submit) -> Submit:
        return replace(step, has_volumes=True) if step.work.kind == "pod" else step

    def foreign(step: Submit) -> Submit:
        return Submit(step.name, nodes=(dice.randrange(len(plan.cards)),), is_foreign=True)

    ending = [name for name, kind in KINDS.items() if not kind.is_replicated]
    led = [name for name, kind in KINDS.items() if "leader_gpus" in kind.options]
    priorities, counts = (Priority.HIGH, Priority.PROTECTED), (0, largest, largest, largest + 1)
    possible: list[tuple[object, Trait]] = [
        (words.has(Feature.GANG), gang),
        (plan.racks, lambda step: gang(step, same_domain=Topology.rack)),
        (words.has(Feature.PREEMPTION), of_work(lambda: {"priority": dice.choice(priorities)})),
        (True, of_work(lambda: {"gpus": dice.choice(counts)})),
        (
            True,
            of_work(lambda: {"gpus": dice.choice((2**32 + 1, 2**62)), "pods": dice.choice((1, 4)), "minimum": None}),
        ),
        (is_whole or words.has(Feature.CORE_SHARING), of_work(lambda: {"more_containers": (1,)})),
        (is_whole, of_work(lambda: {"init_gpus": dice.randint(1, 2)})),
        (is_whole, of_work(lambda: {"sidecar_gpus": 1})),
        (is_whole, of_work(lambda: {"leader_gpus": dice.randrange(2)}, *led)),
        (is_whole, of_work(lambda: {dice.choice(("resources", "pod_resources", "overhead")): MOST_OF_THE_CPU})),
        (True, of_work(lambda: {"stays_terminating": True})),
        (True, of_work(lambda: {"exit_code": dice.randrange(2)}, *ending)),
        (True, of_work(lambda: {"selector": {ZONE: f"z{dice.randrange(2)}"}})),
        (words.has(Feature.PLACEMENT), of_work(lambda: {"one_per_node": True})),
        (words.shares, of_work(lambda: {"gpus": 1, "memory": dice.choice((CARD_MEMORY + 1000, 2**32 + 1000))})),
        (
            words.shares and words.has(Feature.CORE_SHARING),
            of_work(lambda: {"gpus": 1, "memory": 1000, "cores": dice.choice((30, 60, 100, 120))}),
        ),
        (any(each.is_tolerant for each in plan.queues), of_work(lambda: {"tolerations": (TOLERATION,)})),
        (words.has_elastic_jobs, of_work(lambda: {"elastic": True}, "job")),
        (True, named),
        (is_whole and words.has(Feature.VOLUMES), with_volumes),
        (is_whole and words.has(Feature.MIXED_NODES), foreign),
    ]
    return [trait for is_possible, trait in possible if is_possible]


def _is_of(step: Submit, kinds: tuple[str, ...]) -> bool:
    return not kinds or step.work.kind in kinds
