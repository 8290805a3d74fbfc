"""The components' defects.yaml. An entry that names something that does not exist would silently excuse nothing."""

import re
from pathlib import Path

import pytest

import gpu_conformance
from gpu_conformance.adapter.registry import adapters, known_defects, listed_defects
from gpu_conformance.checks import catalogue
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.diagnose.codes import CODES
from gpu_conformance.model.defects import Defect
from gpu_conformance.model.results import SEVERITIES, ComponentInfo
from gpu_conformance.model.violations import Violation
from gpu_conformance.model.work import Work
from gpu_conformance.rules.facts import work_facts


@pytest.mark.parametrize("defect", known_defects(), ids=lambda defect: defect.id)
def test_an_entry_names_real_things(defect):
    cases = {
        check.id
        for check in catalogue()
        for name, form in check.forms
        if defect.component in {name, *check.controllers_of(name, form)}
    }

    assert set(defect.checks) <= cases
    assert defect.checks or defect.explored
    assert set() < set(defect.versions) <= set(adapters()[defect.component].versions)
    assert set(defect.findings) <= set(CODES)
    assert defect.cause.endswith(".")
    assert defect.reproduce.endswith(".")
    assert defect.severity in SEVERITIES
    assert defect.affects and defect.workaround.endswith(".")


def test_no_sign_excuses_a_component_that_is_down():
    message = "Expected: it is running. It can no longer happen.\nSeen after 0.0 s: Deployment a/b is scaled to zero"

    assert [defect.id for defect in known_defects() if defect.explains(Violation("is_up", ("kai",), message))] == []


def test_a_sign_matches_on_rule_and_subject():
    (frozen,) = listed_defects("VOLUME-003", "volcano", "v1.12.1")

    assert frozen.explains(Violation("is_running", ("gc-1-bystander2",), "in any words"))
    assert not frozen.explains(Violation("is_running", ("gc-1-w1",), "bystander"))
    assert not frozen.explains(Violation("refill", ("gc-1-bystander2",), "is_running"))


@pytest.mark.parametrize(("check", "work"), [("SHARE-013", Work(share=0.6)), ("SHARE-010", Work(gpus=2, memory=6000))])
@pytest.mark.parametrize("rule", ["is_refused", "is_unassigned"])
def test_a_sign_matches_on_facts_and_never_on_the_message(check, work, rule):
    (defect,) = listed_defects(check, "kai", "v0.12.14")

    assert defect.explains(Violation(rule, ("w3",), "", work_facts(work) | {"promised": "1"}))
    assert not defect.explains(Violation(rule, ("w3",), "kai has chosen node", work_facts(work) | {"promised": "0"}))


def test_every_fact_that_a_sign_names_is_one_that_the_source_gives():
    source = "".join(file.read_text() for file in Path(gpu_conformance.__file__).parent.rglob("*.py"))
    signs = [sign for defect in known_defects() for sign in (*defect.signs, *defect.explored)]
    names = {name for sign in signs for pattern in (sign.facts, *sign.steps) for name in pattern}

    assert [name for name in sorted(names) if not re.search(rf'"{name}"|\b{name}(=|: )', source)] == []


def test_ids_are_unique():
    ids = [defect.id for defect in known_defects()]

    assert len(set(ids)) == len(ids)


def test_a_defect_is_listed_only_for_its_check_component_and_version():
    assert [defect.id for defect in listed_defects("VOLUME-003", "volcano", "v1.12.1")] == ["VOLCANO-FROZEN"]
    assert listed_defects("VOLUME-003", "volcano", "v1.15.1") == []
    assert listed_defects("VOLUME-003", "kai", "v1.12.1") == []
    assert listed_defects("VOLUME-001", "volcano", "v1.12.1") == []
    assert [defect.id for defect in listed_defects("SHARE-014", "kai", "v0.15.2", "memory")] == ["KAI-MEMORY-RECLAIM"]
    assert listed_defects("SHARE-014", "kai", "v0.15.2") == []


@pytest.mark.parametrize("defect", known_defects(), ids=lambda defect: defect.id)
def test_of_the_releases_that_were_run_a_defect_holds_for_those_on_which_it_was_seen(defect):
    in_range = tuple(filter(defect.holds_for, reversed(adapters()[defect.component].versions)))

    # A race, or a finding of the explorer, that has not shown on a later release is not thereby fixed.
    assert (in_range[: len(defect.versions)] if defect.race or not defect.checks else in_range) == defect.versions


@pytest.mark.parametrize(
    ("check", "versions", "holds"),
    [
        ("ALLOC-018", "v0.17.8 v0.18.1 v0.19.3 v0.20.0-rc.1", True),
        ("ALLOC-018", "v0.16.9 dev", False),
        ("ADMIT-013", "v0.17.9 v0.19.1", True),
        ("ADMIT-013", "v0.19.2 v0.19.10", False),
    ],
)
def test_a_defect_holds_from_its_first_release_until_the_one_that_fixes_it(check, versions, holds):
    assert {bool(listed_defects(check, "kueue", version)) for version in versions.split()} == {holds}


@pytest.mark.parametrize(("version", "is_noted"), [("v0.19.3", True), ("v0.19.2", False), ("v0.18.0", False)])
def test_a_release_newer_than_any_that_was_run_is_noted(version, is_noted):
    info = Installation(adapters()["kueue"](), None, ComponentInfo(version, "official")).described()

    assert any("is newer than any release" in note for note in info.notes) == is_noted


@pytest.mark.parametrize(
    ("version", "fixed_in", "is_muted"),
    [
        ("v2.0.0", "v3.0.0", True),
        ("v3.0.0", "v3.0.0", False),
        ("v1.0.0", "", False),
        ("dev", "", True),
        ("dev", "v3.0.0", False),
    ],
)
def test_a_defect_of_every_case_is_muted_only_on_releases_that_have_it(version, fixed_in, is_muted):
    defect = Defect("KAI-1", "kai", ("v2.0.0",), (), "", (), "", everywhere=True, fixed_in=fixed_in)

    assert defect.is_met_everywhere_in(version) == is_muted
