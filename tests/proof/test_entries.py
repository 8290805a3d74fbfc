"""`make proof` takes too long for every change. These tests keep its table complete, and its mechanism working."""

from dataclasses import replace

import pytest

from gpu_conformance.checks import catalogue
from gpu_conformance.layout import DATA
from gpu_conformance.model.results import Case
from proof.__main__ import why_unproven
from proof.entries import SABOTAGED, entries

MUSTS = {check.id for check in catalogue() if check.level == "MUST" and not check.site}
"""The checks of a site are left out, because tests/sites makes them fail."""


def test_every_must_check_and_rule_of_the_audit_has_something_that_makes_it_fail():
    assert {entry.check for entry in entries() if not entry.rule} >= MUSTS
    assert {entry.check for entry in entries() if entry.rule} >= {"UPGRADE-001", "UPGRADE-002"}
    assert {entry.rule for entry in entries()} >= {"refill", "status"}


def test_entries_name_cases_that_exist():
    cases = {
        "-".join(filter(None, [check.id, name, form, *check.configurations]))
        for check in catalogue()
        for name, form in check.forms
    }

    assert {entry.case for entry in entries() if not entry.check.startswith("UPGRADE")} <= cases


@pytest.mark.parametrize(
    "change",
    [
        {"status": "passed"},
        {"status": "other"},
        {"message": "Expected: kubernetes is running."},
        {"message": "Invariant broken: Expected for 2 s: pod holds no GPUs"},
        {"trace": ""},
    ],
)
def test_only_the_checks_own_assertion_is_proof(change):
    entry = SABOTAGED["ALLOC-002-kubernetes"]
    case = Case("ALLOC-002", "kubernetes", "MUST", "", "", "failed", 1, "Expected for 2 s: pod holds no GPUs", "line")

    assert not why_unproven(entry, case)
    assert why_unproven(entry, replace(case, **change))


def test_sabotage_makes_real_checks_fail(user):
    options = ["--target", user.target, "--settings", user.settings_file()]

    outcome = user.spawn("-m", "proof", *options, "PLACE-002-kube", "ALLOC-007", "NODE-001", cwd=DATA).finish()

    assert outcome.code == 0
    assert "3 of 3 proofs held" in outcome.output
