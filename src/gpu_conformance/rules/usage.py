"""The rule `reported-usage`: the GPU usage that a queue reports is what its pods hold."""

from dataclasses import dataclass

from gpu_conformance.model.violations import Observation, Violation, as_facts

RULE = "reported-usage"
TOLERANCE = 0.011  # GPUs; shares may be rounded to hundredths


@dataclass(frozen=True)
class PodUsage:
    queues: tuple[str, ...]  # the pod's queue and its ancestors
    gpus: float
    must_count: bool
    may_count: bool
    """Components differ on whether a Terminating pod counts, and some count a pod before it is bound."""


@dataclass(frozen=True)
class QueueUsageSeen(Observation):
    reported: dict[str, float | None]
    """The GPUs in each queue's status. None means that the queue has no status, as a Kueue cohort has none."""
    pods: tuple[PodUsage, ...]

    def violations(self) -> list[Violation]:
        found = []
        for queue, reported in self.reported.items():
            pods = [pod for pod in self.pods if queue in pod.queues]
            least = sum(pod.gpus for pod in pods if pod.must_count)
            most = sum(pod.gpus for pod in pods if pod.may_count)
            if reported is None:
                if any(pod.gpus and pod.must_count and self._is_unreported(pod) for pod in pods):
                    message = f"the pods of queue {queue} hold {least:g} GPUs, and no queue reports them"
                    found.append(Violation(RULE, (queue,), message, as_facts({"held": least})))
            elif not least - TOLERANCE <= reported <= most + TOLERANCE:
                message = f"the status of queue {queue} says {reported:g} GPUs; its pods hold {least:g}"
                found.append(Violation(RULE, (queue,), message, as_facts({"reported": reported, "held": least})))
        return found

    def _is_unreported(self, pod: PodUsage) -> bool:
        """A pod whose queue was deleted has nowhere to be reported."""
        return all(queue in self.reported and self.reported[queue] is None for queue in pod.queues)
