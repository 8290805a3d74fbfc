"""Which findings on a candidate are a reason for "no go"."""

from dataclasses import dataclass, replace

import pytest

from gpu_conformance.explore import outputs
from gpu_conformance.explore.episode import Episode, Layout, SubmitStep
from gpu_conformance.explore.finding import Finding
from gpu_conformance.model.results import Case, Run
from gpu_conformance.model.violations import Violation
from gpu_conformance.qualify.exploration import FOLDER, explore

VIOLATION = Violation("starved", (), "it waits")
FINDING = Finding(
    "EXPLORE-001", "kai", "v2", VIOLATION, Episode(Layout((1,)), (SubmitStep("w1"),)), 1, replays=5, shown=5
)
EPISODE = Case("EXPLORE-001", "kai", "SHOULD", "explore", "It SHOULD.", "failed", rerun=f"replay {FINDING.name}.json")


@dataclass
class Reports:
    """A side whose runs give these cases, one each."""

    cases: list

    def run(self, folder, arguments):
        return Run("embedded", "fake", 0, 1, {}, (self.cases.pop(0),))


@pytest.mark.parametrize(
    ("finding", "episode", "on_the_baseline", "is_against"),
    [
        (FINDING, EPISODE, ["passed"] * 3, True),
        (FINDING, EPISODE, ["passed", "failed"], False),
        (replace(FINDING, shown=4), EPISODE, ["passed"] * 3, True),
        (FINDING, replace(EPISODE, rerun=""), [], True),
        (FINDING, replace(EPISODE, excused=True), [], False),
        (FINDING, replace(EPISODE, status="passed", rerun=""), [], False),
        (FINDING, replace(EPISODE, status="other", rerun=""), [], True),
    ],
    ids=[
        "new",
        "on both sides",
        "a new race",
        "with no file",
        "known",
        "of an earlier qualification",
        "the harness failed",
    ],
)
def test_a_finding_that_the_baseline_lacks_decides(tmp_path, finding, episode, on_the_baseline, is_against):
    outputs.save(tmp_path / FOLDER, finding)
    baseline = Reports([replace(EPISODE, status=status) for status in on_the_baseline])

    against, _ = explore(baseline, Reports([episode]), tmp_path, 1, ["kai"])

    assert (len(against), baseline.cases) == (is_against, [])
