"""Known failures in the statuses and events of pods, and in the events of anything that the input does not hold."""

import dataclasses
from collections.abc import Iterator

from gpu_conformance.diagnose import signatures, types
from gpu_conformance.diagnose.capacity import holding
from gpu_conformance.diagnose.finding import Observation, Severity
from gpu_conformance.diagnose.rules.stack_pods import StackPod, is_of_stack, pod_state
from gpu_conformance.diagnose.snapshot import PodRow
from gpu_conformance.diagnose.view import STARTING_SECONDS, View, created
from gpu_conformance.diagnose.waiting import group_of, group_schedulers, is_unplaced, waiting_work
from gpu_conformance.kube import objects
from gpu_conformance.kube.describe import container_statuses
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import condition, dig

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
_HEALTHY = ("Running", "Completed", "Succeeded", "Terminating")


def observe(view: View) -> Iterator[Observation]:
    is_paste = not view.knows_all(types.POD)
    for pod in view.all(types.POD):
        is_stack = is_of_stack(objects.name(pod), objects.namespace(pod))
        if not _is_well(pod) and (is_stack or holding(pod) or is_paste) and not (is_unplaced(pod) and holding(pod)):
            yield from _pod(view, pod, is_stack)
    for owner in (*view.all(types.DAEMON_SET), *view.all(types.JOB)):
        if _may_lack_pods(owner, is_paste):
            yield from _explained(objects.title(owner), _lasting(view.events(owner)))
    described = {objects.name(pod) for pod in view.all(types.POD)}
    for row in view.snapshot.pod_rows:
        if row.name not in described and row.status not in _HEALTHY:
            yield from _row(row)
    if is_paste:
        yield from _without_object(view)
        yield from _without_pods(view)


def _is_well(pod: Obj) -> bool:
    statuses = dig(pod, "status", "containerStatuses", default=())
    is_running = objects.phase(pod) == "Running" and all(each.get("ready") for each in statuses)
    return is_running or objects.phase(pod) == "Succeeded" or objects.is_deleting(pod) or "status" not in pod


def _may_lack_pods(owner: Obj, is_paste: bool) -> bool:
    if owner["kind"] == "DaemonSet":
        wanted, ready = (dig(owner, "status", key) for key in ("desiredNumberScheduled", "numberReady"))
        return (is_paste or is_of_stack(objects.name(owner), objects.namespace(owner))) and not (
            ready and ready == wanted
        )
    is_over = objects.is_true(owner, "Complete") or dig(owner, "status", "active")
    return not is_over and bool(holding({"metadata": {}} | dig(owner, "spec", "template", default={})))


def _pod(view: View, pod: Obj, is_stack: bool) -> Iterator[Observation]:
    subject, node, state = objects.title(pod), objects.node_of(pod), pod_state(view, pod)
    statuses, reached = container_statuses(pod), {"Scheduled"} if node else set()
    if any(each.get("lastState") or "waiting" not in each.get("state", {}) for each in statuses):
        reached.add("Created")
    said = [f"{dig(pod, 'status', 'reason', default='')} {dig(pod, 'status', 'message', default='')}".strip()]
    said += [] if node else [condition(pod, "PodScheduled").get("message", "")]
    said += [
        f"container {each.get('name')}{f' on {node}' if node else ''}: {part['message']}"
        for each in statuses
        if not each.get("ready") and dig(each, "state", "terminated", "exitCode") != 0
        for part in (*each.get("state", {}).values(), *each.get("lastState", {}).values())
        if part.get("message")
    ]
    events = _lasting(view.events(pod), reached)
    # An operand that starts before the toolkit fails for a while, on every install.
    severity = None if state.is_failing else view.once_lasted(created(pod), STARTING_SECONDS)
    if objects.is_finished(pod) and (is_stack or objects.owners(pod)) and view.knows_all(types.POD):
        severity = "warning"  # its controller has made another
    for seen in _explained(subject, [*said, *events], node):
        yield dataclasses.replace(seen, severity=severity or seen.severity)
    if not is_stack and not dig(pod, "spec", "schedulingGates"):
        yield _unexplained(state, "; ".join(events[-1:] or filter(None, said[:2])), severity)
    elif not is_stack and not view.all(types.WORKLOAD):
        gates = ", ".join(each.get("name", "") for each in pod["spec"]["schedulingGates"])
        step = "See what the gate's owner waits for. For Kueue, run `kubectl describe workloads`."
        yield Observation("work-waiting", subject, f"it has the scheduling gate {gates}", gates, next_step=step)


