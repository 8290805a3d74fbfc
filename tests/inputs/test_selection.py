"""What the options select, and what the plan then holds."""

import re

import pytest

from gpu_conformance.checks import catalogue
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import BadInput
from gpu_conformance.layout import DATA

GATE = {"core", "gang", "quota", "preemption"}


def profiles(outcome):
    by_id = {check.id: check.profile for check in catalogue()}
    return {by_id[id] for id in re.findall(r"\[([A-Z]+-\d+)-", outcome.output)}


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ([], GATE),
        (["--stack=kai"], GATE),
        (["--stack=kueue,jobset"], GATE | {"jobs"}),
        (["--settings", DATA / "examples/sites/kueue/settings.yaml"], GATE | {"site"}),
        (["-k", "SHARE-001"], {"sharing"}),
    ],
)
def test_with_no_selection_a_run_is_the_gate(user, args, expected):
    assert profiles(user.run("--collect-only", "-q", *args)) == expected


@pytest.mark.parametrize(
    "args", [["--profile=all"], ["--configuration=tuned"], [DATA / "suites"], ["--target=existing"]]
)
def test_any_selection_chooses_from_the_whole_catalogue(user, args):
    assert profiles(user.run("--collect-only", "-q", *args)) > GATE | {"sharing", "recovery", "hardware"}


def test_pytest_in_the_checkout_runs_the_gate_too(user):
    assert profiles(user.spawn("-m", "pytest", "--co", "-q", "-p", "no:cacheprovider", cwd=DATA).finish()) == GATE


def test_a_waiver_of_a_hardware_case_needs_a_node(user):
    def read(**waiver):
        return Request.read("existing", None, user.settings_file({"waivers": [waiver | {"reason": "known"}]}))

    assert read(case="GPU-004-kubernetes", node="gpu-*").waivers[0].node == "gpu-*"
    assert read(case="*-kubernetes").waivers[0].node == ""
    with pytest.raises(BadInput, match=r"the waiver for GPU-004-\* needs `node`"):
        read(case="GPU-004-*")
