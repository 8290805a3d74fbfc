"""A green run never hides a missing component. HAMi has no Go module, so it needs a registry."""

import pytest

SELECTION = ("-k", "ALLOC-001-kubernetes or ALLOC-001-hami")


@pytest.mark.slow
def test_component_that_was_not_asked_for_is_not_tested(run_suite):
    outcome = run_suite(*SELECTION)

    assert outcome.code == 0
    assert outcome.statuses == {"ALLOC-001-kubernetes": "passed", "ALLOC-001-hami": "skipped"}
    assert outcome.components["hami"]["verdict"] == "not-tested"
    assert "1 case will be skipped, for lack of a component" in outcome.output
    summary = " ".join(outcome.output.partition("GPU conformance")[2].split())
    assert "could not be downloaded or built" in summary
    assert "components.hami.chart" in summary


@pytest.mark.parametrize(("args", "env"), [(["--stack", "hami"], {}), ([], {"CI": "true"})], ids=["named", "in-ci"])
def test_missing_component_is_an_error_before_anything_starts(user, args, env):
    outcome = user.run(*SELECTION, *args, env=env)

    assert outcome.code == 4
    assert "could not be downloaded or built" in outcome.problems[0]
    assert not outcome.cases
    assert not user.state.exists()


def test_unknown_version_names_the_nearest(user):
    outcome = user.run("--stack", "kueue=v0.17.88", env={"GOPROXY": "off"})

    assert outcome.code == 4
    assert "kueue v0.17.88 could not be downloaded or built" in outcome.output
    assert "did you mean 'v0.17.8'?" in outcome.output
    assert not user.state.exists()
