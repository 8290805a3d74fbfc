"""The fixtures that a check can take."""

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from gpu_conformance.adapter.agents import Agents
    from gpu_conformance.explore.world import World
    from gpu_conformance.harness.case_run import CaseRun
    from gpu_conformance.harness.component import ComponentUnderTest
    from gpu_conformance.harness.foreign_jobs import ForeignJobs
    from gpu_conformance.kube.handle import Cluster
    from gpu_conformance.model.site import SiteJob, SiteQueue
    from gpu_conformance.settings import Settings
    from gpu_conformance.traffic.backlog import Backlog
    from gpu_conformance.traffic.node_pool import NodePool
    from gpu_conformance.traffic.nodes.health import Health
    from gpu_conformance.traffic.nodes.probes import Probes
    from gpu_conformance.traffic.pool import Pool
    from gpu_conformance.traffic.scheduler import Scheduler
    from gpu_conformance.traffic.shares import Shares
    from gpu_conformance.traffic.site.capacities import Capacities
    from gpu_conformance.traffic.site.run import SiteRun
    from gpu_conformance.traffic.topology import Topology
    from gpu_conformance.traffic.volumes import Volumes

CASE_RUN = pytest.StashKey["CaseRun"]()


@pytest.fixture(autouse=True)
def conformance_case(request: pytest.FixtureRequest) -> Iterator["CaseRun | None"]:
    """Sets a check's case up, and tears it down. For any other test it does nothing."""
    cases = request.config.pluginmanager.get_plugin("gpu-conformance-cases")
    if cases and hasattr(request, "param"):
        yield from cases.set_up(request.node)
    else:
        yield None


@pytest.fixture
def case_run(conformance_case: "CaseRun | None") -> "CaseRun":
    """The running case. It is not public."""
    if conformance_case is None:
        pytest.fail("this fixture is for tests that are marked with @pytest.mark.check", pytrace=False)
    return conformance_case


@pytest.fixture
def component(case_run: "CaseRun") -> "ComponentUnderTest":
    """The component under test."""
    return case_run.component


@pytest.fixture
def cluster(case_run: "CaseRun") -> "Cluster":
    """The API and the watch cache."""
    return case_run.cluster


@pytest.fixture
def pool(case_run: "CaseRun") -> "Pool":
    """The GPU nodes that the case may use."""
    return case_run.pool


@pytest.fixture
def scheduler(case_run: "CaseRun") -> "Scheduler":
    """Submits workloads and creates queues for the component under test."""
    return case_run.scheduler()


@pytest.fixture
def job_kind(case_run: "CaseRun") -> str:
    """The job kind of this case, out of the check's `kinds`."""
    return case_run.job_kind


@pytest.fixture
def topology(scheduler: "Scheduler") -> "Topology":
    """Puts the pool's nodes into racks and blocks."""
    from gpu_conformance.traffic.topology import Topology

    return Topology(scheduler)


@pytest.fixture
def shares(scheduler: "Scheduler") -> "Shares":
    """Queues that compete for the pool by their weights."""
    from gpu_conformance.traffic.shares import Shares

    return Shares(scheduler)


@pytest.fixture
def episode(request: pytest.FixtureRequest, episode_seed: int) -> Callable[..., None]:
    """Plays the generated episode of this case. `varying` may be `fields` or `values`."""
    exploring = request.config.pluginmanager.get_plugin("gpu-conformance-exploring")
    assert exploring
    return functools.partial(exploring.play, request.node, episode_seed)


@pytest.fixture
def explorer(case_run: "CaseRun") -> "World":
    """Plays a given episode."""
    from gpu_conformance.explore.world import World

    return World(case_run)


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
    from gpu_conformance.traffic.volumes import Volumes

    return Volumes(scheduler.scope, scheduler.pool)


@pytest.fixture
def health(case_run: "CaseRun", settings: "Settings") -> "Health":
    """The health of every GPU node, according to its Node object and its exporter."""
    from gpu_conformance.traffic.nodes.health import Health

    return Health(case_run.cluster, settings.hardware, case_run.by_node.extend)


