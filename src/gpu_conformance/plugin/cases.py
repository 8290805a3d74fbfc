"""Runs each case: the body, the audit, the evidence and the clean-up."""

import contextlib
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field

import allure
import pytest

from gpu_conformance.adapter.chart import TUNED
from gpu_conformance.deployment import controllers
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import BadInput, Blocked, CannotRun, ConformanceError, HarnessError, NotShown
from gpu_conformance.harness import evidence
from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.kube.waits import Observer, observed
from gpu_conformance.model.defects import Defect
from gpu_conformance.model.violations import Violated, violation_of
from gpu_conformance.plugin.fixtures import CASE_RUN
from gpu_conformance.plugin.items import Collected, case_of, demand_of
from gpu_conformance.report.folder import ReportFolder
from gpu_conformance.report.overview import first_line
from gpu_conformance.report.scrub import scrubbed, scrubbed_name

FAILURES = (AssertionError, pytest.fail.Exception)
"""The exceptions that count as a component's failure."""
_API_DOWN = "the API server or etcd has stopped answering"


@dataclass
class Progress:
    outage: Callable[[], str] = str
    """Describes any outage of the cluster since the case began."""
    start: float = field(default_factory=time.monotonic)
    failed_in_set_up: bool = False
    """The component broke a rule before the check began, which is a failure and not an error."""
    skip_reason: CannotRun | None = None
    evidence: dict[str, str] = field(default_factory=dict)
    diagnosis: tuple[str, ...] = ()
    rerun: str = ""
    known_defect: Defect | None = None
    coverage: dict[str, bool] = field(default_factory=dict)
    """For each pair that the explorer could try, whether it has done so."""
    harness_seconds: float = 0
    """The time for evidence, clean-up and refill, which decide the outcome and so run in pytest's call phase."""


PROGRESS = pytest.StashKey[Progress]()


