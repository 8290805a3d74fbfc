"""The rule `kept-group`: a job keeps its PodGroup or its Workload for as long as its pods run."""

from dataclasses import dataclass

from gpu_conformance.model.violations import Observation, Violation, as_facts

RULE = "kept-group"


@dataclass(frozen=True)
class GroupLost(Observation):
    workload: str
    group: str  # the title of the deleted object
    survivors: tuple[str, ...]  # its pods that were running then, and still are, or were when they got a new group

    def violations(self) -> list[Violation]:
        message = f"{self.group} was deleted under the running pods {', '.join(self.survivors)}"
        return [Violation(RULE, (self.workload,), message, as_facts({"group": self.group}))] if self.survivors else []
