"""A running cluster, as checks and components see it."""

import enum
from dataclasses import dataclass
from pathlib import Path

from gpu_conformance.cluster.api import Api
from gpu_conformance.cluster.cache import Cache
from gpu_conformance.cluster.kinds import NODE, Obj


class Ability(enum.Enum):
    """What a check may need of the target. Each value is the reason given where it is missing."""

    REAL_KUBELET = "it needs a real kubelet"
    REAL_GPUS = "it needs a real GPU"
    FAKE_NODES = "it reshapes or breaks a fake GPU node"
    RESTART = "it restarts a component"
    OWN_CLUSTER = "it changes, or could wedge, what the run did not create"


@dataclass(frozen=True)
class Cluster:
    api: Api
    cache: Cache
    kubeconfig: Path
    abilities: frozenset[Ability]
    run_id: str
    pools: dict[str, tuple[str, ...]]
    """The GPU nodes that test pods may use: `whole` for whole GPUs, `hami` for HAMi's."""
    image: str
    """For test pods. It needs a shell."""
    tolerations: tuple[Obj, ...]

    def can(self, ability: Ability) -> bool:
        return ability in self.abilities

    def nodes(self) -> list[Obj]:
        return self.cache.items(NODE)

    def has_gpus(self, node: str) -> bool:
        return any(node in members for members in self.pools.values())

    def gpu_nodes(self, pool: str | None = None) -> list[Obj]:
        """The nodes that have GPUs, whether or not they advertise them."""
        names = [name for key, members in self.pools.items() if pool in (None, key) for name in members]
        return [node for name in names if (node := self.cache.get(NODE, name))]
