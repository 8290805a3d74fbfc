"""The sign-off of an existing cluster: its GPU nodes against the checks, and what was not covered."""

import csv
import io
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from gpu_conformance.model.results import Case, NodeInfo, NodeResult, Run
from gpu_conformance.report.overview import first_line, plural

CSV_FILE = "node-grid.csv"
_NAMED = 5


@dataclass(frozen=True)
class Row:
    node: NodeInfo
    results: dict[str, NodeResult]
    """By check."""

    @cached_property
    def coverage(self) -> str:
        """`probed` only where every probe has run."""
        said = [each.coverage for each in self.results.values() if each.coverage]
        return next((each for each in said if each != "probed"), "probed" if said else "not selected")

    @cached_property
    def state(self) -> str:
        statuses = {each.status for each in self.results.values()}
        if self.faults:
            return "failed" if "failed" in statuses else "unreadable"
        return "passed" if self.coverage == "probed" else self.coverage

    @cached_property
    def faults(self) -> list[tuple[str, NodeResult]]:
        """Each with the checks that it has failed."""
        checks: dict[NodeResult, list[str]] = defaultdict(list)
        for check, each in self.results.items():
            if each.status in ("failed", "other"):
                checks[each].append(check)
        return [(", ".join(ids), each) for each, ids in checks.items()]

    @property
    def reason(self) -> str:
        """Why it was not probed."""
        return next((each.message for each in self.results.values() if each.coverage == self.state), "")


class SignOff:
    def __init__(self, run: Run) -> None:
        assert run.cluster
        self._run, self.cluster = run, run.cluster
        self.cases: list[Case] = [case for case in run.cases if case.by_node]
        self.deselected = sorted(set(run.cluster.checks) - {case.id for case in run.cases})

    @cached_property
    def rows(self) -> list[Row]:
        """Bad nodes first, and then those that were not probed."""
        results: dict[str, dict[str, NodeResult]] = defaultdict(dict)
        for case in self.cases:
            for each in case.by_node:
                results[each.node][case.id] = each
        rows = []
        for node in self.cluster.nodes:
            drivers = (each.driver for each in results[node.name].values() if each.driver)
            rows.append(Row(replace(node, driver=next(drivers, node.driver)), results[node.name]))
        return sorted(rows, key=lambda row: (not row.faults, row.state == "passed", row.node.name))

    @property
    def probed(self) -> int:
        return sum(row.coverage == "probed" for row in self.rows)

    @property
    def has_tried_to_probe(self) -> bool:
        return any(each.coverage for case in self.cases for each in case.by_node)

    @property
    def is_accepted(self) -> bool:
        return self._run.has_passed and self.probed > 0 and not self.deselected

    @property
    def coverage(self) -> str:
        states = Counter(row.state for row in self.rows if row.state != "passed")
        counts = ", ".join(f"{count} {state}" for state, count in states.items())
        return f"{self.probed} of {plural(len(self.rows), 'node')} probed" + f": {counts}" * bool(counts)

    @property
    def headline(self) -> str:
        fake = " (fake GPUs)" * (self._run.gpus == "fake")
        return f"{'ACCEPTED' if self.is_accepted else 'NOT ACCEPTED'}{fake}: {self.coverage}"

    @property
    def identity(self) -> str:
        cluster = self.cluster
        return f"{cluster.name} at {cluster.server}, Kubernetes {cluster.version}, run by {cluster.user}"

    @property
    def bad_nodes(self) -> list[str]:
        return [
            f"{first_line(each.message)} ({checks}). {each.next_step}".strip()
            for row in self.rows
            for checks, each in row.faults
        ]

    @property
    def not_tested(self) -> list[str]:
        nodes = defaultdict(list)
        for row in self.rows:
            if row.state != "passed" and not row.faults:
                nodes[row.state].append(row.node.name)
        lines = [
            f"{plural(len(names), 'node')} {state}: {', '.join(names[:_NAMED])}{', ...' * (len(names) > _NAMED)}"
            for state, names in nodes.items()
        ]
        lines += [f"not selected, and needed for a sign-off: {', '.join(self.deselected)}"] * bool(self.deselected)
        for case in [case for case in self._run.cases if case.id in self.cluster.checks]:
            skips = [each for each in case.by_node if each.status == "skipped" and each.coverage in ("", "probed")]
            reasons = Counter(each.message for each in skips).most_common(3)
            lines += [f"{case.id} on {plural(count, 'node')}: {reason}" for reason, count in reasons]
            lines += [f"{case.id}: {first_line(case.message)}"] * (case.status == "skipped" and not case.by_node)
        return lines

    def tells_of(self, case: Case) -> bool:
        """Whether its two lists say all that there is to say of the case."""
        return case.id in self.cluster.checks and not case.waiver and (case.status == "skipped" or bool(case.by_node))

    def as_csv(self) -> str:
        checks, output = [case.id for case in self.cases], io.StringIO()
        writer = csv.writer(output)
        writer.writerow(
            ["node", "result", "coverage", "instance type", "zone", "driver", *checks, "evidence", "next step"]
        )
        for row in self.rows:
            node, statuses = row.node, [row.results[each].status if each in row.results else "" for each in checks]
            evidence = "\n".join(f"{ids}: {each.message}" for ids, each in row.faults) or row.reason
            steps = "\n".join(dict.fromkeys(each.next_step for _, each in row.faults))
            cells = [node.name, row.state, row.coverage, node.instance_type, node.zone, node.driver, *statuses]
            writer.writerow(map(_inert, [*cells, evidence, steps]))
        return output.getvalue()


def _inert(cell: str) -> str:
    """A spreadsheet would take it for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
