"""Makes sure that a case has what it needs: the cluster's abilities, and working components."""

import contextlib
from dataclasses import replace

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.chart import Operands
from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.adapter.scheduling import Scheduling
from gpu_conformance.checks import Check
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.errors import Blocked, CannotRun, NotEnabled, NotShown
from gpu_conformance.kube import features
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.waits import eventually
from gpu_conformance.model.features import Feature
from gpu_conformance.model.violations import Violated, Violation
from gpu_conformance.report.overview import cause_in
from gpu_conformance.report.tally import install_problem


def require_needs(check: Check, name: str, environment: Environment, devices: Scheme | None = None) -> None:
    for needed in (*check.with_components, name) if check.agents else (name, *check.with_components):
        if needed not in environment.installations:
            is_absent = needed in environment.absent
            if is_absent and needed in registry.real_agents():  # simulated ones prove nothing about them
                raise NotShown(environment.absent[needed])
            raise CannotRun(f"{needed} is not in the cluster" if is_absent else f"it needs {needed} in the stack")
    if missing := sorted(ability.value for ability in check.abilities - environment.cluster.abilities):
        raise CannotRun(missing[0])
    for needed in (name, *check.with_components) if check.submits and not check.probes else ():
        config = environment.installations[needed].component.config
        # A site has its own namespaces, and its test pods are of a kind that the installation manages.
        features_used = check.features - {Feature.SCHEDULING} if check.site else check.features
        if reasons := [reason for feature, reason in config.turned_off.items() if feature in features_used]:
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
        raise Blocked(why_not_installed(installation))
    try:
        if installation.health_error and submits:
            installation.probe(cluster.limits.react / 3)
            installation.health_error = ""
        else:
            replace(installation, cluster=cluster).await_pods(cluster.limits.timer)
    except Violated as failure:
        installation.health_error = str(failure)
        raise


def why_not_installed(installation: Installation) -> str:
    return install_problem(installation.component.name, cause_in(installation.helm_failure))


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
                raise Blocked(f"{provider.name} withholds GPUs: {withheld[0]}")
