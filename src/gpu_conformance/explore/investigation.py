"""Turns a failed episode into a finding: plays smaller ones on clean state, and counts how often the last fails."""

import functools
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gpu_conformance.checker import story
from gpu_conformance.errors import BadInput, CannotRun
from gpu_conformance.explore import outputs
from gpu_conformance.explore.episode import Episode
from gpu_conformance.explore.finding import Finding
from gpu_conformance.explore.shrinker import shrink
from gpu_conformance.explore.world import World
from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.waits import Observer, observed
from gpu_conformance.model.violations import Violated, Violation

REPLAYS, SHORT = 5, 8


class Investigation:
    def __init__(self, finding: Finding, new_run: Callable[[], CaseRun], report_dir: Path) -> None:
        self.finding, self._new_run, self._report_dir = finding, new_run, report_dir
        self._created: list[Obj] = []
        self._timeline = ""

    def conduct(self, seconds: float) -> Path:
        """The file is there from the start, so an interruption loses nothing but the rest of the shrinking."""
        draft_name = f"{self.finding.component}-seed{self.finding.seed}-{self.finding.check.lower()}"
        draft, deadline = outputs.save(self._report_dir, self.finding, draft_name), time.monotonic() + seconds
        first, shown = self.finding, 0
        for is_hasty in (True, False):
            # In haste, a component that is only slow may be taken for a broken one. The replays show that.
            self.finding = first
            self._shrink(deadline, draft_name, is_hasty=is_hasty)
            smallest, shown = self.finding.episode, self._replay(self.finding.episode)
            if shown or smallest == first.episode or time.monotonic() > deadline:
                break
        self.finding = replace(self.finding, episode=smallest) if shown else first
        self.finding = replace(self.finding, replays=REPLAYS, shown=shown)
        file, check = outputs.save(self._report_dir, self.finding), self._new_run().check
        needs = sorted([*check.features, *check.abilities], key=str)
        outputs.save_companions(file, self.finding, needs, self._created, self._timeline)
        draft.unlink()
        return file

    def _shrink(self, deadline: float, draft_name: str, *, is_hasty: bool) -> None:
        def attempt(episode: Episode, tries: int) -> Episode | None:
            results = (self._fails(episode, is_hasty=is_hasty) for _ in range(tries) if time.monotonic() < deadline)
            return self.finding.episode if any(results) else None

        for tries in (1, 2):  # what stays long may be a race
            for _ in shrink(self.finding.episode, functools.partial(attempt, tries=tries), self._subjects()):
                outputs.save(self._report_dir, self.finding, draft_name)
            if len(self.finding.episode.steps) <= SHORT:
                break

    def _replay(self, episode: Episode) -> int:
        """Once it has shown for the whole time limit, a few seconds of the same are enough."""
        shown = 0
        for _ in range(REPLAYS):
            shown += self._fails(episode, is_hasty=bool(shown))
        return shown

    def _subjects(self) -> frozenset[str]:
        return frozenset(re.findall(r"(?<=-)w\d+\b", self.finding.violation.message))

    def _fails(self, episode: Episode, *, is_hasty: bool = False) -> bool:
        """If it breaks the same rule, the finding becomes the steps that were taken."""
        run = self._new_run()
        world, found = World(run, self.finding.violation.rule if is_hasty else ""), list[Violation]()
        with run.recorder.listening():
            try:
                with observed(Observer(abort=run.recorder.abort, cache=run.cluster.cache)):
                    world.play(episode)
                    run.audit()
            except Violated as failure:
                found.append(failure.violation)
            except (CannotRun, BadInput):  # the smaller episode makes no sense
                pass
            timeline = "".join(f"{line}\n" for line in story.lines(list(run.recorder.history)))
            try:
                with observed(Observer()):
                    run.clean_up(has_failed=bool(found))
            except Violated as failure:
                found.append(failure.violation)
        if is_same := bool(found) and found[0].rule == self.finding.violation.rule:
            self.finding = replace(self.finding, violation=found[0], episode=replace(episode, steps=tuple(world.taken)))
            self._created, self._timeline = world.created, timeline
        return is_same
