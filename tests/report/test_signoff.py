"""The sign-off in each rendering."""

import csv
from dataclasses import replace

import pytest

from gpu_conformance.model.results import Case, ClusterInfo, ComponentInfo, NodeInfo, NodeResult, Run, Waiver
from gpu_conformance.report import ctrf, files
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.signoff import SignOff
from gpu_conformance.report.waivers import waived

HOSTILE = "=cmd|<script>alert(1)</script>"


def run(*results, checks=("GPU-004",), waivers=(), **cluster):
    status = "failed" if any(result.status == "failed" for result in results) else "passed"
    case = Case("GPU-004", "kubernetes", "MUST", "hardware", "It MUST.", status, profile="hardware", by_node=results)
    nodes = tuple(NodeInfo(result.node, zone=HOSTILE) for result in results)
    info = ClusterInfo(HOSTILE, "https://eks.example", "v1.34.0", "me", nodes, checks, **{"min_coverage": 1} | cluster)
    components = {"kubernetes": ComponentInfo("v1.34.0", "cluster")}
    return Run("existing", "real", 1, 2, components, (waived(case, waivers),), cluster=info)


def headline(run):
    return SignOff(run).headline(has_passed=verdict_of(run).has_passed)


PASSED, BUSY = NodeResult("a", "passed", coverage="probed"), NodeResult("b", "skipped", "in use", coverage="busy")


def failed(node):
    return NodeResult(node, "failed", f"node {node} is broken", coverage="probed")


def test_what_is_accepted():
    assert headline(run(PASSED)) == "ACCEPTED: 1 of 1 node probed"
    assert headline(run(PASSED, BUSY)) == "NOT ACCEPTED: 1 of 2 nodes probed: 1 busy"
    assert headline(run(PASSED, BUSY, min_coverage=0.5)) == "ACCEPTED: 1 of 2 nodes probed: 1 busy"
    assert verdict_of(run(PASSED, BUSY, min_coverage=0.51)).result == "incomplete"
    assert verdict_of(run(PASSED, failed("b"), min_coverage=0.5)).result == "failed"
    assert verdict_of(run(PASSED, checks=("GPU-004", "GPU-009"))).result == "incomplete"
    assert verdict_of(replace(run(PASSED), problems=("the run was interrupted",))).result == "incomplete"


def test_with_named_nodes_the_headline_is_about_those():
    assert headline(run(PASSED, BUSY, named_nodes=("a",))) == "ACCEPTED for a only: 1 of 1 node probed"
    assert headline(run(PASSED, BUSY, named_nodes=("b",))) == "NOT ACCEPTED for b only: 0 of 1 node probed: 1 busy"


@pytest.mark.parametrize(("node", "bad"), [("b", ["c"]), ("", ["b", "c"]), ("[bc]", []), ("*", [])])
def test_a_waiver_excuses_only_its_nodes(node, bad):
    signed = run(PASSED, failed("b"), failed("c"), waivers=[Waiver("GPU-*", "known", node=node)])

    assert [row.node.name for row in SignOff(signed).rows if row.problems] == bad
    assert verdict_of(signed).has_passed == (not bad)


@pytest.mark.parametrize(("status", "result"), [("failed", "failed"), ("other", "incomplete")])
@pytest.mark.parametrize("coverage", ["busy", "not selected"])
def test_an_earlier_fault_stands_until_the_node_is_judged_again(status, result, coverage):
    earlier = {"earlier": {"GPU-004": (NodeResult("b", status, "it was bad", coverage="probed earlier"),)}}

    missed = run(PASSED, replace(BUSY, coverage=coverage), named_nodes=("a",), **earlier)

    assert verdict_of(missed).result == result
    assert verdict_of(run(PASSED, replace(PASSED, node="b"), **earlier)).result == "passed"


def test_text_from_the_cluster_stays_text_and_the_report_reads_back(tmp_path):
    written = run(PASSED, BUSY, NodeResult("c", "failed", HOSTILE, "@reboot", "probed"))

    files.write(written, tmp_path)

    with (tmp_path / "node-grid.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert f"'{HOSTILE}" in cells and not [cell for cell in cells if cell.startswith(("=", "@"))]
    assert "<script>alert" not in (tmp_path / "index.html").read_text()
    assert (
        (tmp_path / "summary.md")
        .read_text()
        .startswith("## GPU conformance: NOT ACCEPTED: 2 of 3 nodes probed: 1 failed")
    )
    assert ctrf.read(tmp_path / "report.json") == written
