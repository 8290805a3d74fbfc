"""Collects the cases' results, from this process or from xdist's workers, and writes the reports."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pytest
from pydantic import TypeAdapter

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.checks import catalogue
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import BadInput
from gpu_conformance.model.results import Case, ClusterInfo, ComponentInfo, Run, RunPlan, Shard
from gpu_conformance.report import files, markdown, waivers
from gpu_conformance.report.ctrf import case_from_json
from gpu_conformance.report.folder import ReportFolder
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.overview import plural
from gpu_conformance.report.tally import UNFINISHED, has_failed_case, install_problem, with_results

_validated_info = TypeAdapter(ComponentInfo).validate_python


def report_refusal(folder: Path, target: str, cause: str) -> None:
    """Replaces an earlier run's reports, where the folder allows that."""
    run = Run(target, "fake", time.time(), time.time(), {}, (), problems=(cause,))
    with contextlib.suppress(BadInput), ReportFolder(folder).claimed():
        files.write(run, folder)
    markdown.publish(markdown.render(run))


def _failure_of_controller(name: str, blocked: Case) -> Case:
    """A job controller that crashes fails its own check and not the scheduler's."""
    check = next(check for check in catalogue() if check.id == "CONTROLLER-001")
    message = f"{blocked.message}\nThe crash left {blocked.name} without a result."
    case = Case(check.id, name, check.level, check.subject, check.requirement, "failed", profile=check.profile)
    return replace(case, message=message, rerun=blocked.rerun, evidence=blocked.evidence)


class Results:
    """Holds the report folder until `release`."""

    def __init__(self, request: Request, plan: RunPlan, folder: Path, start: float, shard: Shard | None) -> None:
        self.target, self._shard = request.target, shard
        self._request, self._plan, self._folder, self._start = request, plan, folder, start
        self._gpus: Literal["fake", "real"] = "fake"
        self._components: dict[str, ComponentInfo] = {}
        self._musts: dict[str, tuple[str, str]] = {}
        """The component and the profile of each case that a verdict needs."""
        self._cases: list[Case] = []
        self._not_installed: dict[str, str] = {}
        self._coverage: dict[str, dict[str, bool]] = defaultdict(lambda: defaultdict(bool))
        self._cluster: ClusterInfo | None = None
        self._problems: dict[str, None] = {}
        self._notes: dict[str, None] = {}
        self.add_notes(request.notes())
        with contextlib.ExitStack() as held:
            held.enter_context(ReportFolder(folder).claimed())
            self.write_draft()
            self.release = held.pop_all().close

    def add_problem(self, problem: str) -> None:
        self._problems[problem] = None

    def add_notes(self, notes: Iterable[str]) -> None:
        self._notes |= dict.fromkeys(notes)

    def learn(self, facts: dict[str, Any]) -> None:
        self.target, self._gpus = facts["target"], facts["gpus"]
        if "cluster" in facts:
            self._cluster = TypeAdapter(ClusterInfo).validate_python(facts["cluster"])
            self._problems |= dict.fromkeys(facts["problems"])
        for name, info in facts["components"].items():
            earlier = self._components[name].configurations if name in self._components else {}
            known = _validated_info(info)
            self._components[name] = replace(known, configurations=earlier | known.configurations)
        self._not_installed |= facts["not_installed"]
        self._musts |= {name: (component, profile) for name, component, profile in facts["musts"]}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := getattr(report, "conformance", None):
            self.learn(result["run_facts"])
            case = case_from_json(result["case"])
            self._cases.append(case)
            self.add_notes(result["notes"])
            for pair, is_met in result["coverage"].items():
                self._coverage[case.component][pair] |= is_met
            if result["stale"]:
                self.add_problem(result["stale"])
            if result["crashed_controller"]:
                self._cases.append(_failure_of_controller(result["crashed_controller"], case))
        elif report.failed:
            self.add_problem(f"{report.nodeid} failed outside a case: {str(report.longrepr).strip().splitlines()[-1]}")

    def write_draft(self) -> None:
        """Writes the report that remains if the process is killed. It never says that the run has passed."""
        files.write(replace(self._run(), problems=tuple(self._problems) or (UNFINISHED,)), self._folder)

    def write(self, exit_code: int) -> Run:
        run = self._run()
        # A waiver may match a failure in another shard, so only `merge` can say that it is unused.
        given = [waiver for waiver in self._request.waivers if waiver.has_expired or not self._shard]
        notes = (*self._notes, *self._explored(run), *waivers.remarks(run.cases, given))
        run = replace(run, problems=(*self._problems, *self._unreported_install_failures(run)), notes=notes)
        if exit_code and verdict_of(run).has_passed:
            run = replace(run, problems=(f"pytest ended with exit code {int(exit_code)}; its output says why",))
        files.write_final(run, self._folder)
        return run

    def _run(self) -> Run:
        # In the order of the stack, and not that in which the workers report.
        components = {name: self._components[name] for name in adapters() if name in self._components}
        run = Run(self.target, self._gpus, self._start, time.time(), components, (), cluster=self._cluster)
        shard = self._shard and replace(self._shard, musts=self._musts, not_installed=tuple(self._not_installed))
        return with_results(replace(run, plan=self._plan, shard=shard), self._cases, self._musts)

    def _explored(self, run: Run) -> list[str]:
        notes = []
        for name, pairs in self._coverage.items():
            measured = [case.measurements for case in run.cases if case.component == name]
            counts = [values["operations"] for values in measured if "operations" in values]
            missing = sorted(pair for pair, is_met in pairs.items() if not is_met)
            note = f"{name}: {plural(len(counts), 'episode')}, {sum(counts):g} operations"
            note += f", {len(pairs) - len(missing)} of {len(pairs)} pairs met"
            notes.append(f"{note}; not {', '.join(sorted(missing, key=len)[:3])}" if missing else note)
        if partial := [f"{rule} {share:.0%}" for rule, share in run.rules_in_force.items() if share < 0.995 and notes]:
            notes.append(f"time for which a rule was in force for all work: {', '.join(partial)}; the others always")
        return notes

    def _unreported_install_failures(self, run: Run) -> list[str]:
        """Other components' cases can pass without gpu-operator, whether or not its READY-001 was selected."""
        failures = self._not_installed.items()
        return [install_problem(name, failure) for name, failure in failures if not has_failed_case(run, name)]
