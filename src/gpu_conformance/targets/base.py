"""What every target offers."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import ClassVar, Protocol

from gpu_conformance.kube.cache import Cache
from gpu_conformance.model.features import Ability
from gpu_conformance.settings import Settings
from gpu_conformance.sources.image import Image
from gpu_conformance.targets.machine import Machine


class Target(Protocol):
    """Where cases run."""

    name: ClassVar[str]

    def load(self, images: Sequence[Image], simulated: Collection[str], namespaces: Collection[str]) -> None:
        """Makes images available to the stack's `namespaces`. The `simulated` names get the fake GPU image."""

    def restarts(self, cache: Cache) -> list[str]:
        """The name of a server of the control plane, for each time that one has ended unasked."""

    def notice_new_kinds(self) -> None:
        """Hurries the garbage collector, which looks for new CRDs only every 30 s."""

    def upgrade(self, version: str) -> None:
        """Moves the control plane to another version of Kubernetes, in place. The nodes keep theirs."""


class LocalTarget(Target, Protocol):
    """A cluster that the suite makes, with all its files in `folder`."""

    abilities: ClassVar[frozenset[Ability]]
    simulated: ClassVar[tuple[str, ...]]

    def __init__(self, folder: Path, settings: Settings) -> None: ...

    @staticmethod
    def obstacle() -> str | None:
        """Why this machine cannot run the target."""

    @staticmethod
    def architecture() -> str:
        """Of its nodes."""

    @staticmethod
    def machine(settings: Settings) -> Machine:
        """Only where there is no obstacle."""

    @staticmethod
    def pull(settings: Settings) -> None:
        """Fills the cache with what the target itself needs."""

    @staticmethod
    def images(settings: Settings) -> list[str]:
        """The images that the target itself needs."""

    def start(self, pools: Sequence[str], *, keep: bool) -> list[str]:
        """Writes `folder/kubeconfig`. Makes one worker node for each pool name, and returns their names."""

    def add_stand_ins(self, count: int) -> list[str]:
        """Nodes beside the real ones, which last as long as this process. None where all nodes are stand-ins."""

    def lacks(self, node: str, path: str) -> bool:
        """Whether a pod on that node could not mount the host path."""

    def stop(self) -> None:
        """Removes the cluster, in whatever state it is and whichever process started it."""
