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
from gpu_conformance.kube.kinds import DEPLOYMENT
from gpu_conformance.kube.waits import eventually
from gpu_conformance.model.features import Ability
from gpu_conformance.model.violations import Violated
from gpu_conformance.targets.existing.discovery import core_of


class CaseControllers:
    def __init__(self, environment: Environment, cluster: Cluster, tested: Component) -> None:
        self._environment, self._cluster, self._tested = environment, cluster, tested
        self.installations: dict[str, Installation] = {}
        self._restarts: dict[str, int] = {}

    def add(self, name: str) -> None:
        installation = self.installations[name] = controllers.require(self._environment, name, self._tested)
        controller, cluster = installation.component, self._cluster
        assert isinstance(controller, JobController)
        core = core_of(controller, cluster.cache.items(DEPLOYMENT, controller.namespace))
        if core and cluster.can(Ability.REAL_KUBELET) and (reason := controller.needs_own_image(core[0])):
            raise CannotRun(reason)
        if known.KINDS[controller.job_kind].is_replicated and not cluster.can(Ability.RESTART):
            raise CannotRun(
                f"a {controller.job_type.name} has no deadline, so would outlive a killed run; it needs --disruptive"
            )
        if controller is self._tested:  # its faults are the case's own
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
        """Since the case began. Whatever the scheduler did meanwhile then proves nothing."""
        for each in [each for each in self.installations.values() if each.component is not self._tested]:
            pods, name = each.component.pods(self._cluster.cache), each.component.name
            signs = [
                f"{objects.title(pod)} restarted: {describe.pod_line(pod)}"
                for pod in pods
                if describe.restarts(pod) > self._restarts.get(objects.uid(pod), 0) or describe.has_crashed(pod)
            ]
            if signs := signs or audit.new_panics(each):
                return ControllerCrashed(name, f"{name} crashed. {signs[0]}")
        return None
