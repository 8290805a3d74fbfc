"""Turns a failed episode into a finding: plays smaller ones on clean state, and counts how often the last fails."""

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

REPLAYS = 5


class Investigation:
    def __init__(self, finding: Finding, new_run: Callable[[], CaseRun], report_dir: Path) -> None:
        self.finding, self._new_run, self._report_dir = finding, new_run, report_dir
        self._created: list[Obj] = []
        self._timeline = ""

    def conduct(self, seconds: float) -> Path:
        """The file is there from the start, so an interruption loses nothing but the rest of the shrinking."""
        draft_name = f"{self.finding.component}-seed{self.finding.seed}-{self.finding.check.lower()}"
        draft, deadline = outputs.save(self._report_dir, self.finding, draft_name), time.monotonic() + seconds
        is_racy = not self._fails(self.finding.episode)

        def attempt(episode: Episode) -> Episode | None:
            tries = (self._fails(episode) for _ in range(1 + is_racy) if time.monotonic() < deadline)
            return self.finding.episode if any(tries) else None

        if not is_racy or attempt(self.finding.episode):
            for _ in shrink(self.finding.episode, attempt, self._subjects()):
                outputs.save(self._report_dir, self.finding, draft_name)
        smallest = self.finding.episode
        shown = sum(self._fails(smallest) for _ in range(REPLAYS))
        self.finding = replace(self.finding, episode=smallest, replays=REPLAYS, shown=shown)
        file, check = outputs.save(self._report_dir, self.finding), self._new_run().check
        needs = sorted([*check.features, *check.abilities], key=str)
        outputs.save_companions(file, self.finding, needs, self._created, self._timeline)
        draft.unlink()
        return file

    def _subjects(self) -> frozenset[str]:
        return frozenset(re.findall(r"(?<=-)w\d+\b", self.finding.violation.message))

    def _fails(self, episode: Episode) -> bool:
        """If it breaks the same rule, the finding becomes the steps that were taken."""
        run = self._new_run()
        world, found = World(run), list[Violation]()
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
