"""Makes the episodes that vary fields and values. Each takes the variations that have been tried least."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from gpu_conformance.explore.episode import (
    REST,
    Episode,
    Layout,
    OnWork,
    QueuePlan,
    Step,
    SubmitStep,
    ValueStep,
    WriteStep,
)
from gpu_conformance.explore.generator import Coverage, Pair
from gpu_conformance.explore.vocabulary import Vocabulary
from gpu_conformance.model.features import Feature
from gpu_conformance.model.work import Work

T = TypeVar("T", WriteStep, ValueStep)
WRITES_AT_ONCE = 4


def of_fields(seed: int, length: int, vocab: Vocabulary, coverage: Coverage, choices: Sequence[WriteStep]) -> Episode:
    """A job runs throughout. After every few writes, a new pod shows that work still starts."""
    queue, share = "q0" if vocab.has(Feature.QUOTA) else "", 0.5 if vocab.shares else None
    steps: list[Step] = [SubmitStep("w1", Work(kind="job", share=share), queue), REST]
    chosen = _least_tried(random.Random(seed), choices, length, coverage)
    for start in range(0, len(chosen), WRITES_AT_ONCE):
        name = f"w{start // WRITES_AT_ONCE + 2}"
        steps += [*chosen[start : start + WRITES_AT_ONCE], SubmitStep(name, Work(share=share), queue)]
        steps += [REST, OnWork("delete", name)]
    return Episode(Layout((3,), (QueuePlan(queue, 3, 3),) if queue else ()), tuple(steps))


def of_values(seed: int, length: int, coverage: Coverage, choices: Sequence[ValueStep]) -> Episode:
    """Only the last value is installed, because undoing that takes most of the time."""
    dice = random.Random(seed)
    rendered = _least_tried(dice, [step for step in choices if not step.is_installed], length - 1, coverage)
    installed = _least_tried(dice, [step for step in choices if step.is_installed], 1, coverage)
    return Episode(Layout((1,)), (*rendered, *installed))


def _least_tried(dice: random.Random, choices: Sequence[T], count: int, coverage: Coverage) -> list[T]:
    coverage.offered.update(map(_pair, choices))
    # Each value of a field with few values comes sooner than one of a field with many.
    values = Counter(step.field for step in choices)
    chosen = sorted(choices, key=lambda step: (coverage.met[_pair(step)], dice.random() * values[step.field]))[:count]
    coverage.met.update(map(_pair, chosen))
    return chosen


def _pair(step: WriteStep | ValueStep) -> Pair:
    if isinstance(step, ValueStep):
        return step.configuration or "chart", step.change
    return step.base, step.field if step.is_namesake else step.change
