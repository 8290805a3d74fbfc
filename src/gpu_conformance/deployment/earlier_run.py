"""What `--remaining` takes from an earlier sign-off: its settings, and each node's results and readings."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gpu_conformance.errors import BadInput
from gpu_conformance.model.results import ClusterInfo, NodeResult, Run, Waiver
from gpu_conformance.report import ctrf
from gpu_conformance.report.overview import first_line
from gpu_conformance.report.signoff import Row, SignOff
from gpu_conformance.report.waivers import waived_node
from gpu_conformance.settings import STOCK, HardwareSettings, Settings


@dataclass(frozen=True)
class EarlierRun:
    results: dict[str, tuple[NodeResult, ...]] = field(default_factory=dict)
    passed: dict[str, NodeResult] = field(default_factory=dict)
    """The nodes that need no further probe, each with all its readings."""


def probe_settings(hardware: HardwareSettings) -> dict[str, Any]:
    return hardware.model_dump(mode="json", exclude_defaults=True, exclude={"min_coverage"})


def with_earlier_settings(settings: Settings, report: Path) -> Settings:
    """A failed node must face the same test again, so the earlier `hardware` keys hold unless they are set now."""
    cluster = _read(report).cluster
    given = settings.hardware.model_dump(exclude_unset=True)
    try:
        hardware = HardwareSettings.model_validate((cluster.hardware if cluster else {}) | given)
    except ValidationError:
        raise BadInput(f"--remaining {report}: damaged report: results.extra.cluster.hardware") from None
    return settings.model_copy(update={"hardware": hardware})


def read(report: Path, cluster: ClusterInfo, waivers: Sequence[Waiver], again: Collection[str] = ()) -> EarlierRun:
    """A node that was replaced under the same name has no earlier result. Those in `again` keep no earlier pass."""
    run = _read(report)
    if not run.cluster or (run.cluster.name, run.cluster.server) != (cluster.name, cluster.server):
        raise BadInput(f"--remaining {report}: it is not a report of the cluster {cluster.name} at {cluster.server}")
    when = f"the run of {datetime.fromtimestamp(run.start, UTC):%Y-%m-%d %H:%M} UTC"
    present = {(node.name, node.uid): node for node in cluster.nodes}
    results, passed = defaultdict(list), {}
    for row in SignOff(run).rows:
        if not (node := present.get((row.node.name, row.node.uid))):
            continue
        probed = {
            check: waived_node(_carried(result, when), f"{check}-{STOCK}", waivers)
            for check, result in row.results.items()
            if result.coverage in ("probed", "probed earlier") or (result.coverage and result.is_fault)
        }
        is_unchanged = run.cluster.hardware == cluster.hardware and node.driver in ("", row.node.driver)
        is_unchanged &= {*cluster.checks} <= {*run.cluster.checks}  # a pass says nothing about a check that is new
        if is_unchanged and node.name not in again and row.has_passed and Row(node, probed).has_passed:
            readings = {key: text for result in probed.values() for key, text in result.readings.items()}
            waived = next(filter(None, (result.waived for result in probed.values())), "")
            skipped = NodeResult(node.name, "skipped", f"it passed in {when}", coverage="probed earlier")
            passed[node.name] = replace(skipped, driver=row.node.driver, readings=readings, waived=waived)
        for check, result in probed.items():
            if node.name in passed or result.status in ("failed", "other"):
                results[check].append(result)
    return EarlierRun({check: tuple(own) for check, own in results.items()}, passed)


def _read(report: Path) -> Run:
    return ctrf.read(report / "report.json" if report.is_dir() else report)


def _carried(result: NodeResult, when: str) -> NodeResult:
    if result.coverage == "probed earlier":
        return result
    message = f"in {when}: {first_line(result.message)}" if result.message else ""
    return replace(result, message=message, coverage="probed earlier")
