"""The settings file: its model. `settings_file` reads it."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from gpu_conformance.model.limits import Limits
from gpu_conformance.model.work import COMMON_POOL


def _has_a_domain(resource: str) -> str:
    if "/" not in resource:
        raise ValueError("an extended resource has a domain, as in aws.amazon.com/neuron")
    return resource


Count = Annotated[int, Field(ge=0, le=64, strict=True)]
Reference = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:/@-]*$")]
VERSION_PATTERN = r"^v?\d+\.\d+\.\d+(-[0-9A-Za-z][0-9A-Za-z.-]*)?$"
MINOR_PATTERN = r"^v?\d+\.\d+$"
"""Kubernetes may be named without its patch level."""
_LABEL = r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
_DOMAIN = r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?"
LABEL_KEY_PATTERN, LABEL_VALUE_PATTERN = rf"^({_DOMAIN}/)?{_LABEL}$", rf"^({_LABEL})?$"
LabelKey = Annotated[str, StringConstraints(pattern=LABEL_KEY_PATTERN)]
LabelValue = Annotated[str, StringConstraints(pattern=LABEL_VALUE_PATTERN)]
SchemeName = Annotated[str, StringConstraints(pattern=LABEL_VALUE_PATTERN, min_length=1)]
ResourceName = Annotated[LabelKey, AfterValidator(_has_a_domain)]
QUANTITY_PATTERN = r"^\d{1,18}(\.\d{1,9})?(m|[kMGTP]|[KMGTP]i)?$"
Quantity = Annotated[str, StringConstraints(pattern=QUANTITY_PATTERN), BeforeValidator(str)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ComponentSettings(Section):
    """Paths are relative to the settings file, and `{version}` in one stands for the version of the run."""

    version: Annotated[str, StringConstraints(pattern=f"{VERSION_PATTERN}|{MINOR_PATTERN}")] | None = None
    chart: str | None = None
    images: dict[str, str] = {}
    programs: str | None = None
    values_files: list[Path] = []
    """In place of the suite's own values."""
    values: dict[str, Any] = {}


class Taint(Section):
    key: LabelKey
    value: LabelValue = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class Toleration(Section):
    """With the API server's rules. It would refuse every test pod, and the schedulers would get the blame."""

    key: Annotated[str, StringConstraints(pattern=f"^$|{LABEL_KEY_PATTERN}")] = ""
    operator: Literal["Equal", "Exists", ""] = ""
    value: LabelValue = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute", ""] = ""
    tolerationSeconds: Annotated[int, Field(strict=True)] | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.operator == "Exists" and self.value:
            raise ValueError("`operator: Exists` takes no `value`")
        if self.operator != "Exists" and not self.key:
            raise ValueError("with no `key`, it needs `operator: Exists`")
        if self.tolerationSeconds is not None and self.effect != "NoExecute":
            raise ValueError("`tolerationSeconds` needs `effect: NoExecute`")
        return self


def _valid_toleration(given: dict[str, Any]) -> dict[str, Any]:
    Toleration.model_validate(given)
    return given


def _distinct(taints: list[Taint]) -> list[Taint]:
    if len({(each.key, each.effect) for each in taints}) < len(taints):
        raise ValueError("a key and effect may stand once")
    return taints


def _not_ours(labels: dict[str, str]) -> dict[str, str]:
    if own := [key for key in labels if key == "kubernetes.io/hostname" or key.startswith("gpu-conformance.io/")]:
        raise ValueError(f"the suite sets the label {own[0]} itself")
    return labels


def _not_gpus(resources: dict[str, str]) -> dict[str, str]:
    if "nvidia.com/gpu" in resources:
        raise ValueError("give the number of GPUs as `gpus`")
    return resources


class FakeNode(Section):
    gpus: Count = 8
    profile: Literal["h100", "b200", "a100", "t4"] = "h100"
    taints: Annotated[list[Taint], AfterValidator(_distinct)] = []
    labels: Annotated[dict[LabelKey, LabelValue], AfterValidator(_not_ours)] = {}
    cpu: Quantity | None = None
    memory: Quantity | None = None
    resources: Annotated[dict[LabelKey, Quantity], AfterValidator(_not_gpus)] = {}
    """Others that it offers, such as network cards."""
    fabric: Literal["Completed", "In Progress", "N/A"] | None = None
    failing_validation: Literal["driver", "toolkit", "cuda", "plugin"] | None = None


