"""Gets a component's chart and images from the first source that has them."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from gpu_conformance import commands
from gpu_conformance.errors import BadInput, Unavailable
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.progress import say
from gpu_conformance.settings import ComponentSettings, Settings
from gpu_conformance.settings_file import is_archive
from gpu_conformance.sources import chart_contents, fake_driver, gomodule, image, node_image, processor, registry, tools
from gpu_conformance.sources.image import Image
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release, image_name
from gpu_conformance.text import nearest
from gpu_conformance.versions import with_v

UNVERSIONED = "dev"
NON_ROOT = "65532:65532"
ValuesOf = Callable[[Release], Iterable[Obj]]
"""Returns each set of Helm values that a release will be installed with."""


class Published(Protocol):
    namespace: str

    @property
    def name(self) -> str: ...

    @property
    def versions(self) -> tuple[str, ...]:
        """The releases that the suite has been run with, the default first."""

    def packaging(self, version: str) -> Packaging: ...

    def values(self, release: Release) -> Obj: ...

    def simulated_images(self, version: str) -> list[str]: ...


def wanted_version(component: Published, named: str | None, settings: Settings, default: str = "") -> str:
    given = settings.component(component.name).version
    return named or (with_v(given) if given else default or component.versions[0])


def is_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def resolve(
    component: Published,
    named: str | None,
    settings: Settings,
    architecture: str = "",
    values_of: ValuesOf | None = None,
    *,
    may_defer: bool = False,
    default: str = "",
) -> Release:
    """Gets the chart and images. `architecture` is that of the cluster's nodes, and defaults to this machine's.

    With `may_defer`, a release that would have to be compiled is returned as pending, for `compiled` to finish.
    """
    version, architecture = wanted_version(component, named, settings, default), architecture or processor.of_host()
    if component.packaging(version).driver_environment is not None:
        fake_driver.library(architecture)  # first, because no other source of the images would help
    given = _supplied_for(settings.component(component.name), version)
    is_named = bool(named or given.version)

    def with_images(release: Release) -> Release:
        references = image_references(component, release, settings, values_of)
        _validate_supplied(component, release, given, references)
        try:
            return ImageSources(component, given, settings, architecture, not may_defer).add(release, references)
        except gomodule.NotCompiled:
            return replace(release, is_pending=True)

    if given.programs or given.images:
        release = _without_images(component, version, given, settings)
        names = set(map(image_name, image_references(component, release, settings, values_of)))
        is_whole = given.programs or names <= {*given.images, *component.packaging(version).optional_images}
        if is_whole and given.chart and not is_named and given == settings.component(component.name):
            release = replace(release, version=UNVERSIONED)
        return with_images(release)
    # Compiling would not help where the user's own chart is unavailable.
    own = _without_images(component, version, given, settings) if given.chart else None
    no_images = "the lack of a published image"
    try:
        if component.packaging(version).is_published:
            return with_images(own or _without_images(component, version, given, settings))
    except Unavailable as error:
        no_images = str(error)
    module = component.packaging(version).module
    if module is None:
        raise Unavailable(_how_to_supply(component, version, f"{no_images}; it has no Go module that installs"))
    notes: tuple[str, ...] = ()
    if module.fallback not in ("", version) and not is_named and not is_ci():
        wanted, version = version, module.fallback
        notes = (f"{version} was tested in place of {wanted}, which could not be downloaded ({no_images})",)
    say(f"taking {component.name} {version} from its Go module, because of {no_images}")
    try:
        chart = own.chart if own else _chart_of_module(component, module, version, settings)
        return with_images(Release(version, "supplied" if own else "go-module", chart, (), notes, is_compiled=True))
    except Unavailable as error:
        raise Unavailable(_how_to_supply(component, version, f"{no_images}; Go module: {error}")) from None


def _chart_of_module(component: Published, module: GoModule, version: str, settings: Settings) -> Path:
    if module.chart:
        return gomodule.chart(module, version, settings.limits)
    return _chart(None, component.packaging(version), version, settings)


def compiled(
    component: Published, pending: Release, settings: Settings, architecture: str, values_of: ValuesOf
) -> Release:
    references = image_references(component, pending, settings, values_of)
    try:
        return with_more_images(component, replace(pending, is_pending=False), references, settings, architecture)
    except Unavailable as error:
        raise Unavailable(_how_to_supply(component, pending.version, f"Go module: {error}")) from None


def with_more_images(
    component: Published, release: Release, references: Sequence[str], settings: Settings, architecture: str
) -> Release:
    """Adds images that the rendered chart does not name, but that the component's pods ask for."""
    given = _supplied_for(settings.component(component.name), release.version)
    return ImageSources(component, given, settings, architecture).add(release, references)


