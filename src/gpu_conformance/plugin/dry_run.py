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