class PoolSettings(Section):
    nodes: Annotated[list[FakeNode], Field(min_length=1, max_length=200)] = [FakeNode()] * 3
    hami_nodes: Annotated[list[FakeNode], Field(min_length=1, max_length=40)] = [FakeNode(gpus=2)] * 3
    tolerations: list[Annotated[dict[str, Any], AfterValidator(_valid_toleration)]] = []
    selector: dict[LabelKey, LabelValue] = {}
    gpu_budget: Annotated[int, Field(ge=1, strict=True)] = 24

    def nodes_of(self, pool: str) -> list[FakeNode]:
        """`hami_nodes` shapes the pool of any component that needs nodes of its own."""
        return self.nodes if pool == COMMON_POOL else self.hami_nodes


class ScaleSettings(Section):
    """The size of the checks that `-m scale` selects. Each node has eight GPUs."""

    nodes: Annotated[int, Field(ge=4, le=1000, strict=True)] = 1000
    pods: Annotated[int, Field(ge=1, le=10_000, strict=True)] = 10_000


class ImageSettings(Section):
    """For test pods on an existing cluster."""

    test: Reference = "public.ecr.aws/docker/library/debian:12-slim"
    cuda: Reference = "nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0"
    dcgm: Reference = "nvcr.io/nvidia/cloud-native/dcgm:4.2.3-1-ubuntu22.04"
    nccl: Reference = "public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.42.0-ofiv1.16.0-ncclv2.27.5-1-testsv2.16.4"
    pull_secret_file: Path | None = None


class PodSettings(Section):
    """What an existing cluster's policies ask of test pods."""

    labels: Annotated[dict[LabelKey, LabelValue], AfterValidator(_not_ours)] = {}
    cpu: Quantity | None = None
    memory: Quantity | None = None
    runtime_class: Annotated[str, StringConstraints(pattern=f"^{_DOMAIN}$")] | None = None

    @property
    def resources(self) -> dict[str, str]:
        return {name: each for name, each in (("cpu", self.cpu), ("memory", self.memory)) if each}


class BandwidthSettings(Section):
    """In GB/s."""

    node: Annotated[float, Field(gt=0, le=1e6)] | None = None
    pair: Annotated[float, Field(gt=0, le=1e6)] | None = None


class HardwareSettings(Section):
    """The maps are by instance type."""

    efa: dict[LabelValue, Count] = {}
    dcgm_level: Annotated[int, Field(ge=0, le=3, strict=True)] = 0
    nccl: Annotated[bool, Field(strict=True)] = False
    min_bandwidth: dict[LabelValue, BandwidthSettings] = {}
    min_coverage: Annotated[float, Field(gt=0, le=1, strict=True)] = 1


class KindSettings(Section):
    node_image: Reference | None = None
    base_image: Reference = "python:3.11-slim"


class SiteSettings(Section):
    """Files or folders of manifests."""

    queues: list[Path] = []
    jobs: list[Path] = []
    expect: dict[str, Literal["run", "wait", "reject"]] = {}
    """By a job's NAME or NAMESPACE/NAME."""


class WaiverSettings(Section):
    case: Text
    reason: Text
    until: date | None = None
    node: Text | None = None


class Settings(Section):
    components: dict[str, ComponentSettings] = {}
    pool: PoolSettings = PoolSettings()
    scale: ScaleSettings = ScaleSettings()
    images: ImageSettings = ImageSettings()
    pods: PodSettings = PodSettings()
    hardware: HardwareSettings = HardwareSettings()
    devices: dict[SchemeName, ResourceName] = {}
    """Further names for `--devices`, each with the extended resource of its whole cards."""
    mirror: Reference | None = None
    time_scale: Annotated[float, Field(gt=0, le=100)] = 1.0
    kind: KindSettings = KindSettings()
    site: SiteSettings = SiteSettings()
    waivers: list[WaiverSettings] = []

    @property
    def limits(self) -> Limits:
        return Limits.scaled(self.time_scale)

    @property
    def kubernetes(self) -> str | None:
        """The version that the user named for a local cluster."""
        version = self.component("kubernetes").version
        return version and "v" + version.removeprefix("v")

    def with_kubernetes(self, version: str | None) -> Self:
        named = {"kubernetes": ComponentSettings(version=version)} if version else {}
        return self.model_copy(update={"components": self.components | named})

    def component(self, name: str) -> ComponentSettings:
        return self.components.get(name, ComponentSettings())
