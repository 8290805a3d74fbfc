"""The model of the settings file, which `settings_file` reads."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from gpu_conformance.model import instance_types
from gpu_conformance.model.limits import Limits
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.text import nearest
from gpu_conformance.versions import with_v

STOCK = "kubernetes"  # the component that every stack has


def _has_a_domain(resource: str) -> str:
    if "/" not in resource:
        raise ValueError("an extended resource has a domain, as in aws.amazon.com/neuron")
    return resource


Count = Annotated[int, Field(ge=0, le=64, strict=True)]
Reference = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:/@-]*$")]
VERSION_PATTERN = r"^v?\d+\.\d+\.\d+(-[0-9A-Za-z][0-9A-Za-z.-]*)?$"
MINOR_PATTERN = r"^v?\d+\.\d+$"  # Kubernetes may be named without its patch level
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
    """Paths are relative to the settings file. `{version}` in a path is replaced by the version under test."""

    version: Annotated[str, StringConstraints(pattern=f"{VERSION_PATTERN}|{MINOR_PATTERN}")] | None = None
    chart: str | None = None
    images: dict[str, str] = {}
    programs: str | None = None
    values_files: list[Path] = []  # they replace the suite's own Helm values
    values: dict[str, Any] = {}


class Taint(Section):
    key: LabelKey
    value: LabelValue = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class Toleration(Section):
    """Validated as the API server does. An invalid one would fail every test pod, and look like a scheduler's bug."""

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
    if len({(taint.key, taint.effect) for taint in taints}) < len(taints):
        raise ValueError("two taints have the same key and effect")
    return taints


def _no_reserved_labels(labels: dict[str, str]) -> dict[str, str]:
    if own := [key for key in labels if key == "kubernetes.io/hostname" or key.startswith("gpu-conformance.io/")]:
        raise ValueError(f"the suite sets the label {own[0]} itself")
    return labels


def _no_gpu_resource(resources: dict[str, str]) -> dict[str, str]:
    if "nvidia.com/gpu" in resources:
        raise ValueError("give the number of GPUs as `gpus`")
    return resources


