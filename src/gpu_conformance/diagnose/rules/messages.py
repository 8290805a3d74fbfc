"""Known failures in the statuses and events of pods, and of controllers that cannot create them."""

import dataclasses
import itertools
from collections.abc import Iterator

from gpu_conformance.diagnose import signatures, types
from gpu_conformance.diagnose.capacity import holding
from gpu_conformance.diagnose.extension import extensions
from gpu_conformance.diagnose.finding import Observation
from gpu_conformance.diagnose.lasting_events import lasting
from gpu_conformance.diagnose.rules.stack_pods import is_of_stack, not_running, pod_state
from gpu_conformance.diagnose.view import STARTING_SECONDS, View, created
from gpu_conformance.diagnose.waiting import is_unplaced
from gpu_conformance.kube import objects
from gpu_conformance.kube.describe import container_statuses
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import condition, dig


def observe(view: View) -> Iterator[Observation]:
    is_paste = not view.knows_all(types.POD)
    for pod in itertools.filterfalse(_is_well, view.all(types.POD)):
        is_stack, has_gpus = is_of_stack(objects.name(pod), objects.namespace(pod)), holding(pod)
        if (is_stack or has_gpus or is_paste) and not (has_gpus and is_unplaced(pod)):
            yield from _pod(view, pod, is_stack)
    for owner in (*view.all(types.DAEMON_SET), *view.all(types.JOB)):
        if _may_lack_pods(owner, is_paste):
            yield from signatures.explain_all(objects.title(owner), lasting(view.events(owner)))


def _is_well(pod: Obj) -> bool:
    statuses = dig(pod, "status", "containerStatuses", default=())
    is_running = objects.phase(pod) == "Running" and all(each.get("ready") for each in statuses)
    return is_running or objects.phase(pod) == "Succeeded" or objects.is_deleting(pod) or "status" not in pod


def _may_lack_pods(owner: Obj, is_paste: bool) -> bool:
    if owner["kind"] == "DaemonSet":
        wanted, ready = (dig(owner, "status", key) for key in ("desiredNumberScheduled", "numberReady"))
        is_relevant = is_paste or is_of_stack(objects.name(owner), objects.namespace(owner))
        return is_relevant and not (ready and ready == wanted)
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
    events = lasting(view.events(pod), reached)
    # An operand that starts before the toolkit fails for a while, on every install.
    severity = None if state.is_failing else view.once_lasted(created(pod), STARTING_SECONDS)
    if objects.is_finished(pod) and (is_stack or objects.owners(pod)) and view.knows_all(types.POD):
        severity = "warning"  # its controller has made another
    for seen in signatures.explain_all(subject, [*said, *events], node):
        yield dataclasses.replace(seen, severity=severity or seen.severity)
    if is_stack and (state.has_own_rule or view.knows_all(types.POD)):
        return
    if not dig(pod, "spec", "schedulingGates"):
        yield not_running(state, "; ".join(events[-1:] or filter(None, said[:2])), severity)
    elif not any(view.all(extension.admission_type) for extension in extensions()):
        gates = ", ".join(each.get("name", "") for each in pod["spec"]["schedulingGates"])
        step = "See what the gate's owner waits for. For Kueue, run `kubectl describe workloads`."
        yield Observation("work-waiting", subject, f"it has the scheduling gate {gates}", gates, next_step=step)
