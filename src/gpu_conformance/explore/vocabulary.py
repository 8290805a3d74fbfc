"""The values that an episode can be made of: its layout, and each trait of its work."""

import random
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from gpu_conformance.explore.episode import CARD_MEMORY, TOLERATION, ZONE, Layout, QueuePlan, SubmitStep
from gpu_conformance.jobkinds.known import KINDS
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.work import Priority
from gpu_conformance.traffic.topology import Topology

MOST_OF_THE_CPU = {"cpu": "100"}  # a stand-in node has 192
Trait = Callable[[SubmitStep], SubmitStep]


@dataclass(frozen=True)
class Vocabulary:
    features: Collection[Feature]
    shares: bool = False
    job_kinds: tuple[str, ...] = ()  # in addition to those that every cluster has
    queue_kinds: tuple[str, ...] = ()
    abilities: Collection[Ability] = ()
    has_elastic_jobs: bool = False

    def has(self, feature: Feature) -> bool:
        return feature in self.features


def layout(dice: random.Random, vocab: Vocabulary) -> Layout:
    cards = tuple(dice.choice((1, 2, 2, 3, 4)) for _ in range(dice.choice((1, 2, 2, 3))))
    has_racks = vocab.has(Feature.DOMAINS) and not vocab.shares and dice.random() < 0.35
    if has_racks:  # small nodes, so that a gang needs several, and one to spare
        cards = tuple(dice.choice((1, 1, 2)) for _ in range(3))
    racks = dice.choice((("r0", "r0", "r1"), ("r0", "r1", "r0"), ("r0", "r1", "r1"), ("r0",) * 3)) if has_racks else ()
    if not vocab.has(Feature.QUOTA):
        return Layout(cards)
    total, count = sum(cards), dice.choice((1, 2, 2, 3))
    cuts = sorted(dice.randint(0, total) for _ in range(count - 1))
    quotas = [end - start for start, end in zip([0, *cuts], [*cuts, total], strict=True)]
    queues = [
        QueuePlan(f"q{at}", quota, dice.choice((total, dice.randint(max(quota, 1), total))))
        for at, quota in enumerate(quotas)
    ]
    if vocab.has(Feature.ADMISSION) and dice.random() < 0.3:
        zones = [("z0", "z1"), ("", ""), ("", "z1")]
        queues = [replace(queue, flavors=dice.choice(zones)) for queue in queues]
    elif vocab.has(Feature.QUEUE_TREES) and dice.random() < 0.35:
        children = [replace(queue, parent="p") for queue in queues[: dice.choice((1, 2))]]
        quota = sum(child.quota for child in children)
        parent = QueuePlan("p", quota, dice.randint(max(quota, *(child.limit for child in children)), total))
        queues = [parent, *children, *queues[len(children) :]]
    least_weight = 0 if vocab.has(Feature.NESTED_WEIGHTS) else 1
    options: dict[Feature, Callable[[QueuePlan], dict[str, Any]]] = {
        Feature.QUEUE_TREES: lambda queue: {"is_parentless": not queue.parent and vocab.has(Feature.PLACEMENT)},
        Feature.ADMISSION: lambda _: {"is_tolerant": True},
        Feature.QUEUE_PRIORITY: lambda _: {"priority": dice.choice((None, 25, 110))},
        Feature.QUEUE_WEIGHTS: lambda _: {"weight": dice.choice((None, 3, least_weight))},
        Feature.RESERVED_QUOTA: lambda plan: {"reserved": 0 if "p" in (plan.name, plan.parent) else plan.quota // 2},
    }
    for option in [option for feature, option in options.items() if vocab.has(feature) and dice.random() < 0.25]:
        queues = [replace(queue, **option(queue)) for queue in queues]
    late = dice.choice(vocab.queue_kinds) if vocab.queue_kinds and dice.random() < 0.15 else ""
    return Layout(cards, tuple(queues), racks, late)


def in_one_rack(step: SubmitStep) -> SubmitStep:
    kind, work = KINDS[step.work.kind], replace(step.work, gang=True, pods=2, gpus=1, same_domain=Topology.rack)
    return step if kind.is_replicated and not kind.controller else replace(step, work=work, nodes=())


def traits(dice: random.Random, vocab: Vocabulary, plan: Layout) -> list[Trait]:
    """Returns the traits that the component supports. A trait changes nothing in a job of an unsuitable kind."""
    largest, is_whole = max(plan.cards), not vocab.shares

    def of_work(changes: Callable[[], dict[str, Any]], *kinds: str) -> Trait:
        allowed = kinds or KINDS
        return lambda step: replace(step, work=replace(step.work, **changes())) if step.work.kind in allowed else step

    def gang(step: SubmitStep, **more: Any) -> SubmitStep:
        kind, pods = KINDS[step.work.kind], max(step.work.pods, 2)
        has_minimum = vocab.has(Feature.GANG_MINIMUM) and "minimum" in kind.options
        work = replace(step.work, gang=True, pods=pods, minimum=dice.choice((None, pods - 1)) if has_minimum else None)
        return step if kind.is_replicated and not kind.controller else replace(step, work=replace(work, **more))

    def named(step: SubmitStep) -> SubmitStep:
        return replace(step, naming=dice.choice(("dotted", "longest"))) if step.work.kind in ("pod", "job") else step

    def with_volumes(step: SubmitStep) -> SubmitStep:
        return replace(step, has_volumes=True) if step.work.kind == "pod" else step

    def foreign(step: SubmitStep) -> SubmitStep:
        return SubmitStep(step.name, nodes=(dice.randrange(len(plan.cards)),), is_foreign=True)

    ending = [name for name, kind in KINDS.items() if not kind.is_replicated]
    led = [name for name, kind in KINDS.items() if "leader_gpus" in kind.options]
    priorities, counts = (Priority.HIGH, Priority.PROTECTED), (0, largest, largest, largest + 1)
    overflows, can_share_cores = (2**32 + 1, 2**62), vocab.shares and vocab.has(Feature.CORE_SHARING)
    possible: list[tuple[object, Trait]] = [
        (vocab.has(Feature.GANG), gang),
        (plan.racks, lambda step: gang(step, same_domain=Topology.rack)),
        (vocab.has(Feature.PREEMPTION), of_work(lambda: {"priority": dice.choice(priorities)})),
        (True, of_work(lambda: {"gpus": dice.choice(counts)})),
        (True, of_work(lambda: {"gpus": dice.choice(overflows), "pods": dice.choice((1, 4)), "minimum": None})),
        (is_whole or vocab.has(Feature.CORE_SHARING), of_work(lambda: {"more_containers": (1,)})),
        (is_whole, of_work(lambda: {"init_gpus": dice.randint(1, 2)})),
        (is_whole, of_work(lambda: {"sidecar_gpus": 1})),
        (is_whole, of_work(lambda: {"leader_gpus": dice.randrange(2)}, *led)),
        (is_whole, of_work(lambda: {dice.choice(("resources", "pod_resources", "overhead")): MOST_OF_THE_CPU})),
        (True, of_work(lambda: {"stays_terminating": True})),
        (True, of_work(lambda: {"exit_code": dice.randrange(2)}, *ending)),
        (True, of_work(lambda: {"selector": {ZONE: f"z{dice.randrange(2)}"}})),
        (vocab.has(Feature.PLACEMENT), of_work(lambda: {"one_per_node": True})),
        (vocab.shares, of_work(lambda: {"gpus": 1, "memory": dice.choice((CARD_MEMORY + 1000, 2**32 + 1000))})),
        (can_share_cores, of_work(lambda: {"gpus": 1, "memory": 1000, "cores": dice.choice((30, 60, 100, 120))})),
        (any(queue.is_tolerant for queue in plan.queues), of_work(lambda: {"tolerations": (TOLERATION,)})),
        (vocab.has_elastic_jobs, of_work(lambda: {"elastic": True}, "job")),
        (True, named),
        (is_whole and vocab.has(Feature.VOLUMES), with_volumes),
        (is_whole and vocab.has(Feature.MIXED_NODES), foreign),
    ]
    return [trait for is_possible, trait in possible if is_possible]
