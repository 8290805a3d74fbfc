"""The settings file: its model. `settings_file` reads it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

Count = Annotated[int, Field(ge=0, le=64, strict=True)]
Reference = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:/@-]*$")]
VERSION_PATTERN = r"^v?\d+\.\d+\.\d+(-[0-9A-Za-z][0-9A-Za-z.-]*)?$"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ComponentSettings(Section):
    """Paths are relative to the settings file, and `{version}` in one stands for the version of the run."""

    version: Annotated[str, StringConstraints(pattern=VERSION_PATTERN)] | None = None
    chart: str | None = None
    images: dict[str, str] = {}
    programs: str | None = None
    values: dict[str, Any] = {}


class Taint(Section):
    key: str
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class FakeNode(Section):
    gpus: Count = 8
    profile: Literal["h100", "b200", "a100", "t4"] = "h100"
    taints: list[Taint] = []
    fabric: Literal["Completed", "In Progress", "N/A"] | None = None
    failing_validation: Literal["driver", "toolkit", "cuda", "plugin"] | None = None


class PoolSettings(Section):
    nodes: Annotated[list[FakeNode], Field(min_length=1, max_length=200)] = [FakeNode()] * 3
    hami_nodes: Annotated[list[FakeNode], Field(min_length=1, max_length=40)] = [FakeNode(gpus=2)] * 3
    tolerations: list[dict[str, str | int]] = []
    selector: dict[str, str] = {}
    gpu_budget: Annotated[int, Field(ge=1, strict=True)] = 24


class ScaleSettings(Section):
    """The size of the checks that `-m scale` selects. Each node has eight GPUs."""

    nodes: Annotated[int, Field(ge=4, le=1000, strict=True)] = 1000
    pods: Annotated[int, Field(ge=1, le=10_000, strict=True)] = 10_000


class ImageSettings(Section):
    """For test pods on an existing cluster."""

    test: Reference = "public.ecr.aws/docker/library/debian:12-slim"
    cuda: Reference = "nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0"
    pull_secret_file: Path | None = None


class KindSettings(Section):
    node_image: Reference | None = None
    base_image: Reference = "python:3.11-slim"


class Settings(Section):
    components: dict[str, ComponentSettings] = {}
    pool: PoolSettings = PoolSettings()
    scale: ScaleSettings = ScaleSettings()
    images: ImageSettings = ImageSettings()
    mirror: Reference | None = None
    time_scale: Annotated[float, Field(gt=0, le=100)] = 1.0
    kind: KindSettings = KindSettings()

    def component(self, name: str) -> ComponentSettings:
        return self.components.get(name, ComponentSettings())
