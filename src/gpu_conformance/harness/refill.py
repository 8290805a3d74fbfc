"""Fills the pool once more after a case, for the rule `refill`."""

from gpu_conformance.kube import objects
from gpu_conformance.kube.waits import Condition, Seen, eventually
from gpu_conformance.model.features import Ability
from gpu_conformance.model.violations import Violated, Violation
from gpu_conformance.model.work import Submission, Work
from gpu_conformance.rules.refill import RefillSeen
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.workload import Workload


def refill(scheduler: Scheduler, seconds: float) -> None:
    submitter, cluster, name = scheduler.submitter, scheduler.scope.cluster, scheduler.component.name

    def prepare(work: Work) -> Submission:
        submission = submitter.prepare(work)
        if cluster.can(Ability.REAL_KUBELET) and cluster.tenancy.may_force_delete:
            # The kubelet gives the pod its cards, and then waits for this Secret. That saves starting and stopping it.
            spec = submission.template["spec"]
            spec["volumes"] = [{"name": "absent", "secret": {"secretName": "absent"}}]
            spec["containers"][0]["volumeMounts"] = [{"name": "absent", "mountPath": "/absent"}]
        return submission

    def is_admitted(filler: Workload) -> Condition:
        def look() -> Seen:
            seen = RefillSeen(name, str(filler), tuple(filler.pods), filler.refusal)
            if not (found := seen.violations()):
                return Seen(True)
            has_ended = any(map(objects.is_finished, filler.pods))
            return Seen(False, found[0].message, has_ended, facts=found[0].facts, observation=seen)

        return Condition(f"{filler} is bound, and admitted by its node", cluster.cache, look)

    try:
        submissions = [*map(prepare, scheduler.pool.filling(Work(name="refill", gang=scheduler.prefers_groups)))]
        for filler in [*map(submitter.send, submissions)]:
            eventually(is_admitted(filler), seconds)
    except Violated as failure:
        message = f"Invariant broken: the pool does not fill again after the case.\n{failure}"
        violation = Violation("refill", (name,), message, failure.violation.facts)
        raise Violated(violation, observation=failure.observation) from None
    finally:
        submitter.clear(force=cluster.tenancy.may_force_delete)
