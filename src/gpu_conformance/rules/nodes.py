"""The rule `node`: each test of a GPU node's hardware, as a function of what was read of that node."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from gpu_conformance.errors import CannotRun, NotShown
from gpu_conformance.model.results import NodeResult
from gpu_conformance.model.violations import Observation, Violation
from gpu_conformance.rules.hardware import Broken, NotRun, Unreadable, dcgm, ending
from gpu_conformance.rules.hardware.nccl import Bandwidth
from gpu_conformance.rules.hardware.nodes import Described
from gpu_conformance.rules.hardware.nvidia_smi import Smi

NODES_SHOWN = 20
_REPORT_IT = "Probe it again. If that repeats, put the file `unread-*.txt` from the evidence in a bug report."


@dataclass(frozen=True)
class Printed:
    text: str
    dcgm_level: int = 0

    def cuda_errors(self) -> list[str]:
        if not any(marker in self.text for marker in ("Test PASSED", "Failed to", "not found")):
            raise Unreadable("vectorAdd", self.text)
        return [] if "Test PASSED" in self.text else [f"cannot run CUDA; it printed: {ending(self.text)}"]

    def dcgm_errors(self) -> list[str]:
        return dcgm.failures(self.text, self.dcgm_level)


@dataclass(frozen=True)
class Exporter:
    """The cards for which a node's DCGM exporter has metrics, and the cards that the node is known to have."""

    exported: frozenset[str]
    known: frozenset[str] | None
    at_least: int = 0

    def errors(self) -> list[str]:
        if len(self.exported) < self.at_least or self.known not in (None, self.exported):
            return [f"has metrics for {sorted(self.exported) or 'no card'}, which are not its cards"]
        return []

    def missing_cards(self) -> list[str]:
        return [f"has no metrics for {card}" for card in sorted((self.known or set()) - self.exported)]


def _not_one_card(cards: list[str]) -> list[str]:
    return [f"gives one GPU to a container, and it sees {cards}"] if len(cards) != 1 or cards == ["all"] else []


def _any_card(cards: list[str]) -> list[str]:
    error = f"shows {len(cards)} GPUs to a pod that asks for none and sets NVIDIA_VISIBLE_DEVICES=all"
    return [error] if cards else []


Reading = Smi | Described | Printed | Bandwidth | Exporter | list[str]
Test = Callable[[Any], list[str]]  # returns a node's errors, worded to follow the node's name
TESTS: dict[str, Test] = {
    "one-card-visible": _not_one_card,
    "no-card-visible": _any_card,
    "full-pcie-links": Smi.pcie_errors,
    "same-numa-layout": Smi.unusual_numa_layout,
    "persistence-mode": Smi.persistence_errors,
    "nvidia-smi-agrees": Smi.disagreements,
    "same-driver": Smi.unusual_driver,
    "same-firmware": Smi.unusual_firmware,
    "healthy-cards": Smi.card_errors,
    "nvlinks-up": Smi.link_errors,
    "healthy-fabric": Smi.fabric_errors,
    "cuda-runs": Printed.cuda_errors,
    "dcgm-passes": Printed.dcgm_errors,
    "exports-its-cards": Exporter.errors,
    "exports-every-card": Exporter.missing_cards,
    "enough-bandwidth": Bandwidth.shortfall,
    "as-many-gpus-as-peers": Described.fewer_gpus_than_its_peers,
    "gpus-of-its-type": Described.other_gpus_than_its_type,
    "good-conditions": Described.failed_conditions,
    "all-efa-devices": Described.missing_efa,
    "topology-labels": Described.missing_topology_labels,
    "mig-configured": Described.unfinished_mig,
}


@dataclass(frozen=True)
class NodesSeen(Observation):
    test: str
    readings: dict[str, Reading]
    next_step: str
    failed_probes: tuple[NodeResult, ...] = ()
    """The nodes that failed before they gave a reading, for example because the probe did not start."""

    def violations(self) -> list[Violation]:
        results = [
            result_of(NodeResult(node, "passed"), TESTS[self.test], reading, self.next_step)
            for node, reading in self.readings.items()
        ]
        return violations_of([*results, *self.failed_probes])


def result_of(passed: NodeResult, test: Test, reading: object, next_step: str) -> NodeResult:
    """Returns `passed`, or a copy that says why the node did not pass."""
    try:
        errors = test(reading)
    except NotShown as reason:
        return replace(passed, status="skipped", message=str(reason), coverage="not compared")
    except CannotRun as reason:
        return replace(passed, status="skipped", message=str(reason))
    except (Broken, NotRun) as error:
        return with_error(passed, error, next_step)
    return with_error(passed, Broken("; ".join(errors)), next_step) if errors else passed


def with_error(result: NodeResult, error: Exception, next_step: str) -> NodeResult:
    if isinstance(error, Broken):
        return replace(result, status="failed", message=f"node {result.node} {error}", next_step=next_step)
    next_step = _REPORT_IT if isinstance(error, Unreadable) else "Probe it again."
    return replace(result, status="other", message=f"node {result.node}: {error}", next_step=next_step)


def violations_of(results: list[NodeResult]) -> list[Violation]:
    failed = [result for result in results if result.status == "failed"]
    return [Violation("node", tuple(result.node for result in failed), summary(failed))] if failed else []


def summary(results: list[NodeResult]) -> str:
    shown = results[:NODES_SHOWN]
    lines = [result.message for result in shown]
    if len(results) > len(shown):
        lines.append(f"and {len(results) - len(shown)} more nodes")
    return "\n".join([*lines, *dict.fromkeys(f"Next: {result.next_step}" for result in shown)])
