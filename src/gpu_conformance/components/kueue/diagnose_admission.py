"""Why Kueue has not admitted a Workload, from the queue objects if they are known, or else from Kueue's message."""

import re
from collections.abc import Iterator

from gpu_conformance.components.kueue.diagnosis import CLUSTER_QUEUE, FLAVOR, LOCAL_QUEUE, WORKLOAD
from gpu_conformance.components.kueue.jobs import holds_quota, open_workloads
from gpu_conformance.diagnose import signatures
from gpu_conformance.diagnose.finding import Severity, Symptom, some
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import condition, condition_text, dig

_BY_MESSAGE = (
    (r"(?:Local|Cluster)Queue \S+ (?:doesn't exist|not found)", "queue-missing"),
    (r"flavor \S+ not found", "flavor-missing"),
    (r"Queue \S+ is inactive|doesn't match ClusterQueue selector", "queue-closed"),
    (r"more needed|Pending the preemption", "quota-in-use"),
    (r"topology \S+ (?:allows|doesn't allow) to fit", "gang-does-not-fit"),
    (r"> maximum capacity|unavailable in ClusterQueue|insufficient quota", "quota-too-small"),
    (r"doesn't match node affinity|untolerated taint", "flavor-mismatch"),
)


def observe(view: View) -> Iterator[Symptom]:
    blamed = set()
    for workload in open_workloads(view):
        if not objects.is_true(workload, "Admitted") and not objects.is_deleting(workload):
            seen = _why(view, workload)
            blamed.add(seen.cause)
            yield seen
    for queue in view.all(CLUSTER_QUEUE):
        if objects.name(queue) not in blamed and (missing := _missing_flavors(view, queue)):
            # Where the Workloads are known, none waits here.
            severity: Severity | None = "warning" if view.knows_all(WORKLOAD) else None
            yield Symptom("flavor-missing", objects.title(queue), missing, objects.name(queue), severity)
    for queue in (*view.all(CLUSTER_QUEUE), *view.all(LOCAL_QUEUE)):
        active = condition(queue, "Active")
        is_reported = objects.name(queue) in blamed or active.get("reason") == "FlavorNotFound"
        if active.get("status") == "False" and not is_reported and not view.knows_all(WORKLOAD):
            subject, said = objects.title(queue), condition_text(active)
            yield signatures.explain(subject, said) or Symptom("queue-closed", subject, said)


def _why(view: View, workload: Obj) -> Symptom:
    subject, reserved = objects.title(workload), condition(workload, "QuotaReserved")
    said = condition_text(reserved) if reserved else "Kueue has not looked at it yet"
    if dig(workload, "spec", "active") is False:
        evicted = condition(workload, "Evicted")
        evidence = "spec.active is false" + (f"; {condition_text(evicted)}" if evicted else "")
        return Symptom("kueue-workload-inactive", subject, evidence)
    if holds_quota(workload):
        checks = dig(workload, "status", "admissionChecks", default=())
        states = [f"{check.get('name')} is {check.get('state')} {check.get('message', '')}".strip() for check in checks]
        return Symptom("work-waiting", subject, f"it has quota, and waits for admission checks: {some(states)}")
    if problem := _queue_problem(view, workload):
        code, queue, evidence = problem
        return Symptom(code, subject, evidence + (f"; {said}" if reserved else ""), queue)
    code = next((code for pattern, code in _BY_MESSAGE if re.search(pattern, said)), "work-waiting")
    if objects.is_true(workload, "Evicted"):
        said += f"; {condition_text(condition(workload, 'Evicted'))}"
    known = signatures.explain(subject, said)
    return known if known and code in (known.code, "work-waiting") else Symptom(code, subject, said)


def _queue_problem(view: View, workload: Obj) -> tuple[str, str, str] | None:
    """Returns the finding's code, the queue that causes it, and the evidence."""
    namespace, name = objects.namespace(workload), dig(workload, "spec", "queueName", default="")
    if view.lacks(LOCAL_QUEUE, name, namespace):
        return "queue-missing", f"{namespace}/{name}", f"there is no LocalQueue {name} in the namespace {namespace}"
    local = view.get(LOCAL_QUEUE, name, namespace)
    inactive = re.search(r"ClusterQueue (\S+) is inactive", condition(workload, "QuotaReserved").get("message", ""))
    target = dig(local, "spec", "clusterQueue", default=inactive[1] if inactive else "")
    if target and view.lacks(CLUSTER_QUEUE, target):
        return "queue-missing", target, f"LocalQueue {name} points at ClusterQueue {target}, which does not exist"
    cluster = view.get(CLUSTER_QUEUE, target)
    if cluster and (missing := _missing_flavors(view, cluster)):
        return "flavor-missing", target, missing
    for queue in filter(None, (cluster, local)):
        if (policy := dig(queue, "spec", "stopPolicy", default="None")) != "None":
            return "queue-closed", objects.name(queue), f"{objects.title(queue)} has stopPolicy {policy}"
    if cluster and (active := condition(cluster, "Active")).get("status") == "False":
        return "queue-closed", target, f"{objects.title(cluster)} has {condition_text(active)}"
    return None


def _missing_flavors(view: View, queue: Obj) -> str:
    groups = dig(queue, "spec", "resourceGroups", default=())
    names = [flavor.get("name", "") for group in groups for flavor in group.get("flavors", ())]
    if missing := [name for name in names if view.lacks(FLAVOR, name)]:
        return f"{objects.title(queue)} names the missing ResourceFlavor {some(missing)}"
    active = condition(queue, "Active")
    return f"{objects.title(queue)} has {condition_text(active)}" if active.get("reason") == "FlavorNotFound" else ""
