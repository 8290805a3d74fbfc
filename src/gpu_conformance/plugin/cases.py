"""Runs each case: the body, the audit, the evidence and the clean-up."""

import contextlib
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field

import allure
import pytest

from gpu_conformance.adapter.chart import TUNED
from gpu_conformance.deployment import controllers
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import (
    BadInput,
    Blocked,
    CannotRun,
    ConformanceError,
    ControllerCrashed,
    HarnessError,
    NotEnabled,
    NotShown,
    OutOfReach,
)
from gpu_conformance.harness import evidence
from gpu_conformance.harness.case_run import CaseRun, Refill
from gpu_conformance.kube.waits import Observer, observed
from gpu_conformance.model.defects import Defect
from gpu_conformance.model.violations import Violated, violation_of
from gpu_conformance.plugin.fixtures import CASE_RUN
from gpu_conformance.plugin.groups import PLACE, Place
from gpu_conformance.plugin.items import Collected, case_of, demand_of
from gpu_conformance.report.folder import ReportFolder
from gpu_conformance.report.overview import first_line
from gpu_conformance.report.scrub import scrubbed, scrubbed_name

FAILURES = (AssertionError, pytest.fail.Exception)
"""What blames a component."""
_AMONG = "No refill had followed {}, and a replay could not show that one of those is the cause. It may be any of them."


@dataclass
class Progress:
    """What is known of the case under way, beside its outcome."""

    outage: Callable[[], str] = str
    """How the cluster has failed since the case began."""
    start: float = field(default_factory=time.monotonic)
    refusal: BaseException | None = None
    """Why the body cannot run. It is raised in the call phase, where pytest counts it as the case's own outcome."""
    crashed_controller: str = ""
    is_not_shown: bool = False
    not_enabled: bool = False
    is_out_of_reach: bool = False
    evidence: dict[str, str] = field(default_factory=dict)
    diagnosis: tuple[str, ...] = ()
    rerun: str = ""
    """Where that is not a run of the case."""
    known_defect: Defect | None = None
    """Of an episode: the one that the explorer has shown to be the cause."""
    coverage: dict[str, bool] = field(default_factory=dict)
    """Of an exploration so far: whether each pair was met."""
    own_seconds: float = 0
    """Spent on evidence, clean-up and refill. They decide the outcome, so they lie within pytest's call phase."""


PROGRESS = pytest.StashKey[Progress]()


