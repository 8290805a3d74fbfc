"""`make proof` takes too long for every change. These keep its table complete, and its mechanism working."""

from dataclasses import replace

import pytest

from gpu_conformance.checks import catalogue
from gpu_conformance.layout import DATA
from gpu_conformance.report.model import Case
from proof.__main__ import objection
from proof.entries import SABOTAGED, entries


def test_every_must_check_has_something_that_makes_it_fail():
    assert set(entries()) == {check.id for check in catalogue() if check.level == "MUST"}


def test_entries_name_cases_that_exist():
    cases = {f"{check.id}-{name}" for check in catalogue() for name in check.components}

    assert {entry.case for entry in entries().values()} <= cases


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

    assert not objection(entry, case)
    assert objection(entry, replace(case, **change))


def test_sabotage_makes_real_checks_fail(user):
    options = ["--target", user.target, "--settings", user.settings_file()]

    outcome = user.spawn("-m", "proof", *options, "PLACE-002", "ALLOC-011", "NODE-001", cwd=DATA).finish()

    assert outcome.code == 0
    assert "3 of 3 MUST checks were seen to fail" in outcome.output
