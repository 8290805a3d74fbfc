"""Allure results: always written, grouped by component and subject."""

from pathlib import Path

import allure
import allure_commons
import pytest
from allure_commons.logger import AllureFileLogger

from gpu_conformance.checks import Check
from gpu_conformance.deployment.bench import Bench
from gpu_conformance.report.model import KnownDefect


def start(config: pytest.Config, folder: Path, bench: Bench) -> None:
    """Turns allure-pytest on as `--alluredir` would, which cannot be done earlier: only a run with checks wants it."""
    from allure_pytest.listener import AllureListener

    plugins = [AllureFileLogger(folder, False)]
    if not config.pluginmanager.has_plugin("allure_listener"):
        plugins.append(AllureListener(config))
        config.pluginmanager.register(plugins[-1], "allure_listener")
    for plugin in plugins:
        allure_commons.plugin_manager.register(plugin)
    config.add_cleanup(lambda: _unregister(plugins))
    facts = {"target": bench.target, "gpus": bench.gpus}
    facts |= {name: f"{info.version} ({info.source})".strip() for name, info in bench.components().items()}
    (folder / "environment.properties").write_text("".join(f"{key}={value}\n" for key, value in facts.items()))


def _unregister(plugins: list[object]) -> None:
    for plugin in plugins:
        allure_commons.plugin_manager.unregister(plugin)


def label(check: Check, component: str) -> None:
    allure.dynamic.title(f"{check.id}-{component}: {check.requirement}")
    allure.dynamic.severity("critical" if check.level == "MUST" else "minor")
    allure.dynamic.parameter("conformance_case", f"{check.id}-{component}")
    for group, name in {
        "parentSuite": component,
        "suite": check.subject,
        "epic": component,
        "feature": check.subject,
    }.items():
        allure.dynamic.label(group, name)


def link(defect: KnownDefect) -> None:
    allure.dynamic.tag(f"known defect {defect.id}")
    if defect.link:
        allure.dynamic.issue(defect.link, f"{defect.id}: {defect.cause}")
