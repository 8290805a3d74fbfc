"""How a component is published: its chart, its images and its Go module; and one release of it, once obtained."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gpu_conformance.sources import store
from gpu_conformance.sources.image import Image


@dataclass(frozen=True)
class ImageLayout:
    """An official image, and where a folder of programs must be put to take its place."""

    repository: str
    files: Mapping[str, str]
    """From a path in the image to a name in the folder of programs."""
    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Names that only some releases have."""
    as_root: bool = False
    shell: bool = False
    """Whether it runs scripts, which need bash, kubectl and openssl."""
    tag_prefix: str = "v"

    def reference(self, version: str) -> str:
        return f"{self.repository}:{self.tag(version)}"

    def tag(self, version: str) -> str:
        return self.tag_prefix + version[1:] if version.startswith("v") else version

    @property
    def name(self) -> str:
        return self.repository.rpartition("/")[2]


@dataclass(frozen=True)
class GoModule:
    path: str
    programs: tuple[str, ...]
    """Main packages, under `cmd/`."""
    chart: str
    """The path of its chart or, where it has none, of a file of manifests or a kustomization."""
    files: Mapping[str, str] = field(default_factory=dict)
    """From a name in the folder of programs to a path in the module."""
    revisions: Mapping[str, str] = field(default_factory=dict)
    """For a module whose release tags are not Go versions: the only releases that install, newest first."""
    main: str = ""
    """The path of its one program's package, where that is not under `cmd/`."""


@dataclass(frozen=True)
class Packaging:
    chart: str | Path | GoModule
    """`oci://registry/path/name`, `https://repository/name`, a folder that comes with the adapter, or its sources."""
    chart_version: str = ""
    images: tuple[ImageLayout, ...] = ()
    module: GoModule | None = None
    other_images: tuple[str, ...] = ()
    """Third-party images that the chart runs beside the official ones. The component can do without them."""


@dataclass(frozen=True)
class Release:
    version: str
    source: str
    chart: Path
    images: tuple[Image, ...]
    notes: tuple[str, ...] = ()
    """How it differs from what was wanted."""

    @property
    def digest(self) -> str:
        """Of the chart and the images together."""
        files = sorted(file for file in self.chart.rglob("*") if file.is_file()) or [self.chart]
        parts = [*map(store.sha256, files), *(each.digest for each in self.images)]
        return "sha256:" + hashlib.sha256("".join(parts).encode()).hexdigest()

    def has_image(self, reference: str) -> bool:
        return any(reference in each.references for each in self.images)
