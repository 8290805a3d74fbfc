"""The run: reads the options, makes a case of each check and component, brings the cluster up, and reports."""

import shutil
import signal
import tempfile
import time
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from gpu_conformance.errors import BadInput, ConformanceError, HarnessError

if TYPE_CHECKING:
    from gpu_conformance.deployment.bench import Bench
    from gpu_conformance.deployment.plan import Request
    from gpu_conformance.plugin.results import Results


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._start = config, time.time()
        self._is_worker = hasattr(config, "workerinput")
        self._request: Request | None = None
        self._bench: Bench | None = None
        self._results: Results | None = None
        self._summary = ""
        self._meeting: tempfile.TemporaryDirectory[str] | None = None
        """Where xdist's controller and workers leave things for each other."""
        self.report_dir: Path = config.invocation_params.dir / config.option.report_dir
        if config.option.stack is not None or config.option.settings or config.option.target != "auto":
            self.request()
        self._refuse_stray_options()

    def request(self) -> "Request":
        from gpu_conformance.deployment.plan import Request

        option = self._config.option
        try:
            self._request = self._request or Request.read(option.target, option.stack, option.settings)
        except BadInput as error:
            raise pytest.UsageError(_line(error)) from None
        return self._request

    def _refuse_stray_options(self) -> None:
        option = self._config.option
        for name in ("kubeconfig", "context", "dry_run", "disruptive"):
            if getattr(option, name) and option.target != "existing":
                raise pytest.UsageError(f"--{name.replace('_', '-')} is only for --target existing")
        if option.dry_run and getattr(option, "numprocesses", None):
            raise pytest.UsageError("--dry-run prints one plan; leave out -n")
        if option.target == "existing" and not (option.kubeconfig or option.context or option.collectonly):
            raise pytest.UsageError(
                "--target existing needs --context or --kubeconfig; it never uses the current context"
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if mark := metafunc.definition.get_closest_marker("check"):
            from gpu_conformance.checks import declare
            from gpu_conformance.cluster.handle import Ability

            check = declare(metafunc.function, *mark.args, **mark.kwargs)
            metafunc.fixturenames.append("conformance_case")
            marks = [] if check.submits or Ability.OWN_CLUSTER in check.abilities else [pytest.mark.read_only]
            cases = [pytest.param((check, name), id=f"{check.id}-{name}", marks=marks) for name in check.components]
            metafunc.parametrize("conformance_case", cases)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if any(item.get_closest_marker("check") for item in items):
            from gpu_conformance.plugin.items import case_of

            stack, with_scale = set(self.request().stack.versions), "scale" in self._config.option.markexpr

            def is_wanted(item: pytest.Item) -> bool:
                if not (case := case_of(item)):
                    return not item.get_closest_marker("check")
                return {case[1], *case[0].beside} <= stack and (with_scale or not item.get_closest_marker("scale"))

            self._config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
            items[:] = filter(is_wanted, items)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """Here, and not in a fixture, so that progress is seen and the start-up is charged to no case."""
        has_checks = any(item.get_closest_marker("check") for item in session.items)
        if has_checks and not self._config.option.collectonly and not session.testsfailed:
            self._begin(session)
        return (yield)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if not self._meeting:
            self._meeting = tempfile.TemporaryDirectory(prefix="gpu-conformance-")
            self._config.add_cleanup(self._meeting.cleanup)
        node.workerinput["gpu_conformance"] = (self._meeting.name, self._config.option.dist == "load")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._is_worker and any(item.get_closest_marker("check") for item in session.items):
            from gpu_conformance.plugin import parallel, start

            if (worker := start.worker_of(self._config)) and worker.index == 0:
                one_cluster = start.shares_cluster(self._config, self._target(check=False))
                parallel.announce(worker.folder, start.demands(session.items), one_cluster=one_cluster)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, log: Any) -> object:
        from gpu_conformance.plugin.parallel import LaneScheduling

        if self._meeting and self._config.option.dist == "load":
            return LaneScheduling(self._config, log, Path(self._meeting.name))
        return None

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        from gpu_conformance.plugin.items import CASE_ID

        if any(CASE_ID.search(each) for each in ids) and not self._results:
            self._open_results()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if self._results and (problem := getattr(node, "workeroutput", {}).get("problem")):
            self._results.add_problem(problem)

    def _open_results(self) -> None:
        from gpu_conformance.plugin.results import Results

        # A run that is told to end must still remove its cluster and write its report.
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
        if self._is_worker or self._config.option.dry_run:
            return
        try:
            self.report_dir.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise pytest.UsageError(f"--report-dir {self.report_dir}: {error.strerror}") from None
        for stale in ("allure-results", "evidence"):
            shutil.rmtree(self.report_dir / stale, ignore_errors=True)
        self._results = Results(self.request(), self._start, self._config.option.require_all)
        self._config.pluginmanager.register(self._results)
        self._results.write(self.report_dir, "the run has not finished")

    def _begin(self, session: pytest.Session) -> None:
        from gpu_conformance.plugin import allure_output, start
        from gpu_conformance.plugin.cases import Cases

        self._open_results()
        try:
            request = replace(self.request(), target=self._target())
            if self._results:
                self._results.target = request.target
            self._bench = start.bring_up(self._config, request, session.items)
        except ConformanceError as error:
            self._add_problem(_line(error))
            if self._is_worker:  # the one way of ending that xdist passes on with its reason
                session.shouldstop = _line(error)
                pytest.exit(_line(error), pytest.ExitCode.TESTS_FAILED)
            code = pytest.ExitCode.INTERNAL_ERROR if isinstance(error, HarnessError) else pytest.ExitCode.USAGE_ERROR
            pytest.exit(_line(error), code)
        if self._config.option.dry_run:
            pytest.exit("--dry-run: nothing was created", pytest.ExitCode.OK)
        allure_output.start(self._config, self.report_dir / "allure-results", self._bench)
        runner = Cases(self._config, self._bench, self.report_dir)
        self._config.pluginmanager.register(runner)
        if self._results:
            self._results.learn(runner.surroundings())

    def _target(self, *, check: bool = True) -> str:
        from gpu_conformance.deployment.plan import local_target

        name = self.request().target
        return name if name == "existing" else local_target(name, check=check).name

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self._results and excinfo.errisinstance(KeyboardInterrupt):
            self._results.add_problem("the run was interrupted")

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self._results:
            self._results.add_problem(f"the harness crashed: {excinfo.exconly()}")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._results and not self._bench:
            return
        # A second Ctrl-C must not leave half a cluster behind.
        handlers = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            if self._results:
                self._results.write(self.report_dir)  # first, in case the clean-up is killed
            self._close()
            if self._results:
                self._report(session, self._results)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def _close(self) -> None:
        try:
            if self._bench:
                self._bench.close()
        except ConformanceError as error:
            self._add_problem(_line(error))

    def _add_problem(self, problem: str) -> None:
        if self._results:
            self._results.add_problem(problem)
        elif self._is_worker:
            self._config.workeroutput["problem"] = problem  # type: ignore[attr-defined]

    def _report(self, session: pytest.Session, results: "Results") -> None:
        from gpu_conformance.report.terminal import summary

        run = results.write(self.report_dir)
        if run.problems and session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if run.components and self._config.pluginmanager.has_plugin("terminalreporter"):
            writer = self._config.get_terminal_writer()
            self._summary = f"{summary(run, writer.fullwidth, writer.hasmarkup).rstrip()}\n\nReports: {self.report_dir}"

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        yield
        if self._summary:
            terminalreporter.section("GPU conformance")
            terminalreporter.line(self._summary)


def _line(error: Exception) -> str:
    from gpu_conformance.report.scrub import scrubbed

    return scrubbed(str(error))