def official_chart(component: Published, version: str, settings: Settings) -> Release:
    """Downloads only the chart, for a list of images. That is used to fill a mirror, which may lack the chart."""
    given, module = _supplied_for(settings.component(component.name), version), component.packaging(version).module
    try:
        return _without_images(component, version, given, settings)
    except Unavailable:
        if module and (not module.revisions or version in module.revisions):
            return Release(version, "go-module", gomodule.chart(module, version, settings.limits), ())
        return _without_images(component, version, given, settings.model_copy(update={"mirror": None}))


def image_references(
    component: Published, release: Release, settings: Settings, values_of: ValuesOf | None
) -> list[str]:
    """Returns the images that the chart asks for, except those that a local cluster provides itself."""
    found = list(component.packaging(release.version).unrendered_images)
    kubernetes = settings.kubernetes or tools.DEFAULT_KUBERNETES
    for values in values_of(release) if values_of else [component.values(release)]:
        try:
            found += chart_contents.images(release.chart, component.name, component.namespace, values, kubernetes)
        except commands.CommandFailed as error:
            if missing := re.search(f"{gomodule.MISSING_SUB_CHART}.*", error.output):
                raise Unavailable(missing[0]) from None
            # Otherwise the install will fail in the same way, or the chart needs a cluster and its pods name images.
    built_in = (node_image.REGISTRY, "registry.k8s.io/kube-scheduler:", *component.simulated_images(release.version))
    return [reference for reference in dict.fromkeys(found) if not reference.startswith(built_in)]


def _supplied_for(given: ComponentSettings, version: str) -> ComponentSettings:
    """Returns the user's settings for this version. A build of another version is never used instead."""
    if given.version and with_v(given.version) != version:
        return ComponentSettings()

    def filled(text: str | None) -> str | None:
        if text is None or "{version}" not in text:
            return text
        text = text.replace("{version}", version)
        return None if text.startswith("/") and not Path(text).exists() else text

    images = {name: text for name, source in given.images.items() if (text := filled(source))}
    return given.model_copy(update={"chart": filled(given.chart), "programs": filled(given.programs), "images": images})


def _validate_supplied(component: Published, release: Release, given: ComponentSettings, references: list[str]) -> None:
    if given.programs and not Path(given.programs).is_dir():
        raise BadInput(f"components.{component.name}.programs: {given.programs} is not a folder")
    names = {*map(image_name, references), *(layout.name for layout in component.packaging(release.version).images)}
    for name in sorted(given.images.keys() - names):
        # The chart may name an image that the current values do not turn on.
        defaults = chart_contents.strings_in(chart_contents.default_values(release.chart))
        if not any(re.search(rf"(^|/){re.escape(name)}(:|$)", text) for text in defaults):
            raise BadInput(f"components.{component.name}.images: unknown image {name!r}; {nearest(name, names)}")


def _without_images(component: Published, version: str, given: ComponentSettings, settings: Settings) -> Release:
    packaging = component.packaging(version)
    is_supplied = (
        given.chart or given.programs or given.images or (isinstance(packaging.chart, Path) and not packaging.module)
    )
    chart = _chart(given.chart, packaging, version, settings)
    return Release(version, "supplied" if is_supplied else "official", chart, ())


def _chart(given: str | None, packaging: Packaging, version: str, settings: Settings) -> Path:
    if not given and isinstance(packaging.chart, GoModule):
        return gomodule.chart(packaging.chart, version, settings.limits)
    if not given and isinstance(packaging.chart, str):
        official = registry.mirrored_chart(packaging.chart, settings.mirror)
        return registry.pull_chart(official, packaging.chart_version, settings.limits)
    if "://" in (given := given or str(packaging.chart)):
        return registry.pull_chart(given, packaging.chart_version, settings.limits, movable=True)
    if not (chart := Path(given)).is_file() and not (chart / "Chart.yaml").is_file():
        raise BadInput(f"the chart {chart} is neither an archive nor a folder with a Chart.yaml")
    return chart


