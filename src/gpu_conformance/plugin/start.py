"""From the selected cases to a plan, once; and from the plan to a cluster, in each process that runs cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pytest

from gpu_conformance.adapter.registry import controllers
from gpu_conformance.deployment import clusters, existing, fake_nodes, local, plan, sharing
from gpu_conformance.deployment.access import Access
from gpu_conformance.deployment.demands import Demand
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.preflight import Load
from gpu_conformance.deployment.worker import Worker
from gpu_conformance.errors import BadInput, ConformanceError
from gpu_conformance.plugin.items import Collected, demand_of
from gpu_conformance.profiles import EXPLORE
from gpu_conformance.progress import say
from gpu_conformance.report.overview import plural

Tests = Sequence[Collected | None]
"""What pytest will run. None stands for a test that is no case."""


@dataclass(frozen=True)
class Prepared:
    target: str
    plan: plan.Plan
    warnings: Sequence[str] = ()
    real_pools: int = 0
    """Where cases get stand-in nodes beside real ones: how many copies of the pool are real."""


def demands(tests: Tests) -> list[Demand]:
    return list(map(demand_of, tests))


def shares_cluster(config: pytest.Config, target: str) -> bool:
    """The smoke cases are over too soon to repay a second installation of a component."""
    return target != "embedded" or (config.option.markexpr.strip() == "smoke" and not config.option.gpu_configuration)


def choose_workers(request: plan.Request, tests: Tests) -> int:
    """None where they would change the run: they divide an existing cluster's nodes, and cannot all use a kept one."""
    if request.target == "existing" or not all(tests):
        return 0
    try:
        target = plan.local_target(request.target)
        load = _load(target.name, request, tests)
        if all(case.check.site for case in tests if case) or (target.name == "kind" and request.switches_configuration):
            return 0
        return 0 if clusters.is_any_kept(target.name) else load.workers(target.machine(request.settings))
    except ConformanceError:  # `prepare` meets it again, and reports it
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
    releases = [
        f"{name} {each.version} ({each.source})" for name, each in (wanted.releases | wanted.controllers).items()
    ]
    lost = sum(not wanted.absent.keys().isdisjoint(each) for each in needs)
    skips = f"; {plural(lost, 'case')} will be skipped, for lack of a component" if lost else ""
    kubernetes = f"kubernetes {request.settings.kubernetes or ''}".strip()
    say(f"plan: {', '.join([kubernetes, *releases])}{skips}")
    target.pull(request.settings)
    return Prepared(target.name, wanted, warnings, load.real_pools(workers) if load.stand_in_cases else 0)


def _load(target: str, request: plan.Request, tests: Tests) -> Load:
    cases = [case for case in tests if case]
    pools = fake_nodes.pools_of({name for case in cases for name in case.components})
    is_all_real = target != "kind" or request.real_nodes or clusters.is_any_kept(target)
    stand_in_cases = 0 if is_all_real else sum(not each.real_nodes for each in demands(cases))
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
        return sharing.bring_up(target, request, wanted, worker, reuse=reuse)
    if worker:
        lane = request.with_providers(worker.lane(demands(tests)))
        wanted = replace(wanted, releases={name: each for name, each in wanted.releases.items() if name in lane})
    stand_ins = request.settings.pool.nodes if prepared.real_pools else []
    if stand_ins and all(
        case.check.site for case in tests if case
    ):  # a site may have many nodes, and needs no real one
        pool = request.settings.pool.model_copy(update={"nodes": stand_ins[:1]})
        request = replace(request, settings=request.settings.model_copy(update={"pool": pool}))
    return local.bring_up(target, request, wanted, reuse=reuse, stand_ins=stand_ins)
