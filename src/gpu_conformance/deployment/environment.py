"""A cluster with a stack in it, ready for cases."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.chart import Operands
from gpu_conformance.checks import Check
from gpu_conformance.deployment.demands import needs_real_nodes
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.deployment.worker import Worker
from gpu_conformance.errors import Unavailable
from gpu_conformance.kube.api_health import ApiHealth
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.model.features import Ability
from gpu_conformance.model.results import ClusterInfo, ComponentInfo
from gpu_conformance.progress import say
from gpu_conformance.sources.published import Release
from gpu_conformance.targets.base import Target
from gpu_conformance.traffic import neighbours
from gpu_conformance.traffic.nodes.probes import ProbeCache
from gpu_conformance.traffic.nodes.waves import ProbeScope
from gpu_conformance.traffic.site.applied import AppliedSite


@dataclass
class Environment:
    target: Target
    cluster: Cluster
    installations: dict[str, Installation]
    api_health: ApiHealth
    close: Callable[[], None]
    absent: dict[str, str] = field(default_factory=dict)  # why each missing component of the stack is missing
    on_demand: dict[str, Installation] = field(default_factory=dict)
    """The job controllers that no case has needed yet. In a worker's own cluster, the other components too."""
    compile: Callable[[str, Release], Release] = field(default=lambda _, release: release)
    stand_ins: Cluster | None = None
    """A view of the cluster whose pool is the stand-in nodes, if it has those as well as real ones."""
    worker: Worker | None = None
    """This process, if it shares the cluster with other workers."""
    site: AppliedSite | None = None
    """The user's site, which stays applied from one of its cases to the next."""
    info: ClusterInfo | None = None
    probe_scope: ProbeScope | None = None
    probe_cache: ProbeCache = field(default_factory=ProbeCache)
    """`info`, `probe_scope` and `probe_cache` serve the sign-off of an existing cluster."""
    problems: tuple[str, ...] = ()
    """Problems that were found before the first case, and that fail the run."""

    @property
    def gpus(self) -> Literal["fake", "real"]:
        return "real" if self.cluster.can(Ability.REAL_GPUS) else "fake"

    @contextlib.contextmanager
    def adapted_to(self, check: Check, component: str) -> Iterator[None]:
        """During one case, probe pods use its nodes. At its end, the time limits go back to what they were."""
        cache, limits = self.cluster.cache, self.cluster.limits
        followers = [item for item in self.installations.values() if not isinstance(item.component, Operands)]
        for follower in followers:
            follower.cluster = self.cluster_for(check, component)
        try:
            yield
        finally:
            cache.limits = limits
            for follower in followers:
                follower.cluster = self.cluster

    def adapt_limits(self, component: str) -> None:
        """Makes the time limits suit the scheduler's cycle in its present configuration."""
        if installation := self.installations.get(component):
            self.cluster.cache.limits = self.cluster.limits.for_cycle(installation.component.config.cycle_seconds)

    def load(self, wanted: list[Installation]) -> None:
        """Loads images. The fake GPU image gets all its names at once, or it would be copied to every node again."""
        charts = [(item.chart, item.release) for item in [*self.installations.values(), *wanted] if item.release]
        self.target.load(
            [image for installation in wanted if installation.release for image in installation.release.images],
            list({name: None for chart, release in charts for name in chart.simulated_images(release.version)}),
            [chart.namespace for chart, _ in charts],
        )

    def take_on(self, names: Collection[str]) -> list[Installation]:
        """Returns those of `names` that have yet to be installed. One that fails to compile becomes absent."""
        taken = []
        for name in [name for name in self.on_demand if name in names]:
            installation = self.on_demand.pop(name)
            try:
                if installation.release and installation.release.is_pending:
                    installation.release = self.compile(name, installation.release)
                    installation.info = replace(installation.info, digest=installation.release.digest)
            except Unavailable as error:
                say(f"leaving out {name}: {error}")
                self.absent[name] = str(error)
                continue
            self.installations[name] = installation
            taken.append(installation)
        return taken

    def add_crowd(self) -> None:
        with self.worker.lock("crowd") if self.worker else contextlib.nullcontext():
            neighbours.add_crowd(self.cluster)

    def go_alone(self) -> None:
        if self.worker:
            self.worker.go_alone()

    def stop_real_agents(self) -> None:
        """Another worker, or an earlier run on a kept cluster, may have started them."""
        for agents in registry.real_agents().values():
            provider = self.installations.get(agents.provider)
            if provider and provider.release and agents.are_running(self.cluster):
                self.go_alone()
                if agents.are_running(self.cluster):
                    agents.stop(provider)

    def remove_site(self) -> None:
        site, self.site = self.site, None
        if site:
            site.remove()

    def cluster_for(self, check: Check, component: str) -> Cluster:
        return self.cluster if self.stand_ins is None or needs_real_nodes(check, component) else self.stand_ins

    def components(self) -> dict[str, ComponentInfo]:
        """Leaves out a component that has not been compiled, because its digest is not known."""
        ready = {name: item for name, item in self.on_demand.items() if not (item.release and item.release.is_pending)}
        present = {name: item.described() for name, item in (self.installations | ready).items()}
        return present | {name: ComponentInfo("", "none", absent=reason) for name, reason in self.absent.items()}
