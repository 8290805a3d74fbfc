"""A component that is installed from a Helm chart, and one that rolls out operands."""

import abc
import functools
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Protocol

import yaml

from gpu_conformance.adapter.component import Component
from gpu_conformance.adapter.config import Config
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.layout import MANIFESTS
from gpu_conformance.sources.published import Packaging, Release

TUNED, CHART = "tuned", "chart"
"""The configurations that every chart has: with the suite's values, and with none."""
_LOCAL = "local"


def _read(file: Path) -> Obj:
    return dict(yaml.safe_load(file.read_text())) if file.exists() else {}


class Chart(Component):
    harmless_change: ClassVar[Obj]
    """Helm values that change something unrelated to scheduling."""
    alternatives: ClassVar[tuple[str, ...]] = ()
    """Configurations to which it may move while work runs, and under which the explorer's rules still hold."""
    after: ClassVar[tuple[str, ...]] = ()
    """Components whose charts must be installed first."""
    suites_by_configuration: ClassVar[dict[str, tuple[str, ...]]] = {}
    """By configuration: the folders of `suites/` that run in it whole, beside the smoke checks."""
    public_values: ClassVar[str] = ""
    """A regular expression for the dotted paths of Helm values that hold no secret, such as a scheduler's policy."""
    other_namespaces: ClassVar[tuple[str, ...]] = ()
    api_groups: ClassVar[tuple[str, ...]] = ()
    """Those of its CRDs."""
    image_keys: ClassVar[tuple[str, ...]] = ()
    """The dotted paths of the Helm values that name its images. A published chart may rename those."""
    image_pattern: ClassVar[str] = ""
    """A regular expression for the end of its images' names, from which a diagnosis reads its version."""
    pod_pattern: ClassVar[str] = ""
    """One for the start of its pods' names."""

    @abc.abstractmethod
    def packaging(self, version: str) -> Packaging: ...

    @abc.abstractmethod
    def is_core(self, deployment: Obj, image: str) -> bool:
        """Whether a Deployment with an image of this name shows that the component is installed."""

    def read_config(self, api: Api, core: Obj) -> Config:
        """Of the installation that has this core Deployment."""
        return Config()

    def values_for(self, config: Config) -> Obj:
        """Helm values that give this configuration, for a capture of an installation that Helm has no record of."""
        return {}

    def make_portable(self, values: Obj) -> list[str]:
        """Changes in captured values what would fail on a local cluster, and says what."""
        return []

    def values(self, release: Release) -> Obj:
        """The Helm values that a local cluster needs in every configuration, such as those for the images."""
        return _read(MANIFESTS / "values" / self.name / f"{_LOCAL}.yaml")

    @classmethod
    @functools.cache
    def configurations(cls) -> list[str]:
        files = sorted((MANIFESTS / "values" / cls.name).glob("*.yaml"))
        return [TUNED, CHART, *(file.stem for file in files if file.stem != _LOCAL)]

    @classmethod
    def values_of(cls, configuration: str) -> Obj:
        return _read(
            MANIFESTS
            / "values"
            / (f"{cls.name}.yaml" if configuration == TUNED else f"{cls.name}/{configuration}.yaml")
        )

    def simulated_images(self, version: str) -> list[str]:
        """Further names under which its pods ask for the fake GPU image."""
        return []

    def host_paths(self, version: str) -> dict[str, str]:
        """What its pods mount from a node and some kernels lack, each with the reason."""
        return {}

    def before_install(self, cluster: Cluster, release: Release) -> None:
        """Does what its documentation leaves to the user."""

    def after_install(self, cluster: Cluster, release: Release) -> None:
        """The same, once Helm has returned."""

    def after_reconfiguring(self, cluster: Cluster) -> None:
        """The same, once its Deployments have restarted with other values."""


class CaseControl(Protocol):
    """What a component's own fixture gets of the running case."""

    cluster: Cluster

    def afterwards(self, undo: Callable[[], object]) -> None: ...

    def new_panics(self) -> list[str]: ...


class Operands(Chart):
    """The nodes of its pool get their GPUs from it, so other components' cases depend on it."""

    @abc.abstractmethod
    def withheld_gpus(self, cluster: Cluster) -> list[str]:
        """Why each node that it has left without GPUs has none."""

    @abc.abstractmethod
    def own_status_errors(self, cache: Cache) -> list[str]:
        """Where its status disagrees with its operands' pods, or with itself."""

    @abc.abstractmethod
    def operator(self, case: CaseControl) -> object:
        """The fixture `operator`."""
