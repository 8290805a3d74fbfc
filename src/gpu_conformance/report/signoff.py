"""The sign-off of an existing cluster: each GPU node's result in each check, and the coverage."""

import csv
import io
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gpu_conformance.model.results import Case, Coverage, NodeInfo, NodeResult, Run
from gpu_conformance.model.verdict import Item, ItemStatus
from gpu_conformance.report.overview import first_line, first_of, plural

CSV_FILE = "node-grid.csv"
THE_NODES = "the nodes"
_MAX_NAMES = 5
_PROBED = ("probed", "probed earlier")


@dataclass(frozen=True)
class Row:
    node: NodeInfo
    results: dict[str, NodeResult]

    @cached_property
    def coverage(self) -> str:
        """Returns `probed` or `probed earlier` if every probe has run, and otherwise why one has not."""
        states = [result.coverage for result in self.results.values() if result.coverage]
        if missed := [coverage for coverage in states if coverage not in _PROBED]:
            return missed[0]
        return "probed" if "probed" in states else "probed earlier" if states else "not selected"

    @cached_property
    def state(self) -> str:
        if self.problems:
            return "failed" if any(result.status == "failed" for _, result in self.problems) else "unreadable"
        if self.coverage in _PROBED and any(result.waived for result in self.results.values()):
            return "waived"
        return "passed" if self.coverage == "probed" else self.coverage

    @property
    def has_passed(self) -> bool:
        return not self.problems and self.coverage in _PROBED

    @cached_property
    def problems(self) -> list[tuple[str, NodeResult]]:
        """Returns each distinct failure or error, with the IDs of the checks that reported it."""
        checks: dict[NodeResult, list[str]] = defaultdict(list)
        for check, result in self.results.items():
            if result.is_fault:
                checks[result].append(check)
        return [(", ".join(ids), result) for result, ids in checks.items()]

    @property
    def reason(self) -> str:
        """Why the node was not probed, or which failure was waived."""
        for result in self.results.values():
            if result.waived or (result.coverage == self.state and result.message):
                return result.message
        return ""


def sign_off_of(run: Run) -> "SignOff | None":
    """A report with no plan is a sign-off if it has a hardware check."""
    if not run.cluster:
        return None
    has_hardware = any(case.id in run.cluster.checks for case in run.cases)
    return SignOff(run) if (run.plan.is_sign_off if run.plan.cases else has_hardware) else None


