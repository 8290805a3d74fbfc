"""Runs each case inside its trial, and turns pytest's outcome into a result."""

import contextlib
import shlex
import time
from collections.abc import Generator, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import allure
import pytest

from gpu_conformance import defects, evidence
from gpu_conformance.checks import SUITES, Check, catalogue
from gpu_conformance.cluster.waits import Observer, observed
from gpu_conformance.deployment.bench import Bench
from gpu_conformance.errors import CannotRun, ConformanceError, Violation
from gpu_conformance.plugin import allure_output
from gpu_conformance.plugin.fixtures import TRIAL
from gpu_conformance.plugin.items import case_of
from gpu_conformance.report.ctrf import case_to_json
from gpu_conformance.report.model import Case, KnownDefect, Status
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.trial import Trial


@dataclass
class _Progress:
    start: float = field(default_factory=time.monotonic)
    refusal: Exception | None = None
    """Why the body cannot run. It is raised in the call phase, where pytest counts it as the case's own outcome."""
    evidence: dict[str, str] = field(default_factory=dict)
    diagnosis: tuple[str, ...] = ()
    is_reported: bool = False
    own_seconds: float = 0
    """Spent on evidence, clean-up and refill. They decide the outcome, so they lie within pytest's call phase."""


class Cases:
    def __init__(self, config: pytest.Config, bench: Bench, report_dir: Path) -> None:
        self._config, self._bench, self._report_dir = config, bench, report_dir
        self._now = _Progress()

    def surroundings(self) -> dict[str, Any]:
        """What the report says about the run as a whole. It travels with each result, for the sake of xdist."""
        bench = self._bench
        present = set(bench.installations)
        required = [each for each in catalogue() if each.level == "MUST" and each.counts(bench.cluster.abilities)]
        return {
            "target": bench.target,
            "gpus": bench.gpus,
            "components": {name: asdict(info) for name, info in bench.components().items()},
            "musts": [
                [each.id, name] for each in required for name in each.components if {name, *each.beside} <= present
            ],
        }

    @pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_runtest_setup")
    def pytest_runtest_setup_or_skip(self) -> Generator[None, None, None]:
        """A fixture, too, may find that the case cannot run."""
        try:
            return (yield)
        except CannotRun as reason:
            pytest.skip(str(reason))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._now = _Progress()
        if not (case := case_of(item)):
            return
        check, name = case
        try:
            trial = item.stash[TRIAL] = Trial(check, name, self._bench)
            if {"scheduler", "volumes"} & set(getattr(item, "fixturenames", ())):
                trial.scheduler()
        except Violation as failure:
            self._now.refusal = failure
            item.fixturenames = []  # type: ignore[attr-defined]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        if refusal := self._now.refusal:

            def refuse() -> None:
                __tracebackhide__ = True
                raise refusal

            item.runtest = refuse  # type: ignore[method-assign]
        if TRIAL not in item.stash:
            return (yield)
        trial = item.stash[TRIAL]
        failure: BaseException | None = None
        with trial.cluster.cache.listening(trial.watchdog.hear):
            try:
                with observed(Observer(lambda title: self._step(trial, title), trial.watchdog.abort)):
                    yield
                    trial.audit()
            except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
                failure = error
            except KeyboardInterrupt:
                with contextlib.suppress(Violation, ConformanceError):
                    trial.pool.restore(wait=False)  # the cluster may be a kept one
                raise
            start = time.monotonic()
            if failure and not isinstance(failure, CannotRun | pytest.skip.Exception):
                self._gather(trial, failure)
            failure = self._clean_up(trial, failure)
            self._now.own_seconds = time.monotonic() - start
        if trial.watchdog.interference:
            pytest.skip(trial.watchdog.interference)
        if isinstance(failure, CannotRun):
            pytest.skip(str(failure))
        if failure:
            raise failure
        return None

    def _clean_up(self, trial: Trial, failure: BaseException | None) -> BaseException | None:
        """The first failure is the one that is reported."""
        __tracebackhide__ = True
        try:
            with observed(Observer(allure.step)):
                trial.clean_up(has_failed=isinstance(failure, AssertionError))
            if not failure:
                trial.watchdog.abort()
        except (Violation, ConformanceError) as error:
            if failure is None or isinstance(failure, CannotRun):
                self._gather(trial, error)
                return error
            failure.add_note(f"Afterwards: {error}")
        return failure

    @contextlib.contextmanager
    def _step(self, trial: Trial, title: str) -> Iterator[None]:
        __tracebackhide__ = True
        if not title.startswith(("eventually", "consistently")):
            trial.watchdog.mark("step", title)
        with allure.step(title):
            yield

    def _gather(self, trial: Trial, failure: BaseException) -> None:
        if not str(failure).startswith("Invariant broken"):
            trial.watchdog.mark("violation", str(failure).partition("\n")[0])
        folder = Path("evidence", f"{trial.check.id}-{trial.component.name}")
        (self._report_dir / folder).mkdir(parents=True, exist_ok=True)
        for file, text in evidence.gather(trial).items():
            (self._report_dir / folder / file).write_text(scrubbed(text), encoding="utf-8")
            allure.attach(scrubbed(text), file, allure.attachment_type.TEXT)
            self._now.evidence[file] = str(folder / file)
        self._now.diagnosis = evidence.diagnosis(trial)

    # The outermost wrapper, so that Allure has already taken a known defect for the failure that it is.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if (found := case_of(item)) and call.excinfo:
            call.excinfo.value.args = tuple(
                scrubbed(arg) if isinstance(arg, str) else arg for arg in call.excinfo.value.args
            )
        if found and call.when == "setup":
            allure_output.label(*found)
        report = yield
        # So that `--durations` shows the component's time as the call, and the harness's as the teardown.
        report.duration += {"call": -self._now.own_seconds, "teardown": self._now.own_seconds}.get(call.when, 0)
        if not found or self._now.is_reported or (report.passed and call.when != "call"):
            return report
        self._now.is_reported = True
        case = self._case(item, *found, call, report)
        if case.status in ("failed", "other"):
            lines = [case.requirement, "", case.message, *(f"Diagnosis: {each}" for each in case.diagnosis)]
            lines += [f"Evidence: {self._report_dir / 'evidence' / case.name}"] if case.evidence else []
            report.longrepr = scrubbed("\n".join([*lines, f"Rerun: {case.rerun}", "", case.trace]).rstrip())
        if case.known_defect:
            allure_output.link(case.known_defect)
            if not self._config.option.require_all and not (self._bench.target == "existing" and case.level == "MUST"):
                report.outcome, report.wasxfail = "skipped", f"known defect {case.known_defect.id}"
        result = {"case": case_to_json(case), "surroundings": self.surroundings(), "stale": self._stale(case)}
        report.conformance = result  # type: ignore[attr-defined]
        return report

    def _case(
        self, item: pytest.Item, check: Check, name: str, call: pytest.CallInfo[None], report: pytest.TestReport
    ) -> Case:
        error = call.excinfo.value if call.excinfo else None
        status: Status = "passed" if error is None else "skipped" if report.skipped else "other"
        if isinstance(error, AssertionError | pytest.fail.Exception) and call.when == "call":
            status = "failed"
        message = "\n".join([str(error), *getattr(error, "__notes__", ())]) if error else ""
        if status == "other" and not isinstance(error, ConformanceError):
            message = f"{type(error).__name__}: {message}"
        trace = ""
        if call.excinfo and status != "skipped":
            frames = [each for each in call.excinfo.traceback if Path(each.path) == item.path]
            trace = "\n".join(f"{item.path.name}:{each.lineno + 1}: {str(each.statement).strip()}" for each in frames)
            trace = trace if status == "failed" else str(call.excinfo.getrepr(style="short"))
        known = [each for each in self._listed(check.id, name) if status == "failed" and each.explains(str(error))]
        trial = item.stash.get(TRIAL, None)
        return Case(
            check.id,
            name,
            check.level,
            check.subject,
            check.requirement,
            status,
            round(time.monotonic() - self._now.start, 3),
            message,
            trace,
            self._rerun(item, f"{check.id}-{name}"),
            check.counts(self._bench.cluster.abilities),
            KnownDefect(known[0].id, known[0].cause, known[0].race, known[0].link) if known else None,
            self._now.diagnosis,
            self._now.evidence,
            trial.watchdog.timeline() if trial and status in ("failed", "other") else None,
            measurements=trial.measurements if trial else {},
        )

    def _listed(self, check: str, name: str) -> list[defects.Defect]:
        installation = self._bench.installations.get(name)
        return defects.listed(check, name, installation.info.version) if installation else []

    def _stale(self, case: Case) -> str:
        """A listed defect that an unmodified release no longer has must come off the list."""
        installation = self._bench.installations.get(case.component)
        if case.status != "passed" or not installation or installation.user_values:
            return ""
        if installation.info.source not in ("official", "go-module"):
            return ""
        certain = [each.id for each in self._listed(case.id, case.component) if not each.race]
        return f"{case.name} passed, although known defect {certain[0]} says that it fails" if certain else ""

    def _rerun(self, item: pytest.Item, name: str) -> str:
        option = self._config.option
        words = ["gpu-conformance", "run"] if SUITES in item.path.parents else ["pytest", str(item.path)]
        words += ["--target", self._bench.target]
        for flag in ("stack", "settings", "kubeconfig", "context", "upgrade_to", "upgrade_settings"):
            words += [f"--{flag.replace('_', '-')}", str(value)] if (value := getattr(option, flag)) else []
        return shlex.join([*words, *(["--disruptive"] if option.disruptive else []), "-k", name])
