"""What each case asks of the cluster."""

from dataclasses import dataclass
from typing import Self

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.checks import Check
from gpu_conformance.deployment.costs import seconds_of
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.settings import STOCK


@dataclass(frozen=True)
class Demand:
    components: frozenset[str] = frozenset()
    """The components to install for the case, in addition to those that every cluster of the run has."""
    seconds: float = 1
    alone: bool = False
    """Whether the other workers on its cluster must wait while it runs."""
    exclusive: frozenset[str] = frozenset()
    """The components that no other worker may use meanwhile."""
    shared: frozenset[str] = frozenset()
    takes_real_pool: bool = True
    """Whether it gets the common pool's real nodes, on a target that has stand-in nodes too."""
    configuration: str = ""
    controllers: frozenset[str] = frozenset()
    """The job controllers that must be configured for its scheduler."""
    is_readiness: bool = False
    has_real_agents: bool = False

    @classmethod
    def of(cls, check: Check, component: str, configuration: str = "", form: str = "") -> Self:
        controllers = check.controllers_of(component, form)
        used = frozenset({component, *check.with_components}) - controllers
        # Metrics of cards are compared for the whole pool.
        metered = frozenset(name for name in used if Feature.CARD_METRICS in adapters()[name].features)
        exclusive = controllers | (used if Ability.OWN_CLUSTER in check.abilities else metered)
        has_own_pool = bool(used) and all(adapters()[name].pool != COMMON_POOL for name in used)
        return cls(
            frozenset(name for name in used - {STOCK} if Feature.OPERANDS not in adapters()[name].features),
            seconds_of(check.id, component),
            check.runs_alone,
            exclusive,
            used - exclusive,
            needs_real_nodes(check, component) and not has_own_pool,
            configuration,
            controllers,
            check.subject == "readiness",
            bool(check.agents),
        )


def needs_real_nodes(check: Check, component: str) -> bool:
    """A user's own check may need a real kubelet without saying so."""
    adapter = adapters()[component]
    has_own_nodes = Feature.OPERANDS in adapter.features or adapter.pool != COMMON_POOL
    looks_inside = bool({Ability.REAL_KUBELET, Ability.REAL_GPUS} & check.abilities)
    is_about_nodes = has_own_nodes or looks_inside or check.probes or bool(check.agents) or not check.submits
    return is_about_nodes or check.prefers_real_nodes or check.profile == "core" or not check.is_built_in
