"""Takes the steps that submit or change work. A function returns whether its step applied."""

from dataclasses import replace

from gpu_conformance.adapter.queues import Admission
from gpu_conformance.errors import BadInput
from gpu_conformance.explore.episode import OnWork, SubmitStep, is_impossible
from gpu_conformance.explore.state import FAILING, State, TrackedWork
from gpu_conformance.jobkinds.known import kind_of
from gpu_conformance.kube import objects
from gpu_conformance.model.features import Feature
from gpu_conformance.model.violations import unmet
from gpu_conformance.model.work import Priority
from gpu_conformance.rules.rest import most_cards_per_pod
from gpu_conformance.traffic.volumes import Volumes

LONGEST_NAME = 63
_ROUND = "gpu-conformance.io/round"


def submit(state: State, step: SubmitStep) -> bool:
    scheduler, earlier = state.scheduler, state.works.get(step.name)
    if earlier and (not earlier.is_deleted or earlier.is_orphaned):
        return False
    nodes = tuple(node for at, node in enumerate(state.pool.nodes) if at in step.nodes)
    if step.is_foreign:
        return bool(nodes) and _bind_foreign(state, step, nodes[0])
    if state.queues and step.queue not in state.queues:
        return False
    if step.has_volumes:
        state.volumes = state.volumes or Volumes(state.scope, state.pool)
    claims = [state.volumes.claim() for _ in range(step.work.pods)] if state.volumes and step.has_volumes else []
    priority = (step.work.priority or Priority.LOW) if state.component.has(Feature.PREEMPTION) else None
    work = replace(step.work, queue=state.queues.get(step.queue), nodes=nodes, priority=priority)
    name = f"{state.scope.prefix}-{step.name}"
    name = {"dotted": f"{name}.x", "longest": f"{name}-".ljust(LONGEST_NAME, "x")}.get(step.naming, name)
    submission = scheduler.submitter.prepare(replace(work, claims=tuple(claim.name for claim in claims)), name)
    manifests = scheduler.submitter.manifests(submission)
    if earlier:
        _remove_remains(state, earlier)
    if state.failing:
        state.excuse("pod-churn", name, FAILING)
    workload = scheduler.submitter.send(submission, manifests, may_be_rejected=True)
    tracked = state.works[step.name] = TrackedWork(workload, step.queue, claims=claims)
    if work.gang and isinstance(state.component, Admission):
        state.excuse_work("whole-gang", tracked, "it is admitted by quota, and its pods are bound one by one")
    if workload.rejection:
        state.delete(tracked)
    # A webhook may refuse anything, but it may not make an object that the API server then refuses.
    is_ordinary = step.work.gpus < 100 and not is_impossible(step.work)
    if workload.rejection and "denied the request" not in workload.rejection and is_ordinary:
        raise unmet("accepted", name, f"{workload} is accepted", workload.rejection, reason=workload.rejection)
    return True


def change(state: State, step: OnWork) -> bool:
    if (tracked := state.works.get(step.name)) is None or tracked.is_deleted:
        return False
    match step.action:
        case "delete":
            state.delete(tracked)
        case "orphan":
            return _orphan(state, tracked)
        case "requeue":
            return _requeue(state, tracked, f"q{step.number}")
        case "scale":
            return _scale(state, tracked, step.number)
        case "update":
            return _update(state, tracked)
        case "suspend" | "resume":
            return _suspend(state, tracked, on=step.action == "suspend")
        case "delete_pod" | "finish_pod" | "fail_pod":
            return _end_a_pod(tracked, step)
        case _:
            return _on_a_claim(tracked, step)
    return True


def _bind_foreign(state: State, step: SubmitStep, node: str) -> bool:
    """Binds a pod as another scheduler would, and only if it is sure to fit, because nothing checks that."""
    state.heal()
    state.settle()
    others = [
        tracked
        for tracked in [*state.works.values(), *state.deleted]
        if tracked.workload.pods or not tracked.is_deleted
    ]
    is_contested = any(not other.is_all_running for other in others)
    taken = sum(most_cards_per_pod(other.workload.work) * other.bound.count(node) for other in others)
    if is_contested or taken >= state.pool.size(node) or not state.pool.is_open(node):
        return False
    state.works[step.name] = TrackedWork(state.scheduler.run_foreign(step.work, node), "", is_foreign=True)
    state.pool.fake.await_schedulers()
    state.was_disturbed = True
    for tracked in state.concerned_by(node):
        tracked.changed_nodes.add(node)
    return True


