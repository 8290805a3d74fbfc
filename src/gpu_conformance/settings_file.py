"""Reads the settings file. Whatever is wrong with it becomes one line that names the file, the line and the cause."""

import os
import re
import reprlib
import typing
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gpu_conformance.errors import BadInput
from gpu_conformance.settings import (
    LABEL_KEY_PATTERN,
    LABEL_VALUE_PATTERN,
    QUANTITY_PATTERN,
    VERSION_PATTERN,
    ComponentSettings,
    Section,
    Settings,
    Toleration,
)
from gpu_conformance.text import nearest
from gpu_conformance.yaml_file import Location, read_documents

MAX_BYTES = 1 << 20


def read_settings(path: Path | None, components: Collection[str]) -> Settings:
    if path is None:
        return Settings()
    documents = read_documents(path, "a settings file", MAX_BYTES >> 20)
    if not documents:
        return Settings()
    if len(documents) > 1:
        raise BadInput(f"{path}:{documents[1].line() - 1}: broken YAML: a settings file has only one document")
    (document,) = documents
    try:
        settings = Settings.model_validate(_without_empty_sections(document.data))
    except ValidationError as error:
        first = error.errors()[0]
        where = first["loc"]
        dotted = " ".join(".".join(map(str, where)).split()) or "the settings"
        if first["type"] == "extra_forbidden":
            cause = f"unknown key {dotted!r}; {nearest(str(where[-1]), _keys_at(where[:-1]))}"
        elif first["type"] in ("model_type", "dict_type"):
            cause = f"{dotted}: expected keys with values"
        elif first["type"] == "list_type":
            cause = f"{dotted}: expected a list, such as [first, second]"
        elif first.get("ctx", {}).get("pattern") == QUANTITY_PATTERN:
            cause = f"{dotted}: {reprlib.repr(first['input'])} is not an amount such as 96, 500m or 512Gi"
        elif first["type"] == "int_type":
            cause = f"{dotted}: expected a whole number without quotes, not {reprlib.repr(first['input'])}"
        elif first["type"] == "literal_error":
            choices = list(filter(None, re.findall(r"'(.*?)'", first["ctx"]["expected"])))
            cause = f"{dotted}: unknown value {reprlib.repr(first['input'])}; {nearest(str(first['input']), choices)}"
        elif first["type"] in ("string_pattern_mismatch", "string_type") and where[-1] == "version":
            cause = f"{dotted}: {reprlib.repr(first['input'])} is not a version; write it like v1.2.3"
        elif first.get("ctx", {}).get("pattern", "").endswith((LABEL_KEY_PATTERN, LABEL_VALUE_PATTERN)):
            cause = f"{dotted}: {reprlib.repr(first['input'])} does not have the form of a Kubernetes label"
        elif first["type"] == "string_pattern_mismatch":
            cause = f"{dotted}: {reprlib.repr(first['input'])} is not the name of a registry or an image"
        else:
            cause = f"{dotted}: {first['msg'].removeprefix('Value error, ')}"
        raise BadInput(f"{path}:{document.line(where)}: {cause}") from None
    for name, given in settings.components.items():
        if cause := _mistake_in(name, given, components):
            raise BadInput(f"{path}:{document.line(('components', name))}: {cause}")
    anchored = {name: _anchored(given, path) for name, given in settings.components.items()}
    mirror = settings.mirror and re.sub(r"^[a-z]+://", "", settings.mirror)
    secret = settings.images.pull_secret_file
    images = settings.images.model_copy(update={"pull_secret_file": secret and _beside(path, secret)})
    places = {key: [_beside(path, each) for each in getattr(settings.site, key)] for key in ("queues", "jobs")}
    site = settings.site.model_copy(update=places)
    return settings.model_copy(update={"components": anchored, "mirror": mirror, "images": images, "site": site})


def _mistake_in(name: str, given: ComponentSettings, components: Collection[str]) -> str:
    if name not in components:
        return f"unknown component {name!r}; {nearest(name, components)}"
    if name == "kubernetes":
        return "components.kubernetes takes only `version`" if given.model_fields_set - {"version"} else ""
    if given.version and not re.fullmatch(VERSION_PATTERN, given.version):
        return f"components.{name}.version: {given.version!r} is not a version; write it like v1.2.3"
    return ""


def _beside(file: Path, given: str | Path) -> Path:
    return file.absolute().parent / os.path.expanduser(given)  # noqa: PTH111 (pathlib raises for an unknown user)


def _without_empty_sections(data: Any, depth: int = 3) -> Any:
    """A heading with all its lines commented out means the defaults. Helm values, further down, keep their nulls."""
    if not isinstance(data, dict) or not depth:
        return data
    return {key: _without_empty_sections(value, depth - 1) for key, value in data.items() if value is not None}


def _keys_at(where: Location) -> list[str]:
    if "tolerations" in where:
        return list(Toleration.model_fields)
    model: Any = Settings
    for part in where:
        is_section = isinstance(model, type) and issubclass(model, Section)
        model = model.model_fields[part].annotation if is_section else typing.get_args(model)[-1]
    return list(model.model_fields)


def _anchored(given: ComponentSettings, file: Path) -> ComponentSettings:
    def path(text: str) -> str:
        return str(_beside(file, text))

    return given.model_copy(
        update={
            "chart": given.chart and (given.chart if "://" in given.chart else path(given.chart)),
            "values_files": [_beside(file, each) for each in given.values_files],
            "programs": given.programs and path(given.programs),
            "images": {key: path(text) if is_archive(text) else text for key, text in given.images.items()},
        }
    )


def is_archive(image: str) -> bool:
    return image.startswith(("/", ".", "~")) or image.endswith((".tar", ".tar.gz", ".tgz"))
