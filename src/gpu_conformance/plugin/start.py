"""From pytest's options to a cluster for this process, which may be one of xdist's workers."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

import pytest

from gpu_conformance.checks import Check
from gpu_conformance.deployment import existing, local, plan, sharing
from gpu_conformance.deployment.bench import Bench
from gpu_conformance.deployment.lanes import Demand
from gpu_conformance.deployment.sharing import Worker
from gpu_conformance.plugin.items import case_of


def worker_of(config: pytest.Config) -> Worker | None:
    if not (given := getattr(config, "workerinput", None)):
        return None
    folder, has_lanes = given["gpu_conformance"]
    return Worker(int(given["workerid"].removeprefix("gw")), given["workercount"], Path(folder), has_lanes)


def demands(items: Sequence[pytest.Item]) -> list[Demand]:
    return [Demand.of(*case) if (case := case_of(item)) else Demand() for item in items]


def shares_cluster(config: pytest.Config, target: str) -> bool:
    """The smoke cases are over too soon to repay a second installation of a component."""
    return target != "embedded" or config.option.markexpr.strip() == "smoke"


def bring_up(config: pytest.Config, request: plan.Request, items: Sequence[pytest.Item]) -> Bench:
    """`request.target` is no longer `auto`."""
    option, worker = config.option, worker_of(config)
    cases: list[tuple[Check, str]] = [case for item in items if (case := case_of(item))]
    if worker and shares_cluster(config, request.target):
        config.pluginmanager.register(_Turns(worker))
    if request.target == "existing":
        access = existing.Access(option.kubeconfig, option.context, option.disruptive, option.dry_run)
        if worker:
            access = replace(access, worker=(worker.seat, worker.count), agree=worker.agree)
        return existing.attach(request, access, cases)
    target = plan.local_target(request.target, check=False)
    wanted = plan.obtain(request, {name for check, component in cases for name in (component, *check.beside)})
    if worker and shares_cluster(config, request.target):
        return sharing.bring_up(target, request, wanted, worker, reuse=not option.upgrade_to)
    if worker:
        lane = worker.lane(demands(items))
        wanted.releases = {name: release for name, release in wanted.releases.items() if name in lane}
    return local.bring_up(target, request, wanted, reuse=not option.upgrade_to)


class _Turns:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        if not (case := case_of(item)):
            return (yield)
        with self._worker.turn(*case):
            return (yield)
