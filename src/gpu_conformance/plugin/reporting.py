"""How a run ends: its reports, its summary, and an exit code that agrees with both."""

import time
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from gpu_conformance.errors import BadInput, ConformanceError
from gpu_conformance.plugin.options import replaces_its_input

if TYPE_CHECKING:
    from gpu_conformance.deployment.plan import Request
    from gpu_conformance.model.results import Shard
    from gpu_conformance.plugin.results import Results
    from gpu_conformance.plugin.start import Tests

_Code = pytest.ExitCode
_ONLY_LOOKS = ("collectonly", "dry_run", "help", "showfixtures", "markers", "setuponly")


class Reporting:
    """On a worker, this writes nothing, and passes errors on to the controller."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._start = config, time.time()
        self.folder: Path = config.invocation_params.dir / config.option.report_dir
        self.results: Results | None = None
        self._is_worker = hasattr(config, "workerinput")
        self._may_write = not self._is_worker and not any(getattr(config.option, name, False) for name in _ONLY_LOOKS)
        self._may_write &= not replaces_its_input(config.option)
        self.workers_code: _Code | None = None
        self.stop_code: _Code | None = None
        self._summary = self._last_line = ""

    def open(self, request: "Request", tests: "Tests", shard: "Shard | None") -> None:
        from gpu_conformance.plugin.planning import plan_of
        from gpu_conformance.plugin.results import Results

        if self._may_write and not self.results:
            cases = [case for case in tests if case]
            plan = (
                shard.own_plan([case.name for case in cases]) if shard else plan_of(self._config.option, request, cases)
            )
            try:
                self.results = Results(request, plan, self.folder, self._start, shard)
            except BadInput as error:
                self._may_write = False
                raise pytest.UsageError(line_of(error)) from None
            self._config.add_cleanup(self.results.release)
            self._config.pluginmanager.register(self.results)

    def open_empty_shard(self, session: pytest.Session, request: "Request", shard: "Shard") -> None:
        """A shard with no case starts no cluster, but `merge` still needs its report."""
        try:
            self.open(request, [], shard)
            session.exitstatus = _Code.OK
        except pytest.UsageError as error:  # raised this late, it would not reach pytest's own handler
            session.exitstatus = _Code.USAGE_ERROR
            self.stop(str(error), _Code.USAGE_ERROR)

    def refuse(self, cause: str) -> None:
        """Reports a run that never starts, so that an earlier report is not mistaken for this run's."""
        if self._may_write:
            from gpu_conformance.plugin.results import report_refusal

            report_refusal(self.folder, self._config.option.target, cause)
            self._may_write = False

    def stop(self, reason: str, code: _Code) -> None:
        self.stop_code, self._last_line = code, f"GPU conformance: {reason}"

    def add_problem(self, error: ConformanceError, code: _Code | None = None) -> None:
        """`code` is given for an error that ends the run."""
        if self.results:
            self.results.add_problem(line_of(error))
        elif self._is_worker:
            self._config.workeroutput["gpu_conformance"] = (line_of(error), int(code or 0))  # type: ignore[attr-defined]

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if self.results and (error := getattr(node, "workeroutput", {}).get("gpu_conformance")):
            problem, code = error
            self.results.add_problem(problem)
            if code and not self.workers_code:
                self.workers_code, self._last_line = _Code(code), f"GPU conformance: {problem}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """pytest would call a component's failure during set-up an error."""
        is_failure = report.when == "setup" and report.failed and getattr(report, "conformance", {}).get("has_failed")
        return ("failed", "F", "FAILED") if is_failure else None

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # Its subclasses are how pytest and xdist stop for reasons of their own.
        if self.results and excinfo.type is KeyboardInterrupt:
            self.results.add_problem("the run was interrupted")

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self.results:
            self.results.add_problem(f"the harness crashed: {excinfo.exconly()}")

    def conclude(self, session: pytest.Session) -> None:
        from gpu_conformance.report import markdown
        from gpu_conformance.report.outcome import verdict_of
        from gpu_conformance.report.summary import headline
        from gpu_conformance.report.terminal import summary

        if not self.results:
            return
        session.exitstatus = self.workers_code or session.exitstatus
        try:
            run = self.results.write(session.exitstatus)
        except BadInput as error:
            session.exitstatus, self._summary = _Code.USAGE_ERROR, f"INCOMPLETE: {line_of(error)}"
            return
        verdict = verdict_of(run)
        if session.exitstatus in (_Code.OK, _Code.NO_TESTS_COLLECTED):
            session.exitstatus = verdict.exit_code
        has_summary = run.components or run.is_empty_shard
        if has_summary and not verdict.has_passed and self.stop_code is None:
            self._last_line = f"GPU conformance: {line_of(headline(run, verdict))}"
        markdown.publish(markdown.render(run))
        if has_summary and self._config.pluginmanager.has_plugin("terminalreporter"):
            writer = self._config.get_terminal_writer()
            text = summary(run, writer.fullwidth, writer.hasmarkup).rstrip()
            self._summary = f"{text}\n\nReport: {self.folder / 'index.html'}"

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        yield
        if self._summary:
            terminalreporter.section("GPU conformance")
            terminalreporter.line(self._summary)

    def pytest_unconfigure(self) -> None:
        """pytest's own last line counts only tests, and can be green where the run is not."""
        if self._last_line and (terminal := self._config.pluginmanager.get_plugin("terminalreporter")):
            terminal.write_line(self._last_line, red=self.stop_code != _Code.OK, bold=True)


def line_of(error: Exception | str) -> str:
    from gpu_conformance.report.scrub import scrubbed

    return scrubbed(str(error))
