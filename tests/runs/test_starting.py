"""How a run starts: a cluster that fails to start, a component that is compiled late, and a change of values."""

import re

import pytest

FAILS_WHILE_LARGE = """
from gpu_conformance.targets.base import StartFailed
from gpu_conformance.targets.embedded.target import Embedded

start = Embedded.start


def start_if_small(self, pools, *, keep):
    if len(pools) > {most}:
        raise StartFailed(f"{{len(pools)}} nodes are too many")
    return start(self, pools, keep=keep)


Embedded.start = start_if_small
"""
COMPILES_LATE = """
from gpu_conformance.errors import Unavailable
from gpu_conformance.sources import gomodule

programs = gomodule.programs


def not_in_the_cache(module, *arguments, wait):
    if not wait:
        raise gomodule.NotCompiled
    if "volcano" in module.path:
        raise Unavailable("the disk is full")
    return programs(module, *arguments)


gomodule.programs = not_in_the_cache
"""
NOTES_ITS_WINDOW = """
import pytest


@pytest.mark.check("OWN-001", components="volcano")
def test_window(component, cluster):
    "A window MUST hold three cycles."
    component.measurements["window"] = cluster.limits.hold
"""


def run_with(user, plugin, *arguments):
    user.write("plugins/sabotage.py", plugin)
    return user.run("-p", "sabotage", "-n", "2", *arguments, env={"PYTHONPATH": user.folder / "plugins"})


def test_after_a_failed_start_the_workers_take_turns_on_the_smallest_cluster(embedded_only, user):
    outcome = run_with(user, FAILS_WHILE_LARGE.format(most=3), "--stack", "kubernetes", "-m", "smoke")

    assert outcome.code == 0
    assert "6 nodes are too many" in outcome.output
    assert re.search(r"gpu-conformance: 1 of \d+ cases", outcome.output)
    assert re.search(r"gpu-conformance: kubernetes: \d+ passed", outcome.output)


def test_a_second_failed_start_ends_the_run(embedded_only, user):
    outcome = run_with(user, FAILS_WHILE_LARGE.format(most=2), "--stack", "kubernetes", "-m", "smoke")

    assert (outcome.code, outcome.problems) == (3, ["3 nodes are too many"])
    assert not user.clusters()


def test_a_component_is_compiled_when_its_case_is_due_and_left_out_if_that_fails(embedded_only, user):
    outcome = run_with(user, COMPILES_LATE, "-k", "READY-003 and (kubernetes or kueue or volcano)")

    expected = {"READY-003-kubernetes": "passed", "READY-003-kueue": "passed", "READY-003-volcano": "skipped"}
    assert outcome.statuses == expected
    assert "the disk is full" in outcome.components["volcano"]["absent"]
    assert outcome.components["kueue"]["digest"]
    assert outcome.output.index("starting the embedded cluster") < outcome.output.index("leaving out volcano")


@pytest.mark.by_hand
def test_the_first_case_after_a_change_of_configuration_has_its_time_limits(embedded_only, user):
    check = user.write("own/test_own.py", NOTES_ITS_WINDOW)

    outcome = user.run(check, "--stack", "volcano", "--configuration", "tuned,chart")

    windows = {name: outcome.case(name)["extra"]["measurements"]["window"] for name in outcome.statuses}
    assert windows == {"OWN-001-volcano": 1, "OWN-001-volcano-chart": 3}
