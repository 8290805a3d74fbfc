"""A cluster that was there before the run. The suite installs nothing in it."""

from collections.abc import Collection, Sequence
from typing import ClassVar

from gpu_conformance.errors import HarnessError
from gpu_conformance.kube.cache import Cache
from gpu_conformance.sources.image import Image


class ExistingTarget:
    name: ClassVar[str] = "existing"

    def load(self, images: Sequence[Image], simulated: Collection[str], namespaces: Collection[str]) -> None:
        """Its nodes pull their own images."""

    def restarts(self, cache: Cache) -> list[str]:
        """A managed control plane does not show its restarts."""
        return []

    def notice_new_kinds(self) -> None:
        """Its garbage collector cannot be hurried."""

    def upgrade(self, version: str) -> None:
        raise HarnessError("the suite does not upgrade an existing cluster")
