"""Makes sure that a case has what it needs: the cluster's abilities, working components and job controllers."""

import contextlib

from gpu_conformance.adapter.chart import Operands
from gpu_conformance.adapter.component import Component
from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.adapter.scheduling import Scheduling
from gpu_conformance.checks import Check
from gpu_conformance.deployment import controllers
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.errors import Blocked, CannotRun, ControllerCrashed, NotEnabled
from gpu_conformance.harness import audit
from gpu_conformance.jobkinds import known
from gpu_conformance.kube import describe, features, objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.waits import eventually
from gpu_conformance.model.features import Ability
from gpu_conformance.model.violations import Violated, Violation


def require_needs(check: Check, name: str, environment: Environment, devices: Scheme | None = None) -> None:
    for needed in (name, *check.with_components):
        if needed not in environment.installations:
            is_absent = needed in environment.absent
            raise CannotRun(f"{needed} is not in the cluster" if is_absent else f"it needs {needed} in the stack")
    if missing := sorted(ability.value for ability in check.abilities - environment.cluster.abilities):
        raise CannotRun(missing[0])
    for needed in (name, *check.with_components) if check.submits and not check.probes else ():
        config = environment.installations[needed].component.config
        if reasons := [reason for feature, reason in config.turned_off.items() if feature in check.features]:
            raise NotEnabled(reasons[0])
        environment.cluster.tenancy.check_harmless(config.harm_to_others)
    if devices is DRA:
        features.require(environment.cluster.api, features.CLAIMS)
    for component in [environment.installations[needed].component for needed in (name, *check.with_components)]:
        lacking = component.lacks_with(devices) if devices and isinstance(component, Scheduling) else {}
        if reasons := [reason for feature, reason in lacking.items() if feature in check.features]:
            raise CannotRun(f"not supported: {reasons[0]}")


def require_working(installation: Installation, cluster: Cluster, *, submits: bool) -> None:
    """A component that has failed before gets one more try."""
    component = installation.component
    if installation.health_error and isinstance(component, JobController):
        raise Violated(Violation("install", (component.name,), installation.health_error))
    if installation.helm_failure and installation.health_error:
        raise Blocked(f"the chart of {component.name} did not converge; READY-001 says why")
    try:
        if installation.health_error and submits:
            installation.probe(cluster.limits.react / 3)
            installation.health_error = ""
        else:
            eventually(component.is_up(cluster), cluster.limits.timer)
    except Violated as failure:
        installation.health_error = str(failure)
        raise


def require_provided_gpus(environment: Environment, name: str, cluster: Cluster) -> None:
    """Blocks the case if another component keeps GPUs from the nodes, because that component is to blame."""
    pool = environment.installations[name].component.pool
    for other in environment.installations.values():
        provider = other.component
        is_upstream = provider.pool == pool and provider.name != name and not other.helm_failure
        if is_upstream and isinstance(provider, Operands) and provider.withheld_gpus(cluster):
            with contextlib.suppress(Violated):
                eventually(provider.is_settled(cluster))
            if withheld := provider.withheld_gpus(cluster):
                raise Blocked(f"{provider.name} withholds GPUs: {withheld[0]}; READY-001 says more")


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
