"""The job controllers that one case depends on."""

from collections.abc import Collection

from gpu_conformance.deployment import controllers
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.errors import Blocked
from gpu_conformance.harness import audit
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.waits import eventually
from gpu_conformance.model.features import Ability
from gpu_conformance.model.violations import Violated


class CaseControllers:
    def __init__(self, environment: Environment, cluster: Cluster, names: Collection[str], but: str) -> None:
        """`but` is the component under test, whose faults the checker finds."""
        __tracebackhide__ = True
        self.installations = [environment.installations[name] for name in sorted(names)]
        self._cluster, self._others = cluster, [each for each in self.installations if each.component.name != but]
        for each in self.installations if cluster.can(Ability.REAL_KUBELET) else ():
            controllers.require_startable(each)
        for each in self._others:
            try:
                if not each.trouble:
                    eventually(each.component.is_up(cluster), cluster.limits.timer)
            except Violated as failure:
                each.trouble = str(failure)
            if each.trouble:
                raise controllers.blockage(each)
        pods = [pod for each in self._others for pod in each.component.pods(cluster.cache)]
        self._restarts = {objects.uid(pod): describe.restarts(pod) for pod in pods}

    def crash(self) -> Blocked | None:
        """Since the case began. Whatever the scheduler did meanwhile then proves nothing."""
        for each in self._others:
            pods, name = each.component.pods(self._cluster.cache), each.component.name
            signs = [
                f"{objects.title(pod)} restarted: {describe.pod_line(pod)}"
                for pod in pods
                if describe.restarts(pod) > self._restarts.get(objects.uid(pod), 0) or describe.has_crashed(pod)
            ]
            if signs := signs or ([] if self._cluster.is_shared else audit.new_panics(each)):
                return Blocked(name, f"{name} crashed. {signs[0]}")
        return None
