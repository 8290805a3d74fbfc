"""The rule `refill`: after a case, pods can take every GPU again. A leak in a scheduler shows as a pod that waits."""

from dataclasses import dataclass

from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.violations import Observation, Violation
from gpu_conformance.rules.facts import pod_facts


@dataclass(frozen=True)
class RefillSeen(Observation):
    component: str
    work: str
    pods: tuple[Obj, ...]
    refusal: str = ""
    wanted: int = 1

    def violations(self) -> list[Violation]:
        """Each pod must be bound, and admitted by its kubelet. It need not have started."""
        admitted = [pod for pod in self.pods if objects.occupies_node(pod) and objects.dig(pod, "status", "startTime")]
        if len(admitted) >= self.wanted:
            return []
        seen = "; ".join(map(describe.pod_line, self.pods)) or "it has no pods"
        if self.refusal not in seen:
            seen += f"\n{self.component} says: {self.refusal}"
        message = f"{self.work} was not admitted by a node: {seen}"
        return [Violation("refill", (self.component,), message, pod_facts(self.pods, self.refusal))]
