"""Known failures in logs, in the statuses and events of pods and their controllers, and in pasted fragments."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterator

from gpu_conformance.diagnose import signatures, types
from gpu_conformance.diagnose.capacity import holding
from gpu_conformance.diagnose.extension import extensions
from gpu_conformance.diagnose.finding import Symptom
from gpu_conformance.diagnose.gpu_nodes import advertised, gpu_evidence
from gpu_conformance.diagnose.rules.queues import closed_state
from gpu_conformance.diagnose.rules.stack import StackPod, is_of_stack, not_running, pod_state
from gpu_conformance.diagnose.snapshot import LogMatch, NodeReport
from gpu_conformance.diagnose.view import STARTING_SECONDS, View, created, unresolved_messages
from gpu_conformance.diagnose.waiting import group_of, group_schedulers, is_unplaced, waiting_work
from gpu_conformance.kube import objects
from gpu_conformance.kube.describe import container_statuses
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import condition, dig

# The pods show whether these failures persist, which a line in a controller's log cannot.
_SHOWN_BY_OBJECTS = ("created", "admitted", "scheduled", "started")
_HEALTHY = ("Running", "Completed", "Succeeded", "Terminating")


def in_logs(view: View) -> Iterator[Symptom]:
    for machine in view.machines.values():
        by_log: dict[str, list[Symptom]] = defaultdict(list)
        for sighting in machine.sightings:
            by_log[sighting.source] += _logged(view, machine, sighting)
        for found in by_log.values():
            yield from signatures.clearest(found)


def _logged(view: View, machine: NodeReport, sighting: LogMatch) -> Iterator[Symptom]:
    node, signature = view.get(types.NODE, machine.name), signatures.table().get(sighting.signature)
    name = machine.name if node or machine.gpus else ""
    subject = f"Node {machine.name}" if name or not sighting.source else sighting.source
    is_working = node and advertised(node) and advertised(node) == advertised(node, "capacity")
    if not signature and sighting.line:
        yield Symptom("unknown-error", subject, sighting.line, node=name)
    elif signature and not (
        sighting.has_passed
        or (signature.cleared_by in _SHOWN_BY_OBJECTS and view.knows_all(types.POD))
        # The driver's own container fails this way until it has loaded the driver.
        or (signature.cleared_by == "nvidia-smi" and machine.gpu_count)
        or (is_working and "previous" in sighting.source)
    ):
        seen = signature.observed(subject, sighting.line, sighting.details, name)
        is_harmless = node and signature.code == "plugin-failed" and not gpu_evidence(view, node)
        yield dataclasses.replace(seen, severity="info") if is_harmless else seen


def in_statuses(view: View) -> Iterator[Symptom]:
    is_paste = not view.knows_all(types.POD)
    for pod in itertools.filterfalse(_is_healthy, view.all(types.POD)):
        is_stack, has_gpus = is_of_stack(objects.name(pod), objects.namespace(pod)), holding(pod)
        if (is_stack or has_gpus or is_paste) and not (has_gpus and is_unplaced(pod)):
            yield from _pod(view, pod, is_stack)
    for owner in (*view.all(types.DAEMON_SET), *view.all(types.JOB)):
        if _may_lack_pods(owner, is_paste):
            yield from signatures.explain_all(objects.title(owner), unresolved_messages(view.events(owner)))


def _is_healthy(pod: Obj) -> bool:
    statuses = dig(pod, "status", "containerStatuses", default=())
    is_running = objects.phase(pod) == "Running" and all(status.get("ready") for status in statuses)
    return is_running or objects.phase(pod) == "Succeeded" or objects.is_deleting(pod) or "status" not in pod


def _may_lack_pods(owner: Obj, is_paste: bool) -> bool:
    if owner["kind"] == "DaemonSet":
        wanted, ready = (dig(owner, "status", key) for key in ("desiredNumberScheduled", "numberReady"))
        is_relevant = is_paste or is_of_stack(objects.name(owner), objects.namespace(owner))
        return is_relevant and not (ready and ready == wanted)
    is_over = objects.is_true(owner, "Complete") or dig(owner, "status", "active")
    return not is_over and bool(holding({"metadata": {}} | dig(owner, "spec", "template", default={})))


def _pod(view: View, pod: Obj, is_stack: bool) -> Iterator[Symptom]:
    subject, node, state = objects.title(pod), objects.node_of(pod), pod_state(view, pod)
    statuses, reached = container_statuses(pod), {"Scheduled"} if node else set()
    if any(status.get("lastState") or "waiting" not in status.get("state", {}) for status in statuses):
        reached.add("Created")
    said = [f"{dig(pod, 'status', 'reason', default='')} {dig(pod, 'status', 'message', default='')}".strip()]
    said += [] if node else [condition(pod, "PodScheduled").get("message", "")]
    said += [
        f"container {status.get('name')}{f' on {node}' if node else ''}: {part['message']}"
        for status in statuses
        if not status.get("ready") and dig(status, "state", "terminated", "exitCode") != 0
        for part in (*status.get("state", {}).values(), *status.get("lastState", {}).values())
        if part.get("message")
    ]
    events = unresolved_messages(view.events(pod), reached)
    # An operand that starts before the toolkit fails for a while, on every install.
    severity = None if state.is_failing else view.severity_by_age(created(pod), STARTING_SECONDS)
    if objects.is_finished(pod) and (is_stack or objects.owners(pod)) and view.knows_all(types.POD):
        severity = "warning"  # its controller has replaced it
    for seen in signatures.explain_all(subject, [*said, *events], node):
        yield dataclasses.replace(seen, severity=severity or seen.severity)
    if is_stack and (state.has_own_rule or view.knows_all(types.POD)):
        return
    if not dig(pod, "spec", "schedulingGates"):
        yield not_running(state, "; ".join(events[-1:] or filter(None, said[:2])), severity)
    elif not any(view.all(extension.admission_type) for extension in extensions()):
        gates = ", ".join(gate.get("name", "") for gate in pod["spec"]["schedulingGates"])
        step = "See what the gate's owner waits for. For Kueue, run `kubectl describe workloads`."
        yield Symptom("work-waiting", subject, f"it has the scheduling gate {gates}", gates, next_step=step)


def in_fragments(view: View) -> Iterator[Symptom]:
    """Checks what was pasted without its related objects: rows of a pod table, events, a group or a queue."""
    described = {objects.name(pod) for pod in view.all(types.POD)}
    for row in view.snapshot.pod_rows:
        if row.name not in described and row.status not in _HEALTHY:
            pod = StackPod(row)
            if seen := signatures.explain(pod.title, f"its status is {row.status}", row.node):
                yield seen
            elif not (is_of_stack(row.name, row.namespace) and pod.has_own_rule):
                is_young = not pod.is_failing and row.age_seconds is not None and row.age_seconds < STARTING_SECONDS
                yield not_running(pod, "", "info" if is_young else None)
    if not view.knows_all(types.POD):
        yield from _without_object(view)
        yield from _without_pods(view)


def _without_object(view: View) -> Iterator[Symptom]:
    known = {(obj["kind"], objects.name(obj)) for obj in view.snapshot.objects}
    known |= {("Pod", row.name) for row in view.snapshot.pod_rows if row.status in _HEALTHY}
    for (kind, namespace, name), events in view.events_by_subject.items():
        if (kind, name) not in known:
            subject = f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"
            subject = subject if name else "the pasted events"
            yield from signatures.explain_all(subject, unresolved_messages(events))
            warnings = [event for event in events if event.get("type") == "Warning"]
            reached = [event.get("reason", "") for event in events if event.get("type") != "Warning"]
            for said in unresolved_messages(warnings, reached)[-1:]:
                yield Symptom("unknown-error", subject, said, vague=True)


def _without_pods(view: View) -> Iterator[Symptom]:
    judged = {id(work.group) for work in waiting_work(view)}
    for groups in group_schedulers().values():
        judged |= {id(group_of(view, pod, groups)) for pod in view.all(types.POD)}
        for group in view.all(groups.group_type):
            said = [entry.get("message", "") for entry in dig(group, "status", "schedulingConditions", default=())][-1:]
            if dig(group, "status", "phase") in ("Pending", "Inqueue", "Unknown"):
                said += [condition(group, "Unschedulable").get("message", ""), *unresolved_messages(view.events(group))]
            yield from signatures.explain_all(objects.title(group), said) if id(group) not in judged else ()
        for queue in view.all(groups.queue_type):
            if state := closed_state(queue):
                yield Symptom("queue-closed", objects.title(queue), f"its state is {state}", severity="warning")
