"""Collects the cases' results, from this process or from xdist's workers, and writes the reports."""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pytest
from pydantic import TypeAdapter

from gpu_conformance.adapter.registry import adapters, controllers
from gpu_conformance.checks import catalogue
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import BadInput
from gpu_conformance.model.results import Case, ClusterInfo, ComponentInfo, Run
from gpu_conformance.profiles import SITE
from gpu_conformance.report import files, step_summary, waivers
from gpu_conformance.report.ctrf import case_from_json
from gpu_conformance.report.folder import ReportFolder
from gpu_conformance.report.overview import first_line, plural
from gpu_conformance.report.signoff import SignOff

_INFO = TypeAdapter(ComponentInfo)


def report_refusal(folder: Path, target: str, cause: str) -> None:
    """Replaces an earlier run's reports, where the folder allows that."""
    run = Run(target, "fake", time.time(), time.time(), {}, (), problems=(cause,))
    with contextlib.suppress(BadInput), ReportFolder(folder).claimed():
        files.write(run, folder)
    step_summary.publish(step_summary.render(run))


def _failure_of_controller(name: str, blocked: Case) -> Case:
    """A job controller that crashes, or does not come up, fails its own check and not the scheduler's."""
    check = next(each for each in catalogue() if each.id == "CONTROLLER-001")
    message = f"{blocked.message}\nIt kept {blocked.name} from a result."
    facts = (check.id, name, check.level, check.subject, check.requirement)
    return Case(
        *facts, "failed", message=message, rerun=blocked.rerun, evidence=blocked.evidence, profile=check.profile
    )


def _unprobed(run: Run) -> list[str]:
    signed = SignOff(run) if run.cluster else None
    if signed and signed.has_tried_to_probe and not signed.probed:
        return ["no node was probed" + "".join(f": {row.reason}" for row in signed.rows[-1:] if row.reason)]
    return []


class Results:
    """Holds the report folder until `release`."""

    def __init__(self, request: Request, folder: Path, start: float, require_all: bool) -> None:
        self.target = request.target
        self._request, self._folder, self._start, self._require_all = request, folder, start, require_all
        self._gpus: Literal["fake", "real"] = "fake"
        self._components: dict[str, ComponentInfo] = {}
        self._musts: dict[str, tuple[str, str]] = {}
        """The component and the profile of each case that a verdict needs."""
        self._cases: dict[str, Case] = {}
        self._blocked: dict[str, dict[str, str]] = defaultdict(dict)
        self._coverage: dict[str, dict[str, bool]] = defaultdict(lambda: defaultdict(bool))
        self._cluster: ClusterInfo | None = None
        self._problems: dict[str, None] = {}
        self._notes: dict[str, None] = {}
        with contextlib.ExitStack() as held:
            held.enter_context(ReportFolder(folder).claimed())
            files.write(replace(self._run(), problems=("the run has not finished",)), folder)
            self.release = held.pop_all().close

    def add_problem(self, problem: str) -> None:
        self._problems[problem] = None

    def add_notes(self, notes: Iterable[str]) -> None:
        self._notes |= dict.fromkeys(notes)

    def learn(self, surroundings: dict[str, Any]) -> None:
        self.target, self._gpus = surroundings["target"], surroundings["gpus"]
        if "cluster" in surroundings:
            self._cluster = TypeAdapter(ClusterInfo).validate_python(surroundings["cluster"])
            self._problems |= dict.fromkeys(surroundings["problems"])
        for name, info in surroundings["components"].items():
            earlier = self._components[name].configurations if name in self._components else {}
            known = _INFO.validate_python(info)
            self._components[name] = replace(known, configurations=earlier | known.configurations)
        self._musts |= {name: (component, profile) for name, component, profile in surroundings["musts"]}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := getattr(report, "conformance", None):
            self.learn(result["surroundings"])
            case = case_from_json(result["case"])
            self._keep(case)
            self.add_notes(result["notes"])
            for pair, is_met in result["coverage"].items():
                self._coverage[case.component][pair] |= is_met
            if result["stale"]:
                self.add_problem(result["stale"])
            if result["blocked_by"] in controllers():
                self._keep(_failure_of_controller(result["blocked_by"], case))
            elif result["blocked_by"]:
                self._blocked[result["blocked_by"]][case.name] = case.message
        elif report.failed:
            self.add_problem(f"{report.nodeid} broke outside its case: {str(report.longrepr).strip().splitlines()[-1]}")

    def _keep(self, case: Case) -> None:
        self._cases[case.name] = max(self._cases.get(case.name, case), case, key=lambda each: each.severity)

    def write(self, exit_code: int) -> Run:
        run = self._run()
        problems = (*self._problems, *self._blockages(), *self._skips(run), *_unprobed(run))
        run = replace(
            run,
            problems=problems,
            notes=(*self._notes, *self._explored(run), *waivers.remarks(run.cases, self._request.waivers)),
        )
        if run.has_passed and not any(case.status in ("passed", "failed") for case in run.cases):
            reasons = Counter(first_line(case.message) for case in run.cases).most_common(1)
            run = replace(run, problems=(": ".join(["no case was judged", *(reason for reason, _ in reasons)]),))
        if run.has_passed and exit_code:
            run = replace(run, problems=(f"pytest ended with exit code {int(exit_code)}; its output says why",))
        files.write(run, self._folder)
        return run

    def _run(self) -> Run:
        cases = tuple(sorted(self._cases.values(), key=lambda case: (case.id, case.component, case.suffix)))
        by_profile: dict[str, dict[str, int]] = defaultdict(dict)
        for name, (component, profile) in self._musts.items():
            by_profile[component][profile] = by_profile[component].get(profile, 0) + (name not in self._cases)
        sums = {component: sum(counts.values()) - counts.get(SITE, 0) for component, counts in by_profile.items()}
        unrun = {component: count for component, count in sums.items() if count}
        # In the order of the stack, and not that in which the workers report.
        components = {name: self._components[name] for name in adapters() if name in self._components}
        run = Run(self.target, self._gpus, self._start, time.time(), components, cases, unrun, cluster=self._cluster)
        return replace(run, unrun_by_profile={**by_profile})

    def _explored(self, run: Run) -> list[str]:
        notes = []
        for name, pairs in self._coverage.items():
            counts = [
                each.measurements["operations"]
                for each in run.cases
                if each.component == name and "operations" in each.measurements
            ]
            missing = sorted(pair for pair, is_met in pairs.items() if not is_met)
            note = f"{name}: {plural(len(counts), 'episode')}, {sum(counts):g} operations"
            note += f", {len(pairs) - len(missing)} of {len(pairs)} pairs met"
            notes.append(note + f"; not {', '.join(missing[:3])}" * bool(missing))
        return notes

    def _blockages(self) -> list[str]:
        """A component that keeps cases from running fails the run, whether or not its READY-001 was selected."""
        return [
            f"{component} kept {plural(len(cases), 'case')} from running: {next(iter(cases.values()))}"
            for component, cases in self._blocked.items()
            if (readiness := self._cases.get(f"READY-001-{component}")) is None or readiness.status != "failed"
        ]

    def _skips(self, run: Run) -> list[str]:
        skipped = [case for case in run.cases if case.level == "MUST" and case.counts and case.status == "skipped"]
        if self._require_all and skipped:
            return [f"--require-all: {len(skipped)} MUST cases did not run, such as {skipped[0].name}"]
        return []
