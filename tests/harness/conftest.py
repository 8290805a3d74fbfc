import contextlib
from dataclasses import replace

import pytest

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.harness.recorder import Recorder
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.scope import Scope
from gpu_conformance.traffic.pool import Pool
from gpu_conformance.traffic.scheduler import Scheduler


@pytest.fixture
def recorded(bare_cluster):
    """The stock scheduler, and the recorder of what is done with it."""
    with contextlib.closing(Cache(bare_cluster.api)) as cache:
        component = adapters()["kubernetes"]()
        recorder = Recorder(replace(bare_cluster, cache=cache), component)
        cluster = replace(bare_cluster, cache=cache, record=recorder.record)
        scheduler = Scheduler(component, Scope(cluster, component.name, {}), Pool(cluster, component))
        with recorder.listening():
            yield scheduler, recorder
        scheduler.scope.clear()
        scheduler.pool.restore()
