"""The events of one case, in order: what was done, and what was seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gpu_conformance.model.operations import Operation
from gpu_conformance.model.violations import Observation, Violation

FORMAT = 2
MAX_EVENTS = 20_000
"""A longer history is judged whole while its case runs, and saved only up to here."""
Outcome = Literal["", "done", "refused", "unknown"]


@dataclass(frozen=True)
class Start:
    component: str
    nodes: dict[str, int]
    """The GPUs of each node of the pool."""
    gang_seconds: float
    """How long a gang may stay part-bound."""
    format: int = FORMAT
    resource: str = ""
    """The name of the case's cards, where it comes from the settings."""
    events: int = 0
    """How many events the whole history has. Set when it is saved, so that a shorter file is known to be cut."""


@dataclass(frozen=True)
class NodeSeen:
    node: dict[str, Any]
    is_gone: bool = False


@dataclass(frozen=True)
class PodSeen:
    pod: dict[str, Any]
    owner: Literal["case", "component", "other"]
    is_gone: bool = False
    was_there: bool = False
    """It is not a change, but the state in which the pod was first met."""


@dataclass(frozen=True)
class ClaimSeen:
    claim: dict[str, Any]
    is_gone: bool = False


@dataclass(frozen=True)
class Tick:
    """Time has passed with no other event."""


Content = Start | Operation | NodeSeen | PodSeen | ClaimSeen | Observation | Tick | Violation


@dataclass(frozen=True)
class Event:
    at: float
    """Seconds from the start of the case."""
    what: Content
    outcome: Outcome = ""
    """An operation has two events: one with no outcome when it begins, and one when it ends."""
    reason: str = ""
    """Why the operation was refused, or why its outcome is unknown."""


History = Sequence[Event]