@pytest.fixture
def probes(case_run: "CaseRun", settings: "Settings") -> "Probes":
    """Runs programs on every idle GPU node."""
    if not case_run.check.probes:
        pytest.fail("this fixture is for checks that are hardware_only", pytrace=False)
    return case_run.probes(settings.hardware)


@pytest.fixture
def autoscaler(case_run: "CaseRun", scheduler: "Scheduler") -> "NodePool":
    """An empty pool of Karpenter's, beside nodes that offer no GPUs. It is not public."""
    from gpu_conformance.adapter.autoscaling import Autoscaler
    from gpu_conformance.traffic.node_pool import NodePool

    components = (case_run.environment.installations[name].component for name in case_run.check.with_components)
    pool = NodePool(next(component for component in components if isinstance(component, Autoscaler)), scheduler)
    case_run.component.afterwards(pool.remove)
    return pool


@pytest.fixture
def operator(case_run: "CaseRun") -> object:
    """The policy and the operands of a component that provides GPUs."""
    return case_run.operator()


@pytest.fixture
def agents(case_run: "CaseRun") -> "Agents | None":
    """NVIDIA's real node agents on the pool's one node, with the suite's configurations. It is not public."""
    return case_run.agents


@pytest.fixture
def agents_as_given(case_run: "CaseRun") -> "Agents | None":
    """NVIDIA's real node agents on one node of each kind, with the user's configurations. It is not public."""
    return case_run.agents


@pytest.fixture
def foreign_jobs(case_run: "CaseRun", scheduler: "Scheduler") -> "ForeignJobs":
    """Submits other projects' job kinds to an admission controller."""
    from gpu_conformance.harness.foreign_jobs import ForeignJobs

    return ForeignJobs(case_run, scheduler)


@pytest.fixture
def backlog(scheduler: "Scheduler") -> "Callable[[int, int], AbstractContextManager[Backlog]]":
    """`with backlog(nodes, pods)` adds that many nodes, and submits that many pods."""
    from gpu_conformance.traffic.backlog import on_new_nodes

    return functools.partial(on_new_nodes, scheduler)


@pytest.fixture
def longest_node(case_run: "CaseRun", scheduler: "Scheduler") -> str:
    """Makes the pool one new node, whose name has the greatest length allowed. It is not public."""
    from gpu_conformance.fakenode.names import LONGEST_NAME
    from gpu_conformance.traffic.fleet import stand_in_nodes

    with ExitStack() as held:
        (name,) = held.enter_context(stand_in_nodes(scheduler, 1, LONGEST_NAME)).nodes
        case_run.component.afterwards(held.pop_all().close)
    return name


@pytest.fixture
def site(case_run: "CaseRun") -> "SiteRun":
    """The user's queues, applied to the cluster, and their jobs."""
    if not case_run.site:
        pytest.fail("the fixture site needs `site.queues` or `site.jobs` in the settings", pytrace=False)
    return case_run.site


@pytest.fixture
def guaranteed_queue(site: "SiteRun") -> "SiteQueue":
    """Makes a case of each queue that takes work and has GPUs of its own."""
    return site.queue


@pytest.fixture
def guaranteed_queues(site: "SiteRun") -> "list[SiteQueue]":
    return site.plan.guaranteed


@pytest.fixture
def limited_queue(site: "SiteRun") -> "SiteQueue":
    """Makes a case of each queue whose limit is less than the pool."""
    return site.queue


@pytest.fixture
def lenders(site: "SiteRun") -> "list[SiteQueue]":
    """The queues that lend GPUs, and whose policy is to take them back."""
    return site.plan.lenders


@pytest.fixture
def measured_queue(site: "SiteRun") -> "SiteQueue":
    """Makes a case of each queue that takes work."""
    return site.queue


@pytest.fixture
def rival_queues(site: "SiteRun") -> "list[SiteQueue]":
    """The queues that take work, if there are several."""
    return site.plan.leaves


@pytest.fixture
def capacities(site: "SiteRun", pool: "Pool") -> "Capacities":
    """Measures what the site's queues can get of each resource."""
    from gpu_conformance.traffic.site.capacities import Capacities

    pool.require_given_size()
    return Capacities(site, pool)


@pytest.fixture
def site_job(site: "SiteRun", pool: "Pool") -> "SiteJob":
    """Makes a case of each job."""
    pool.require_given_size()
    return site.job
