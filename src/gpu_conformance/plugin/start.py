"""Prepares the run once, and then brings up a cluster in each process that runs cases."""

import argparse
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pytest

from gpu_conformance import commands
from gpu_conformance.adapter.registry import controllers
from gpu_conformance.deployment import clusters, existing, fake_nodes, local, plan
from gpu_conformance.deployment.demands import needs_real_nodes
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.node_choice import Access
from gpu_conformance.deployment.preflight import Load
from gpu_conformance.deployment.worker import Worker
from gpu_conformance.errors import BadInput, ConformanceError
from gpu_conformance.plugin.items import Collected
from gpu_conformance.plugin.options import is_watched
from gpu_conformance.profiles import EXPLORE
from gpu_conformance.progress import say
from gpu_conformance.report.overview import plural

Tests = Sequence[Collected | None]
"""What pytest will run. None stands for a test that is not a check."""


@dataclass(frozen=True)
class Prepared:
    target: str
    plan: plan.Plan
    warnings: Sequence[str] = ()
    real_pools: int = 0
    """How many copies of the pool a shared cluster has, beside any stand-in nodes."""
    has_stand_ins: bool = False


def shares_cluster(config: pytest.Config, target: str) -> bool:
    """On embedded, only smoke runs share a cluster: they are too short to be worth installing a component twice."""
    return target != "embedded" or (config.option.markexpr.strip() == "smoke" and not config.option.gpu_configuration)


def choose_workers(option: argparse.Namespace, request: plan.Request, tests: Tests) -> int:
    """Returns 0 where workers would change the run: they divide an existing cluster, and cannot share a kept one."""
    is_open = getattr(option, "numprocesses", 0) is None and option.dist == "no"
    if not is_open or is_watched(option) or request.target == "existing" or not all(tests):
        return 0
    try:
        target = plan.local_target(request.target)
        load = _load(target.name, request, tests)
        if all(case.check.site for case in tests if case) or (target.name == "kind" and request.switches_configuration):
            return 0
        return 0 if clusters.is_any_kept(target.name) else load.workers(target.machine(request.settings))
    except ConformanceError:  # `prepare` gets the same error, and reports it
        return 0


def prepare(config: pytest.Config, request: plan.Request, tests: Tests, workers: int) -> Prepared:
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
    load = replace(load, is_size_given=not config.option.gpu_chose_workers)
    for warning in (warnings := load.warnings(machine, workers, may_reuse=clusters.is_any_kept(target.name))):
        say(f"warning: {warning}")
    say(f"plan: {plural(len(cases), 'case')}, {pace}, on {target.name}")
    named = request.stack.versions.keys() & controllers().keys() if request.stack.named else set()
    needs = [case.components | (named if case.profile == EXPLORE else case.controllers) for case in cases]
    may_defer = bool(workers) and not shares_cluster(config, target.name)
    with commands.background() as threads:
        tools = threads.apply_async(target.pull, [request.settings])
        wanted = plan.obtain(request, target, request.with_providers(set().union(*needs)), may_defer=may_defer)
        tools.get()
    obtained = wanted.releases | wanted.controllers
    releases = [f"{name} {release.version} ({release.source})" for name, release in obtained.items()]
    lost = sum(not wanted.absent.keys().isdisjoint(components) for components in needs)
    skips = f"; {plural(lost, 'case')} will be skipped, for lack of a component" if lost else ""
    kubernetes = f"kubernetes {request.settings.kubernetes or ''}".strip()
    say(f"plan: {', '.join([kubernetes, *releases])}{skips}")
    return Prepared(target.name, wanted, warnings, load.real_pools(workers), bool(load.stand_in_cases))


def _load(target: str, request: plan.Request, tests: Tests) -> Load:
    cases = [case for case in tests if case]
    pools = fake_nodes.pools_of({name for case in cases for name in case.components})
    is_all_real = target != "kind" or request.real_nodes or clusters.is_any_kept(target)
    stand_in_cases = 0 if is_all_real else sum(not needs_real_nodes(case.check, case.component) for case in cases)
    # Real agents restart several times in a case. On a shared cluster their cases run alone, so no worker would help.
    slow = sum(bool(case.check.agents) for case in cases) if target == "embedded" else 0
    return Load(target, request.settings, len(pools) - 1, len(cases) + slow, stand_in_cases)


def bring_up(
    config: pytest.Config, request: plan.Request, prepared: Prepared, tests: Tests, worker: Worker | None
) -> Environment:
    option, request = config.option, replace(request, target=prepared.target)
    if request.target == "existing":
        access = Access(option.kubeconfig, option.context, option.disruptive, option.dry_run)
        access = replace(access, nodes=option.gpu_nodes, remaining=option.remaining)
        if worker:
            access = replace(access, worker=(worker.seat, worker.count), agree=worker.agree)
        return existing.attach(request, access, [(case.check, case.component, case.form) for case in tests if case])
    environment = _bring_up_local(config, request, prepared, tests, worker)
    if option.crowded:
        with contextlib.ExitStack() as undo:
            undo.callback(environment.close)
            environment.add_crowd()
            undo.pop_all()
    return environment


def _bring_up_local(
    config: pytest.Config, request: plan.Request, prepared: Prepared, tests: Tests, worker: Worker | None
) -> Environment:
    option, wanted, target = config.option, prepared.plan, plan.local_target(request.target, check=False)
    reuse = not (option.upgrade_to or request.switches_configuration or option.crowded or option.explore_minutes)
    if worker and shares_cluster(config, request.target):
        return local.bring_up_shared(target, request, wanted, worker, reuse=reuse)
    if worker:  # it installs the other components as its cases need them
        return local.bring_up(target, request, wanted, reuse=reuse, first=request.with_providers([]))
    stand_ins = request.settings.pool.nodes if prepared.has_stand_ins else []
    if stand_ins and all(case.check.site for case in tests if case):
        request = request.with_nodes(stand_ins[:1])  # a site may have many nodes, and none needs to be real
    return local.bring_up(target, request, wanted, reuse=reuse, stand_ins=stand_ins)
