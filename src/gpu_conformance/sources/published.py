"""How a component is published: its chart, its images and its Go module; and one release of it, once obtained."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpu_conformance.sources import store
from gpu_conformance.sources.image import Image


def image_name(reference: str) -> str:
    """Returns the last part of the image's repository, such as `kueue`."""
    return reference.partition("@")[0].rpartition("/")[2].partition(":")[0]


@dataclass(frozen=True)
class ImageLayout:
    """How to make an official image from a folder of programs. The chart decides which images are needed."""

    repository: str
    files: Mapping[str, str]  # from a path in the image to a name in the folder of programs
    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # names that only some releases have
    as_root: bool = False
    shell: bool = False  # it runs scripts, which need bash, kubectl and openssl
    tag_prefix: str = "v"

    def tag(self, version: str) -> str:
        return self.tag_prefix + version[1:] if version.startswith("v") else version

    @property
    def name(self) -> str:
        return image_name(self.repository)

    def renamed(self, name: str) -> "ImageLayout":
        """Returns the layout of a sibling image, whose only program has the image's name."""
        path = next(iter(self.files)).replace(self.name, name)
        repository = self.repository.removesuffix(self.name) + name
        return replace(self, repository=repository, files={path: name}, entrypoint=(path,), command=(), optional=())


@dataclass(frozen=True)
class GoModule:
    path: str
    chart: str
    """The path of its chart, of a file of manifests or of a kustomization. If empty, the adapter has the chart."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Maps each name in the folder of programs to a path in the module."""
    revisions: Mapping[str, str] = field(default_factory=dict)
    """Maps releases to Go revisions, if the release tags are not Go versions. Only these releases install."""
    fallback: str = ""
    """The release to compile if the default cannot be downloaded. Go proxies may not serve the default."""
    main: str = ""
    """The path of its one program's package. By default, each program has a package under `cmd/`."""
    crds: tuple[str, ...] = ()  # if set, only these of its manifests' CRDs are installed
    program_prefix: str = ""  # what program names start with and their package names lack
    more_crds: str = ""  # a folder of CRDs that its chart lacks
    needs_cgo: bool = False
    borrowed: Mapping[str, str] = field(default_factory=dict)
    """Maps each program that does not build at this release to the release from which it is taken."""

    def package_of(self, program: str) -> str:
        return self.main or f"cmd/{program.removeprefix(self.program_prefix)}"


@dataclass(frozen=True)
class Packaging:
    chart: str | Path | GoModule
    """`oci://registry/path/name`, `https://repository/name`, a folder that comes with the adapter, or its sources."""
    chart_version: str = ""
    images: tuple[ImageLayout, ...] = ()
    module: GoModule | None = None
    optional_images: tuple[str, ...] = ()  # names of third-party images
    is_published: bool = True  # whether any registry has its images
    unrendered_images: tuple[str, ...] = ()  # references that its own chart does not name
    driver_environment: Mapping[str, str] | None = None
    """If set, its programs run on GPU nodes. Their images get the fake NVML library, and these variables."""

    def layout_of(self, reference: str) -> ImageLayout | None:
        """Returns None for an image from another project. An unlisted sibling is assumed to be like the first image."""
        folder, name = reference.rpartition("/")[0], image_name(reference)
        siblings = [layout for layout in self.images if layout.repository.rpartition("/")[0] == folder]
        listed = next((layout for layout in siblings if layout.name == name), None)
        return listed or (siblings[0].renamed(name) if siblings else None)


@dataclass(frozen=True)
class Release:
    version: str
    source: str
    chart: Path
    images: tuple[Image, ...]
    notes: tuple[str, ...] = ()  # how it differs from the requested release
    lacking: tuple[str, ...] = ()  # names of optional images
    is_compiled: bool = False  # from its Go module
    is_pending: bool = False  # it has no images yet, because its programs have still to be compiled

    @property
    def digest(self) -> str:
        files = sorted(file for file in self.chart.rglob("*") if file.is_file()) or [self.chart]
        parts = [*map(store.sha256, files), *(image.digest for image in self.images)]
        return "sha256:" + hashlib.sha256("".join(parts).encode()).hexdigest()

    def has_image(self, reference: str) -> bool:
        return any(reference in image.references for image in self.images)
