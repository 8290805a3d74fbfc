"""Makes a case of each episode, keeps to the time budget, and turns an episode that fails into a finding."""

import functools
import re
import shlex
import time
from collections import defaultdict
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import pytest

from gpu_conformance.adapter.registry import listed_defects
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import HarnessError
from gpu_conformance.explore import finding as findings
from gpu_conformance.explore import outputs
from gpu_conformance.explore.coverage import Coverage
from gpu_conformance.explore.episode import Episode, Layout, Step
from gpu_conformance.explore.finding import Finding
from gpu_conformance.explore.generator import generate
from gpu_conformance.explore.investigation import Investigation
from gpu_conformance.explore.world import World
from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.model.features import Feature
from gpu_conformance.model.violations import Violated, Violation
from gpu_conformance.plugin.cases import PROGRESS
from gpu_conformance.plugin.fixtures import CASE_RUN
from gpu_conformance.plugin.items import Collected, case_of

SHRINKING_SECONDS = 240
_PLAYED = pytest.StashKey[tuple[World, Episode, int]]()


class Exploring:
    def __init__(self, config: pytest.Config, environment: Environment, request: Request, report_dir: Path) -> None:
        self._option, self._environment, self._request, self._report_dir = (
            config.option,
            environment,
            request,
            report_dir,
        )
        minutes = self._option.explore_minutes
        self._deadline = time.monotonic() + 60 * minutes if minutes else None
        self._coverage: defaultdict[str, Coverage] = defaultdict(Coverage)
        self._triggers: defaultdict[str, set[str]] = defaultdict(set)
        """By component: the patterns of the steps of known defects that were met."""
        self._causes: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
        """And the ingredients of the findings that take one step."""

    def play(self, item: pytest.Item, seed: int) -> None:
        """Only with a time budget do earlier episodes steer it. Without one, a seed always gives the same steps."""
        __tracebackhide__ = True
        run = item.stash[CASE_RUN]
        if self._option.explore_replay:
            episode = findings.read(self._option.explore_replay).episode
        else:
            features = [each for each in run.adapter.features if run.adapter.has(each)]
            total, shares = self._coverage[run.name], Feature.SHARING in run.check.features
            own = total if self._deadline else Coverage()
            episode = generate(seed, self._option.explore_steps, features, own, shares=shares)
            if self._deadline:
                episode = replace(
                    episode, steps=tuple(step for step in episode.steps if not self._is_spent(run.name, step))
                )
            total.met, total.offered = total.met | own.met, total.offered | own.offered
            item.stash[PROGRESS].coverage = {"/".join(pair): pair in total.met for pair in total.offered}
        world = World(run)
        item.stash[_PLAYED] = world, episode, seed
        try:
            world.play(episode)
        finally:
            run.measurements["operations"] = sum(
                step.step != "cluster" or "restart" in step.action for step in world.taken
            )

    def _is_spent(self, component: str, step: Step) -> bool:
        """Whether it would only show again what has been found, and so end its episode early."""
        own = Episode(Layout(()), (step,)).ingredients
        is_known = any(re.search(pattern, str(step)) for pattern in self._triggers[component])
        return is_known or any(each <= own for each in self._causes[component])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        """An episode that there is no time for is no case."""
        is_late = self._deadline and time.monotonic() > self._deadline
        return True if is_late and item.get_closest_marker("explore") else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Around the case's own clean-up, so that each further attempt starts on clean state."""
        __tracebackhide__ = True
        try:
            return (yield)
        except Violated as failure:
            if _PLAYED not in item.stash or not (case := case_of(item)):
                raise
            violation = failure.violation
        finally:
            played = item.stash.get(_PLAYED, None)
            if played:
                del item.stash[_PLAYED]
        assert played
        world, episode, seed = played
        version = self._environment.installations[case.component].info.version
        taken = replace(episode, steps=tuple(world.taken))
        first = Finding(
            case.check.id, case.component, version, violation, taken, seed, case.devices, case.configuration
        )
        raise Violated(self._explained(item, case, first))

    def _explained(self, item: pytest.Item, case: Collected, first: Finding) -> Violation:
        if path := self._option.explore_replay:
            if (wanted := findings.read(path).violation.rule) != first.violation.rule:
                raise HarnessError(
                    f"it broke the rule {first.violation.rule}, and not {wanted}: {first.violation.message}"
                )
            return _with_steps(first)
        listed = [] if self._option.require_all else listed_defects(first.check, first.component, first.version)
        if signs := [sign for each in listed for sign in each.signs if sign.matches(_with_steps(first))]:
            self._triggers[first.component] |= {sign.step for sign in signs if sign.step}
            return _with_steps(first)
        file, found = next(
            ((file, each) for file, each in outputs.earlier(self._report_dir) if each.could_cause(first)), (None, first)
        )
        if file is None:
            devices = self._request.schemes.get(case.scheme)
            new_run = functools.partial(CaseRun, case.check, case.component, self._environment, devices=devices)
            investigation = Investigation(first, new_run, self._report_dir)
            file, found = investigation.conduct(SHRINKING_SECONDS), investigation.finding
        if len(found.episode.steps) == 1 and found.episode.ingredients > {"submit"}:
            self._causes[first.component].add(found.episode.ingredients)
        settings = ["--settings", str(self._option.settings)] if self._option.settings else []
        item.stash[PROGRESS].rerun = shlex.join(["gpu-conformance", "replay", str(file), *settings])
        if found.seed != first.seed:
            return _with_steps(first, f"It has all that {file.name} needs, so it was not shrunk.")
        return _with_steps(found, f"{found.steadiness} It is in {file}.")


def _with_steps(finding: Finding, *notes: str) -> Violation:
    return replace(finding.violation, message="\n".join([finding.violation.message, str(finding.episode), *notes]))
