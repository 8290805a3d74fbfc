"""Gets the images of one release: from the user, from a registry, or from programs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpu_conformance.errors import BadInput, Unavailable
from gpu_conformance.settings import ComponentSettings, Settings
from gpu_conformance.settings_file import is_archive
from gpu_conformance.sources import assemble, chart_contents, gomodule, image, registry
from gpu_conformance.sources.image import Image
from gpu_conformance.sources.published import Packaging, Release, image_name


@dataclass(frozen=True)
class ImageSources:
    packaging: Packaging
    given: ComponentSettings
    settings: Settings
    architecture: str

    def add(self, release: Release, references: Sequence[str]) -> Release:
        """Returns the release with these images added. Raises `Unavailable` if a required one is missing."""
        programs = self._programs(release, references)
        is_own_build = bool(self.given.programs or self.given.images)
        for reference in references:
            name = image_name(reference)
            is_optional = name in self.packaging.optional_images and name not in self.given.images
            if is_optional and is_own_build:
                release = replace(release, lacking=(*release.lacking, name))
                continue
            try:
                release = replace(release, images=(*release.images, self._image(reference, programs)))
            except (Unavailable, BadInput) as error:
                if not is_optional:
                    raise
                note = f"the suite did the work of the chart's hook, whose image could not be downloaded ({error})"
                release = replace(release, lacking=(*release.lacking, name), notes=(*release.notes, note))
        return release

    def _programs(self, release: Release, references: Sequence[str]) -> Path | None:
        if release.is_compiled and (module := self.packaging.module):
            names = {
                name
                for layout in filter(None, map(self.packaging.layout_of, references))
                for name in layout.files.values()
                if name in module.files or name not in layout.optional
            }
            return gomodule.programs(module, release.version, names, self.architecture, self.settings.limits)
        return Path(self.given.programs) if self.given.programs else None

    def _image(self, reference: str, programs: Path | None) -> Image:
        architecture, limits = self.architecture, self.settings.limits
        if source := self.given.images.get(image_name(reference)):
            if is_archive(source):
                return image.from_archive(Path(source), reference, architecture)
            return registry.pull_image(source, reference, architecture, limits, movable=True)
        layout = self.packaging.layout_of(reference)
        if programs and layout and (layout in self.packaging.images or (programs / layout.name).exists()):
            return assemble.from_programs(layout, programs, reference, architecture)
        repository = reference.rpartition(":")[0]
        is_in_users_values = any(repository in text for text in chart_contents.strings_in(self.given.values))
        if not layout and is_in_users_values:  # the mirror applies only to official images
            return registry.pull_image(reference, reference, architecture, limits, movable=True)
        return registry.pull_image(registry.mirrored(reference, self.settings.mirror), reference, architecture, limits)
