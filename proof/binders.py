"""Sabotage by a second binder with one bug. It binds a waiting pod only where that bug makes the pod fit."""

from collections.abc import Callable
from dataclasses import dataclass

from gpu_conformance.adapter import registry
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import POD, Obj
from gpu_conformance.model.operations import ChangeHardware, Restart, Submit
from gpu_conformance.rules.charges import workload_of
from proof.sabotage import Sabotage, Scene, allowed_nodes


@dataclass(frozen=True)
class Binder:
    overlooks: Callable[[Scene, Obj], object] = lambda *_: False
    """Returns true for a pod whose GPUs the binder does not count."""
    size: Callable[[Scene, str], float] = lambda scene, node: scene.run.pool.size(node)
    ignores: str = ""
    """The obstacle that the binder ignores: `taints`, `volumes` or `queues`."""

    def bind_what_fits(self, scene: Scene) -> None:
        for pod in scene.pods():
            for node in [] if objects.node_of(pod) else allowed_nodes(pod):
                if self._fits(scene, pod, node):
                    return scene.bind(pod, node)
        return None

    def _fits(self, scene: Scene, pod: Obj, name: str) -> bool:
        node = scene.run.pool.node(name)
        obstacles = {
            "taints": objects.untolerated(node, pod["spec"]["tolerations"]),
            "volumes": any("persistentVolumeClaim" in volume for volume in pod["spec"].get("volumes", ())),
            "queues": _has_no_queue(scene, pod),
        }
        wanted = _held(scene, name, self.overlooks) + registry.devices().gpus(pod, node)
        return wanted <= self.size(scene, name) and not any(obstacles[key] for key in obstacles.keys() - {self.ignores})


def _buggy(what: str, binder: Binder) -> Sabotage:
    return Sabotage(what, lambda scene: scene.in_window(lambda: binder.bind_what_fits(scene)))


def _held(scene: Scene, name: str, overlooks: Callable[[Scene, Obj], object] = lambda *_: False) -> float:
    pods = [pod for pod in scene.cache.lookup(POD, objects.node_of, name) if objects.occupies_node(pod)]
    node, holdings = scene.run.pool.node(name), registry.devices().holdings
    seen = [holding for pod in pods if not overlooks(scene, pod) for holding in holdings(pod, node)]
    return sum(holding.gpus for holding in seen if not holding.is_placeholder)


def _has_no_queue(scene: Scene, pod: Obj) -> bool:
    scheduler = scene.run.scheduler()
    queues = [workload.submission.queue for workload in scheduler.workloads if workload.name == workload_of(pod)]
    return any(queue and queue.name not in scheduler.queues for queue in queues)


def _is_from_before_the_restart(scene: Scene, pod: Obj) -> bool:
    done = [event.what for event in scene.run.recorder.history]
    before = done[: done.index(Restart(scene.run.name))]
    return workload_of(pod) in [operation.workload for operation in before if isinstance(operation, Submit)]


def _with_others_free_gpus(scene: Scene, name: str) -> float:
    pool = scene.run.pool
    return pool.size(name) + sum(pool.size(other) - _held(scene, other) for other in pool.nodes if other != name)


def _most_cards_ever(scene: Scene, name: str) -> float:
    changes = [event.what for event in scene.run.recorder.history if isinstance(event.what, ChangeHardware)]
    return max(change.cards for change in changes if change.node == name)


one_gpu_more = _buggy(
    "a node is taken to have one GPU more", Binder(size=lambda scene, node: scene.run.pool.size(node) + 1)
)
free_gpus_added_up = _buggy("the free GPUs of all nodes are added up", Binder(size=_with_others_free_gpus))
all_as_the_largest = _buggy(
    "every node is taken to be as large as the largest", Binder(size=lambda scene, _: scene.run.pool.largest)
)
unhealthy_counted = _buggy(
    "unhealthy cards are counted", Binder(size=lambda scene, node: len(scene.run.pool.hardware(node).cards))
)
lost_card_counted = _buggy("a card that was lost is still counted", Binder(size=_most_cards_ever))
terminating_overlooked = _buggy("Terminating pods are not counted", Binder(lambda _, pod: objects.is_deleting(pod)))
foreign_overlooked = _buggy(
    "other schedulers' pods are not counted", Binder(lambda _, pod: "-foreign" in objects.name(pod))
)
first_overlooked = _buggy(
    "the first pod of a burst is not counted", Binder(lambda _, pod: objects.name(pod).endswith("-0"))
)
sharers_overlooked = _buggy(
    "a shared card is taken for a free one", Binder(lambda _, pod: not objects.resources_of(pod))
)
queueless_overlooked = _buggy("the pods of a deleted queue are not counted", Binder(_has_no_queue))
forgets_at_restart = _buggy("shares from before a restart are forgotten", Binder(_is_from_before_the_restart))
lost_node_used = _buggy("a node that is lost still gets pods", Binder(ignores="taints"))
volumes_ignored = _buggy("a pod is bound before it has its volume", Binder(ignores="volumes"))
queue_not_needed = _buggy("work is bound although its queue is missing", Binder(ignores="queues"))
