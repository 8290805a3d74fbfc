"""Collects the cases' results, from this process or from xdist's workers."""

import time
from collections import Counter
from pathlib import Path
from typing import Any, Literal

import pytest

from gpu_conformance.deployment.plan import Request
from gpu_conformance.report import files
from gpu_conformance.report.ctrf import case_from_json
from gpu_conformance.report.model import Case, ComponentInfo, Run


class Results:
    def __init__(self, request: Request, start: float, require_all: bool) -> None:
        self.target = request.target
        self._start, self._require_all = start, require_all
        self._order = list(request.stack.versions)  # and not the order in which the workers report
        self._gpus: Literal["fake", "real"] = "fake"
        self._components: dict[str, ComponentInfo] = {}
        self._musts: set[tuple[str, str]] = set()
        self._cases: dict[str, Case] = {}
        self._problems: dict[str, None] = {}

    def add_problem(self, problem: str) -> None:
        self._problems[problem] = None

    def learn(self, surroundings: dict[str, Any]) -> None:
        self.target, self._gpus = surroundings["target"], surroundings["gpus"]
        for name, info in surroundings["components"].items():
            self._components[name] = ComponentInfo(**info | {"simulated": tuple(info["simulated"])})
        self._musts |= {(check, name) for check, name in surroundings["musts"]}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := getattr(report, "conformance", None):
            self.learn(result["surroundings"])
            case = case_from_json(result["case"])
            self._cases[case.name] = case
            if result["stale"]:
                self.add_problem(result["stale"])
        elif report.failed:
            self.add_problem(f"{report.nodeid} broke outside its case: {str(report.longrepr).strip().splitlines()[-1]}")

    def write(self, folder: Path, *problems: str) -> Run:
        cases = tuple(sorted(self._cases.values(), key=lambda case: (case.id, case.component)))
        unrun = Counter(name for _, name in self._musts - {(case.id, case.component) for case in cases})
        skipped = [case for case in cases if case.level == "MUST" and case.counts and case.status == "skipped"]
        if self._require_all and skipped:
            problems += (f"--require-all: {len(skipped)} MUST cases did not run, such as {skipped[0].name}",)
        everything = (*self._problems, *problems)
        components = {name: self._components[name] for name in self._order if name in self._components}
        run = Run(self.target, self._gpus, self._start, time.time(), components, cases, dict(unrun), everything)
        files.write(run, folder)
        return run
