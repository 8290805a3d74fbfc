"""Real programs that take the place of simulated ones on the GPU nodes, for the cases that ask for them."""

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from gpu_conformance.adapter.chart import Chart
from gpu_conformance.devices.dra import DRA
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.features import Feature
from gpu_conformance.settings import FakeNode
from gpu_conformance.sources.published import Release


class Provider(Protocol):
    """The installation whose DaemonSets run the agents."""

    cluster: Cluster

    @property
    def given_values(self) -> Obj:
        """The user's Helm values, or the suite's, before any is replaced for a local cluster."""

    @property
    def with_values(self) -> str:
        """Names the user's files, as the end of a sentence."""

    def install(self, *values: Obj) -> None: ...

    def await_gpus(self) -> None: ...


@dataclass(frozen=True)
class AgentsCase:
    cluster: Cluster
    provider: Provider
    as_given: bool
    """Whether the agents have the user's own configuration, and not the suite's."""
    restart_kubelet: Callable[[str], None]


class Agents(Protocol):
    """The fixtures `agents` and `agents_as_given`."""

    @property
    def nodes(self) -> list[str]: ...

    def follow(self, changed: Mapping[str, Hardware]) -> None:
        """Does what an administrator does after a change of a node's hardware."""

    def restore(self) -> None:
        """Undoes what the case has changed through the fixture."""

    def move_to(self, release: Release) -> None:
        """Rolls another release of the agents out."""


class RealAgents(Chart):
    features = frozenset({Feature.NODE_AGENTS})
    harmless_change: ClassVar[Obj] = {}
    provider: ClassVar[str]
    """The component whose DaemonSets run them. A stack that has it has the agents too."""

    def is_core(self, deployment: Obj, image: str) -> bool:
        return False

    @classmethod
    @abc.abstractmethod
    def version_in(cls, values: Obj) -> str:
        """Returns the release of the agents that the provider's Helm values name, or the empty string."""

    @classmethod
    @abc.abstractmethod
    def is_configured(cls, values: Obj, nodes: Sequence[FakeNode]) -> bool:
        """Whether the user's values for the provider, or their nodes, change what the agents do."""

    @abc.abstractmethod
    def programs(self, release: Release) -> dict[str, str]:
        """Returns the version of each real program."""

    @abc.abstractmethod
    def start(self, case: AgentsCase) -> Agents:
        """Replaces the simulated agents, unless an earlier case has. They stay until `stop`."""

    @classmethod
    @abc.abstractmethod
    def are_running(cls, cluster: Cluster) -> bool: ...

    @classmethod
    @abc.abstractmethod
    def stop(cls, provider: Provider) -> None:
        """Brings the simulated agents back."""


class DraDriver(Chart):
    """A real DRA driver. It takes the simulated one's place in the DRA checks that the stock scheduler has."""

    features, own_profile = frozenset({Feature.DRA_DRIVER}), DRA.profile
    harmless_change: ClassVar[Obj] = {}

    def is_core(self, deployment: Obj, image: str) -> bool:
        return False

    @abc.abstractmethod
    def follow(self, cluster: Cluster, changed: Mapping[str, Hardware]) -> None:
        """Starts, restarts or stops the driver on the nodes whose hardware has changed."""
