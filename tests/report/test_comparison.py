import pytest

from gpu_conformance.model.results import KnownDefect
from gpu_conformance.report.comparison import compare

NEW_STATUSES = ("passed", "failed", "skipped", "other", None)
EXPECTED = {
    "passed": (None, "regressed", "no_longer_run", "no_longer_run", "no_longer_run"),
    "failed": ("fixed", "still_failing", "no_longer_run", "no_longer_run", "no_longer_run"),
    "skipped": ("new", "new", None, None, None),
    "other": ("new", "new", None, None, None),
    None: ("new", "new", "new", "new", None),
}


@pytest.mark.parametrize("old", EXPECTED)
def test_every_pair_of_statuses_has_its_list(make_run, make_case, old):
    def run(status):
        return make_run(make_case(status=status)) if status else make_run()

    changes = [compare(run(old), run(new)).changes for new in NEW_STATUSES]
    assert tuple(found[0].kind if found else None for found in changes) == EXPECTED[old]


@pytest.mark.parametrize(
    ("old", "new", "blocks"),
    [
        ({}, {"status": "failed", "known_defect": KnownDefect("K-1", "")}, True),
        ({"level": "SHOULD"}, {"level": "SHOULD", "status": "failed"}, True),
        ({}, {"status": "skipped", "counts": False}, True),
        ({}, {"level": "SHOULD", "status": "skipped"}, True),
        ({"level": "SHOULD"}, {"level": "SHOULD", "status": "skipped"}, False),
        ({"status": "failed"}, {"status": "failed"}, False),
        ({"status": "skipped"}, {"status": "failed"}, True),
        ({"status": "skipped", "level": "SHOULD"}, {"status": "failed", "level": "SHOULD"}, False),
    ],
)
def test_what_blocks(make_run, make_case, old, new, blocks):
    assert bool(compare(make_run(make_case(**old)), make_run(make_case(**new))).blockers) == blocks


def test_a_case_is_matched_by_check_and_component(make_run, make_case):
    old = make_run(make_case(component="kai"), make_case(component="kueue", status="failed"))
    new = make_run(make_case(component="kueue"), make_case(component="kai", status="failed"))
    kinds = {change.case.component: change.kind for change in compare(old, new).changes}
    assert kinds == {"kai": "regressed", "kueue": "fixed"}


def test_a_pass_does_not_hide_a_failure_of_the_same_case(make_run, make_case):
    (change,) = compare(make_run(make_case()), make_run(make_case(status="failed"), make_case())).changes
    assert change.kind == "regressed"


def test_like_runs_bring_no_warning(make_run, make_case):
    run = make_run(make_case(), make_case("B-1", "failed"))
    assert compare(run, run).warnings == ()


def test_warnings_name_what_weakens_the_comparison(make_run, make_case):
    old = make_run(make_case(status="other"))
    new = make_run(make_case(status="failed"), target="existing", gpus="real", problems=("interrupted",))
    assert compare(old, new).warnings == (
        "the runs differ in target: embedded, then existing",
        "the runs differ in GPUs: fake, then real",
        "the harness or the cluster broke in 1 case of the old run",
        "the new run had a problem: interrupted",
        "1 new case failed; the old run has no result to compare with",
        "no case of the old run passed or failed, so nothing can count as a regression",
    )


def test_cases_of_one_check_with_other_parameters_are_kept_apart(make_run, make_case):
    old = make_run(make_case(suffix="1", status="failed"), make_case(suffix="2"))
    new = make_run(make_case(suffix="1"), make_case(suffix="2", status="failed"))

    moves = {change.case.name: change.kind for change in compare(old, new).changes}

    assert moves == {"ALLOC-001-kai-1": "fixed", "ALLOC-001-kai-2": "regressed"}
