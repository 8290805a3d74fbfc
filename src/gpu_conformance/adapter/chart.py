"""Components that are installed from a Helm chart."""

import abc
import functools
from collections.abc import Callable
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


def _read_values(name: str) -> Obj:
    file = MANIFESTS / "values" / f"{name}.yaml"
    return dict(yaml.safe_load(file.read_text())) if file.exists() else {}


class Chart(Component):
    harmless_change: ClassVar[Obj]
    """Helm values that change something unrelated to scheduling."""
    alternatives: ClassVar[tuple[str, ...]] = ()
    """Configurations to which it may move while work runs, and under which the explorer's rules still hold."""
    after: ClassVar[tuple[str, ...]] = ()
    """Components whose charts must be installed first."""
    suites_by_configuration: ClassVar[dict[str, tuple[str, ...]]] = {}
    """The subjects, such as `quota`, whose checks all run in a configuration, in addition to the smoke checks."""
    public_values: ClassVar[str] = ""
    """A regular expression for the dotted paths of Helm values that hold no secret, such as a scheduler's policy."""
    foreign_values: ClassVar[str] = ""
    """A regular expression for the dotted paths of its own values that name objects which a local cluster lacks."""
    own_profile: ClassVar[str] = ""
    """If set, it is an add-on for local clusters, which only this profile needs. Naming it adds that to the gate."""
    other_namespaces: ClassVar[tuple[str, ...]] = ()
    api_groups: ClassVar[tuple[str, ...]] = ()
    """The API groups of its CRDs."""
    image_keys: ClassVar[tuple[str, ...]] = ()
    """The dotted paths of the Helm values that name its images. A published chart may rename those."""
    image_pattern: ClassVar[str] = ""
    """A regular expression for the end of its images' names, from which a diagnosis reads its version."""
    pod_pattern: ClassVar[str] = ""
    """A regular expression for the start of its pods' names."""

    @abc.abstractmethod
    def packaging(self, version: str) -> Packaging: ...

    @abc.abstractmethod
    def is_core(self, deployment: Obj, image: str) -> bool:
        """Whether a Deployment with an image of this name shows that the component is installed."""

    def read_config(self, api: Api, core: Obj) -> Config:
        return Config()

    def values_for(self, config: Config) -> Obj:
        """Returns Helm values that give this configuration, to capture an installation that Helm has no record of."""
        return {}

    def values_in(self, document: Obj) -> Obj | None:
        """Returns Helm values that give the component this document, if that is its own configuration file."""
        return None

    @classmethod
    def chart_names(cls) -> set[str]:
        return {cls.name, f"{cls.name}-scheduler", f"{cls.name}-operator", f"kubeflow-{cls.name}"}

    def make_portable(self, values: Obj) -> list[str]:
        """Changes the user's values that would fail on a local cluster, and returns a note for each change."""
        return []

    def values(self, release: Release) -> Obj:
        """Returns the Helm values that a local cluster needs in every configuration, such as those for the images."""
        return _read_values(f"{self.name}/{_LOCAL}")

    @classmethod
    @functools.cache
    def configurations(cls) -> list[str]:
        files = sorted((MANIFESTS / "values" / cls.name).glob("*.yaml"))
        return [TUNED, CHART, *(file.stem for file in files if file.stem != _LOCAL)]

    @classmethod
    def values_of(cls, configuration: str) -> Obj:
        return _read_values(cls.name if configuration == TUNED else f"{cls.name}/{configuration}")

    def simulated_images(self, version: str) -> list[str]:
        """Returns the other names under which its pods ask for the fake GPU image."""
        return []

    def host_paths(self, version: str) -> dict[str, str]:
        """Returns the paths that its pods mount from a node and that some kernels lack, each with the reason."""
        return {}

    def before_install(self, cluster: Cluster, release: Release) -> None:
        """Runs the manual steps that its documentation requires before the Helm install."""

    def after_install(self, cluster: Cluster, release: Release) -> None:
        """Runs the manual steps that follow the Helm install."""

    def after_reconfiguring(self, cluster: Cluster) -> None:
        """Runs the manual steps that follow a restart of its Deployments with other values."""


class CaseControl(Protocol):
    """The part of the running case that a component's own fixture may use."""

    cluster: Cluster

    def afterwards(self, undo: Callable[[], object]) -> None: ...

    def new_panics(self) -> list[str]: ...


class Operands(Chart):
    """A component that gives the nodes of its pool their GPUs, so that other components' cases depend on it."""

    @abc.abstractmethod
    def withheld_gpus(self, cluster: Cluster) -> list[str]:
        """Returns the reason for each node that it has left without GPUs."""

    @abc.abstractmethod
    def own_status_errors(self, cache: Cache) -> list[str]:
        """Returns the ways in which its status disagrees with its operands' pods, or with itself."""

    @abc.abstractmethod
    def operator(self, case: CaseControl) -> object:
        """Returns the fixture `operator`."""
