"""The job controllers that one case depends on."""

from gpu_conformance.adapter.component import Component
from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.deployment import controllers
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.errors import Blocked, CannotRun, ControllerCrashed
from gpu_conformance.harness import audit
from gpu_conformance.jobkinds import known
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.waits import eventually
from gpu_conformance.model.features import Ability
from gpu_conformance.model.violations import Violated


class CaseControllers:
    def __init__(self, environment: Environment, cluster: Cluster, tested: Component) -> None:
        self._environment, self._cluster, self._tested = environment, cluster, tested
        self.installations: dict[str, Installation] = {}
        self._restarts: dict[str, int] = {}

    def add(self, name: str) -> None:
        installation = self.installations[name] = controllers.require(self._environment, name, self._tested)
        controller, cluster = installation.component, self._cluster
        assert isinstance(controller, JobController)
        core = installation.core()
        if core and cluster.can(Ability.REAL_KUBELET) and (reason := controller.needs_own_image(core)):
            raise CannotRun(reason)
        if known.KINDS[controller.job_kind].is_replicated and not cluster.can(Ability.RESTART):
            kind = controller.job_type.name
            raise CannotRun(f"a {kind} has no deadline, so would outlive a killed run; it needs --disruptive")
        if controller is self._tested:  # its failures count against the case
            return
        try:
            if not installation.health_error:
                eventually(controller.is_up(cluster), cluster.limits.timer)
        except Violated as failure:
            installation.health_error = str(failure)
        if installation.health_error:
            raise Blocked(f"{name} does not work. {installation.health_error}")
        self._restarts |= {objects.uid(pod): describe.restarts(pod) for pod in controller.pods(cluster.cache)}

    def crash(self) -> ControllerCrashed | None:
        """Returns a crash since the case began, after which the scheduler's behaviour proves nothing."""
        for other in [item for item in self.installations.values() if item.component is not self._tested]:
            pods, name = other.component.pods(self._cluster.cache), other.component.name
            signs = [
                f"{objects.title(pod)} restarted: {describe.pod_line(pod)}"
                for pod in pods
                if describe.restarts(pod) > self._restarts.get(objects.uid(pod), 0) or describe.has_crashed(pod)
            ]
            if signs := signs or audit.new_panics(other):
                return ControllerCrashed(name, f"{name} crashed. {signs[0]}")
        return None
