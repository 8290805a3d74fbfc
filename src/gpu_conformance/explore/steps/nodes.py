"""What administrators do to nodes, and what breaks in them."""

from gpu_conformance.explore.episode import ZONE, OnNode
from gpu_conformance.explore.state import State
from gpu_conformance.kube import objects
from gpu_conformance.model.operations import ExcuseMeanwhile


def change(state: State, step: OnNode) -> bool:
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
            pool.fake.await_schedulers()
            _remove_pods(state, node, grace_seconds=None)
        case _:
            return _change_hardware(state, step, node)
    return True


def _change_hardware(state: State, step: OnNode, node: str) -> bool:
    pool = state.pool
    state.settle()
    if step.action == "fail_allocations":
        pool.alter(node, allocation_fails=True)
        state.excuse("pod-churn", "pods fail on a node, and their controllers replace them")
        state.failing.add(node)
        return True
    with state.cluster.performing(ExcuseMeanwhile("node-capacity", node, "a binding may be under way as a card goes")):
        if step.action == "resize":
            pool.alter(node, cards=step.number)
        elif step.action == "break_cards":
            pool.alter(node, unhealthy=min(step.number, len(pool.hardware(node).cards)))
        else:
            with pool.absent(node):
                if step.action == "replace":
                    _remove_pods(state, node, grace_seconds=0)
        pool.fake.await_schedulers()
    if any(claim.node == node for each in state.live for claim in each.claims):
        state.excuse("node-capacity", "a binding that waits for a volume was decided before", node)
    state.note_bound_pods()
    return True


def _remove_pods(state: State, node: str, grace_seconds: int | None) -> None:
    for each in [*state.works.values(), *state.deleted]:
        for pod in [pod for pod in each.workload.pods if objects.node_of(pod) == node]:
            each.touch()
            each.workload.remove(pod, grace_seconds)
