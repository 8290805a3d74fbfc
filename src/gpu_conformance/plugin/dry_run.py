"""The part of a dry run's plan that is about the cases."""

from collections import defaultdict
from collections.abc import Sequence

from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import CannotRun
from gpu_conformance.harness.needs import require_needs
from gpu_conformance.plugin.items import Collected
from gpu_conformance.progress import say
from gpu_conformance.report.overview import plural


def print_count(environment: Environment, cases: Sequence[Collected]) -> None:
    """An existing cluster has only some of the components, so this is known only once it has been read."""
    planned = sum(not _why_not(environment, case) for case in cases)
    rest = f"; {len(cases) - planned} more do not apply to this cluster" if planned < len(cases) else ""
    say(f"plan: {plural(planned, 'case')}{rest}")


def print_cases(environment: Environment, request: Request, cases: Sequence[Collected]) -> None:
    planned, skipped = defaultdict(list), defaultdict(list)
    for case in sorted(cases, key=lambda case: case.name):
        if reason := _why_not(environment, case):
            skipped[reason].append(case.name)
        else:
            planned[case.component].append("-".join(filter(None, (case.check.id, case.variant))))
    for component, names in planned.items():
        say(f"plan: {plural(len(names), 'case')} of {component}: {' '.join(names)}")
    for reason, names in skipped.items():
        more = f" and {len(names) - 3} more" * (len(names) > 3)
        say(f"plan: not covered: {', '.join(names[:3])}{more}: {reason}")
    hardware = request.settings.hardware
    for what, setting, is_on in (("dcgmi diag", "dcgm_level", hardware.dcgm_level), ("NCCL", "nccl", hardware.nccl)):
        if not is_on:
            say(f"plan: not covered: {what}, without hardware.{setting}")


def _why_not(environment: Environment, case: Collected) -> str:
    """As far as can be told before it runs."""
    try:
        require_needs(case.check, case.component, environment)
    except CannotRun as reason:
        return str(reason)
    return next((environment.absent[name] for name in case.controllers if name in environment.absent), "")
