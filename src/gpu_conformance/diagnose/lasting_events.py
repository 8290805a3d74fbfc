"""Which of an object's events still hold."""

from collections.abc import Iterable

from gpu_conformance.kube.kinds import Obj

_ON_A_NODE = {"Pulling", "Pulled", "Created", "Started"}
_PLACED = {"Scheduled", "BindingSucceed", "FailedCreatePodSandBox", *_ON_A_NODE}
_ENDED_BY = {
    **dict.fromkeys(("FilteringFailed", "BindingFailed", "Unschedulable"), _PLACED),
    **dict.fromkeys(("FailedCreatePodSandBox", "FailedMount", "NetworkNotReady"), _ON_A_NODE),
    **dict.fromkeys(("Pending", "Inadmissible"), frozenset({"QuotaReserved", "Admitted"})),
    "FailedScheduling": {"FailedScheduling", *_PLACED},  # only a scheduler's last answer holds
    "FailedCreate": {"SuccessfulCreate"},
    "Failed": {"Started"},
}
"""For an event's reason, those of the later events which show that it has passed."""


def lasting(events: list[Obj], reached: Iterable[str] = ()) -> list[str]:
    """The messages, oldest first, of the events that no later one has ended."""
    later, messages = set(reached), []
    for event in reversed(events):
        reason = event.get("reason", "")
        if later.isdisjoint(_ENDED_BY.get(reason, ())):
            messages.append(f"{reason}: {event.get('message', '')}")
        later.add(reason)
    return messages[::-1]
