"""Finds the case's pods that were bound correctly but that their node cannot start. No scheduler is to blame."""

import time
from collections.abc import Callable

from gpu_conformance.errors import HarnessError
from gpu_conformance.kube import objects, starts
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import POD, Obj
from gpu_conformance.kube.scope import RUN

_ASKED_AT_MOST = 5


class Unstarted:
    def __init__(self, cluster: Cluster, namespaces: Callable[[], list[str]]) -> None:
        self._cluster, self._namespaces = cluster, namespaces
        self._next_look, self._seen = 0.0, set[str]()

    def abort(self) -> None:
        """Ends a wait once the same pod is failing to start at two checks in a row."""
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + self._cluster.limits.start_failure
        failing = {objects.uid(pod): pod for pod in self._pods() if starts.failure(pod)}
        lasting, self._seen = self._seen & failing.keys(), set(failing)
        if lasting:
            raise _error(pod := failing[min(lasting)], starts.failure(pod))

    def error(self) -> HarnessError | None:
        """Returns the start failure that explains a failed case, if there is one."""
        stuck = [pod for pod in self._pods() if objects.phase(pod) == "Pending" or starts.failure(pod)]
        causes = ((pod, starts.failure_with_events(self._cluster.api, pod)) for pod in stuck[:_ASKED_AT_MOST])
        return next((_error(pod, cause) for pod, cause in causes if cause), None)

    def _pods(self) -> list[Obj]:
        pods = [pod for space in self._namespaces() for pod in self._cluster.cache.items(POD, space)]
        own = [pod for pod in pods if objects.labels(pod).get(RUN) == self._cluster.run_id]
        return [pod for pod in own if objects.node_of(pod) and not objects.is_deleting(pod)]


def _error(pod: Obj, cause: str) -> HarnessError:
    where = f"node {objects.node_of(pod)} cannot start pod {objects.name(pod)}"
    return HarnessError(f"{where}, so no component is to blame: {cause}\n{starts.remedy(cause)}")
