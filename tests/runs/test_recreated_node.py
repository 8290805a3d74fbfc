"""Volcano forgets the pods of a deleted node until they change, which must not reach the next case."""

import pytest

CHECKS = '''
import pytest

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import POD
from gpu_conformance.traffic.fake_nodes import TOUCHED


@pytest.mark.check("OWN-1", components="kubernetes")
def test_node_is_deleted(pool, cluster):
    """A node MUST come back."""
    for name, node in zip(("on-it", "elsewhere"), pool.nodes):
        spec = {"nodeName": node, "containers": [{"name": "main", "image": "agent"}]}
        cluster.api.create(POD.new(name, "default", spec=spec))
    with pool.absent(pool.nodes[0]):
        pass


@pytest.mark.check("OWN-2", components="kubernetes")
def test_next_case(cluster):
    """The pods that outlasted the case MUST have changed since their node came back."""
    touched = [objects.name(pod) for pod in cluster.api.items(POD, "default") if TOUCHED in objects.annotations(pod)]
    assert touched == ["on-it"]
'''


@pytest.mark.usefixtures("embedded_only")
def test_pods_that_outlast_the_case_are_touched(user):
    outcome = user.run(user.write("test_nodes.py", CHECKS), "--stack=kubernetes", "-n0")

    assert outcome.statuses == {"OWN-1-kubernetes": "passed", "OWN-2-kubernetes": "passed"}
