"""A cluster that was there before the run. The suite installs nothing in it."""

from collections.abc import Collection, Sequence

from gpu_conformance.errors import HarnessError
from gpu_conformance.sources.image import Image
from gpu_conformance.targets.base import Target


class ExistingTarget(Target):
    name = "existing"

    def load(self, images: Sequence[Image], simulated: Collection[str], namespaces: Collection[str]) -> None:
        """Does nothing, because the cluster's nodes pull their own images."""

    def restart_kubelet(self, node: str) -> None:
        raise HarnessError("the suite does not restart the kubelets of an existing cluster")

    def upgrade(self, version: str) -> None:
        raise HarnessError("the suite does not upgrade an existing cluster")
