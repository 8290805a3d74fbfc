"""The fixture `k8s` in a check: pytest-kubernetes' manager for a cluster that the run already has."""

from pathlib import Path

from pytest_kubernetes.providers.external import ExternalManagerBase

from gpu_conformance.sources import tools


class RunClusterManager(ExternalManagerBase):  # type: ignore[misc]
    def __init__(self, kubeconfig: Path, context: str | None) -> None:
        super().__init__(kubeconfig=kubeconfig)
        self.context = context

    @staticmethod
    def kubectl_folder() -> Path:
        return tools.client("kubectl").parent

    def create(self, *_: object, **__: object) -> None:
        """The run has made the cluster."""

    def delete(self) -> None:
        """The run removes the cluster. The base class would delete the kubeconfig, which may be the user's own."""
