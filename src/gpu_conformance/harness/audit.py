"""The rules that are checked after a check's body: the audit while its pods exist, and the refill afterwards."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from gpu_conformance.adapter.chart import Operands
from gpu_conformance.adapter.records import Installed, OwnStatusSeen
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.harness.conduct import Conduct
from gpu_conformance.harness.recorder import Recorder
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.kinds import DAEMON_SET, Obj
from gpu_conformance.kube.waits import Condition, Seen, eventually, no_errors, no_violations, step
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.violations import Observation, Violated, Violation
from gpu_conformance.model.work import Submission, Work
from gpu_conformance.rules import groups, growth, reasons, writes
from gpu_conformance.rules.panics import LogSeen
from gpu_conformance.rules.refill import RefillSeen
from gpu_conformance.traffic.queues import usage_agrees
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.workload import Workload

LOG_LINES = 2000
CONDUCT_RULES = (groups.RULE, growth.RULE, reasons.RULE, writes.RULE)


def audit(installation: Installation, scheduler: Scheduler | None, recorder: Recorder, conduct: Conduct) -> None:
    cluster = installation.cluster
    with step("audit"):
        if recorder.part_bound_gangs():  # if the gang does not become whole, the rule `whole-gang` ends this wait
            eventually(no_errors("no gang is left part-bound", cluster.cache, recorder.part_bound_gangs))
        if scheduler:
            eventually(usage_agrees(scheduler.admin, scheduler.workloads), cluster.limits.usage)
        compare_status(installation, scheduler, recorder, cluster.limits.usage)
        judge_conduct(installation, scheduler, recorder, conduct, cluster.limits.usage)
        for seen in _new_logs(installation):
            for panic in seen.violations():
                if not _is_known_in_every_case(installation, panic):
                    raise Violated(panic, observation=seen)
                recorder.note(panic, seen)
        recorder.abort()


def _is_known_in_every_case(installation: Installation, violation: Violation, check: str = "") -> bool:
    """A defect's own checks do fail for it."""
    version = installation.info.version
    defects = [defect for defect in installation.component.defects() if check not in defect.checks]
    return any(defect.is_met_everywhere_in(version) and defect.explains(violation) for defect in defects)


def compare_status(installation: Installation, scheduler: Scheduler | None, recorder: Recorder, seconds: float) -> None:
    cache, component = installation.cluster.cache, installation.component

    def observe() -> Iterator[Observation]:
        yield from [item.observe_status() for item in scheduler.workloads] if scheduler else []
        if isinstance(component, Operands):
            yield OwnStatusSeen(installed=Installed.of(component)).read_from(cache)

    expectation = f"at rest, the status that {component.name} keeps agrees with the pods"
    _await_no_violation(installation, recorder, expectation, observe, seconds)


def judge_conduct(
    installation: Installation, scheduler: Scheduler | None, recorder: Recorder, conduct: Conduct, seconds: float
) -> None:
    name = installation.component.name
    expectation = f"{name} keeps each job's group, lets no object grow, gives true reasons and heeds its values"
    _await_no_violation(
        installation, recorder, expectation, partial(conduct.observe, scheduler), seconds, conduct.check
    )
    _await_no_violation(
        installation,
        recorder,
        f"{name} stops writing",
        lambda: [conduct.observe_writes()],
        max(seconds / 2, 2 * writes.SECONDS),
        conduct.check,
    )


def _await_no_violation(
    installation: Installation,
    recorder: Recorder,
    expectation: str,
    observe: Callable[[], Iterable[Observation]],
    seconds: float,
    check: str = "",
) -> None:
    """A defect that many cases meet is recorded, and not waited for."""
    known: list[Observation] = []

    def unexplained() -> Iterator[Observation]:
        known.clear()
        for seen in observe():
            if not all(_is_known_in_every_case(installation, violation, check) for violation in seen.violations()):
                yield seen
            elif seen.violations():
                known.append(seen)

    eventually(no_violations(expectation, installation.cluster.cache, unexplained), seconds)
    for seen in known[:1]:
        recorder.note(seen.violations()[0], seen)


def recovers_panics(pod: Obj) -> bool:
    """Whether a component's pod may log a panic and carry on."""
    return objects.is_true(pod, "Ready") and all(owner["kind"] != DAEMON_SET.name for owner in objects.owners(pod))


def new_panics(installation: Installation) -> list[str]:
    return [f"{seen.pod}: {panic.facts['log']}" for seen in _new_logs(installation) for panic in seen.violations()]


def _new_logs(installation: Installation) -> list[LogSeen]:
    """Returns nothing on a shared cluster, where other people's work may cause a panic."""
    cluster, found = installation.cluster, []
    pods = installation.component.pods(cluster.cache) if cluster.tenancy.is_only_user else []
    for pod in filter(recovers_panics, pods):
        for container in describe.container_statuses(pod):
            try:
                log = cluster.api.log(pod, container["name"], tailLines=LOG_LINES)
            except ApiError as error:
                if error.status not in (400, 404):  # those mean that it is just starting, or already gone
                    raise
                continue
            name = objects.name(pod)
            lines = [line[:400] for line in log.splitlines() if "panic" in line]
            if lines := [line for line in lines if f"{name}: {line}" not in installation.seen_panics]:
                installation.seen_panics.update(f"{name}: {line}" for line in lines)
                found.append(LogSeen(installation.component.name, name, tuple(lines)))
    return found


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

    def look(filler: Workload) -> Seen:
        seen = RefillSeen(name, str(filler), tuple(filler.pods), filler.refusal, filler.work.pods)
        if not (found := seen.violations()):
            return Seen(True)
        has_ended = any(map(objects.is_finished, filler.pods))
        return Seen(False, found[0].message, has_ended, facts=found[0].facts, observation=seen)

    try:
        submissions = [*map(prepare, _filling(scheduler))]
        for filler in [*map(submitter.send, submissions)]:
            expectation = f"{filler} is bound, and admitted by its node"
            eventually(Condition(expectation, cluster.cache, partial(look, filler)), seconds)
    except Violated as failure:
        message = f"Invariant broken: the pool does not fill again after the case.\n{failure}"
        violation = Violation("refill", (name,), message, failure.violation.facts)
        raise Violated(violation, observation=failure.observation) from None
    finally:
        submitter.clear(force=cluster.tenancy.may_force_delete)


def _filling(scheduler: Scheduler) -> list[Work]:
    """Returns a pod for each node. Those of equal nodes form one group, as each group costs many status updates."""
    component = scheduler.component
    pods = list(scheduler.pool.filling(Work(name="refill", gang=scheduler.prefers_groups)))
    if not component.has(Feature.GANG):
        return pods
    alike = defaultdict(list)
    for pod in pods:
        alike[pod.gpus, pod.more_containers].append(pod)
    # With a minimum of one, the pod that is left waiting shows which node has the leak.
    minimum = 1 if component.has(Feature.GANG_MINIMUM) else None
    return [
        replace(own[0], pods=len(own), nodes=tuple(pod.nodes[0] for pod in own), gang=True, minimum=minimum)
        for own in alike.values()
    ]
