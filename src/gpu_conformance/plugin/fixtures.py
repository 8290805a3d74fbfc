"""What a check can ask for."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from gpu_conformance.cluster.handle import Cluster
    from gpu_conformance.settings import Settings
    from gpu_conformance.trial import Trial
    from gpu_conformance.workloads.pool import Pool
    from gpu_conformance.workloads.scheduler import Scheduler
    from gpu_conformance.workloads.volumes import Volumes

TRIAL = pytest.StashKey["Trial"]()


@pytest.fixture
def component(request: pytest.FixtureRequest) -> "Trial":
    """The component under test."""
    if TRIAL not in request.node.stash:
        pytest.fail("this fixture is for tests that are marked with @pytest.mark.check", pytrace=False)
    trial: Trial = request.node.stash[TRIAL]
    return trial


@pytest.fixture
def cluster(component: "Trial") -> "Cluster":
    """The API and the watch cache."""
    return component.cluster


@pytest.fixture
def pool(component: "Trial") -> "Pool":
    """The GPU nodes that the case may use."""
    return component.pool


@pytest.fixture
def scheduler(component: "Trial") -> "Scheduler":
    """Takes work and queues, for the component under test."""
    return component.scheduler()


@pytest.fixture
def settings(request: pytest.FixtureRequest) -> "Settings":
    """The run's settings."""
    session = request.config.pluginmanager.get_plugin("gpu-conformance-session")
    assert session
    found: Settings = session.request().settings
    return found


@pytest.fixture
def volumes(scheduler: "Scheduler") -> "Volumes":
    """A stand-in volume provisioner."""
    from gpu_conformance.workloads.volumes import Volumes

    return Volumes(scheduler.scope, scheduler.pool)
