"""Makes a case of each episode, keeps to the time budget, and turns an episode that fails into a finding."""

import functools
import shlex
import time
from collections import defaultdict
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import pytest

from gpu_conformance.adapter.queues import Admission, Queues
from gpu_conformance.adapter.registry import explored_defects
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import HarnessError, NotShown
from gpu_conformance.explore import chart_values, outputs, variations
from gpu_conformance.explore import finding as findings
from gpu_conformance.explore.episode import WAITS, Episode
from gpu_conformance.explore.finding import Finding
from gpu_conformance.explore.generator import Coverage, generate
from gpu_conformance.explore.investigation import Investigation, Reproduction, play_again
from gpu_conformance.explore.known_causes import avoiding, known_cause
from gpu_conformance.explore.vocabulary import Vocabulary
from gpu_conformance.explore.world import World
from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.jobkinds.known import EXPLORED, KINDS
from gpu_conformance.model.defects import Defect, Pattern
from gpu_conformance.model.features import Feature
from gpu_conformance.model.violations import Violated, Violation
from gpu_conformance.plugin.cases import PROGRESS, Progress
from gpu_conformance.plugin.fixtures import CASE_RUN
from gpu_conformance.plugin.items import Collected, case_of
from gpu_conformance.traffic import neighbours

SHRINKING_SECONDS = 240
_CROWDED_SHARE, _CROWDED_FROM = 0.2, 600
"""The last part of a time budget is spent in a crowded cluster, if the budget has at least this many seconds."""
_PLAYED = pytest.StashKey[tuple[World, Episode, int]]()