def _from_programs(layout: ImageLayout, programs: Path, reference: str, architecture: str) -> Image:
    files = {path: programs / name for path, name in layout.files.items() if (programs / name).exists()}
    if missing := [name for path, name in layout.files.items() if path not in files and name not in layout.optional]:
        raise BadInput(f"{programs} lacks {', '.join(missing)}, which the image {layout.name} needs")
    binaries = list(filter(Path.is_file, files.values()))
    for program in binaries:
        processor.require_program_for(architecture, program)
    needs = "shell" if layout.shell else "libraries" if any(map(processor.is_dynamic, binaries)) else ""
    config = {"Entrypoint": list(layout.entrypoint), "Cmd": list(layout.command)}
    user = "" if layout.shell or layout.as_root else NON_ROOT
    return replace(image.assemble([reference], files, {}, architecture, **config, User=user), needs=needs)


def _how_to_supply(component: Published, version: str, reasons: str) -> str:
    """Returns the error message. The remedy comes first, because a summary may show only the first sentence."""
    is_known = version in component.versions
    hint = "" if is_known else f" If the version is mistyped: {nearest(version, component.versions)}"
    return (
        f"{component.name} {version} could not be downloaded or built; set `components.{component.name}.chart` with "
        f"`images` or `programs`, or `mirror`, in the settings file.{hint} ({reasons})"
    )


@dataclass(frozen=True)
class ImageSources:
    """Gets a release's images: from the user, from a registry, or from programs."""

    component: Published
    given: ComponentSettings
    settings: Settings
    architecture: str
    may_compile: bool = True

    def add(self, release: Release, references: Sequence[str]) -> Release:
        """Returns the release with these images added. Raises `Unavailable` if a required one is missing."""
        packaging = self.component.packaging(release.version)
        programs = self._programs(packaging, release, references)
        is_own_build = bool(self.given.programs or self.given.images)
        for reference in references:
            name = image_name(reference)
            is_optional = name in packaging.optional_images and name not in self.given.images
            if is_optional and is_own_build:
                release = replace(release, lacking=(*release.lacking, name))
                continue
            try:
                found = self._image(packaging, reference, programs)
                if packaging.driver_environment is not None:
                    found = fake_driver.added_to(found, self.architecture, packaging.driver_environment)
                release = replace(release, images=(*release.images, found))
            except (Unavailable, BadInput) as error:
                if not is_optional:
                    raise
                note = f"the suite did the work of the chart's hook, whose image could not be downloaded ({error})"
                release = replace(release, lacking=(*release.lacking, name), notes=(*release.notes, note))
        return release

    def _programs(self, packaging: Packaging, release: Release, references: Sequence[str]) -> Path | None:
        if release.is_compiled and (module := packaging.module):
            layouts = filter(None, map(packaging.layout_of, references))
            files = [(name, name in layout.optional) for layout in layouts for name in layout.files.values()]
            names = {name for name, is_optional in files if name in module.files or not is_optional}
            limits = self.settings.limits
            return gomodule.programs(module, release.version, names, self.architecture, limits, wait=self.may_compile)
        return Path(self.given.programs) if self.given.programs else None

    def _image(self, packaging: Packaging, reference: str, programs: Path | None) -> Image:
        architecture, limits = self.architecture, self.settings.limits
        if source := self.given.images.get(image_name(reference)):
            if is_archive(source):
                return image.from_archive(Path(source), reference, architecture)
            return registry.pull_image(source, reference, architecture, limits, movable=True)
        layout = packaging.layout_of(reference)
        if programs and layout and (layout in packaging.images or (programs / layout.name).exists()):
            return _from_programs(layout, programs, reference, architecture)
        repository = reference.rpartition(":")[0]
        is_in_users_values = any(repository in text for text in chart_contents.strings_in(self.given.values))
        if not layout and is_in_users_values:  # the mirror applies only to official images
            return registry.pull_image(reference, reference, architecture, limits, movable=True)
        return registry.pull_image(registry.mirrored(reference, self.settings.mirror), reference, architecture, limits)
