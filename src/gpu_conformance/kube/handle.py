"""A running cluster, as checks and components see it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import NODE, Obj
from gpu_conformance.kube.tenancy import Tenancy
from gpu_conformance.kube.waits import Condition, polled, step
from gpu_conformance.model.features import Ability
from gpu_conformance.model.history import Outcome
from gpu_conformance.model.limits import Limits
from gpu_conformance.model.operations import Operation


@dataclass(frozen=True)
class PodOptions:
    """What every test pod is given, for the policies of someone else's cluster."""

    labels: Mapping[str, str] = field(default_factory=dict)
    resources: Mapping[str, str] = field(default_factory=dict)
    runtime_class: str = ""


@dataclass
class Attempt:
    """An operation that is under way."""

    refusal: str = ""
    """Set this where the API server or a webhook refused the operation, and the caller goes on."""


@dataclass(frozen=True)
class Cluster:
    api: Api
    cache: Cache
    kubeconfig: Path
    abilities: frozenset[Ability]
    run_id: str
    pools: dict[str, tuple[str, ...]]  # the names of the GPU nodes, by pool
    image: str  # for test pods; it needs a shell
    tolerations: tuple[Obj, ...]
    usable: frozenset[str] | None = None
    """The only nodes that test pods may use, if the cluster is shared with other people or between workers."""
    cuda_image: str = ""
    pull_secret: str = field(default="", repr=False)  # a Docker config file in base64, for the test pods' images
    schemes: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """On someone else's cluster: the scheme and the resource of each node that does not hand out whole NVIDIA cards."""
    claimable_efa: Mapping[str, int] = field(default_factory=dict)
    """On someone else's cluster: the number of EFA devices of each node that hands them out through DRA."""
    pod_options: PodOptions = field(default_factory=PodOptions)
    tenancy: Tenancy = field(default_factory=Tenancy)
    record: Callable[[Operation, Outcome, str], None] = field(default=lambda *_: None, repr=False)
    """Called when an operation begins, with no outcome, and again when it ends."""

    @property
    def limits(self) -> Limits:
        return self.cache.limits

    @property
    def namespace_prefix(self) -> str:
        return namespace_prefix(self.run_id)

    @contextlib.contextmanager
    def performing(self, operation: Operation) -> Iterator[Attempt]:
        """Records the operation that the block carries out, and its outcome."""
        attempt = Attempt()
        self.record(operation, "", "")
        try:
            with step(str(operation)):
                yield attempt
        except Exception as error:
            if isinstance(error, ApiError) and error.status < 500:
                self.record(operation, "refused", error.message or str(error))
            else:
                self.record(operation, "unknown", str(error).partition("\n")[0])
            raise
        self.record(operation, "refused" if attempt.refusal else "done", attempt.refusal)

    def condition(self, expectation: str, holds: Callable[[], object]) -> Condition:
        """Makes a condition of any function. The function may read anything, so it is polled."""
        return polled(expectation, self.cache, holds)

    def can(self, ability: Ability) -> bool:
        return ability in self.abilities

    def nodes(self) -> list[Obj]:
        return self.cache.items(NODE)

    def has_gpus(self, node: str) -> bool:
        return any(node in members for members in self.pools.values())

    def gpu_nodes(self, pool: str | None = None) -> list[Obj]:
        """Returns the nodes that have GPUs, whether or not they advertise them."""
        names = [name for key, members in self.pools.items() if pool in (None, key) for name in members]
        return [node for name in names if (node := self.cache.get(NODE, name))]


def namespace_prefix(run_id: str) -> str:
    return f"gpu-conformance-{run_id}-"