class Cases:
    def __init__(self, environment: Environment, request: Request, folder: ReportFolder) -> None:
        self._environment, self._request, self._folder = environment, request, folder
        self._now = Progress()
        self._unfinished: CaseRun | None = None
        """An earlier case whose clean-up was cut short by an outage."""

    @pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_runtest_setup")
    def pytest_runtest_setup_or_skip(self, item: pytest.Item) -> Generator[None, None, None]:
        """A fixture can also find that the case cannot run."""
        self._now = item.stash[PROGRESS] = Progress(self._environment.api_health.outage_since_now())
        try:
            return (yield)
        except CannotRun as reason:
            self._skip(reason)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        """A worker waits for its turn here, so that the wait is not counted as the case's time."""
        worker = self._environment.worker
        with worker.turn(demand_of(item)) if worker and case_of(item) else contextlib.nullcontext():
            return (yield)

    def set_up(self, item: pytest.Function) -> Iterator[CaseRun]:
        case = case_of(item)
        assert case
        self._finish_earlier_clean_up()
        self._environment.cluster.tenancy.before_case()
        with self._environment.adapted_to(case.check, case.component):
            try:
                if not case.check.agents:
                    self._stop_real_agents()
                if case.component in case.controllers:
                    controllers.require(self._environment, case.component)
                self._configure(case)
                self._environment.adapt_limits(case.component)
                devices = self._request.schemes.get(case.scheme)
                run = CaseRun(case.check, case.component, self._environment, form=case.form, devices=devices)
                item.stash[CASE_RUN] = run
                if case.check.site:
                    for name in sorted(case.site_controllers):
                        run.controllers.add(name)
                    run.enter_site(self._request.sites[case.component], case.part)
                if "scheduler" in item.fixturenames:
                    _give_nodes(run)
            except Violated as failure:
                self._now.failed_in_set_up = True
                raise self._attributed(failure) from None
            yield run

    def _stop_real_agents(self) -> None:
        try:
            self._environment.stop_real_agents()
        except Violated as failure:
            raise HarnessError(f"the simulated node agents did not come back after the real ones. {failure}") from None

    def _configure(self, case: Collected) -> None:
        """The other components that the case uses get back the configuration that they were installed with."""
        used, own = self._request.with_providers(case.components), case.configuration or TUNED
        for name, installation in self._environment.installations.items():
            wanted = own if name == case.component else self._request.first_configuration(name)
            if installation.release and name in used and installation.configuration != wanted:
                with allure.step(f"give {name} the configuration {wanted}"):
                    installation.configure(wanted)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        """Keeps the site for the next case, unless another worker's case may run first."""
        case, following = case_of(item), case_of(nextitem) if nextitem else None
        stays = case and following and following.check.site and demand_of(case) == demand_of(following)
        if not stays or self._environment.worker:
            self._environment.remove_site()

    def _finish_earlier_clean_up(self) -> None:
        if not self._environment.api_health.comes_back():
            raise HarnessError(_API_DOWN)
        if run := self._unfinished:
            try:
                run.undo()
            except Violated as failure:
                self._unfinished = None
                raise HarnessError(f"the clean-up after {run.check.id} failed. {failure}") from None
            self._unfinished = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """The audit and the clean-up decide the outcome, so they belong to the call and not to a fixture."""
        if CASE_RUN not in item.stash or not (case := case_of(item)):
            return (yield)
        run = item.stash[CASE_RUN]
        failure: BaseException | None = None
        observer = Observer(allure.step, lambda: self._abort(run), run.cluster.cache, run.matching_known_defect)
        with run.recorder.listening():
            try:
                with observed(observer):
                    yield
                    run.audit()
            except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
                failure = self._attributed(error)
                if isinstance(failure, FAILURES) and not run.recorder.violations:
                    failure = run.unstarted.error() or failure
            except KeyboardInterrupt:
                with contextlib.suppress(Violated, ConformanceError):
                    run.pool.restore(wait=False)  # the cluster may be a kept one
                    if run.site:
                        run.site.clear()
                    self._environment.remove_site()
                raise
            start = time.monotonic()
            if not isinstance(failure, HarnessError):
                failure = run.controllers.crash() or failure
            failure = self._finish(case.name, run, failure)
            self._now.harness_seconds = time.monotonic() - start
        if run.recorder.interference:
            self._skip(NotShown(run.recorder.interference))
        if isinstance(failure, CannotRun):
            self._skip(failure)
        if failure:
            raise failure
        return None

    def _abort(self, run: CaseRun) -> None:
        self._environment.api_health.abort()
        run.recorder.abort()
        run.unstarted.abort()

    def _skip(self, reason: CannotRun) -> None:
        if outage := isinstance(reason, Blocked) and self._now.outage():
            raise HarnessError(f"{outage}. Meanwhile: {reason}")
        self._now.skip_reason = reason
        pytest.skip(str(reason))

    def _attributed(self, failure: BaseException) -> BaseException:
        """A component is blamed only for what happened while the cluster worked."""
        if isinstance(failure, FAILURES) and (outage := self._now.outage()):
            return HarnessError(f"{outage}, so no component is to blame.\nMeanwhile: {first_line(str(failure))}")
        return failure

    def _finish(self, name: str, run: CaseRun, failure: BaseException | None) -> BaseException | None:
        """Collects evidence, cleans up, and returns the first failure."""
        self._unfinished, api_health = run, self._environment.api_health
        if not api_health.comes_back():
            return failure or HarnessError(_API_DOWN)
        has_failed = failure is not None and not isinstance(failure, CannotRun | pytest.skip.Exception)
        if failure and (has_failed or isinstance(failure, Blocked)):
            self._gather(name, run, failure)
        try:
            with observed(Observer(allure.step, api_health.abort)):
                run.clean_up(has_failed=isinstance(failure, AssertionError))
            self._unfinished = None
            if not failure:
                run.recorder.abort()
        except (Violated, ConformanceError) as error:
            later = self._attributed(error)
            if not isinstance(later, HarnessError):
                self._unfinished = None
            if failure and has_failed:
                failure.add_note("\n".join([f"Afterwards: {error}", *getattr(error, "__notes__", ())]))
            else:
                self._gather(name, run, later)
                return later
        return failure

    def _gather(self, name: str, run: CaseRun, failure: BaseException) -> None:
        if isinstance(failure, FAILURES):
            run.recorder.note(violation_of(failure), failure.observation if isinstance(failure, Violated) else None)
        try:
            place = self._folder.place_for_evidence(scrubbed_name(name))
            for file, text in scrubbed(evidence.gather(run)).items():
                self._folder.add(f"{place}/{file}", text.encode())
                allure.attach(text, file, allure.attachment_type.TEXT)
                self._now.evidence[file] = f"{place}/{file}"
            self._folder.add(f"{place}/history.jsonl", evidence.saved_history(run).encode())
            subjects = violation_of(failure).subjects if isinstance(failure, FAILURES) else ()
            self._now.diagnosis = evidence.diagnosis(run, subjects)
        except (BadInput, HarnessError) as error:  # the clean-up must still follow
            failure.add_note(f"Evidence is missing: {error}")


def _give_nodes(run: CaseRun) -> None:
    """A case that fails in its set-up has no clean-up, and the next one must not get nodes with another scheme."""
    try:
        run.scheduler()
    except Violated:
        with contextlib.suppress(Violated):
            run.undo()
        raise
