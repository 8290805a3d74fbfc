"""What a paste shows without the objects around it: rows of a pod table, events, a group or a queue."""

from collections.abc import Iterator

from gpu_conformance.diagnose import signatures, types
from gpu_conformance.diagnose.finding import Observation
from gpu_conformance.diagnose.lasting_events import lasting
from gpu_conformance.diagnose.rules.queues import closed_state
from gpu_conformance.diagnose.rules.stack_pods import StackPod, is_of_stack, not_running
from gpu_conformance.diagnose.snapshot import PodRow
from gpu_conformance.diagnose.view import STARTING_SECONDS, View
from gpu_conformance.diagnose.waiting import group_of, group_schedulers, waiting_work
from gpu_conformance.kube import objects
from gpu_conformance.kube.objects import condition, dig

_HEALTHY = ("Running", "Completed", "Succeeded", "Terminating")


def observe(view: View) -> Iterator[Observation]:
    described = {objects.name(pod) for pod in view.all(types.POD)}
    for row in view.snapshot.pod_rows:
        if row.name not in described and row.status not in _HEALTHY:
            yield from _row(row)
    if not view.knows_all(types.POD):
        yield from _without_object(view)
        yield from _without_pods(view)


def _row(row: PodRow) -> Iterator[Observation]:
    pod = StackPod(row)
    if seen := signatures.explain(pod.title, f"its status is {row.status}", row.node):
        yield seen
    elif not (is_of_stack(row.name, row.namespace) and pod.has_own_rule):
        is_young = not pod.is_failing and row.age_seconds is not None and row.age_seconds < STARTING_SECONDS
        yield not_running(pod, "", "info" if is_young else None)


def _without_object(view: View) -> Iterator[Observation]:
    known = {(obj["kind"], objects.name(obj)) for obj in view.snapshot.objects}
    known |= {("Pod", row.name) for row in view.snapshot.pod_rows if row.status in _HEALTHY}
    for (kind, namespace, name), events in view.events_by_subject.items():
        if (kind, name) not in known:
            subject = f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"
            subject = subject if name else "the pasted events"
            yield from signatures.explain_all(subject, lasting(events))
            warnings = [each for each in events if each.get("type") == "Warning"]
            reached = [each.get("reason", "") for each in events if each.get("type") != "Warning"]
            for said in lasting(warnings, reached)[-1:]:
                yield Observation("unknown-error", subject, said, vague=True)


def _without_pods(view: View) -> Iterator[Observation]:
    """Groups and queues that were pasted alone, so that no waiting pod leads to them."""
    judged = {id(work.group) for work in waiting_work(view)}
    for groups in group_schedulers().values():
        judged |= {id(group_of(view, pod, groups)) for pod in view.all(types.POD)}
        for group in view.all(groups.group_type):
            said = [each.get("message", "") for each in dig(group, "status", "schedulingConditions", default=())][-1:]
            if dig(group, "status", "phase") in ("Pending", "Inqueue", "Unknown"):
                said += [condition(group, "Unschedulable").get("message", ""), *lasting(view.events(group))]
            yield from signatures.explain_all(objects.title(group), said) if id(group) not in judged else ()
        for queue in view.all(groups.queue_type):
            if state := closed_state(queue):
                yield Observation("queue-closed", objects.title(queue), f"its state is {state}", severity="warning")