class FakeNode(Section):
    instance_type: str | None = None
    """An EC2 instance type, which gives the defaults of the other keys."""
    gpus: Count = 8
    profile: Literal["h100", "b200", "a100", "t4"] = "h100"
    taints: Annotated[list[Taint], AfterValidator(_distinct)] = []
    labels: Annotated[dict[LabelKey, LabelValue], AfterValidator(_no_reserved_labels)] = {}
    cpu: Quantity | None = None
    memory: Quantity | None = None
    resources: Annotated[dict[LabelKey, Quantity], AfterValidator(_no_gpu_resource)] = {}
    """Other extended resources that the node offers, such as network cards."""
    fabric: Literal["Completed", "In Progress", "N/A"] | None = None
    failing_validation: Literal["driver", "toolkit", "cuda", "plugin"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_its_instance_type(cls, given: Any) -> Any:
        given = {"instance_type": given} if isinstance(given, str) else given
        if not isinstance(given, dict) or not isinstance(name := given.get("instance_type"), str):
            return given
        if not (shape := instance_types.node_of(name)):
            raise ValueError(f"unknown instance type {name!r}; {nearest(name, instance_types.MACHINES)}")
        maps = {key: shape[key] | given[key] for key in ("labels", "resources") if isinstance(given.get(key), dict)}
        return shape | given | maps


class PoolSettings(Section):
    nodes: Annotated[list[FakeNode], Field(min_length=1, max_length=200)] = [FakeNode()] * 3
    hami_nodes: Annotated[list[FakeNode], Field(min_length=1, max_length=40)] = [FakeNode(gpus=2)] * 3
    tolerations: list[Annotated[dict[str, Any], AfterValidator(_valid_toleration)]] = []
    selector: dict[LabelKey, LabelValue] = {}
    gpu_budget: Annotated[int, Field(ge=1, strict=True)] = 24

    def nodes_of(self, pool: str) -> list[FakeNode]:
        return self.nodes if pool == COMMON_POOL else self.hami_nodes  # for any component that needs its own pool


class ScaleSettings(Section):
    """The size of the checks that `-m scale` selects. Each node has eight GPUs."""

    nodes: Annotated[int, Field(ge=4, le=1000, strict=True)] = 1000
    pods: Annotated[int, Field(ge=1, le=10_000, strict=True)] = 10_000


class ImageSettings(Section):
    """The images of test pods on an existing cluster."""

    test: Reference = "public.ecr.aws/docker/library/debian:12-slim"
    cuda: Reference = "nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0"
    dcgm: Reference = "nvcr.io/nvidia/cloud-native/dcgm:4.6.0-1-ubuntu24.04"
    nccl: Reference = "public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.42.0-ofiv1.16.0-ncclv2.27.5-1-testsv2.16.4"
    pull_secret_file: Path | None = None


class PodSettings(Section):
    """The fields that an existing cluster's policies require of test pods."""

    labels: Annotated[dict[LabelKey, LabelValue], AfterValidator(_no_reserved_labels)] = {}
    cpu: Quantity | None = None
    memory: Quantity | None = None
    runtime_class: Annotated[str, StringConstraints(pattern=f"^{_DOMAIN}$")] | None = None

    @property
    def resources(self) -> dict[str, str]:
        return {name: amount for name, amount in (("cpu", self.cpu), ("memory", self.memory)) if amount}


class BandwidthSettings(Section):
    node: Annotated[float, Field(gt=0, le=1e6)] | None = None  # GB/s
    pair: Annotated[float, Field(gt=0, le=1e6)] | None = None  # GB/s


class HardwareSettings(Section):
    efa: dict[LabelValue, Count] = {}  # by instance type
    dcgm_level: Annotated[int, Field(ge=0, le=3, strict=True)] = 0
    nccl: Annotated[bool, Field(strict=True)] = False
    min_bandwidth: dict[LabelValue, BandwidthSettings] = {}  # by instance type
    min_coverage: Annotated[float, Field(gt=0, le=1, strict=True)] = 1


class KindSettings(Section):
    node_image: Reference | None = None
    base_image: Reference = "python:3.11-slim"


class SiteChart(Section):
    """A Helm chart in the user's repository, which renders queues or jobs."""

    chart: Path
    values_files: list[Path] = []
    values: dict[str, Any] = {}
    name: str = ""  # of the release
    namespace: str = ""


def _path_or_chart(given: Any) -> Any:
    """pydantic would report an error for each member of the union."""
    if not isinstance(given, dict | str | Path | SiteChart):
        raise ValueError("expected a path, or a `chart` with its values")
    return SiteChart.model_validate(given) if isinstance(given, dict) else given


class ExistingObjects(Section):
    """What the user's cluster has, and the site's files lack. A name may be NAMESPACE/NAME."""

    claims: list[Text] = []
    service_accounts: list[Text] = []
    runtime_classes: list[Text] = []
    priority_classes: dict[Text, Annotated[int, Field(strict=True, ge=-(2**31), le=10**9)]] = {}


class SiteSettings(Section):
    queues: list[Annotated[Path | SiteChart, BeforeValidator(_path_or_chart)]] = []
    jobs: list[Annotated[Path | SiteChart, BeforeValidator(_path_or_chart)]] = []
    expect: dict[str, Literal["run", "wait", "reject"]] = {}  # by a job's NAME or NAMESPACE/NAME
    existing: ExistingObjects = ExistingObjects()
    variables: dict[str, Annotated[str, BeforeValidator(str), StringConstraints(max_length=1000)]] = {}


class WaiverSettings(Section):
    case: Text
    reason: Text
    until: date | None = None
    node: Text | None = None


class Settings(Section):
    components: dict[str, ComponentSettings] = {}
    platform: Literal["eks"] | None = None
    pool: PoolSettings = PoolSettings()
    scale: ScaleSettings = ScaleSettings()
    images: ImageSettings = ImageSettings()
    pods: PodSettings = PodSettings()
    hardware: HardwareSettings = HardwareSettings()
    devices: dict[SchemeName, ResourceName] = {}
    """Extra names for `--devices`, each mapped to the extended resource that counts its whole cards."""
    mirror: Reference | None = None
    time_scale: Annotated[float, Field(gt=0, le=100)] = 1.0
    kind: KindSettings = KindSettings()
    site: SiteSettings = SiteSettings()
    waivers: list[WaiverSettings] = []

    @property
    def limits(self) -> Limits:
        return Limits.scaled(self.time_scale)

    @property
    def admission_plugins(self) -> list[str]:
        """The admission plugins that the platform turns on, beside Kubernetes' defaults."""
        return ["ExtendedResourceToleration", "NodeRestriction"] if self.platform == "eks" else []

    @property
    def kubernetes(self) -> str | None:
        version = self.component(STOCK).version
        return version and with_v(version)

    def with_kubernetes(self, version: str | None) -> Self:
        named = {STOCK: ComponentSettings(version=version)} if version else {}
        return self.model_copy(update={"components": self.components | named})

    def component(self, name: str) -> ComponentSettings:
        return self.components.get(name, ComponentSettings())
