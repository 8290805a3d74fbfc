import time

import pytest

from gpu_conformance.kube.api import Unreachable
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.connect import connect
from gpu_conformance.kube.pulse import Pulse
from gpu_conformance.model.limits import Limits


def test_a_planned_outage_is_no_failure_of_the_cluster(bare_cluster, monkeypatch, until):
    monkeypatch.setattr(Pulse, "_answers", lambda _: False)
    cache = Cache(connect(bare_cluster.kubeconfig), Limits(react=0.2))
    pulse = Pulse(cache)
    until("it is silent", lambda: pulse._silence > 0.1)
    with pytest.raises(Unreachable):
        pulse.abort()

    with pulse.planned_outage():
        time.sleep(0.2)
        pulse.abort()
        monkeypatch.undo()

    assert pulse.from_now()() == ""
    cache.close()
