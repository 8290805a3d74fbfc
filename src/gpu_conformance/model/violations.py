"""A broken requirement: its rule, its subjects, its facts, and a message for people."""

import abc
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

Facts = dict[str, str]
"""What was seen, by name. Known defects match these, so that a message can be reworded freely."""
STANDING_RULES = (
    *("node-capacity", "card-capacity", "queue-limit", "whole-gang", "one-domain", "node-annotation"),
    *("device-claimed", "claim-count", "claim-node", "pod-churn", "restart", "neighbour"),
)
"""The rules that watch every event of a case."""
RULES_AT_REST = ("starved", "causeless-eviction", "unplaceable", "over-admitted")
"""The explorer's rules that a step can suspend."""


@dataclass(frozen=True)
class Violation:
    rule: str  # a rule such as `queue-limit`, a check's condition such as `is_running`, or `assert`
    subjects: tuple[str, ...]  # the names of the workloads, pods, nodes or queues concerned
    message: str
    facts: Facts = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Observation(abc.ABC):
    """An event that holds everything that one rule reads. Each subclass is a rule."""

    @abc.abstractmethod
    def violations(self) -> list[Violation]:
        """Applies the rule. It reads nothing but the fields, so a saved history gives the same result."""


class Violated(AssertionError):
    """Ends a case. `text` replaces the violation's message, and `observation` is what the rule was applied to."""

    def __init__(self, violation: Violation, text: str = "", observation: Observation | None = None) -> None:
        super().__init__(text or violation.message)
        self.violation, self.observation = violation, observation


class Problem(str):
    """An error message that carries facts. It is a `str` because adapters return their errors as strings."""

    facts: Facts

    def __new__(cls, message: str, **facts: object) -> Self:
        problem = super().__new__(cls, message)
        problem.facts = as_facts(facts)
        return problem


def as_facts(values: Mapping[str, object]) -> Facts:
    return {name: f"{value:g}" if isinstance(value, float) else str(value) for name, value in values.items()}


def merged_facts(sources: Iterable[object]) -> Facts:
    """Joins the facts of several problems or violations, with one value on each line."""
    values = defaultdict(list)
    for source in sources:
        for name, value in getattr(source, "facts", {}).items():
            values[name].append(value)
    return {name: "\n".join(lines) for name, lines in values.items()}


def require(observation: Observation) -> None:
    for violation in observation.violations():
        raise Violated(violation, observation=observation)


def unmet(rule: str, subject: str, expected: str, seen: str, **facts: object) -> Violated:
    return Violated(Violation(rule, (subject,), f"Expected: {expected}.\nSeen: {seen}", as_facts(facts)))


def violation_of(failure: BaseException) -> Violation:
    return failure.violation if isinstance(failure, Violated) else Violation("assert", (), str(failure))
