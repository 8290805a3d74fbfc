"""Episodes follow from their seed, ask only for what the component has, and survive their file."""

import json
from dataclasses import replace

import pytest

from gpu_conformance import Feature, Work
from gpu_conformance.adapter.registry import adapters
from gpu_conformance.cli.main import main
from gpu_conformance.errors import BadInput
from gpu_conformance.explore import finding as findings
from gpu_conformance.explore import outputs
from gpu_conformance.explore.episode import SubmitStep, verb
from gpu_conformance.explore.finding import Finding
from gpu_conformance.explore.generator import Coverage, generate
from gpu_conformance.explore.vocabulary import Vocabulary
from gpu_conformance.jobkinds import controlled
from gpu_conformance.jobkinds.known import kind_of
from gpu_conformance.model.features import Ability
from gpu_conformance.model.violations import Violation
from gpu_conformance.traffic.expressible import require_for_work

SCHEDULERS = [name for name, adapter in adapters().items() if Feature.SCHEDULING in adapter.features]


def episode(seed, name="kai", coverage=None, shares=False):
    kinds = tuple(controlled.KINDS) if Feature.JOB_KINDS in adapters()[name].features and not shares else ()
    return generate(
        seed,
        30,
        Vocabulary(adapters()[name].features, shares, kinds, ("Queue",), list(Ability)),
        coverage or Coverage(),
    )


def finding(seed):
    return Finding(
        "EXPLORE-001", "kai", "v0.16.9", Violation("starved", ("w1",), "it waits"), episode(seed, shares=seed % 2), seed
    )


def test_a_seed_gives_its_episode():
    assert episode(7) == episode(7) != episode(8)


@pytest.mark.parametrize("name", SCHEDULERS)
def test_all_work_can_be_expressed_and_all_queues_add_up(name):
    can_share = Feature.SHARING in adapters()[name].features
    for made in (episode(seed, name, shares=can_share and seed % 2) for seed in range(300)):
        for step in [step for step in made.steps if isinstance(step, SubmitStep)]:
            require_for_work(adapters()[name](), step.work)
            kind_of(step.work)
        queues = made.layout.queues
        assert sum(leaf.quota for leaf in made.layout.leaves) == (sum(made.layout.cards) if queues else 0)
        assert all(queue.quota <= queue.limit <= sum(made.layout.cards) for queue in queues)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("kueue", {"orphan", "requeue", "promote_queue"}), ("kai", {"promote_queue"}), ("hami", set())],
)
def test_a_step_is_offered_only_where_its_outcome_is_documented(name, expected):
    verbs = {verb(step) for seed in range(300) for step in episode(seed, name).steps}

    assert verbs & {"orphan", "requeue", "promote_queue"} == expected


def test_steering_meets_more_pairs_than_chance_does():
    steered, unsteered = Coverage(), set()
    for seed in range(15):
        episode(seed, coverage=steered)
        episode(seed, coverage=(alone := Coverage()))
        unsteered |= alone.met.keys()

    assert len(steered.met) > len(unsteered)


@pytest.mark.parametrize("seed", range(20))
def test_a_finding_is_read_as_it_was_written(tmp_path, seed):
    (file := tmp_path / "finding.json").write_text(findings.dumps(finding(seed)), encoding="utf-8-sig", newline="\r\n")

    assert findings.read(file) == finding(seed)


@pytest.mark.parametrize("seed", range(6))
def test_the_ready_check_plays_the_same_episode(tmp_path, seed):
    class Explorer:
        def play(self, given):
            self.played = given

    outputs.save_companions(tmp_path / "a.json", finding(seed), [Feature.SCHEDULING], [], {})
    exec((tmp_path / "a" / "test_finding.py").read_text(), names := {})
    names["test_finding"](None, explorer := Explorer())

    assert explorer.played == finding(seed).episode


def changed(**changes):
    return json.dumps(json.loads(findings.dumps(finding(0))) | changes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is not JSON"),
        (findings.dumps(finding(0))[:200], "it is not JSON"),
        ("[" * 100_000, "it is not JSON"),
        ('{"results": {}}', "not a finding"),
        (changed(format=3), "format 3 is newer"),
        (changed(seed="many"), "damaged finding: seed"),
        (changed(episode={"layout": {"cards": [10**9]}, "steps": []}), "counts from 0 to 100"),
        (changed(episode={"layout": {"cards": [1]}, "steps": [{"step": "work", "action": "burn"}]}), "episode.steps.0"),
        (changed(component="other"), "has no EXPLORE-001 for other"),
    ],
    ids=range(9),
)
def test_replay_names_what_is_wrong_with_a_file(tmp_path, capsys, text, cause):
    (file := tmp_path / "finding.json").write_text(text)

    assert main(["replay", str(file)]) == 2
    assert cause in capsys.readouterr().err


def test_work_that_makes_no_sense_is_refused(tmp_path):
    steps = (SubmitStep("w1", Work(pods=2)),)
    text = findings.dumps(replace(finding(0), episode=replace(episode(0), steps=steps)))
    (file := tmp_path / "finding.json").write_text(text.replace('"pods": 2', '"pods": -2'))

    with pytest.raises(BadInput, match="damaged finding: Work: pods"):
        findings.read(file)
