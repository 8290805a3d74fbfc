"""What a check does to a component is no fault of the component, and ends with the case."""

import pytest

CHECKS = '''
import time

import pytest

from gpu_conformance import Work, eventually
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import POD

KEY = "example.com/changed"


@pytest.mark.check("OWN-1", components="kueue")
def test_upgrade(component):
    """An upgrade MUST take effect."""
    component.upgrade({"controllerManager": {"manager": {"podAnnotations": {KEY: "yes"}}}})
    eventually(lambda: all(KEY in objects.annotations(pod) for pod in component.servers))


@pytest.mark.check("OWN-2", components="kueue")
def test_after_the_upgrade(component, scheduler):
    """The next case MUST have the run's values."""
    assert not [pod for pod in component.servers if KEY in objects.annotations(pod)]
    scheduler.run(Work()).lose_a_pod(wait=False)


@pytest.mark.check("OWN-3", components="kueue")
def test_restart_beside_a_replaced_pod(component, cluster):
    """A restart MUST end, although one of the old pods had been replaced already."""
    (old,) = component.servers
    cluster.api.patch(old, {"metadata": {"finalizers": ["example.com/linger"]}})
    cluster.api.delete(old)
    eventually(lambda: len(component.servers) == 2)

    component.restart(meanwhile=lambda: cluster.api.patch(old, {"metadata": {"finalizers": None}}))


@pytest.mark.check("OWN-4", components="kueue")
def test_disturbing_a_new_pod(component, cluster):
    """A pod that has just started MUST be disturbed too, and MUST NOT restart for it."""
    (pod,) = component.servers
    component.disturb(pod, "refuse")
    assert "refuse" in str(objects.annotations(cluster.api.get(POD, objects.name(pod), objects.namespace(pod))))
    time.sleep(2)
'''


@pytest.mark.usefixtures("embedded_only")
@pytest.mark.by_hand
def test_an_upgrade_is_undone_and_a_restart_counts_only_the_pods_that_are_wanted(user, kueue_build):
    outcome = user.run(user.write("test_changes.py", CHECKS), "--stack=kueue", "-n0")

    assert outcome.statuses == {f"OWN-{number}-kueue": "passed" for number in (1, 2, 3, 4)}
