"""Shows how far a run has got: a bar with the time left, each new failure, and each component's result as it ends."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Generator, Sequence

import pytest
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from gpu_conformance.deployment.costs import seconds_of
from gpu_conformance.model.results import Case
from gpu_conformance.plugin.items import Collected
from gpu_conformance.progress import HEARTBEAT_SECONDS, say
from gpu_conformance.report.ctrf import case_from_json
from gpu_conformance.report.overview import cause_of
from gpu_conformance.report.summary import counts_text

_ESTIMATE_AFTER = 0.05
"""The share of the run after which its pace is known well enough."""


class Status:
    """Replaces pytest's dots. Where stderr is not a terminal, a line every 30 s replaces the bar."""

    def __init__(self, config: pytest.Config, cases: Sequence[Collected]) -> None:
        self._total = sum(seconds_of(case.check.id, case.component) for case in cases)
        self._count, self._planned = len(cases), Counter(case.component for case in cases)
        self._results: defaultdict[str, dict[str, Case]] = defaultdict(dict)
        self._done, self._began, self._said_at = 0.0, 0.0, float("-inf")
        self._is_reporting = False
        # A copy of stderr, because pytest redirects the original while a case runs.
        self._stderr = os.fdopen(os.dup(2), "w")
        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.description}"),
            console=Console(file=self._stderr),
            transient=True,
            refresh_per_second=1,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not self._stderr.isatty(),
        )
        self._task = self._bar.add_task("", total=self._total)
        if terminal := config.pluginmanager.get_plugin("terminalreporter"):
            terminal.showfspath = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        self._is_reporting = True
        try:
            yield
        finally:
            self._is_reporting = False
        if result := getattr(report, "conformance", None):
            self._add(case_from_json(result["case"]))

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, tuple[str, str, str], tuple[str, str, str]]:
        status = yield
        return (status[0], "", "") if self._is_reporting else status

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if not self._bar.disable:
            self._bar.stop()
        self._stderr.close()

    def _add(self, case: Case) -> None:
        own, now = self._results[case.component], time.monotonic()
        if case.name in own:  # an error in its teardown
            return
        own[case.name] = case
        self._done += seconds_of(case.id, case.component)
        self._began = self._began or now - case.seconds
        if case.fails_run:
            say(f"{case.name} {'failed' if case.status == 'failed' else 'was not shown'}: {cause_of(case)}")
        if len(own) == self._planned[case.component]:
            say(f"{case.component}: {counts_text(own.values())}")
        text = self._text(now)
        self._bar.update(self._task, completed=self._done, description=text)
        self._bar.start()
        if self._bar.disable and now - self._said_at > HEARTBEAT_SECONDS:
            self._said_at = now
            say(text)

    def _text(self, now: float) -> str:
        text = f"{sum(map(len, self._results.values()))} of {self._count} cases"
        if self._done < _ESTIMATE_AFTER * self._total:
            return text
        left = (now - self._began) * (self._total - self._done) / self._done
        return f"{text}, about {f'{left / 60:.0f} min' if left > 90 else f'{abs(round(left, -1)):.0f} s'} left"
