import copy
import dataclasses

import pytest

from gpu_conformance import Work, eventually
from gpu_conformance.cluster import objects
from gpu_conformance.cluster.cache import Cache
from gpu_conformance.cluster.kinds import NODE
from gpu_conformance.cluster.scope import Scope
from gpu_conformance.components.kubernetes import Kubernetes
from gpu_conformance.errors import Violation
from gpu_conformance.workloads.pool import Pool
from gpu_conformance.workloads.scheduler import Scheduler
from gpu_conformance.workloads.watchdog import Watchdog


@pytest.fixture
def watched(bare_cluster):
    cluster, component = dataclasses.replace(bare_cluster, cache=Cache(bare_cluster.api)), Kubernetes()
    scheduler = Scheduler(component, Scope(cluster, "watched", {}), Pool(cluster, component))
    watchdog = Watchdog(cluster, component, lambda: scheduler, lambda: ())
    with cluster.cache.listening(watchdog.hear):
        yield scheduler, watchdog
    scheduler.scope.clear()
    cluster.cache.close()


def test_a_node_that_the_cache_still_thinks_small_is_not_over_committed(watched, monkeypatch):
    scheduler, watchdog = watched
    cache, (name,) = scheduler.scope.cluster.cache, scheduler.pool.use(1)
    stale, get = copy.deepcopy(cache.get(NODE, name)), cache.get
    stale["status"]["allocatable"][objects.GPU] = "1"
    monkeypatch.setattr(cache, "get", lambda *key: stale if key[:2] == (NODE, name) else get(*key))

    assert scheduler.run(Work(gpus=2)).nodes == [name]
    watchdog.abort()


def test_a_binding_beyond_the_node_breaks_the_invariant_once(watched):
    scheduler, watchdog = watched
    submission = scheduler.prepare(Work(gpus=scheduler.pool.largest + 1))
    submission.template["spec"]["nodeName"] = scheduler.pool.nodes[0]

    eventually(scheduler.send(submission).has_failed)

    with pytest.raises(Violation, match=r"(?s)has 8 GPUs, and its pods hold 9.*What led there"):
        watchdog.abort()
    watchdog.abort()
