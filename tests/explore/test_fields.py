"""The variations of fields come from schemas and documents, and an exploration tries each before any twice."""

import json
from typing import get_args

import pytest

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.explore import fields, variations
from gpu_conformance.explore import finding as findings
from gpu_conformance.explore.episode import Base, WriteStep
from gpu_conformance.explore.finding import Finding
from gpu_conformance.explore.generator import Coverage
from gpu_conformance.explore.vocabulary import Vocabulary
from gpu_conformance.model.violations import Violation

POLICY = {"required": ["action"], "properties": {"action": {"enum": ["Abort", "Restart"]}, "code": {"type": "integer"}}}
TASK = {"properties": {"replicas": {"type": "integer"}, "optional": {"type": "boolean"}, "template": POLICY}}
SPEC = {"properties": {"queue": {"type": "string"}, "tasks": {"items": TASK}, "policies": {"items": POLICY}}}
USUAL = {"kind": "Job", "spec": {"queue": "q", "tasks": [{"replicas": 2}, {"replicas": 1}]}}


def written(field):
    steps = [step for step in fields.of_schema("native", USUAL, {"properties": {"spec": SPEC}}) if step.field == field]
    return [fields.merged_into(USUAL, json.loads(step.change))["spec"] for step in steps]


def test_only_fields_that_the_usual_object_lacks_are_varied():
    assert written("spec.queue") == written("spec.tasks.replicas") == written("spec.tasks.template.code") == []
    assert written("spec.tasks.optional")[0]["tasks"] == [{"replicas": 2, "optional": True}, {"replicas": 1}]


def test_a_new_object_gets_its_required_fields():
    assert written("spec.policies.code")[1]["policies"] == [{"action": "Abort", "code": -1}]


def test_a_value_is_emptied_cut_and_made_numeric():
    assert fields.near("a,b:c") == ["a,b:c", "", "a", "a,b", "580"]
    assert fields.resolved('{"name": "$group", "path": "$HOME"}', {"group": "g"}) == {"name": "g", "path": "$HOME"}


@pytest.mark.parametrize("name", ["kueue", "kai", "volcano", "hami"])
def test_every_documented_field_is_written_once_before_any_twice(name, tmp_path):
    choices, coverage = [*fields.documented(adapters()[name].documented_fields(), get_args(Base))], Coverage()
    vocab = Vocabulary(adapters()[name].features)

    episodes = [variations.of_fields(seed, 1, vocab, coverage, choices) for seed in range(len(choices))]

    assert {step for episode in episodes for step in episode.steps if isinstance(step, WriteStep)} == set(choices)
    found = Finding("EXPLORE-003", name, "v1.0.0", Violation("restart", (), "it crashed"), episodes[0], 1)
    (file := tmp_path / "finding.json").write_text(findings.dumps(found))
    assert findings.read(file) == found
