import time

import pytest

from gpu_conformance.kube.api import Unreachable
from gpu_conformance.kube.api_health import ApiHealth
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.connect import connect
from gpu_conformance.model.limits import Limits


def test_a_planned_outage_is_no_failure_of_the_cluster(bare_cluster, monkeypatch, until):
    monkeypatch.setattr(ApiHealth, "_answers", lambda _: False)
    cache = Cache(connect(bare_cluster.kubeconfig), Limits(react=0.2))
    api_health = ApiHealth(cache)
    until("it is silent", lambda: api_health._silence > 0.1)
    with pytest.raises(Unreachable):
        api_health.abort()

    with api_health.planned_outage():
        time.sleep(0.2)
        api_health.abort()
        monkeypatch.undo()

    assert api_health.outage_since_now()() == ""
    cache.close()