class Exploring:
    def __init__(self, config: pytest.Config, environment: Environment, request: Request, report_dir: Path) -> None:
        self._option, self._environment, self._request = config.option, environment, request
        self._report_dir = report_dir
        self._budget = 60 * (self._option.explore_minutes or 0)
        self._began: float | None = None  # with the first episode, so that an install is not counted
        self._coverage: defaultdict[tuple[str, str], Coverage] = defaultdict(Coverage)
        self._triggers: defaultdict[str, list[Pattern]] = defaultdict(list)
        """For each component, the steps that trigger the known defects that the run has hit."""

    def play(self, item: pytest.Item, seed: int, varying: str = "") -> None:
        """Earlier episodes steer this one only with a time budget. Without one, a seed always gives the same steps."""
        run, self._began = item.stash[CASE_RUN], self._began or time.monotonic()
        if self._budget >= _CROWDED_FROM and time.monotonic() > self._began + self._budget * (1 - _CROWDED_SHARE):
            self._environment.add_crowd()
        replayed, world = self._option.explore_replay, World(run)
        episode = findings.read(replayed).episode if replayed else self._generate(item, world, seed, varying)
        episode = replace(episode, layout=replace(episode.layout, is_crowded=neighbours.is_crowded(run.cluster)))
        item.stash[_PLAYED] = world, episode, seed
        try:
            world.play(episode)
            if replayed and world.inapplicable:
                skipped = world.inapplicable[0]
                raise NotShown(f"the step '{skipped}' could not be taken, so the finding was not replayed")
        finally:
            run.component.measurements["operations"] = sum(step not in WAITS for step in world.taken)

    def _generate(self, item: pytest.Item, world: World, seed: int, varying: str) -> Episode:
        run = item.stash[CASE_RUN]
        adapter, total = run.adapter, self._coverage[run.name, varying and run.check.id]
        named = self._request.stack.versions if self._request.stack.named and adapter.has(Feature.JOB_KINDS) else ()
        shares = Feature.SHARING in run.check.features
        features = [feature for feature in adapter.features if adapter.has(feature)]
        job_kinds = tuple(
            name for name, kind in KINDS.items() if name in EXPLORED and kind.controller in named and not shares
        )
        queue_kinds = tuple(kind.name for kind in adapter.queue_kinds) if isinstance(adapter, Queues) else ()
        is_elastic = isinstance(adapter, Admission) and adapter.has_elastic_jobs()
        words = Vocabulary(features, shares, job_kinds, queue_kinds, run.cluster.abilities, is_elastic)
        own = total if self._budget else Coverage()
        length = self._option.explore_steps
        if varying == "fields":
            episode = variations.of_fields(seed, length, words, own, world.other_team.steps())
        elif varying == "values":
            episode = variations.of_values(seed, length, own, chart_values.steps(run.installation))
        else:
            episode = generate(seed, length, words, own)
        total.met, total.offered = total.met | own.met, total.offered | own.offered
        item.stash[PROGRESS].coverage = {"/".join(pair): pair in total.met for pair in total.offered}
        if not self._budget:
            return episode
        causes = [found.episode.ingredients for found in self._findings(run.name)]  # some are still being shrunk
        return avoiding(episode, causes, self._triggers[run.name], seed)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        """Drops an episode if the time is up, or if a plain pod already fails its check reliably."""
        if not (self._budget and item.get_closest_marker("explore") and (case := case_of(item))):
            return None
        if self._began and time.monotonic() > self._began + self._budget:
            return True
        reliable = [found for found in self._findings(case.component) if 0 < found.shown == found.replays]
        failing = {(found.check, found.devices) for found in reliable if not found.episode.ingredients}
        return (case.check.id, case.devices) in failing or None

    def _findings(self, component: str) -> list[Finding]:
        installation = self._environment.installations.get(component)
        release = (component, installation.info.version if installation else "")
        return [found for _, found in outputs.earlier(self._report_dir) if (found.component, found.version) == release]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Wraps the case's own clean-up, so that each further attempt starts from a clean state."""
        try:
            return (yield)
        except Violated as failure:
            if _PLAYED not in item.stash or not (case := case_of(item)):
                raise
            violation = failure.violation
        finally:
            if played := item.stash.get(_PLAYED, None):
                del item.stash[_PLAYED]
        assert played
        world, episode, seed = played
        name, version = case.component, self._environment.installations[case.component].info.version
        first = Finding(case.check.id, name, version, violation, episode, seed, case.devices, case.configuration)
        raise Violated(self._explained(item, case, Reproduction.of(first, world, item.stash[CASE_RUN])))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Frees an episode's history, which would otherwise live as long as pytest's item."""
        report = yield
        if call.when == "teardown" and item.get_closest_marker("explore") and CASE_RUN in item.stash:
            del item.stash[CASE_RUN]
            item.stash[PROGRESS] = Progress()
        return report

    def _explained(self, item: pytest.Item, case: Collected, seen: Reproduction) -> Violation:
        first, now = seen.finding, item.stash[PROGRESS]
        listed = explored_defects(first.component, first.version)
        if path := self._option.explore_replay:
            if (wanted := findings.read(path).violation.rule) != (rule := first.violation.rule):
                raise HarnessError(f"the replay broke the rule {rule} instead of {wanted}: {first.violation.message}")
            if self._option.require_all:  # the defect is then named, but does not excuse the failure
                now.known_defect = next((defect for defect in listed if any(map(first.is_like, defect.signs))), None)
            return first.with_steps()
        devices = self._request.schemes.get(case.scheme)
        new_run = functools.partial(CaseRun, case.check, case.component, self._environment, devices=devices)
        if not self._option.require_all:
            cause = known_cause(seen, listed, lambda episode: play_again(new_run(), seen.finding, episode))
            if isinstance(cause, Defect):
                self._triggers[first.component] += [pattern for sign in cause.signs for pattern in sign.steps]
                now.known_defect = cause
                return first.with_steps()
            seen, first = cause, cause.finding
        duplicates = ((file, old) for file, old in outputs.earlier(self._report_dir) if old.could_cause(first))
        file, found = next(duplicates, (None, first))
        if file is None:
            file, found = Investigation(seen, new_run, self._report_dir, SHRINKING_SECONDS).conduct()
        settings = ["--settings", str(self._option.settings)] if self._option.settings else []
        now.rerun = shlex.join(["gpu-conformance", "replay", str(file), *settings])
        if found.seed != first.seed:
            return first.with_steps(f"Probable duplicate of {file.name}, so it was not shrunk.")
        return found.with_steps(f"{found.steadiness} It is in {file}.")
