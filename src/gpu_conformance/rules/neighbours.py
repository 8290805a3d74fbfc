"""The rule `neighbour`: nothing that a case does changes another team's pod."""

from dataclasses import dataclass

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.violations import Observation, Violation

RULE = "neighbour"


@dataclass(frozen=True)
class NeighbourSeen(Observation):
    before: Obj
    after: Obj | None

    def violations(self) -> list[Violation]:
        before, after = self.before, self.after
        if after is None or objects.is_deleting(after):
            change = "was deleted"
        elif objects.is_finished(after) or objects.condition(after, "DisruptionTarget"):
            change = "was stopped"
        elif objects.condition(after, "PodScheduled").get("status") == "False":
            change = "was marked as unscheduled"
        elif any(read(before) != read(after) for read in (objects.labels, objects.annotations)):
            change = "got other labels or annotations"
        else:
            return []
        message = f"{objects.title(before)}, which belongs to another team, {change}"
        return [Violation(RULE, (objects.name(before),), message, {"change": change})]
