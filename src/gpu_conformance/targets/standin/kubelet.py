"""The stand-in kubelet. It delivers each node's events to that node, in order."""

import functools
import heapq
import queue
import threading
import time
import traceback
from collections.abc import Callable

import tenacity

from gpu_conformance.errors import HarnessError
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache, Change
from gpu_conformance.kube.kinds import NODE, POD
from gpu_conformance.targets.standin.node import Host, Runtime, StandInNode

WORKERS = 6
ATTEMPTS = 20
Task = Callable[[StandInNode], None]


class Kubelet:
    def __init__(self, cache: Cache, runtime: Runtime, prefix: str = "") -> None:
        """Serves the nodes whose names begin with `prefix`."""
        self._cache, self._prefix = cache, prefix
        self._host = Host(cache, runtime, cache.api.call("GET", "/version")["gitVersion"], self._wake)
        self._queues: list[queue.SimpleQueue[tuple[str, Task]]] = [queue.SimpleQueue() for _ in range(WORKERS)]
        self._timers: queue.SimpleQueue[tuple[float, str, str]] = queue.SimpleQueue()

    def start(self) -> None:
        self._cache.listen(self._route)
        self._cache.watch(NODE)
        self._cache.watch(POD, fieldSelector="spec.nodeName!=")
        threading.Thread(target=self._fire_timers, daemon=True).start()
        for tasks in self._queues:
            threading.Thread(target=self._work, args=(tasks,), daemon=True).start()

    def _route(self, change: Change) -> None:
        if change.kind == NODE:
            self._put(objects.name(change.obj), StandInNode.sync_node)
        elif change.kind == POD and (name := objects.node_of(change.obj)):
            self._put(name, lambda node: node.pod_changed(change.obj, gone=change.new is None))

    def _put(self, node: str, task: Task) -> None:
        if node.startswith(self._prefix):
            self._queues[hash(node) % WORKERS].put((node, task))

    def _wake(self, node: str, uid: str, seconds: float) -> None:
        self._timers.put((time.monotonic() + seconds, node, uid))

    def _fire_timers(self) -> None:
        """Syncs pods whose timers are due. Syncing a pod early or after deletion is harmless, so none is cancelled."""
        heap: list[tuple[float, str, str]] = []
        soonest: dict[str, float] = {}
        while True:
            time.sleep(0.2)
            while not self._timers.empty():
                due, _, uid = timer = self._timers.get()
                if due < soonest.get(uid, float("inf")):
                    soonest[uid] = due
                    heapq.heappush(heap, timer)
            while heap and heap[0][0] <= time.monotonic():
                _, node, uid = heapq.heappop(heap)
                soonest.pop(uid, None)
                self._put(node, functools.partial(StandInNode.sync_pod, uid=uid))

    def _work(self, tasks: queue.SimpleQueue[tuple[str, Task]]) -> None:
        nodes: dict[str, StandInNode] = {}
        while True:
            name, task = tasks.get()
            node = nodes.get(name) or nodes.setdefault(name, StandInNode(name, self._host))
            try:
                _attempt(task, node)
            except Exception:  # one odd pod must not stop the node
                traceback.print_exc()


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(HarnessError),  # such as from a webhook that is restarting
    stop=tenacity.stop_after_attempt(ATTEMPTS),
    wait=tenacity.wait_fixed(0.5),
    reraise=True,
)
def _attempt(task: Task, node: StandInNode) -> None:
    task(node)
