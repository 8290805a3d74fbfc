"""The plan: what a run must show, and what a dry run prints of it."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence

from gpu_conformance.adapter.chart import TUNED
from gpu_conformance.adapter.registry import adapters
from gpu_conformance.checks import catalogue
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.plan import Request
from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.errors import CannotRun
from gpu_conformance.harness.needs import require_needs
from gpu_conformance.model.features import Feature
from gpu_conformance.model.results import Named, RunPlan
from gpu_conformance.plugin.items import Collected
from gpu_conformance.plugin.options import is_gate, narrows_cases
from gpu_conformance.profiles import CUSTOM, EXPLORE, HARDWARE, PROFILES
from gpu_conformance.progress import say
from gpu_conformance.report.overview import plural
from gpu_conformance.settings import STOCK


def plan_of(option: argparse.Namespace, request: Request, cases: Sequence[Collected]) -> RunPlan:
    named = [Named(file, reason="the file holds no object") for file in request.site_files.empty]
    named += [Named(place, reason=reason) for place, reason in request.unresolved().items()]
    if option.target == "existing":
        files = [file for name in request.values for file, _ in request.values[name].files]
        named += [Named(file, reason="an existing cluster is tested with its own values") for file in files]
    is_narrowed = narrows_cases(option) or bool(option.deselect)
    # What the user names in one option and deselects in another is left out on purpose.
    named += [entry for entry in _named_in_options(option, request, cases) if entry.cases or not is_narrowed]
    if option.explore_minutes:  # not every episode will run, but each check needs at least one
        episodes = defaultdict(list)
        for case in [case for case in cases if case.profile == EXPLORE]:
            episodes[f"{case.check.id}-{case.component}"].append(case.name)
        named += [Named(subject, tuple(names)) for subject, names in episodes.items()]
        cases = [case for case in cases if case.profile != EXPLORE]
    outside = tuple(
        name for name in PROFILES if name not in (*request.gate, CUSTOM, EXPLORE, "options") and is_gate(option)
    )
    names = tuple(case.name for case in cases)
    return RunPlan(names, tuple(named), is_sign_off=_is_sign_off(option, cases), left_out=outside)


def _is_sign_off(option: argparse.Namespace, cases: Sequence[Collected]) -> bool:
    """A run that picks a few hardware cases by name, as a rerun command does, is not a sign-off."""
    if option.target != "existing":
        return False
    selected = {case.check.id for case in cases if case.profile == HARDWARE}
    picks_some = option.keyword and {check.id for check in catalogue() if check.profile == HARDWARE} - selected
    return bool(option.remaining or (selected and not picks_some))


def _named_in_options(option: argparse.Namespace, request: Request, cases: Sequence[Collected]) -> Iterator[Named]:
    def named(subject: str, own: list[Collected], reason: str) -> Named:
        return Named(subject, tuple(case.name for case in own), "" if own else reason)

    in_stack = [name for name in request.stack.versions if option.stack and name not in request.stack.implied]
    in_settings = [] if option.target == "existing" else list(request.settings.components)
    for name in dict.fromkeys([*in_stack, *in_settings]):
        own = [case for case in cases if name in case.components | case.controllers]
        serves_all_cases = name == STOCK or Feature.OPERANDS in adapters()[name].features
        if own or (name in in_stack and not serves_all_cases):
            yield named(name, own, "--stack names it, and no selected case tests it")
    for profile in sorted(request.profiles) if option.gpu_profile not in (None, "all") else ():
        own = [case for case in cases if profile in (case.profile, case.check.profile)]
        yield named(profile, own, "--profile names it, and it has no case for this stack and these options")
    for scheme in sorted(request.devices) if option.gpu_devices not in (None, "all") else ():
        own = [case for case in cases if case.check.submits and (case.scheme or WHOLE.name) == scheme]
        yield named(scheme, own, "--devices names it, and no selected case has such devices")
    for configuration in request.configurations if option.gpu_configuration not in (None, "all") else ():
        own = [case for case in cases if (case.configuration or TUNED) == configuration]
        yield named(configuration, own, "--configuration names it, and no selected case runs in it")


def print_count(environment: Environment, cases: Sequence[Collected]) -> None:
    planned = sum(not _skip_reason(environment, case) for case in cases)
    rest = f"; {len(cases) - planned} more do not apply to this cluster" if planned < len(cases) else ""
    say(f"plan: {plural(planned, 'case')}{rest}")


def print_cases(environment: Environment, request: Request, cases: Sequence[Collected]) -> None:
    planned, skipped = defaultdict(list), defaultdict(list)
    for case in sorted(cases, key=lambda case: case.name):
        if reason := _skip_reason(environment, case):
            skipped[reason].append(case.name)
        else:
            planned[case.component].append("-".join(filter(None, (case.check.id, case.variant))))
    for component, names in planned.items():
        say(f"plan: {plural(len(names), 'case')} of {component}: {' '.join(names)}")
    for reason, names in skipped.items():
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        say(f"plan: not covered: {', '.join(names[:3])}{more}: {reason}")
    hardware = request.settings.hardware
    for what, setting, is_on in (("dcgmi diag", "dcgm_level", hardware.dcgm_level), ("NCCL", "nccl", hardware.nccl)):
        if not is_on:
            say(f"plan: not covered: {what}, without hardware.{setting}")


def _skip_reason(environment: Environment, case: Collected) -> str:
    try:
        require_needs(case.check, case.component, environment)
    except CannotRun as reason:
        return str(reason)
    return next((environment.absent[name] for name in case.controllers if name in environment.absent), "")
