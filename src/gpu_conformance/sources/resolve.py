"""Gets a component's chart and images from the first source that has them."""

import os
from pathlib import Path
from typing import Protocol

from gpu_conformance.errors import BadInput, Unavailable
from gpu_conformance.progress import say
from gpu_conformance.settings import ComponentSettings, Settings
from gpu_conformance.settings_file import is_archive
from gpu_conformance.sources import assemble, gomodule, image, processor, registry
from gpu_conformance.sources.published import GoModule, Packaging, Release
from gpu_conformance.stack import with_v
from gpu_conformance.text import nearest

UNVERSIONED = "dev"


class Published(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def versions(self) -> tuple[str, ...]:
        """The releases that the suite has been run with, the default first."""

    def packaging(self, version: str) -> Packaging: ...


def wanted_version(component: Published, named: str | None, settings: Settings) -> str:
    given = settings.component(component.name).version
    return named or (with_v(given) if given else component.versions[0])


def is_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def resolve(component: Published, named: str | None, settings: Settings, architecture: str = "") -> Release:
    """`architecture` is that of the cluster's nodes, where it may not be this machine's."""
    version, architecture = wanted_version(component, named, settings), architecture or processor.of_host()
    given = _supplied_for(settings.component(component.name), version)
    is_named = bool(named or given.version)
    if given.programs or given.images:
        whole = given.programs or len(given.images) >= len(component.packaging(version).images)
        unknown = whole and given.chart and not is_named and given == settings.component(component.name)
        if unknown and given.chart:
            chart = _chart(given.chart, component.packaging(version), version, settings)
            given, version = given.model_copy(update={"chart": str(chart)}), UNVERSIONED
        return _supplied(component, version, given, settings, architecture)
    if given.chart:  # where it cannot be had, compiling would not help
        chart = _chart(given.chart, component.packaging(version), version, settings)
        given = given.model_copy(update={"chart": str(chart)})
    try:
        return _supplied(component, version, given, settings, architecture)
    except Unavailable as error:
        no_images = str(error)
    module = component.packaging(version).module
    if module is None:
        raise Unavailable(_how_to_supply(component, version, f"{no_images}; it has no Go module that installs"))
    notes = []
    if module.revisions and version not in module.revisions and not is_named and not is_ci():
        wanted, version = version, next(iter(module.revisions))
        notes.append(f"{version} was tested in place of {wanted}, which could not be had ({no_images})")
    say(f"taking {component.name} {version} from its Go module, because of {no_images}")
    try:
        built = gomodule.build(module, version, architecture, settings.limits)
    except Unavailable as error:
        raise Unavailable(_how_to_supply(component, version, f"{no_images}; Go module: {error}")) from None
    packaging = component.packaging(version)
    chart = Path(given.chart) if given.chart else built / "chart"
    images = [
        assemble.from_programs(each, built / "programs", each.reference(version), architecture)
        for each in packaging.images
    ]
    return Release(version, "supplied" if given.chart else "go-module", chart, tuple(images), tuple(notes))


def _supplied_for(given: ComponentSettings, version: str) -> ComponentSettings:
    """What the user supplies of this version. What they supply of another is never used in its place."""
    if given.version and with_v(given.version) != version:
        return ComponentSettings()

    def filled(text: str | None) -> str | None:
        if text is None or "{version}" not in text:
            return text
        text = text.replace("{version}", version)
        return None if text.startswith("/") and not Path(text).exists() else text

    images = {name: text for name, source in given.images.items() if (text := filled(source))}
    return given.model_copy(update={"chart": filled(given.chart), "programs": filled(given.programs), "images": images})


def _supplied(
    component: Published, version: str, given: ComponentSettings, settings: Settings, architecture: str
) -> Release:
    """What the user supplies, with the official chart and images for the rest."""
    packaging, mirror, limits = component.packaging(version), settings.mirror, settings.limits
    names = [layout.name for layout in packaging.images]
    for name in given.images:
        if name not in names:
            raise BadInput(f"components.{component.name}.images: unknown image {name!r}; {nearest(name, names)}")
    if given.programs and not Path(given.programs).is_dir():
        raise BadInput(f"components.{component.name}.programs: {given.programs} is not a folder")
    chart = _chart(given.chart, packaging, version, settings)
    images = []
    for layout in packaging.images:
        reference = layout.reference(version)
        if (source := given.images.get(layout.name)) and is_archive(source):
            images.append(image.from_archive(Path(source), reference, architecture))
        elif source:
            images.append(registry.pull_image(source, reference, architecture, limits, movable=True))
        elif given.programs:
            images.append(assemble.from_programs(layout, Path(given.programs), reference, architecture))
        else:
            images.append(registry.pull_image(registry.mirrored(reference, mirror), reference, architecture, limits))
    is_supplied = given.chart or given.programs or given.images or isinstance(packaging.chart, Path)
    notes = []
    for other in () if given.programs or given.images else packaging.other_images:
        try:
            images.append(registry.pull_image(registry.mirrored(other, mirror), other, architecture, limits))
        except (Unavailable, BadInput) as error:
            notes.append(f"the suite did the work of the chart's hook, whose image could not be had ({error})")
    return Release(version, "supplied" if is_supplied else "official", chart, tuple(images), tuple(notes))


def _chart(given: str | None, packaging: Packaging, version: str, settings: Settings) -> Path:
    if not given and isinstance(packaging.chart, GoModule):
        return gomodule.chart(packaging.chart, version, settings.limits)
    if not given and isinstance(packaging.chart, str):
        official = registry.mirrored_chart(packaging.chart, settings.mirror)
        return registry.pull_chart(official, packaging.chart_version, settings.limits)
    given = given or str(packaging.chart)
    if "://" in given:
        return registry.pull_chart(given, packaging.chart_version, settings.limits, movable=True)
    chart = Path(given)
    if not chart.is_file() and not (chart / "Chart.yaml").is_file():
        raise BadInput(f"the chart {chart} is neither an archive nor a folder with a Chart.yaml")
    return chart


def _how_to_supply(component: Published, version: str, reasons: str) -> str:
    known = "" if version in component.versions else f" Unknown version; {nearest(version, component.versions)}"
    # The remedy comes first, because the summary has room for only the start of this.
    return (
        f"{component.name} {version} cannot be had; set `components.{component.name}.chart` with `images` or "
        f"`programs`, or `mirror`, in the settings file.{known} ({reasons})"
    )
