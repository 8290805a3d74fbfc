"""Allure results: always written, grouped by component and subject."""

import contextlib
import functools
import json
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

import allure
import allure_commons
import attrs
import pytest

from gpu_conformance.deployment.environment import Environment
from gpu_conformance.errors import BadInput
from gpu_conformance.model.results import KnownDefect
from gpu_conformance.plugin.items import Collected
from gpu_conformance.report.files import write_allure_environment
from gpu_conformance.report.folder import ALLURE, ReportFolder
from gpu_conformance.report.scrub import scrubbed, scrubbed_name

_IDENTIFIERS = ("uuid", "historyId", "testCaseId", "fullName", "source", "status", "stage", "type")


class _Writer:
    """Replaces Allure's writer, so that secrets are scrubbed and the report folder knows which files are ours."""

    def __init__(self, folder: ReportFolder) -> None:
        self._folder = folder

    @allure_commons.hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
    def report_result(self, result: Any) -> None:
        _scrub_in_place(result)  # for the writer of a user's own --alluredir too
        document = attrs.asdict(result, filter=lambda _, value: value or value is False)
        self._add(result.file_pattern.format(prefix=uuid.uuid4()), json.dumps(document).encode())

    @allure_commons.hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
    def report_container(self, container: Any) -> None:
        self.report_result(container)

    @allure_commons.hookimpl  # type: ignore[untyped-decorator]
    def report_attached_data(self, body: str | bytes, file_name: str) -> None:
        with contextlib.suppress(UnicodeDecodeError):  # a picture stays as it is
            body = scrubbed(body if isinstance(body, str) else body.decode())
        self._add(file_name, body.encode() if isinstance(body, str) else body)

    @allure_commons.hookimpl  # type: ignore[untyped-decorator]
    def report_attached_file(self, source: str, file_name: str) -> None:
        self.report_attached_data(Path(source).read_bytes(), file_name)

    def _add(self, name: str, data: bytes) -> None:
        with contextlib.suppress(BadInput):  # on a full disk, the report itself says so
            self._folder.add(f"{ALLURE}/{name}", data)


def _scrub_in_place(part: Any) -> None:
    for name in attrs.fields_dict(type(part)):
        value = getattr(part, name)
        if isinstance(value, str):
            setattr(part, name, scrubbed_name(value) if name in _IDENTIFIERS else scrubbed(value))
        for inner in value if isinstance(value, list) else [value]:
            if attrs.has(type(inner)):
                _scrub_in_place(inner)


def start(config: pytest.Config, folder: ReportFolder, environment: Environment) -> None:
    """Turns allure-pytest on as `--alluredir` would, but only once the run is known to have checks."""
    from allure_pytest.listener import AllureListener

    plugins: list[object] = [_Writer(folder)]
    if not config.pluginmanager.has_plugin("allure_listener"):
        plugins.append(AllureListener(config))
        config.pluginmanager.register(plugins[-1], "allure_listener")
    for plugin in plugins:
        allure_commons.plugin_manager.register(plugin)
        config.add_cleanup(functools.partial(allure_commons.plugin_manager.unregister, plugin))
    write_allure_environment(folder, environment.target.name, environment.gpus, environment.components())


def label(case: Collected) -> None:
    check = case.check
    allure.dynamic.title(f"{case.name}: {check.requirement}")
    allure.dynamic.severity("critical" if check.level == "MUST" else "minor")
    allure.dynamic.parameter("conformance_case", replace(case, suffix="").name)
    groups = {"parentSuite": case.component, "suite": check.subject, "epic": case.component, "feature": check.subject}
    for group, name in groups.items():
        allure.dynamic.label(group, name)


def link(defect: KnownDefect) -> None:
    allure.dynamic.tag(f"known defect {defect.id}")
    if defect.link:
        allure.dynamic.issue(defect.link, f"{defect.id}: {defect.cause}")
