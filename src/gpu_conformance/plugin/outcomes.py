"""Turns pytest's report of a case into a result, and tells pytest which failures are excused."""

import shlex
import time
from collections.abc import Generator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pytest

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.chart import TUNED
from gpu_conformance.adapter.registry import listed_defects
from gpu_conformance.checks import SUITES, catalogue
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import BadInput, ConformanceError, ControllerCrashed, NotEnabled, NotShown, OutOfReach
from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.layout import PACKAGE
from gpu_conformance.model.defects import Defect
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.results import NOT_SELECTED, Case, Status
from gpu_conformance.model.violations import violation_of
from gpu_conformance.plugin import allure_output
from gpu_conformance.plugin.cases import FAILURES, PROGRESS, Progress
from gpu_conformance.plugin.fixtures import CASE_RUN
from gpu_conformance.plugin.items import Collected, case_of, seed_of
from gpu_conformance.plugin.options import flag_of
from gpu_conformance.profiles import EXPLORE, SITE
from gpu_conformance.report.ctrf import case_to_json
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.waivers import waived

VIOLATIONS_KEPT = 20
_SWITCHES = ("disruptive", "real_nodes", "measure_queues", "crowded")
_Report = Generator[None, pytest.TestReport, pytest.TestReport]


class Outcomes:
    def __init__(
        self, config: pytest.Config, environment: Environment, request: Request, cases: list[Collected], folder: Path
    ) -> None:
        self._config, self._environment, self._waivers, self._report_dir = config, environment, request.waivers, folder
        self._stack = set(filter(self._is_available, request.stack.versions))
        info = environment.info
        self._once: dict[str, Any] = {"cluster": asdict(info), "problems": environment.problems} if info else {}
        """These facts may be large, so they are sent only with the first result."""
        built_in = [Collected(check, name, form=form) for check in catalogue() for name, form in check.cases]
        self._musts = [
            [case.name, case.component, case.profile]
            for case in dict.fromkeys([*built_in, *cases])
            if case.check.level == "MUST"
            and case.component in self._stack
            and self._counts(case)
            and (case.configuration or TUNED) in request.configurations
        ]

    def run_facts(self) -> dict[str, Any]:
        """Returns what the report says about the whole run. Each result carries it, so xdist's controller gets it."""
        environment, once, self._once = self._environment, self._once, {}
        failures = {name: installation.helm_failure for name, installation in environment.installations.items()}
        return once | {
            "target": environment.target.name,
            "gpus": environment.gpus,
            "components": {name: asdict(info) for name, info in environment.components().items()},
            "musts": self._musts,
            "not_installed": {name: scrubbed(failure) for name, failure in failures.items() if failure},
        }

    def _is_available(self, component: str) -> bool:
        """Whether the run installs the component, or would if one of its cases were selected."""
        return self._environment.absent.get(component, NOT_SELECTED) == NOT_SELECTED

    def _counts(self, case: Collected) -> bool:
        others = {*case.check.with_components}
        optional = case.controllers | (others & {*registry.add_ons()})
        has_components = all(map(self._is_available, optional)) and others <= self._stack
        return case.check.counts(self._environment.cluster.abilities) and has_components

    @pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_runtest_makereport")
    def pytest_runtest_makereport_scrubbed(self, item: pytest.Item) -> _Report:
        """This is the innermost wrapper, so that no other plugin sees a secret."""
        report = yield
        if case_of(item):
            report.sections = scrubbed(report.sections)
            if isinstance(report.longrepr, tuple):
                report.longrepr = scrubbed(report.longrepr)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> _Report:
        """This is the outermost wrapper, so that Allure records an excused failure as a failure."""
        if not (found := case_of(item)):
            return (yield)
        if call.when == "setup":
            allure_output.label(found)
        report = yield
        now = item.stash.setdefault(PROGRESS, Progress())
        # So that `--durations` shows the component's time as the call, and the harness's as the teardown.
        report.duration += {"call": -now.harness_seconds, "teardown": now.harness_seconds}.get(call.when, 0)
        if report.passed and call.when != "call":
            return report
        case = self._judged(self._case(item, found, call, report.skipped), report)
        if case.status in ("failed", "other"):
            report.longrepr = self._text(case)
        if case.known_defect:
            allure_output.link(case.known_defect)
        if case.excused and not report.skipped:
            excuse = case.known_defect and f"known defect {case.known_defect.id}"
            report.outcome = "skipped"
            report.wasxfail = scrubbed(f"waived: {case.waiver.reason}" if case.waiver else excuse or "")
        report.conformance = {  # type: ignore[attr-defined]
            "case": case_to_json(scrubbed(case)),
            "has_failed": case.status == "failed",
            "run_facts": self.run_facts(),
            "stale": self._stale(case, item.stash.get(CASE_RUN, None)),
            "crashed_controller": now.skip_reason.component if isinstance(now.skip_reason, ControllerCrashed) else "",
            "coverage": now.coverage,
            "notes": self._environment.api_health.incidents(),
        }
        return report

    def _judged(self, case: Case, report: pytest.TestReport) -> Case:
        require_all, is_must = self._config.option.require_all, case.level == "MUST"
        is_strict = require_all or (is_must and self._environment.target.name == "existing")
        is_marked = case.status == "failed" and report.skipped  # by the user's own `xfail`
        is_needed = require_all and is_must and case.counts
        excused = is_marked or bool(case.known_defect and not is_strict)
        required = case.status == "skipped" and (case.required or is_needed or case.profile == SITE)
        return waived(replace(case, excused=excused, required=required), self._waivers)

    def _text(self, case: Case) -> str:
        lines = [case.requirement, "", case.message, *(f"Diagnosis: {line}" for line in case.diagnosis)]
        lines += [f"Evidence: {(self._report_dir / file).parent}" for file in list(case.evidence.values())[:1]]
        return scrubbed("\n".join([*lines, f"Rerun: {case.rerun}", "", case.trace]).rstrip())

    def _case(self, item: pytest.Item, found: Collected, call: pytest.CallInfo[None], is_skipped: bool) -> Case:
        check, now, error = found.check, item.stash[PROGRESS], call.excinfo.value if call.excinfo else None
        status: Status = "passed" if error is None else "skipped" if is_skipped else "other"
        if isinstance(error, FAILURES) and (call.when == "call" or (call.when == "setup" and now.failed_in_set_up)):
            status = "failed"
        message = "\n".join([str(error), *getattr(error, "__notes__", ())]) if error else ""
        trace, is_mistake = "", status == "other" and not check.is_built_in and _is_the_checks_own(item, call)
        if call.excinfo and status == "other" and not isinstance(error, ConformanceError):  # a bug
            call.excinfo.traceback = call.excinfo.traceback.cut(path=item.path)  # without pytest's own frames
            message, trace = f"{type(error).__name__}: {message}", str(call.excinfo.getrepr(style="short"))
        elif call.excinfo and status != "skipped":
            frames = [frame for frame in call.excinfo.traceback if Path(frame.path) == item.path]
            trace = "\n".join(f"{item.path.name}:{at.lineno + 1}: {str(at.statement).strip()}" for at in frames)
        cause = [violation_of(error)] if error and status == "failed" else []
        run, installation = item.stash.get(CASE_RUN, None), self._environment.installations.get(found.component)
        listed = [defect for name, form in found.suspects.items() for defect in self._listed(check.id, name, form)]
        if installation:
            version, defects = installation.info.version, installation.component.defects()
            listed += [defect for defect in defects if defect.in_any_case and defect.holds_for(version)]
        known = next((defect for defect in listed if any(map(defect.explains, cause))), None)
        known = now.known_defect if check.profile == EXPLORE else known
        not_enabled = isinstance(now.skip_reason, NotEnabled)
        # If scheduling itself is off, the case still counts: too little would be left for a verdict.
        takes_work = installation and installation.component.has(Feature.SCHEDULING)
        is_off = not_enabled and takes_work and not self._environment.cluster.can(Ability.OWN_CLUSTER)
        is_excepted = isinstance(now.skip_reason, OutOfReach) or is_off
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
            is_mistake=is_mistake,
            watched_seconds=run.recorder.watched_seconds if run else 0,
            suspended={rule: round(seconds, 3) for rule, seconds in run.recorder.suspended.items()} if run else {},
            not_enabled=not_enabled,
            required=isinstance(now.skip_reason, NotShown),
            queues=tuple(run.site.results) if run and run.site else (),
            by_node=tuple(run.by_node) if run else (),
            nodes="" if not run else "real" if run.cluster.can(Ability.REAL_KUBELET) else "stand-in",
            violations=tuple(dict.fromkeys([*cause, *(run.recorder.violations if run else ())]))[:VIOLATIONS_KEPT],
        )

    def _listed(self, check: str, name: str, form: str) -> list[Defect]:
        installation = self._environment.installations.get(name)
        return listed_defects(check, name, installation.info.version, form) if installation else []

    def _stale(self, case: Case, run: CaseRun | None) -> str:
        """Reports a known defect that did not show on the unmodified release for which it is listed."""
        installation = self._environment.installations.get(case.component)
        if case.status != "passed" or not installation or not installation.is_as_tested:
            return ""
        if installation.info.source not in ("official", "go-module"):
            return ""
        listed = [defect for defect in self._listed(case.id, case.component, case.suffix) if defect.form == case.suffix]
        listed = [defect for defect in listed if not defect.needs_full_cluster or (run and run.had_every_gpu())]
        certain = [defect.id for defect in listed if not defect.race and installation.info.version in defect.versions]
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
            words += ["-m", "explore", f"--explore-seed={seed_of(item)}", f"--explore-steps={option.explore_steps}"]
        words += ["--devices", case.devices] if case.devices else []
        words += [flag_of(flag) for flag in _SWITCHES if getattr(option, flag)]
        return shlex.join(words if case.suffix else [*words, "-k", f"[{case.name}]" if case.part else case.name])


def _is_the_checks_own(item: pytest.Item, call: pytest.CallInfo[None]) -> bool:
    """Whether the suite refused what the check gave it, or the error arose with none of the suite's code below."""
    if not call.excinfo or PACKAGE in item.path.parents:
        return False
    if isinstance(call.excinfo.value, BadInput | pytest.FixtureLookupError | pytest.fail.Exception):
        return True
    paths = [Path(frame.path) for frame in call.excinfo.traceback]
    known = [path for path in paths if PACKAGE in path.parents or path == item.path or path.name == "conftest.py"]
    return bool(known) and PACKAGE not in known[-1].parents
