"""A running cluster, as checks and components see it."""

import enum
from dataclasses import dataclass, field
from pathlib import Path

from gpu_conformance.cluster.api import Api
from gpu_conformance.cluster.cache import Cache
from gpu_conformance.cluster.kinds import NODE, Obj


class Ability(enum.Enum):
    """What a check may need of the target. Each value is the reason given where it is missing."""

    REAL_KUBELET = "it needs a real kubelet"
    REAL_GPUS = "it needs a real GPU"
    FAKE_NODES = "it reshapes or breaks a fake GPU node"
    STAND_IN_NODES = "it adds many stand-in nodes, which only the embedded target has"
    RESTART = "it restarts a component, which needs --disruptive"
    OWN_CLUSTER = "it could evict, wedge or change what the run did not create, or its work cannot have a deadline"


@dataclass(frozen=True)
class Cluster:
    api: Api
    cache: Cache
    kubeconfig: Path
    abilities: frozenset[Ability]
    run_id: str
    pools: dict[str, tuple[str, ...]]
    """The GPU nodes: `whole` for whole GPUs, `hami` for HAMi's."""
    image: str
    """For test pods. It needs a shell."""
    tolerations: tuple[Obj, ...]
    usable: frozenset[str] | None = None
    """On a cluster that is shared with others, or between workers: the only nodes that test pods may use."""
    cuda_image: str = ""
    pull_secret: str = field(default="", repr=False)
    """A Docker config file in base64, for the test pods' images."""

    @property
    def is_shared(self) -> bool:
        return not self.can(Ability.OWN_CLUSTER)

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
