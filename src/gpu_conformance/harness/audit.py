"""The rules that are checked after a check's body, with its pods still there."""

from gpu_conformance.adapter.chart import Operands
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.harness.recorder import LINES_SHOWN, Recorder
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.kinds import DAEMON_SET, Obj
from gpu_conformance.kube.waits import eventually, no_faults, step
from gpu_conformance.model.violations import Violated, Violation
from gpu_conformance.rules import invariants
from gpu_conformance.traffic.scheduler import Scheduler

LOG_LINES = 2000


def audit(installation: Installation, scheduler: Scheduler | None, recorder: Recorder) -> None:
    __tracebackhide__ = True
    cluster, name = installation.cluster, installation.component.name
    with step("audit"):
        if recorder.part_bound_gangs():  # the checker ends this wait, if the gang does not
            eventually(no_faults("no gang is left part-bound", cluster.cache, recorder.part_bound_gangs))
        if scheduler:
            eventually(scheduler.reports_true_usage, cluster.limits.usage)
        compare_status(installation, scheduler, recorder, cluster.limits.usage)
        for line in () if cluster.is_shared else new_panics(installation):  # elsewhere, others may be the cause
            panic = Violation("panic", (name,), f"Invariant broken: {name} panicked.\n{line}")
            if not _is_everywhere(installation, panic):
                raise Violated(panic)
            recorder.note(panic)
        recorder.abort()


def _is_everywhere(installation: Installation, violation: Violation) -> bool:
    version, defects = installation.info.version, installation.component.defects()
    return any(each.is_met_everywhere_in(version) and each.explains(violation) for each in defects)


def compare_status(installation: Installation, scheduler: Scheduler | None, recorder: Recorder, seconds: float) -> None:
    """At rest, a component's status and conditions agree with the pods."""
    __tracebackhide__ = True
    cluster, component = installation.cluster, installation.component
    known: list[Violation] = []

    def unknown() -> list[str]:
        errors = [
            (each.name, text) for each in (scheduler.workloads if scheduler else ()) for text in each.status_errors()
        ]
        if isinstance(component, Operands):
            errors += [(component.name, text) for text in component.own_status_errors(cluster)]
        found = [Violation("status", (subject,), text) for subject, text in errors]
        known[:] = [each for each in found if _is_everywhere(installation, each)]
        return [each.message for each in found if each not in known][:LINES_SHOWN]

    agrees = no_faults(f"at rest, the status that {component.name} keeps agrees with the pods", cluster.cache, unknown)
    eventually(agrees.named("status", component.name), seconds)
    for violation in known[:1]:
        recorder.note(violation)


def recovers_panics(pod: Obj) -> bool:
    """Whether a component's pod may log a panic and carry on."""
    return objects.is_true(pod, "Ready") and all(owner["kind"] != DAEMON_SET.name for owner in objects.owners(pod))


def new_panics(installation: Installation) -> list[str]:
    found = []
    for pod in filter(recovers_panics, installation.component.pods(installation.cluster.cache)):
        for container in describe.container_statuses(pod):
            try:
                log = installation.cluster.api.log(pod, container["name"], tailLines=LOG_LINES)
            except ApiError as error:
                if error.status not in (400, 404):  # otherwise it is only just starting, or already gone
                    raise
                continue
            found += [f"{objects.name(pod)}: {line}" for line in invariants.panics(log)]
    new = [line for line in found if line not in installation.seen_panics]
    installation.seen_panics.update(found)
    return new