def _unexplained(pod: StackPod, said: str, severity: Severity | None) -> Observation:
    row = pod.row
    where = f"{row.name} -n {row.namespace}" if row.namespace else row.name
    evidence = f"its status is {row.status}{pod.detail}" + (f"; {said}" if said else "")
    has_run = any(word in row.status for word in ("Error", "Crash", "Failed", "OOM"))
    command = f"`kubectl logs {where}` and " if has_run else ""
    step = f"Run {command}`kubectl describe pod {where}`, and give the output to this command."
    return Observation("pod-not-running", pod.title, evidence, row.status, severity, step, node=row.node, vague=True)


def _row(row: PodRow) -> Iterator[Observation]:
    pod = StackPod(row)
    if seen := signatures.explain(pod.title, f"its status is {row.status}", row.node):
        yield seen
    elif not (is_of_stack(row.name, row.namespace) and (pod.is_failing or "-validator" in row.name)):
        is_young = not pod.is_failing and row.age_seconds is not None and row.age_seconds < STARTING_SECONDS
        yield _unexplained(pod, "", "info" if is_young else None)


def _without_object(view: View) -> Iterator[Observation]:
    known = {(obj["kind"], objects.name(obj)) for obj in view.snapshot.objects}
    known |= {("Pod", row.name) for row in view.snapshot.pod_rows if row.status in _HEALTHY}
    for (kind, namespace, name), events in view.events_by_subject.items():
        if (kind, name) not in known:
            subject = f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"
            subject = subject if name else "the pasted events"
            yield from _explained(subject, _lasting(events))
            for said in _lasting([each for each in events if each.get("type") == "Warning"], _reasons(events))[-1:]:
                yield Observation("unknown-error", subject, said, vague=True)


def _without_pods(view: View) -> Iterator[Observation]:
    """Groups and queues that were pasted alone, so that no waiting pod leads to them."""
    judged = {id(work.group) for work in waiting_work(view)}
    for groups in group_schedulers().values():
        judged |= {id(group_of(view, pod, groups)) for pod in view.all(types.POD)}
        for group in view.all(groups.group_type):
            said = [each.get("message", "") for each in dig(group, "status", "schedulingConditions", default=())][-1:]
            if dig(group, "status", "phase") in ("Pending", "Inqueue", "Unknown"):
                said += [condition(group, "Unschedulable").get("message", ""), *_lasting(view.events(group))]
            yield from _explained(objects.title(group), said) if id(group) not in judged else ()
        for queue in view.all(groups.queue_type):
            if (state := dig(queue, "status", "state", default="Open")) not in ("Open", ""):
                yield Observation("queue-closed", objects.title(queue), f"its state is {state}", severity="warning")


def _reasons(events: list[Obj]) -> set[str]:
    return {each.get("reason", "") for each in events}


def _lasting(events: list[Obj], reached: set[str] | None = None) -> list[str]:
    """The messages, oldest first, of the events that no later one has ended."""
    later, lasting = set(reached or ()), []
    for event in reversed(events):
        reason = event.get("reason", "")
        if later.isdisjoint(_ENDED_BY.get(reason, ())):
            lasting.append(f"{reason}: {event.get('message', '')}")
        later.add(reason)
    return lasting[::-1]


def _explained(subject: str, messages: list[str], node: str = "") -> list[Observation]:
    return signatures.clearest(filter(None, (signatures.explain(subject, message, node) for message in messages)))
