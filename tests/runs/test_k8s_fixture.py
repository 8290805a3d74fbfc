"""pytest-kubernetes' fixture `k8s`."""

TESTS = '''
import pytest


@pytest.mark.check("OWN-001", components="kubernetes")
def test_in_a_check(k8s, cluster):
    """The manager MUST reach the run's cluster, and MUST NOT remove it."""
    k8s.reset()

    names = {node["metadata"]["name"] for node in k8s.kubectl(["get", "nodes"])["items"]}

    assert names == {node["metadata"]["name"] for node in cluster.nodes()}


def test_elsewhere(k8s):
    assert type(k8s).__name__ != "RunClusterManager"
'''


def test_a_check_gets_the_runs_cluster_and_another_test_gets_the_usual_manager(user):
    outcome = user.run(
        user.write("checks/test_own.py", TESTS),
        "--stack",
        "kubernetes",
        f"--k8s-kubeconfig-override={user.write('unused', '')}",
    )

    assert (outcome.code, outcome.statuses) == (0, {"OWN-001-kubernetes": "passed"})
    assert "2 passed" in outcome.output