def _orphan(state: State, tracked: TrackedWork) -> bool:
    """Kueue's Workload may stay, but must hold no quota. An orphaned PodGroup is for its user to delete."""
    workload = tracked.workload
    if workload.work.kind != "job" or not isinstance(state.component, Admission):
        return False
    state.settle()
    workload.orphan()
    tracked.is_orphaned = True
    state.delete(tracked)
    return True


def _requeue(state: State, tracked: TrackedWork, symbol: str) -> bool:
    """Only a Job that waits for admission is documented to move."""
    workload, component = tracked.workload, state.component
    if not isinstance(component, Admission) or workload.work.kind != "job" or symbol not in state.queues:
        return False
    state.heal()
    state.settle()
    is_waiting = not workload.pods and not component.is_admitted(state.cluster.cache, workload.submission)
    if symbol == tracked.queue or not is_waiting or workload.relabel(state.queues[symbol]):
        return False
    tracked.queue, state.was_disturbed = symbol, True
    return True


def _scale(state: State, tracked: TrackedWork, pods: int) -> bool:
    workload, before = tracked.workload, tracked.workload.work
    if before.gang and not pods:
        return False
    tracked.is_touched, tracked.largest = True, max(tracked.largest, before.pods, pods)
    try:
        workload.scale(pods)
    except BadInput:  # not a size that this kind can have
        return False
    return True


def _update(state: State, tracked: TrackedWork) -> bool:
    work = tracked.workload.work
    if not kind_of(work).updated:
        return False
    tracked.is_touched, tracked.updates = True, tracked.updates + 1
    state.scheduler.update(tracked.workload, replace(work, annotations={_ROUND: str(tracked.updates)}))
    return True


def _suspend(state: State, tracked: TrackedWork, *, on: bool) -> bool:
    workload = tracked.workload
    is_known = state.component.records(state.cluster.cache, workload.submission)
    if tracked.is_suspended == on or not kind_of(workload.work).suspension:
        return False
    if isinstance(state.component, Admission) and not is_known:
        return False
    tracked.touch()
    workload.suspend() if on else workload.resume()
    tracked.is_suspended = on
    return True


def _end_a_pod(tracked: TrackedWork, step: OnWork) -> bool:
    workload, running = tracked.workload, tracked.workload.running
    if not running or tracked.may_back_off:  # each failure doubles the Job controller's delay
        return False
    if step.action != "delete_pod" and not workload.work.ends_on_request:
        return False
    tracked.touch()
    if step.action == "delete_pod":
        workload.remove(running[0])
    else:
        workload.end(running[0], int(step.action == "fail_pod"))
    return True


def _on_a_claim(tracked: TrackedWork, step: OnWork) -> bool:
    claims = [claim for claim in tracked.claims if claim.name not in tracked.provisioned | tracked.lost_claims]
    if not (claim := next((claim for claim in claims if claim.node), None)):
        return False
    if step.action == "provision_volume":
        claim.provision()
        tracked.provisioned.add(claim.name)
    elif step.action == "fail_volume":
        claim.fail()
    else:
        claim.delete()
        tracked.lost_claims.add(claim.name)
    return True


def _remove_remains(state: State, tracked: TrackedWork) -> None:
    """Deletes what is left of earlier work, so that its name is free."""
    workload, scope = tracked.workload, state.scope
    state.await_absence(lambda: list(map(objects.title, workload.pods)))
    queues = [obj for queue in state.queues.values() for obj in state.scheduler.admin.objects_of(queue)]
    for obj in [obj for obj in scope.created if f"{objects.name(obj)}-".startswith(f"{workload.name}-")]:
        if obj not in queues:
            scope.delete(obj)
    state.await_absence(lambda: state.present(workload.objects))
    state.scheduler.workloads.remove(workload)
    tracked.workload = workload.retired()