class SignOff:
    def __init__(self, run: Run) -> None:
        assert run.cluster
        self._run, self.cluster = run, run.cluster
        self.cases: list[Case] = [case for case in run.cases if case.by_node or case.id in run.cluster.earlier]
        self.deselected = sorted(set(run.cluster.checks) - {case.id for case in run.cases})

    @cached_property
    def rows(self) -> list[Row]:
        """Returns the bad nodes first, then the nodes that were not probed, then the rest."""
        results: dict[str, dict[str, NodeResult]] = defaultdict(dict)
        for case in self.cases:
            for result in case.by_node:
                results[result.node][case.id] = result
        applying = [case.id for case in self._run.cases if case.status != "skipped" or case.required]
        for check in [check for check in self.cluster.checks if check in (*self.deselected, *applying)]:
            for name in [node.name for node in self.cluster.nodes if check not in results[node.name]]:
                coverage: Coverage = "not selected" if check in self.deselected else "not reached"
                results[name][check] = NodeResult(name, "skipped", f"{check} has no result", coverage=coverage)
        for check, carried in self.cluster.earlier.items():
            for earlier in carried:
                results[earlier.node][check] = _current_result(earlier, results[earlier.node].get(check))
        rows = []
        for node in self.cluster.nodes:
            drivers = (result.driver for result in results[node.name].values() if result.driver)
            rows.append(Row(replace(node, driver=next(drivers, node.driver)), results[node.name]))
        return sorted(rows, key=lambda row: (not row.problems, row.has_passed, row.node.name))

    @cached_property
    def in_scope(self) -> list[Row]:
        named = set(self.cluster.named_nodes)
        return [row for row in self.rows if not named or row.node.name in named]

    def evidence(self) -> Iterator[Item]:
        """A bad node fails the sign-off even if `--nodes` leaves it out. Coverage counts only the nodes in scope."""
        for row in self.rows:
            for checks, result in row.problems:
                status: ItemStatus = "failed" if result.status == "failed" else "not shown"
                yield Item(row.node.name, status, f"{first_line(result.message)} ({checks})")
        if self.deselected:
            yield Item(THE_NODES, "not shown", f"a sign-off also needs {', '.join(self.deselected)}")
            return
        share, total = self.cluster.min_coverage, len(self.in_scope)
        needed, passed = max(1, math.ceil(round(share * total, 6))), sum(row.has_passed for row in self.in_scope)
        if passed >= needed:
            yield Item(THE_NODES, "passed")
            return
        yield Item(THE_NODES, "not shown", f"{passed} of {total} passed, and hardware.min_coverage needs {needed}")
        for row in self.in_scope:
            if not row.has_passed and not row.problems:
                yield Item(row.node.name, "not shown", f"{row.state}: {row.reason}")

    @property
    def coverage(self) -> str:
        states = Counter(row.state for row in self.in_scope if row.state != "passed")
        counts = [f"{count} {state}" for state, count in states.items()]
        if others := sum(bool(row.problems) for row in self.rows) - sum(bool(row.problems) for row in self.in_scope):
            counts.append(f"{plural(others, 'other node')} with a problem")
        probed = sum(row.coverage in ("probed", "not compared") for row in self.in_scope)
        text = f"{probed} of {plural(len(self.in_scope), 'node')} probed"
        return f"{text}: {', '.join(counts)}" if counts else text

    def headline(self, *, has_passed: bool) -> str:
        fake = " (fake GPUs)" if self._run.gpus == "fake" else ""
        scope = f" for {first_of(self.cluster.named_nodes, _MAX_NAMES)} only" if self.cluster.named_nodes else ""
        return f"{'ACCEPTED' if has_passed else 'NOT ACCEPTED'}{fake}{scope}: {self.coverage}"

    @property
    def identity(self) -> str:
        cluster = self.cluster
        return f"{cluster.name} at {cluster.server}, Kubernetes {cluster.version}, run by {cluster.user}"

    @property
    def bad_nodes(self) -> list[str]:
        return [
            f"{first_line(result.message)} ({checks}). {result.next_step}".strip()
            for row in self.rows
            for checks, result in row.problems
        ]

    @property
    def not_tested(self) -> list[str]:
        nodes = defaultdict(list)
        for row in self.rows:
            if not row.has_passed and not row.problems:
                nodes[row.state].append(row.node.name)
        lines = [f"{plural(len(own), 'node')} {state}: {first_of(own, _MAX_NAMES)}" for state, own in nodes.items()]
        for case in [case for case in self._run.cases if case.id in self.cluster.checks]:
            skips = [result for result in case.by_node if result.status == "skipped"]
            reasons = Counter(skip.message for skip in skips if skip.coverage in ("", "probed")).most_common(3)
            lines += [f"{case.id} on {plural(count, 'node')}: {reason}" for reason, count in reasons]
            if case.status == "skipped" and not case.by_node:
                lines.append(f"{case.id}: {first_line(case.message)}")
        return lines

    def covers(self, case: Case) -> bool:
        """Whether `bad_nodes` and `not_tested` cover the case, so that it needs no entry of its own."""
        is_left_out = case.status == "skipped" and not case.required
        return case.id in self.cluster.checks and not case.waiver and (is_left_out or bool(case.by_node))

    def as_csv(self) -> str:
        checks, output = [case.id for case in self.cases], io.StringIO()
        writer = csv.writer(output)
        headings = ["node", "result", "coverage", "instance type", "zone", "driver"]
        writer.writerow([*headings, *checks, "evidence", "next step"])
        for row in self.rows:
            node, statuses = row.node, [row.results[check].status if check in row.results else "" for check in checks]
            evidence = "\n".join(f"{ids}: {result.message}" for ids, result in row.problems) or row.reason
            steps = "\n".join(dict.fromkeys(result.next_step for _, result in row.problems))
            cells = [node.name, row.state, row.coverage, node.instance_type, node.zone, node.driver, *statuses]
            writer.writerow(map(_escape_formula, [*cells, evidence, steps]))
        return output.getvalue()


def _current_result(earlier: NodeResult, now: NodeResult | None) -> NodeResult:
    """Keeps an earlier failure until the check judges the node again, and an earlier pass if no new probe was due."""
    if now and (now.status in ("passed", "failed") or (now.status == "other" and earlier.status != "failed")):
        return now
    if earlier.is_fault or not now or now.coverage in ("probed earlier", "not selected"):
        return earlier
    return now


def _escape_formula(cell: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
