"""Counts the pods that are made for each workload, apart from those that the check's own operations call for."""

from collections import Counter

from gpu_conformance.jobkinds.known import kind_of
from gpu_conformance.model.violations import Violation
from gpu_conformance.model.work import Work
from gpu_conformance.rules import invariants


class Churn:
    def __init__(self) -> None:
        self._largest: Counter[str] = Counter()
        self._made: Counter[str] = Counter()
        self._allowed: Counter[str] = Counter()

    def start(self, workload: str, work: Work) -> None:
        self._largest[workload] = max(work.pods, work.completions or 0)
        self._made[workload] = self._allowed[workload] = 0

    def reset(self) -> None:
        self._made.clear()
        self._allowed.clear()

    def allow(self, workload: str, pods: int) -> None:
        self._allowed[workload] += pods

    def resize(self, workload: str, pods: int) -> None:
        """Kueue, for one, replaces every pod of a job whose size changes."""
        self._largest[workload] = max(self._largest[workload], pods)
        self.allow(workload, pods)

    def lose_a_pod(self, workload: str, work: Work) -> None:
        """A gang, and a job that has its own controller, may start again as a whole."""
        self.allow(workload, work.pods if work.gang or kind_of(work).controller else 1)

    def pod_made(self, workload: str) -> list[Violation]:
        self._made[workload] += 1
        return invariants.churning(workload, self._largest[workload], self._made[workload], self._allowed[workload])
