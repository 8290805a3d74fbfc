"""The pods of one workload, as the watch cache has them now."""

from gpu_conformance.adapter.scheduling import Scheduling
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.kinds import POD, Obj
from gpu_conformance.kube.scope import Scope
from gpu_conformance.model.violations import Facts
from gpu_conformance.rules.charges import workload_of
from gpu_conformance.rules.facts import PODS_SHOWN, pod_facts


class WorkloadPods:
    """The pods of one workload, as the watch cache has them now."""

    def __init__(self, component: Scheduling, scope: Scope, workload: str) -> None:
        self._component, self._workload = component, workload
        self._cache, self._namespace = scope.cluster.cache, scope.namespace

    @property
    def all(self) -> list[Obj]:
        pods = self._cache.lookup(POD, workload_of, self._workload)
        return sorted((pod for pod in pods if objects.namespace(pod) == self._namespace), key=objects.name)

    @property
    def running(self) -> list[Obj]:
        return [pod for pod in self.all if objects.phase(pod) == "Running" and not objects.is_deleting(pod)]

    @property
    def bound(self) -> list[Obj]:
        """The pods that hold room on a node, including Terminating ones."""
        return [pod for pod in self.all if objects.occupies_node(pod)]

    @property
    def placed(self) -> list[Obj]:
        return [pod for pod in self.bound if not objects.is_deleting(pod)]

    @property
    def promised(self) -> dict[str, str]:
        """Maps each unbound pod to the node that the scheduler has chosen for it."""
        unbound = [pod for pod in self.all if not objects.node_of(pod)]
        return {objects.name(pod): node for pod in unbound if (node := self._component.placement(self._cache, pod))}

    @property
    def assigned(self) -> int:
        return sum(bool(self._component.placement(self._cache, pod)) for pod in self.all)

    def describe(self, refusal: str) -> tuple[str, Facts]:
        pods, promised, scheduler = self.all, self.promised, self._component.name
        lines = [describe.pod_line(pod) for pod in pods[:PODS_SHOWN]] or ["it has no pods"]
        if len(pods) > PODS_SHOWN:
            lines.append(f"and {len(pods) - PODS_SHOWN} more pods")
        for pod, node in list(promised.items())[:PODS_SHOWN]:
            lines.append(f"{scheduler} has chosen node {node} for pod {pod}, and has not bound it")
        if refusal and not any(refusal in line for line in lines):
            lines.append(f"{scheduler} says: {refusal}")
        counts = {"promised": str(len(promised)), "assigned": str(self.assigned)}
        return "\n".join(lines), pod_facts(pods, refusal) | counts
