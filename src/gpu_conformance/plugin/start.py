"""Plans and prepares the run once, and then brings up a cluster in each process that runs cases."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pytest

from gpu_conformance.adapter.chart import TUNED
from gpu_conformance.adapter.registry import adapters, controllers
from gpu_conformance.checks import catalogue
from gpu_conformance.deployment import clusters, existing, fake_nodes, local, plan
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.node_choice import Access
from gpu_conformance.deployment.plan import Request
from gpu_conformance.deployment.preflight import Load
from gpu_conformance.deployment.workers import Worker
from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.errors import BadInput, CannotRun, ConformanceError
from gpu_conformance.harness.needs import require_needs
from gpu_conformance.model.features import Feature
from gpu_conformance.model.results import Named, RunPlan
from gpu_conformance.plugin.items import Collected, demand_of
from gpu_conformance.plugin.options import is_gate, narrows_cases
from gpu_conformance.profiles import CUSTOM, EXPLORE, GATE, HARDWARE, PROFILES
from gpu_conformance.progress import say
from gpu_conformance.report.overview import plural
from gpu_conformance.settings import STOCK

Tests = Sequence[Collected | None]
"""What pytest will run. None stands for a test that is not a check."""


@dataclass(frozen=True)
class Prepared:
    target: str
    plan: plan.Plan
    warnings: Sequence[str] = ()
    real_pools: int = 0
    """If some cases get stand-in nodes, this many copies of the pool have real nodes."""


def shares_cluster(config: pytest.Config, target: str) -> bool:
    """On embedded, only smoke runs share a cluster: they are too short to be worth installing a component twice."""
    return target != "embedded" or (config.option.markexpr.strip() == "smoke" and not config.option.gpu_configuration)


def choose_workers(option: argparse.Namespace, request: plan.Request, tests: Tests) -> int:
    """Returns 0 where workers would change the run: they divide an existing cluster, and cannot share a kept one."""
    is_open = getattr(option, "numprocesses", 0) is None and option.dist == "no"
    is_watched = option.usepdb or option.trace or option.capture == "no" or getattr(option, "stepwise", False)
    if not is_open or is_watched or request.target == "existing" or not all(tests):
        return 0
    try:
        target = plan.local_target(request.target)
        load = _load(target.name, request, tests)
        if all(case.check.site for case in tests if case) or (target.name == "kind" and request.switches_configuration):
            return 0
        return 0 if clusters.is_any_kept(target.name) else load.workers(target.machine(request.settings))
    except ConformanceError:  # `prepare` gets the same error, and reports it
        return 0


def prepare(request: plan.Request, tests: Tests, workers: int) -> Prepared:
    """Checks the machine, prints the plan, and gets what the cluster needs."""
    cases = [case for case in tests if case]
    pace = plural(workers, "worker") if workers else "one at a time"
    if request.target == "existing":
        say(f"plan: {pace}, on an existing cluster")
        return Prepared(request.target, plan.Plan())
    target = plan.local_target(request.target)
    if workers and target.name == "kind" and request.switches_configuration:
        raise BadInput("workers share a kind cluster, so they cannot run several configurations; leave out -n")
    load, machine = _load(target.name, request, tests), target.machine(request.settings)
    for warning in (warnings := load.warnings(machine, workers)):
        say(f"warning: {warning}")
    say(f"plan: {plural(len(cases), 'case')}, {pace}, on {target.name}")
    named = request.stack.versions.keys() & controllers().keys() if request.stack.named else set()
    needs = [case.components | (named if case.profile == EXPLORE else case.controllers) for case in cases]
    wanted = plan.obtain(request, target, request.with_providers(set().union(*needs)))
    obtained = wanted.releases | wanted.controllers
    releases = [f"{name} {release.version} ({release.source})" for name, release in obtained.items()]
    lost = sum(not wanted.absent.keys().isdisjoint(components) for components in needs)
    skips = f"; {plural(lost, 'case')} will be skipped, for lack of a component" if lost else ""
    kubernetes = f"kubernetes {request.settings.kubernetes or ''}".strip()
    say(f"plan: {', '.join([kubernetes, *releases])}{skips}")
    target.pull(request.settings)
    return Prepared(target.name, wanted, warnings, load.real_pools(workers) if load.stand_in_cases else 0)


def _load(target: str, request: plan.Request, tests: Tests) -> Load:
    cases = [case for case in tests if case]
    pools = fake_nodes.pools_of({name for case in cases for name in case.components})
    is_all_real = target != "kind" or request.real_nodes or clusters.is_any_kept(target)
    stand_in_cases = 0 if is_all_real else sum(not demand_of(case).real_nodes for case in cases)
    return Load(target, request.settings, len(pools) - 1, len(cases), stand_in_cases)


def bring_up(
    config: pytest.Config, request: plan.Request, prepared: Prepared, tests: Tests, worker: Worker | None
) -> Environment:
    option, wanted, request = config.option, prepared.plan, replace(request, target=prepared.target)
    if request.target == "existing":
        access = Access(option.kubeconfig, option.context, option.disruptive, option.dry_run)
        access = replace(access, nodes=option.gpu_nodes, remaining=option.remaining)
        if worker:
            access = replace(access, worker=(worker.seat, worker.count), agree=worker.agree)
        return existing.attach(request, access, [(case.check, case.component, case.form) for case in tests if case])
    target = plan.local_target(request.target, check=False)
    reuse = not option.upgrade_to and not request.switches_configuration
    if worker and shares_cluster(config, request.target):
        return local.bring_up_shared(target, request, wanted, worker, reuse=reuse)
    if worker:
        lane = request.with_providers(worker.lane(list(map(demand_of, tests))))
        wanted = replace(wanted, releases={name: wanted.releases[name] for name in wanted.releases if name in lane})
    stand_ins = request.settings.pool.nodes if prepared.real_pools else []
    if stand_ins and all(case.check.site for case in tests if case):
        request = request.with_nodes(stand_ins[:1])  # a site may have many nodes, and none needs to be real
    return local.bring_up(target, request, wanted, reuse=reuse, stand_ins=stand_ins)


def plan_of(option: argparse.Namespace, request: Request, cases: Sequence[Collected]) -> RunPlan:
    named = [Named(file, reason="the file holds no object") for file in request.site_files.empty]
    if option.target == "existing":
        files = [str(file) for name in request.values for file, _ in request.values[name].files]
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
    outside = tuple(name for name in PROFILES if name not in (*GATE, CUSTOM, EXPLORE, "options") and is_gate(option))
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

    in_stack = list(request.stack.versions) if option.stack else []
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
