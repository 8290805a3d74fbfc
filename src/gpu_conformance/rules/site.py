"""The rule `site`: a user's own queues and jobs get what their files promise."""

import abc
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from gpu_conformance.model.violations import Observation, Violation
from gpu_conformance.rules.usage import TOLERANCE

ERRORS_SHOWN = 10
Errors = Iterator[tuple[str, str]]  # the subject (an object's file, line, kind and name) and the message


@dataclass(frozen=True, kw_only=True)
class SiteSeen(Observation):
    causes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The likely causes for each subject. They go into the message, and decide nothing."""

    @abc.abstractmethod
    def errors(self) -> Errors: ...

    def violations(self) -> list[Violation]:
        errors = list(self.errors())
        shown = errors[:ERRORS_SHOWN]
        lines = ["; ".join([f"{subject}: {text}", *self.causes.get(subject, ())]) for subject, text in shown]
        if len(errors) > len(shown):
            lines.append(f"and {len(errors) - len(shown)} more")
        return [Violation("site", tuple(subject for subject, _ in shown), "\n".join(lines))] if errors else []


@dataclass(frozen=True, kw_only=True)
class SiteObjectsSeen(SiteSeen):
    """What the API server and the component say about the objects while no work runs."""

    rejected: dict[str, str] = field(default_factory=dict)
    inactive: dict[str, str] = field(default_factory=dict)
    usage: dict[str, float | None] = field(default_factory=dict)

    def errors(self) -> Errors:
        yield from ((subject, f"it is rejected: {reason}") for subject, reason in self.rejected.items())
        yield from ((subject, f"it takes no work: {reason}") for subject, reason in self.inactive.items() if reason)
        charged = {subject: gpus for subject, gpus in self.usage.items() if gpus}
        yield from ((subject, f"it runs nothing, and is charged {gpus:g} GPUs") for subject, gpus in charged.items())


@dataclass(frozen=True)
class QueueSeen:
    subject: str
    placed: int  # test pods of one GPU each
    guaranteed: int = 0
    limit: float | None = None
    is_probe: bool = False  # it was given a single pod that needs no GPU


@dataclass(frozen=True, kw_only=True)
class SiteQueuesSeen(SiteSeen):
    queues: tuple[QueueSeen, ...]

    def errors(self) -> Errors:
        for queue in self.queues:
            if queue.is_probe and not queue.placed:
                yield queue.subject, "it places no pod"
            elif queue.placed < queue.guaranteed:
                yield queue.subject, f"it gets {queue.placed} of the {queue.guaranteed} GPUs that it is guaranteed"
            elif queue.limit is not None and queue.placed > queue.limit:
                yield queue.subject, f"it holds {queue.placed} GPUs, and its limit is {queue.limit:g}"


@dataclass(frozen=True)
class AmountSeen:
    subject: str
    resource: str
    held: float
    limit: float


@dataclass(frozen=True, kw_only=True)
class SiteAmountsSeen(SiteSeen):
    amounts: tuple[AmountSeen, ...]

    def errors(self) -> Errors:
        for seen in [seen for seen in self.amounts if seen.held > seen.limit * (1 + 1e-9)]:
            yield seen.subject, f"it holds {seen.held:g} of {seen.resource}, and its limit is {seen.limit:g}"


Expectation = Literal["run", "wait", "stay unplaced", "reject"]


@dataclass(frozen=True, kw_only=True)
class SiteJobSeen(SiteSeen):
    subject: str
    expected: Expectation
    pods: int
    placed: int
    rejection: str
    refusal: str
    missing: tuple[str, ...] = ()
    """What the job names, and the site lacks."""

    def errors(self) -> Errors:
        error = ""
        match self.expected:
            case _ if self.missing and not (self.expected == "reject" and self.rejection):
                error = "; ".join(self.missing)
            case "run" if self.rejection:
                error = f"it is rejected: {self.rejection}"
            case "run" if self.placed < self.pods:
                error = f"{self.placed} of its {self.pods} pods are placed"
            case "wait" if self.rejection:
                error = f"it is expected to wait, and is rejected: {self.rejection}"
            case "wait" | "stay unplaced" if self.placed:
                error = "it is expected to wait, and runs"
            case "wait" if not self.refusal:
                error = "it is expected to wait, and the scheduler has not refused it"
            case "reject" if not self.rejection:
                error = "it is expected to be rejected, and is accepted"
        if error:
            yield self.subject, error


@dataclass(frozen=True, kw_only=True)
class SiteChargeSeen(SiteSeen):
    subject: str
    pods: int
    held: float
    charged: dict[str, float]
    """The usage of each queue that the job's pods are in. The empty name means no queue."""
    how_to_join: str

    def errors(self) -> Errors:
        total = sum(self.charged.values())
        if "" in self.charged:
            yield self.subject, f"it runs, and is charged to no queue: {self.how_to_join}"
        elif abs(total - self.held) > TOLERANCE * max(1, self.pods):
            yield self.subject, f"it holds {self.held:g} GPUs, and queue {', '.join(self.charged)} is charged {total:g}"
