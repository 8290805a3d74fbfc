"""A cluster with a stack in it, ready for cases."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from gpu_conformance.checks import Check
from gpu_conformance.deployment.demands import needs_real_nodes
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.kube.api_health import ApiHealth
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.model.results import ClusterInfo, ComponentInfo
from gpu_conformance.traffic.nodes.probes import ProbeCache
from gpu_conformance.traffic.nodes.waves import ProbeScope
from gpu_conformance.traffic.site.applied import AppliedSite


@dataclass
class Environment:
    target: str
    gpus: Literal["fake", "real"]
    cluster: Cluster
    installations: dict[str, Installation]
    api_health: ApiHealth
    absent: dict[str, str] = field(default_factory=dict)
    """Why a component of the stack is not there."""
    load: Callable[[list[Installation]], None] = field(default=lambda _: None)
    """Brings the images of these releases into a local cluster."""
    close: Callable[[], None] = field(default=lambda: None)
    go_alone: Callable[[], None] = field(default=lambda: None)
    """Where workers share the cluster, keeps the others out until the case ends."""
    stand_ins: Cluster | None = None
    """The same cluster with stand-in nodes for its pool, where it has those beside its real ones."""
    site: AppliedSite | None = None
    """It stays from one of its cases to the next."""
    on_demand: dict[str, Installation] = field(default_factory=dict)
    """The job controllers that no case has needed yet."""
    notice_new_kinds: Callable[[], None] = field(default=lambda: None)
    """Tells the garbage collector, where the target can."""
    upgrade_control_plane: Callable[[str], None] = field(default=lambda _: None)
    """Moves a local cluster to this version of Kubernetes, in place."""
    info: ClusterInfo | None = None
    reach: ProbeScope | None = None
    """Both of an existing cluster."""
    probed: ProbeCache = field(default_factory=ProbeCache)
    problems: tuple[str, ...] = ()
    """What was found before the first case, and fails the run."""
    before_case: Callable[[], None] = field(default=lambda: None)

    def __post_init__(self) -> None:
        self._limits = self.cluster.limits

    def follow_cycle(self, component: str) -> None:
        """From now on, the time limits suit this component."""
        self.cluster.cache.limits = self._limits.for_cycle(self.installations[component].component.config.cycle_seconds)

    def remove_site(self) -> None:
        site, self.site = self.site, None
        if site:
            site.remove()

    def cluster_for(self, check: Check, component: str) -> Cluster:
        return self.cluster if self.stand_ins is None or needs_real_nodes(check, component) else self.stand_ins

    def components(self) -> dict[str, ComponentInfo]:
        present = {name: each.described() for name, each in (self.installations | self.on_demand).items()}
        return present | {name: ComponentInfo("", "none", absent=reason) for name, reason in self.absent.items()}
