"""The sign-off in each rendering."""

import csv
from dataclasses import replace

from gpu_conformance.model.results import Case, ClusterInfo, ComponentInfo, NodeInfo, NodeResult, Run
from gpu_conformance.report import ctrf, files
from gpu_conformance.report.signoff import SignOff

HOSTILE = "=cmd|<script>alert(1)</script>"


def run(*results, checks=("GPU-004",)):
    status = "failed" if any(each.status == "failed" for each in results) else "passed"
    case = Case("GPU-004", "kubernetes", "MUST", "hardware", "It MUST.", status, profile="hardware", by_node=results)
    nodes = tuple(NodeInfo(each.node, zone=HOSTILE) for each in results)
    cluster = ClusterInfo(HOSTILE, "https://eks.example", "v1.34.0", "me", nodes, checks)
    return Run("existing", "real", 1, 2, {"kubernetes": ComponentInfo("v1.34.0", "cluster")}, (case,), cluster=cluster)


PASSED, BUSY = NodeResult("a", "passed", coverage="probed"), NodeResult("b", "skipped", "in use", coverage="busy")


def test_what_is_accepted():
    assert SignOff(run(PASSED, BUSY)).headline == "ACCEPTED: 1 of 2 nodes probed: 1 busy"
    assert not SignOff(run(BUSY)).is_accepted
    assert not SignOff(run(PASSED, checks=("GPU-004", "GPU-009"))).is_accepted
    assert not SignOff(replace(run(PASSED), problems=("the run was interrupted",))).is_accepted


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
