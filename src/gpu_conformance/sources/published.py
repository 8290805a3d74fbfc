"""How a component is published: its chart, its images and its Go module."""

from collections.abc import Mapping
from dataclasses import dataclass, field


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
    shell: bool = False
    """Whether it runs scripts, which need bash, kubectl and openssl."""

    @property
    def name(self) -> str:
        return self.repository.rpartition("/")[2]


@dataclass(frozen=True)
class GoModule:
    path: str
    programs: tuple[str, ...]
    """Main packages, under `cmd/`."""
    chart: str
    files: Mapping[str, str] = field(default_factory=dict)
    """From a name in the folder of programs to a path in the module."""
    revisions: Mapping[str, str] = field(default_factory=dict)
    """For a module whose release tags are not Go versions: the only releases that install, newest first."""


@dataclass(frozen=True)
class Packaging:
    chart: str
    """`oci://registry/path/name`, or `https://repository/name`."""
    chart_version: str
    images: tuple[ImageLayout, ...]
    module: GoModule | None = None
    other_images: tuple[str, ...] = ()
    """Third-party images that the chart runs beside the official ones."""
