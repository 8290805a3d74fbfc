"""Making an episode's queues, and changing them."""

import functools
from dataclasses import replace

from gpu_conformance.adapter.queues import Admission
from gpu_conformance.explore.episode import TOLERATION, ZONE, Layout, OnQueue
from gpu_conformance.explore.state import State
from gpu_conformance.kube import objects
from gpu_conformance.model.work import Queue
from gpu_conformance.traffic.topology import Topology


def create_all(state: State, layout: Layout) -> None:
    scheduler, pool = state.scheduler, state.pool
    for plan in layout.queues:
        options = plan.traits | {
            "parent": state.queues.get(plan.parent),
            "is_parent": plan not in layout.leaves,
            "levels": (Topology.block, Topology.rack) if layout.racks else (),
            "flavors": tuple({ZONE: zone} if zone else pool.common_labels for zone in plan.flavors),
            "resources": {"cpu": "1M"} if isinstance(state.component, Admission) else {},
        }
        if options.pop("is_tolerant", False):
            options["tolerations"] = (TOLERATION | {"operator": "Equal"},)
        queue = state.queues[plan.name] = scheduler.queue(plan.quota, plan.limit, create=False, **options)
        scheduler.create_queue(queue, without=layout.late)
        if layout.late:
            state.repairs[queue.name] = functools.partial(scheduler.create_queue, queue)


def change(state: State, step: OnQueue) -> bool:
    if (queue := state.queues.get(step.name)) is None or (step.action == "create") != (queue.name in state.repairs):
        return False
    if any(each.name in state.repairs for each in queue.lineage[1:]) or step.name in state.extended:
        return False
    state.was_disturbed = True
    match step.action:
        case "create":
            state.heal()
        case "delete":
            return _delete(state, step.name, queue)
        case "add_flavor":
            return _add_a_flavor(state, step.name, queue)
        case "promote" if queue.parent and not queue.parent.is_parentless and not state.repairs:
            _promote(state, step.name, queue, queue.parent)
        case "set_limit" if step.number >= queue.quota:
            if step.number < queue.limit:
                _allow_more(state, queue, "work that was admitted earlier may still be bound")
            state.queues[step.name] = state.scheduler.edit_queue(queue, limit=step.number)
        case "set_quota" if queue.reserved <= step.number <= queue.limit and not queue.parent:
            state.queues[step.name] = state.scheduler.edit_queue(queue, quota=step.number)
        case _:
            return False
    return True


def _allow_more(state: State, queue: Queue, reason: str) -> None:
    state.excuse("queue-limit", reason, queue.name)
    state.unbounded.add(queue.name)


def _promote(state: State, symbol: str, queue: Queue, parent: Queue) -> None:
    """It takes its quota with it."""
    state.excuse("queue-limit", "a child has left it", parent.name)
    state.queues[symbol] = state.scheduler.edit_queue(queue, parent=None)
    smaller = state.scheduler.edit_queue(parent, quota=parent.quota - queue.quota)
    for each, other in state.queues.items():
        if parent in other.lineage:
            state.queues[each] = smaller if other == parent else replace(other, parent=smaller)


def _delete(state: State, symbol: str, queue: Queue) -> bool:
    """Where a finalizer holds it, its work is deleted too. It is created again by the next rest."""
    scheduler = state.scheduler
    own = [each for each in state.scope.created if objects.name(each) == queue.name]
    if scheduler.delete_queue(queue):
        scheduler.create_queue(queue)
        return False
    state.settle()
    for each in [each for each in state.live if each.queue == symbol] if state.present(own) else ():
        state.delete(each)
    state.await_absence(lambda: state.present(own))
    state.repairs[queue.name] = functools.partial(scheduler.create_queue, queue)
    return True


def _add_a_flavor(state: State, symbol: str, queue: Queue) -> bool:
    """Its topology follows by the next rest."""
    if not queue.levels or queue.parent:
        return False
    topology = state.scheduler.add_flavor_without_topology(queue)
    _allow_more(state, queue, "it has a further flavor")
    state.extended.add(symbol)
    state.repairs[objects.title(topology)] = functools.partial(state.scheduler.create, topology)
    return True
