"""What a case asks of the cluster, and of the cases around it."""

from dataclasses import dataclass
from typing import Self

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.checks import Check
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.settings import STOCK

ROLL_OUT, KNOWN_DEFECT = 8, 3
"""How many ordinary cases one is worth that restarts or rolls out something, or that waits for a known defect."""


@dataclass(frozen=True)
class Demand:
    components: frozenset[str] = frozenset()
    """Those that must be installed for it, beside what every cluster of the run has."""
    weight: int = 1
    alone: bool = False
    """Whether workers that share its cluster must stand still meanwhile."""
    exclusive: frozenset[str] = frozenset()
    """The components that no other worker may use meanwhile."""
    shared: frozenset[str] = frozenset()
    """The other components that it uses."""
    real_nodes: bool = True
    """Whether it gets a real kubelet, on a target that has stand-in nodes too."""
    configuration: str = ""
    sets_controllers: bool = False
    """Whether it needs a job controller to be set for its scheduler."""

    @classmethod
    def of(cls, check: Check, component: str, configuration: str = "", form: str = "") -> Self:
        adapter, controllers = adapters()[component], check.controllers_of(component, form)
        used = frozenset({component, *check.with_components}) - controllers
        listed = any(check.id in each.checks and not each.fixed_in for each in adapter.defects())
        rolls_out = not check.runs_if_install_fails and (Feature.CHART in check.features or not check.submits)
        # Metrics of cards are compared for the whole pool.
        metered = frozenset(name for name in used if Feature.CARD_METRICS in adapters()[name].features)
        exclusive = controllers | (used if Ability.OWN_CLUSTER in check.abilities else metered)
        return cls(
            frozenset(name for name in used - {STOCK} if Feature.OPERANDS not in adapters()[name].features),
            1 if component == STOCK else ROLL_OUT if rolls_out else KNOWN_DEFECT if listed else 1,
            check.runs_alone,
            exclusive,
            used - exclusive,
            needs_real_nodes(check, component),
            configuration,
            bool(controllers),
        )


def needs_real_nodes(check: Check, component: str) -> bool:
    """A user's own check may need a real kubelet without saying so."""
    adapter = adapters()[component]
    is_about_nodes = (
        not check.submits or check.probes or Feature.OPERANDS in adapter.features or adapter.pool != COMMON_POOL
    )
    looks_inside = bool({Ability.REAL_KUBELET, Ability.REAL_GPUS} & check.abilities)
    return (
        is_about_nodes or looks_inside or check.prefers_real_nodes or check.profile == "core" or not check.is_built_in
    )
