"""The scale check at a small size, on the stock scheduler."""

import contextlib
import dataclasses

import pytest

from gpu_conformance import Work
from gpu_conformance.components.kubernetes.adapter import Kubernetes
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import NODE, POD
from gpu_conformance.kube.scope import Scope
from gpu_conformance.model.limits import Limits
from gpu_conformance.model.violations import Violated
from gpu_conformance.rules.charges import workload_of
from gpu_conformance.traffic.backlog import Backlog
from gpu_conformance.traffic.fleet import count_down, stand_in_nodes
from gpu_conformance.traffic.pool import Pool
from gpu_conformance.traffic.scheduler import Scheduler

pytestmark = pytest.mark.usefixtures("embedded_only")


@pytest.fixture
def scheduler(bare_cluster):
    with contextlib.closing(Cache(bare_cluster.api)) as cache:
        cluster, component = dataclasses.replace(bare_cluster, cache=cache), Kubernetes()
        scheduler = Scheduler(component, Scope(cluster, "scale", {}), Pool(cluster, component))
        yield scheduler
        scheduler.scope.clear()


def test_run_reports_its_figures(run_suite):
    outcome = run_suite("--stack", "kubernetes", "-m", "scale", settings={"scale": {"nodes": 20, "pods": 200}})

    assert (outcome.code, outcome.statuses) == (0, {"SCALE-001-kubernetes": "passed"})
    figures = outcome.case("SCALE-001-kubernetes")["extra"]["measurements"]
    assert figures.items() >= {"nodes": 20, "pods": 200, "gpu_share_in_use": 1}.items()
    assert figures.keys() >= {"pods_bound_per_second", "seconds_to_bind_p50", "seconds_to_bind_p99"}
    assert "Pods bound per second" in (outcome.report_dir / "index.html").read_text()


def test_backlog_that_cannot_run_fails_and_leaves_nothing(scheduler, monkeypatch):
    api, pool = scheduler.scope.cluster.api, list(scheduler.pool.nodes)
    before = sorted(map(objects.name, api.items(NODE)))

    with pytest.raises(Violated, match=r"(?s)0 of 10 pods have run.*unbound"), stand_in_nodes(scheduler, 4) as fleet:
        backlog = Backlog(scheduler, dataclasses.replace(fleet, selector={"no-such": "label"}))
        with backlog.submitted(10), monkeypatch.context() as patch:
            count_down("the cache has them", backlog._cache, lambda: 10 - len(backlog._alive), str)
            patch.setattr(backlog._cache, "limits", Limits(timer=0.2))
            backlog.drain()

    assert sorted(map(objects.name, api.items(NODE))) == before
    assert api.items(POD, scheduler.scope.namespace) == []
    assert scheduler.pool.nodes == pool


def test_indexes_follow_pods_as_they_are_bound_and_go(scheduler):
    cache, (node,) = scheduler.scope.cluster.cache, scheduler.pool.use(1)

    def on(name):
        found = cache.lookup(POD, objects.node_of, name)
        return [pod for pod in found if objects.namespace(pod) == scheduler.scope.namespace]

    assert on(node) == []
    work = scheduler.run(Work())
    with cache.changed:
        assert on(node) == cache.lookup(POD, workload_of, work.name) == scheduler.scope.pods() != []
        assert on("") == []

    work.delete()
    assert on(node) == cache.lookup(POD, workload_of, work.name) == []
