"""What administrators do to nodes, and what breaks in them."""

import functools

from gpu_conformance.devices.dra import DRA
from gpu_conformance.explore.episode import ZONE, OnNode
from gpu_conformance.explore.state import State
from gpu_conformance.kube import objects
from gpu_conformance.model.features import Ability


def change(state: State, step: OnNode) -> bool:
    __tracebackhide__ = True
    pool = state.pool
    if step.node >= len(pool.nodes) or (step.action == "move" and not state.topology):
        return False
    node = pool.nodes[step.node]
    state.was_disturbed = state.nodes_have_changed = True
    match step.action:
        case "cordon" | "uncordon":
            pool.cordon(node, step.action == "cordon")
        case "taint" | "untaint":
            pool.taint(node, "NoSchedule" if step.action == "taint" else None)
        case "relabel":
            pool.label(node, {ZONE: f"z{step.number}"})
        case "move" if state.topology:
            state.excuse("one-domain", "a node has moved to another rack")
            state.topology.move(node, f"r{step.number}")
        case "drain":
            pool.taint(node, "NoSchedule")
            pool.await_schedulers()
            _remove_pods(state, node, grace_seconds=None)
        case _:
            return _change_hardware(state, step, node)
    return True


def _change_hardware(state: State, step: OnNode, node: str) -> bool:
    __tracebackhide__ = True
    pool, is_new_node = state.pool, step.action in ("register anew", "replace")
    if is_new_node and (pool.scheme is DRA or not state.cluster.can(Ability.STAND_IN_NODES)):
        return False
    state.settle()  # a binding that is under way when a card goes is nobody's fault
    if step.action == "resize":
        pool.alter(node, cards=step.number)
    elif step.action == "break cards of":
        pool.alter(node, unhealthy=min(step.number, len(pool.hardware(node).cards)))
    elif step.action == "fail allocations on":
        pool.alter(node, allocation_fails=True)
        state.excuse("pod-churn", "pods fail on a node, and their controllers replace them")
        state.repairs[f"allocations on {node}"] = functools.partial(_mend_allocations, state, node)
    else:
        with pool.absent(node):
            if step.action == "replace":
                _remove_pods(state, node, grace_seconds=0)
    pool.await_schedulers()
    state.bound_before = {objects.uid(pod) for pod in state.scope.pods() if objects.node_of(pod)}
    return True


def _mend_allocations(state: State, node: str) -> None:
    state.pool.alter(node, allocation_fails=False)
    state.settle()
    for each in state.live:
        if "Failed" in map(objects.phase, each.workload.pods):
            each.touch()
    state.bound_before = {objects.uid(pod) for pod in state.scope.pods() if objects.node_of(pod)}


def _remove_pods(state: State, node: str, grace_seconds: int | None) -> None:
    for each in [*state.works.values(), *state.deleted]:
        for pod in [pod for pod in each.workload.pods if objects.node_of(pod) == node]:
            each.touch()
            each.workload.remove(pod, grace_seconds)
