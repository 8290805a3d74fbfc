"""Whether a cluster and its components have what a check needs."""

from gpu_conformance.adapter.scheduling import Scheduling
from gpu_conformance.checks import Check
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.errors import CannotRun, NotEnabled
from gpu_conformance.kube import features


def require_needs(check: Check, name: str, environment: Environment) -> None:
    __tracebackhide__ = True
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
        if config.harm_to_others and environment.cluster.is_shared:
            raise CannotRun(config.harm_to_others)


def require_support(check: Check, name: str, environment: Environment, devices: Scheme) -> None:
    __tracebackhide__ = True
    if devices is DRA:
        features.require(environment.cluster.api, features.CLAIMS)
    for each in [environment.installations[needed].component for needed in (name, *check.with_components)]:
        lacking = each.lacks_with(devices) if isinstance(each, Scheduling) else {}
        if reasons := [reason for feature, reason in lacking.items() if feature in check.features]:
            raise CannotRun(f"not supported: {reasons[0]}")