class Cases:
    def __init__(self, environment: Environment, request: Request, folder: ReportFolder) -> None:
        self._environment, self._request, self._folder = environment, request, folder
        self._now = Progress()
        self._unfinished: CaseRun | None = None
        """An earlier case that the cluster kept from cleaning up."""

    @pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_runtest_setup")
    def pytest_runtest_setup_or_skip(self) -> Generator[None, None, None]:
        """A fixture, too, may find that the case cannot run."""
        try:
            return (yield)
        except CannotRun as reason:
            self._skip(reason)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._now = item.stash[PROGRESS] = Progress(self._environment.api_health.outage_since_now())
        if not (case := case_of(item)):
            return
        self._catch_up()
        self._environment.before_case()
        if CASE_RUN in item.stash:  # it is being replayed
            del item.stash[CASE_RUN]
        try:
            if case.component in case.controllers:
                controllers.require(self._environment, case.component)
            self._configure(case)
            devices = self._request.schemes.get(case.scheme)
            run = item.stash[CASE_RUN] = CaseRun(
                case.check, case.component, self._environment, form=case.form, devices=devices
            )
            if case.check.site:
                run.enter_site(self._request.sites[case.component], case.part)
            if {"scheduler", "volumes"} & set(getattr(item, "fixturenames", ())):
                run.scheduler()
        except Violated as failure:
            self._now.refusal = self._attributed(failure)
            item.fixturenames = []  # type: ignore[attr-defined]

    def _configure(self, case: Collected) -> None:
        """Whatever else the case depends on gets back the configuration that it was installed with."""
        __tracebackhide__ = True
        for name, each in self._environment.installations.items():
            wanted = (
                (case.configuration or TUNED) if name == case.component else self._request.first_configuration(name)
            )
            is_used = name in self._request.with_providers(case.components)
            if each.release and is_used and each.configuration != wanted:
                with allure.step(f"give {name} the configuration {wanted}"):
                    each.configure(wanted)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        """Where workers share the cluster, another's case may come next."""
        case, following = case_of(item), case_of(nextitem) if nextitem else None
        stays = case and following and following.check.site and demand_of(case) == demand_of(following)
        if not stays or self._environment.cluster.usable is not None:
            self._environment.remove_site()

    def _catch_up(self) -> None:
        __tracebackhide__ = True
        if not self._environment.api_health.comes_back():
            raise HarnessError("the API server or etcd has stopped answering")
        if run := self._unfinished:
            try:
                run.undo()
            except Violated as failure:
                self._unfinished = None
                raise HarnessError(f"{run.check.id} could not be cleaned up after. {failure}") from None
            self._unfinished = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        if refusal := self._now.refusal:

            def refuse() -> None:
                __tracebackhide__ = True
                raise refusal

            item.runtest = refuse  # type: ignore[method-assign]
        if CASE_RUN not in item.stash or not (case := case_of(item)):
            return (yield)
        run = item.stash[CASE_RUN]
        failure: BaseException | None = None
        with run.recorder.listening():
            try:
                with observed(
                    Observer(allure.step, lambda: self._abort(run), run.cluster.cache, run.matching_known_defect)
                ):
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
            failure = self._finish(case.name, run, failure, item.stash[PLACE])
            self._now.own_seconds = time.monotonic() - start
        if run.recorder.interference:
            self._skip(NotShown(run.recorder.interference))
        if isinstance(failure, CannotRun):
            self._skip(failure)
        if failure:
            raise failure
        return None

    def _abort(self, run: CaseRun) -> None:
        __tracebackhide__ = True
        self._environment.api_health.abort()
        run.recorder.abort()
        run.unstarted.abort()

    def _skip(self, reason: CannotRun) -> None:
        __tracebackhide__ = True
        if outage := isinstance(reason, Blocked) and self._now.outage():
            raise HarnessError(f"{outage}. Meanwhile: {reason}")
        self._now.not_enabled = isinstance(reason, NotEnabled)
        self._now.is_out_of_reach = isinstance(reason, OutOfReach)
        self._now.is_not_shown = isinstance(reason, NotShown)
        self._now.crashed_controller = reason.component if isinstance(reason, ControllerCrashed) else ""
        pytest.skip(str(reason))

    def _attributed(self, failure: BaseException) -> BaseException:
        """A component is blamed only for what happened while the cluster worked."""
        if isinstance(failure, FAILURES) and (outage := self._now.outage()):
            return HarnessError(f"{outage}, so no component is to blame.\nMeanwhile: {first_line(str(failure))}")
        return failure

    def _finish(self, name: str, run: CaseRun, failure: BaseException | None, place: Place) -> BaseException | None:
        """The first failure is the one that is reported."""
        __tracebackhide__ = True
        self._unfinished, api_health = run, self._environment.api_health
        if not api_health.comes_back():
            return failure or HarnessError("the API server or etcd has stopped answering")
        has_failed = failure is not None and not isinstance(failure, CannotRun | pytest.skip.Exception)
        if failure and (has_failed or isinstance(failure, Blocked)):
            self._gather(name, run, failure)
        try:
            with observed(Observer(allure.step, api_health.abort)):
                is_open = not has_failed and time.monotonic() < place.open_until
                run.clean_up(has_failed=isinstance(failure, AssertionError), leave_refill=is_open)
            self._unfinished = None
            if not failure:
                run.recorder.abort()
        except (Violated, ConformanceError) as error:
            later = self._attributed(error)
            if place.earlier and run.refill is Refill.FAILED:
                later.add_note(_AMONG.format(", ".join(place.earlier)))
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
            run.recorder.note(violation_of(failure))
        try:
            place = self._folder.place_for_evidence(scrubbed_name(name))
            for file, text in scrubbed(evidence.gather(run)).items():
                self._folder.add(f"{place}/{file}", text.encode())
                allure.attach(text, file, allure.attachment_type.TEXT)
                self._now.evidence[file] = f"{place}/{file}"
            self._folder.add(f"{place}/history.jsonl", evidence.saved_history(run).encode())
            self._now.diagnosis = evidence.diagnosis(run)
        except (BadInput, HarnessError) as error:  # the clean-up must still follow
            failure.add_note(f"Evidence is missing: {error}")
