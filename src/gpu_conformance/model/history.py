"""The events of one case, in order: what was done, and what was seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gpu_conformance.model.operations import Operation
from gpu_conformance.model.violations import Observation, Violation

FORMAT = 2
MAX_EVENTS = 20_000
"""The rules see all events while a case runs, but only this many are saved."""
Outcome = Literal["", "done", "refused", "unknown"]


@dataclass(frozen=True)
class Start:
    component: str
    nodes: dict[str, int]  # the GPUs of each node of the pool
    gang_seconds: float  # how long a gang may stay part-bound
    format: int = FORMAT
    resource: str = ""  # the resource name of the case's cards, if the settings give one
    events: int = 0  # the full length, set on saving, so that a truncated file is noticed


@dataclass(frozen=True)
class NodeSeen:
    node: dict[str, Any]
    is_gone: bool = False


@dataclass(frozen=True)
class PodSeen:
    pod: dict[str, Any]
    owner: Literal["case", "component", "other"]
    is_gone: bool = False
    was_there: bool = False  # not a change, but the state in which the pod was first seen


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
    at: float  # seconds from the start of the case
    what: Content
    outcome: Outcome = ""
    """An operation has two events: one with no outcome when it begins, and one when it ends."""
    reason: str = ""  # why the operation was refused, or why its outcome is unknown


History = Sequence[Event]
