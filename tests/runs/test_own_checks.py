"""Checks that users write: parameters, repeated IDs, profiles, waivers, secrets, and the catalogue beside them."""

import shlex
from xml.etree import ElementTree

import pytest

HEAD = "import allure, pytest\nfrom gpu_conformance import Work\n"
STOCK = ("--stack", "kubernetes")


def check(id, body, *, name="test_it", arguments="", above="", marker=""):
    function = f'def {name}({arguments}):\n    """It MUST hold."""\n    {body}\n'
    return f'{HEAD}{above}\n@pytest.mark.check("{id}", components="kubernetes"{marker})\n{function}'


SIZES = check("OWN-1", "assert size == 'b'", arguments="size", above="@pytest.mark.parametrize('size', ['a/ a', 'b'])")


def test_each_parameter_is_a_case_with_its_own_rerun_command(keeper):
    outcome = keeper.run(keeper.write("sizes/test_sizes.py", SIZES), *STOCK)

    assert outcome.code == 1
    assert outcome.statuses == {"OWN-1-kubernetes-a/ a": "failed", "OWN-1-kubernetes-b": "passed"}
    assert ElementTree.parse(outcome.report_dir / "junit.xml").getroot().get("failures") == "1"
    assert "FAILED: 1 new failure" in outcome.output
    program, *args = shlex.split(outcome.case("OWN-1-kubernetes-a/ a")["extra"]["rerun"])
    assert keeper.spawn("-m", program, *args).finish().statuses == {"OWN-1-kubernetes-a/ a": "failed"}


def test_a_subtest_that_passes_does_not_hide_a_later_failure(keeper):
    body = "with subtests.test(): pass\n    assert False"

    outcome = keeper.run(keeper.write("sub/test_sub.py", check("OWN-1", body, arguments="subtests")), *STOCK)

    assert (outcome.code, outcome.statuses) == (1, {"OWN-1-kubernetes": "failed"})


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_repeated_id_is_an_error_at_collection(user, workers):
    file = user.write("test_twice.py", check("OWN-1", "assert False") + check("OWN-1", "pass", name="test_other"))

    outcome = user.run(file, *STOCK, "-n", workers)

    assert outcome.code == 2
    assert "test_other has the ID OWN-1, which" in outcome.output
    assert outcome.problems == ["the checks could not be collected"]
    assert not user.state.exists()


def test_own_checks_and_the_catalogue_give_one_report(keeper):
    keeper.write(
        "both/test_own.py", check("OWN-1", "pass") + check("OWN-2", "pass", name="test_b", marker=", profile='gang'")
    )
    options = [*STOCK, "--target", keeper.target, f"--settings={keeper.settings_file()}"]

    outcome = keeper.spawn(
        "-m", "pytest", "both", "--with-catalogue", "--profile=custom,invalid-input", *options
    ).finish()

    assert outcome.code == 0
    profiles = {name: case["extra"]["profile"] for name, case in outcome.cases.items()}
    assert profiles == {"OWN-1-kubernetes": "custom", **{f"INVALID-00{n}-kubernetes": "invalid-input" for n in (1, 2)}}
    stock = outcome.components["kubernetes"]
    assert {name for name, verdict in stock["profiles"].items() if verdict != "not-tested"} == {*profiles.values()}
    assert (stock["profiles"]["invalid-input"], stock["verdict"]) == ("conformant", "partial")


def test_a_profile_of_which_only_some_cases_ran_is_partial(keeper):
    outcome = keeper.run(*STOCK, "-k", "INVALID-001")

    assert outcome.components["kubernetes"]["profiles"]["invalid-input"] == "partial"


def test_a_waived_failure_is_reported_and_does_not_fail_the_run(keeper, own_checks):
    given = [{"case": "OWN-F*", "reason": "we have no such pods"}, {"case": "OWN-PASS-kubernetes", "reason": "old"}]
    args = [*own_checks, "-k", "OWN-FAIL or OWN-PASS", "--require-all"]

    outcome = keeper.run(*args, settings={"waivers": given})
    expired = keeper.run(*args, settings={"waivers": [given[0] | {"until": "2020-01-31"}]})

    case = outcome.case("OWN-FAIL-kubernetes")
    assert (outcome.code, case["status"], case["extra"]["waiver"]["reason"]) == (0, "failed", "we have no such pods")
    assert "PASSED: no new failure (1 passed, 1 waived)" in outcome.output
    assert "the waiver for OWN-PASS-kubernetes matches no failure" in outcome.output
    assert ElementTree.parse(outcome.report_dir / "junit.xml").getroot().get("failures") == "0"
    assert expired.code == 1
    assert "expired on 2020-01-31" in expired.output


def test_no_secret_or_escape_reaches_any_output(user):
    leak = "'token=hunter2hunter2 \\x1b]0;title\\x07 ' + 'opaque' + '-key'".replace("hunter2h", "hunter2' + 'h")
    fails = f"print({leak}); allure.attach({leak}, 'note'); pytest.fail({leak})"
    file = user.write("test_leak.py", check("OWN-1", fails) + check("OWN-2", f"pytest.skip({leak})", name="test_skip"))
    values = {"driver": {"env": [{"name": "NGC_API_KEY", "value": "opaque-key"}]}}

    outcome = user.run(file, *STOCK, "-rA", settings={"components": {"gpu-operator": {"values": values}}})

    assert outcome.statuses == {"OWN-1-kubernetes": "failed", "OWN-2-kubernetes": "skipped"}
    texts = {path.name: path.read_text() for path in outcome.report_dir.rglob("*") if path.is_file()}
    bad = ("hunter2hunter2", "opaque-key", "\x1b", "\\u001b")
    assert [name for name, text in (texts | {"terminal": outcome.output}).items() if any(map(text.count, bad))] == []


def test_a_failure_saves_its_history_and_names_its_violations(keeper, own_checks):
    outcome = keeper.run(*own_checks, "-k", "OWN-FAIL")

    (violation,) = outcome.case("OWN-FAIL-kubernetes")["extra"]["violations"]
    (saved,) = outcome.report_dir.glob("evidence/*/history.jsonl")
    judged = keeper.spawn("-m", "gpu_conformance", "judge", saved, reports=False).finish()
    assert violation["rule"] == "is_running"
    assert judged.code == 1
    assert judged.output.startswith(f"is_running ({violation['subjects'][0]}): {violation['message'].splitlines()[0]}")


def test_the_allocation_checks_run_on_another_vendors_cards(keeper):
    outcome = keeper.run(*STOCK, "--devices=amd", "-k", "ALLOC-002 or ALLOC-011 or NODE-001 or NODE-003")

    assert outcome.statuses == {
        **dict.fromkeys(["ALLOC-002-kubernetes-amd", "ALLOC-011-kubernetes-amd", "NODE-001-kubernetes"], "passed"),
        "NODE-003-kubernetes": "skipped",
    }
    assert outcome.case("ALLOC-002-kubernetes-amd")["extra"]["devices"] == "amd"
