"""Turns pytest's report of a case into a result, and tells pytest which failures are excused."""

import shlex
import time
from collections.abc import Generator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pytest

from gpu_conformance.adapter.chart import TUNED
from gpu_conformance.adapter.registry import listed_defects
from gpu_conformance.checks import SUITES, catalogue
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import ConformanceError
from gpu_conformance.model.defects import Defect
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.results import NOT_SELECTED, Case, Status
from gpu_conformance.model.violations import violation_of
from gpu_conformance.plugin import allure_output
from gpu_conformance.plugin.cases import FAILURES, PROGRESS, Progress
from gpu_conformance.plugin.fixtures import CASE_RUN
from gpu_conformance.plugin.items import Collected, case_of, cases_of
from gpu_conformance.plugin.options import flag_of
from gpu_conformance.profiles import EXPLORE, SITE
from gpu_conformance.report.ctrf import case_to_json
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.waivers import waived

VIOLATIONS_KEPT = 20
_Report = Generator[None, pytest.TestReport, pytest.TestReport]


class Outcomes:
    def __init__(
        self,
        config: pytest.Config,
        environment: Environment,
        request: Request,
        collected: Sequence[Collected],
        report_dir: Path,
    ) -> None:
        self._config, self._environment, self._waivers, self._report_dir = (
            config,
            environment,
            request.waivers,
            report_dir,
        )
        self._stack = {
            name for name in request.stack.versions if environment.absent.get(name, NOT_SELECTED) == NOT_SELECTED
        }
        """What is installed somewhere in this run, or would be if a case of it were selected."""
        info = environment.info
        self._once: dict[str, Any] = {"cluster": asdict(info), "problems": environment.problems} if info else {}
        """It may be large, so it travels only with the first result."""
        shipped = [case for check in catalogue() for case in cases_of(check)]
        self._musts = [
            [case.name, case.component, case.profile]
            for case in dict.fromkeys([*shipped, *collected])
            if case.check.level == "MUST"
            and case.component in self._stack
            and self._counts(case)
            and (case.configuration or TUNED) in request.configurations
        ]

    def surroundings(self) -> dict[str, Any]:
        """What the report says about the run as a whole. It travels with each result, for the sake of xdist."""
        environment = self._environment
        components = {name: asdict(info) for name, info in environment.components().items()}
        found: dict[str, Any] = {
            "target": environment.target.name,
            "gpus": environment.gpus,
            "components": components,
            "musts": self._musts,
        }
        found["not_installed"] = {
            name: scrubbed(each.helm_failure) for name, each in environment.installations.items() if each.helm_failure
        }
        once, self._once = self._once, {}
        return found | once

    def _counts(self, case: Collected) -> bool:
        has_controllers = all(
            self._environment.absent.get(name, NOT_SELECTED) == NOT_SELECTED for name in case.controllers
        )
        has_components = has_controllers and set(case.check.with_components) <= self._stack
        return case.check.counts(self._environment.cluster.abilities) and has_components

    @pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_runtest_makereport")
    def pytest_runtest_makereport_scrubbed(self, item: pytest.Item) -> _Report:
        """The innermost wrapper, so that no other plugin sees a secret."""
        report = yield
        if case_of(item):
            report.sections = scrubbed(report.sections)
            if isinstance(report.longrepr, tuple):
                report.longrepr = scrubbed(report.longrepr)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> _Report:
        """The outermost wrapper, so that Allure has already taken an excused failure for the failure that it is."""
        if not (found := case_of(item)):
            return (yield)
        if call.when == "setup":
            allure_output.label(found)
        report = yield
        now = item.stash.setdefault(PROGRESS, Progress())
        # So that `--durations` shows the component's time as the call, and the harness's as the teardown.
        report.duration += {"call": -now.own_seconds, "teardown": now.own_seconds}.get(call.when, 0)
        if report.passed and call.when != "call":
            return report
        case = self._judged(self._case(item, found, call, report), report)
        if case.status in ("failed", "other"):
            report.longrepr = self._text(case)
        if case.known_defect:
            allure_output.link(case.known_defect)
        if case.excused and not report.skipped:
            excuse = case.known_defect and f"known defect {case.known_defect.id}"
            report.outcome, report.wasxfail = (
                "skipped",
                scrubbed(f"waived: {case.waiver.reason}" if case.waiver else excuse or ""),
            )
        report.conformance = {  # type: ignore[attr-defined]
            "case": case_to_json(scrubbed(case)),
            "has_failed": case.status == "failed",
            "surroundings": self.surroundings(),
            "stale": self._stale(case),
            "crashed_controller": now.crashed_controller,
            "coverage": now.coverage,
            "notes": self._environment.api_health.incidents(),
        }
        return report

    def _judged(self, case: Case, report: pytest.TestReport) -> Case:
        is_strict = self._config.option.require_all or (
            self._environment.target.name == "existing" and case.level == "MUST"
        )
        is_marked = case.status == "failed" and report.skipped  # by the user's own `xfail`
        is_needed = self._config.option.require_all and case.level == "MUST" and case.counts
        case = replace(
            case,
            excused=is_marked or bool(case.known_defect and not is_strict),
            required=case.status == "skipped" and (case.required or is_needed or case.profile == SITE),
        )
        return waived(case, self._waivers)

    def _text(self, case: Case) -> str:
        lines = [case.requirement, "", case.message, *(f"Diagnosis: {each}" for each in case.diagnosis)]
        lines += [f"Evidence: {(self._report_dir / file).parent}" for file in list(case.evidence.values())[:1]]
        return scrubbed("\n".join([*lines, f"Rerun: {case.rerun}", "", case.trace]).rstrip())

    def _case(
        self, item: pytest.Item, found: Collected, call: pytest.CallInfo[None], report: pytest.TestReport
    ) -> Case:
        check, now, error = found.check, item.stash[PROGRESS], call.excinfo.value if call.excinfo else None
        status: Status = "passed" if error is None else "skipped" if report.skipped else "other"
        if isinstance(error, FAILURES) and (call.when == "call" or (call.when == "setup" and now.failed_in_set_up)):
            status = "failed"
        message = "\n".join([str(error), *getattr(error, "__notes__", ())]) if error else ""
        if status == "other" and not isinstance(error, ConformanceError):
            message = f"{type(error).__name__}: {message}"
        trace = ""
        if call.excinfo and status != "skipped":
            frames = [each for each in call.excinfo.traceback if Path(each.path) == item.path]
            trace = "\n".join(f"{item.path.name}:{each.lineno + 1}: {str(each.statement).strip()}" for each in frames)
            is_a_bug = status == "other" and not isinstance(error, ConformanceError)
            trace = str(call.excinfo.getrepr(style="short")) if is_a_bug else trace
        cause = [violation_of(error)] if error and status == "failed" else []
        listed = [each for name, form in found.suspects.items() for each in self._listed(check.id, name, form)]
        listed += self._races_of_any_case(found.component)
        known = next((each for each in listed if any(map(each.explains, cause))), None)
        known = now.known_defect if check.profile == EXPLORE else known
        run, installation = item.stash.get(CASE_RUN, None), self._environment.installations.get(found.component)
        # Without the feature that takes any work, too little would be left for a verdict.
        takes_work = installation and installation.component.has(Feature.SCHEDULING)
        is_off = now.not_enabled and takes_work and not self._environment.cluster.can(Ability.OWN_CLUSTER)
        is_excepted = now.is_out_of_reach or is_off
        return Case(
            check.id,
            found.component,
            check.level,
            check.subject,
            check.requirement,
            status,
            round(time.monotonic() - now.start, 3),
            message,
            trace,
            now.rerun or self._rerun(item, found),
            self._counts(found) and not is_excepted and not (known and known.component != found.component),
            known.as_reported() if known else None,
            now.diagnosis,
            now.evidence,
            run.recorder.timeline() if run and status in ("failed", "other") else None,
            measurements=run.component.measurements if run else {},
            profile=found.profile,
            suffix=found.variant,
            devices=found.scheme,
            configuration=installation.configuration_name if installation else "",
            supports=check.supports,
            title=check.title,
            not_enabled=now.not_enabled,
            required=now.is_not_shown,
            queues=tuple(run.site.results) if run and run.site else (),
            by_node=tuple(run.by_node) if run else (),
            nodes="" if not run else "real" if run.cluster.can(Ability.REAL_KUBELET) else "stand-in",
            violations=tuple(dict.fromkeys([*cause, *(run.recorder.violations if run else ())]))[:VIOLATIONS_KEPT],
        )

    def _listed(self, check: str, name: str, form: str) -> list[Defect]:
        installation = self._environment.installations.get(name)
        return listed_defects(check, name, installation.info.version, form) if installation else []

    def _races_of_any_case(self, name: str) -> list[Defect]:
        installation = self._environment.installations.get(name)
        defects = installation.component.defects() if installation else ()
        return [
            each for each in defects if installation and each.in_any_case and each.holds_for(installation.info.version)
        ]

    def _stale(self, case: Case) -> str:
        """A defect that an unmodified release no longer has, although it was seen there, must come off the list."""
        installation = self._environment.installations.get(case.component)
        if case.status != "passed" or not installation or not installation.is_as_tested:
            return ""
        if installation.info.source not in ("official", "go-module"):
            return ""
        listed = [each for each in self._listed(case.id, case.component, case.suffix) if each.form == case.suffix]
        certain = [each.id for each in listed if not each.race and installation.info.version in each.versions]
        return f"{case.name} passed, although known defect {certain[0]} says that it fails" if certain else ""

    def _rerun(self, item: pytest.Item, case: Collected) -> str:
        option = self._config.option
        # `-k` cannot spell every parameter, and would also take those that begin alike.
        test = f"{item.path}::{item.nodeid.partition('::')[2]}" if case.suffix else str(item.path)
        words = ["gpu-conformance", "run"] if SUITES in item.path.parents and not case.suffix else ["pytest", test]
        words += ["--target", self._environment.target.name]
        for flag in ("stack", "settings", "kubeconfig", "context", "gpu_nodes", "upgrade_to", "upgrade_settings"):
            words += [flag_of(flag), str(value)] if (value := getattr(option, flag)) else []
        words += ["--configuration", case.configuration] if case.configuration else []
        if item.get_closest_marker("explore"):
            words += [
                "-m",
                "explore",
                f"--explore-seed={case.suffix.removeprefix('seed')}",
                f"--explore-steps={option.explore_steps}",
            ]
        words += ["--devices", case.devices] if case.devices else []
        words += [f"--{flag.replace('_', '-')}" for flag in ("disruptive", "real_nodes") if getattr(option, flag)]
        return shlex.join(words if case.suffix else [*words, "-k", f"[{case.name}]" if case.part else case.name])
