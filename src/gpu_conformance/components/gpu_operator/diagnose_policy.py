"""Checks that the ClusterPolicy is ready, and that a ready one has deployed its operands."""

import re
from collections.abc import Iterator

from gpu_conformance.components.gpu_operator.diagnose_operands import NFD_WORKER, OPERAND
from gpu_conformance.components.gpu_operator.diagnosis import CLUSTER_POLICY
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Symptom
from gpu_conformance.diagnose.gpu_nodes import has_nfd_labels
from gpu_conformance.diagnose.rules.stack import effect, is_of_stack
from gpu_conformance.diagnose.view import SETTLING_SECONDS, STARTING_SECONDS, View, created
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import condition, condition_text, dig

_OPERATOR = re.compile(r"gpu-operator-[a-z0-9]{6,10}-[a-z0-9]{5}")
_NO_WORKERS = "Check the Helm value nfd.enabled, and `kubectl describe` the worker's DaemonSet for taints and policies."


def observe(view: View) -> Iterator[Symptom]:
    for policy in view.all(CLUSTER_POLICY):
        yield from _policy(view, policy)
    yield from _without_operands(view)
    yield from _counts(view)


def _policy(view: View, policy: Obj) -> Iterator[Symptom]:
    subject, state = objects.title(policy), dig(policy, "status", "state")
    ready, error = condition(policy, "Ready"), condition(policy, "Error")
    operands = [daemon for daemon in view.all(types.DAEMON_SET) if OPERAND.match(objects.name(daemon))]
    wanted = [dig(operand, "status", "desiredNumberScheduled") for operand in operands]
    if state == "notReady" or error.get("status") == "True":
        since = error.get("lastTransitionTime") or created(policy)
        evidence = f"its state is {state}" + (f", with {condition_text(error)}" if error else "")
        yield Symptom("operator-not-ready", subject, evidence, severity=view.severity_by_age(since, SETTLING_SECONDS))
    elif state == "ready" and ready.get("reason") in ("NFDLabelsMissing", "NoGPUNodes"):
        yield Symptom("ready-but-empty", subject, f"its state is ready, with {condition_text(ready)}")
    elif state == "ready" and set(wanted) == {0}:
        yield Symptom("ready-but-empty", subject, f"its state is ready, and all {len(wanted)} operands want 0 pods")
    elif not state and view.snapshot.taken_at:
        severity = view.severity_by_age(created(policy), STARTING_SECONDS)
        yield Symptom("not-settled", subject, "gpu-operator has written no status", severity=severity)


def _without_operands(view: View) -> Iterator[Symptom]:
    """Uses only the names of the pods, if no node has NFD's labels."""
    names = [row.name for row in view.snapshot.pod_rows]
    names += [objects.name(pod) for pod in view.all(types.POD) if view.knows_all(types.POD, objects.namespace(pod))]
    workers = [name for name in names if NFD_WORKER.search(name)]
    operator = [name for name in names if _OPERATOR.fullmatch(name)]
    if not operator or any(map(OPERAND.match, names)) or any(map(has_nfd_labels, view.all(types.NODE))):
        return
    if not workers and not any(NFD_WORKER.search(objects.name(daemon)) for daemon in view.all(types.DAEMON_SET)):
        evidence = "gpu-operator is there, with no NFD worker and no operand"
        yield Symptom("nfd-worker-missing", f"Pod {operator[0]}", evidence, "none", next_step=_NO_WORKERS)
    elif workers and not view.all(CLUSTER_POLICY):
        evidence = f"there are gpu-operator and {len(workers)} NFD workers, and no operand"
        yield Symptom("ready-but-empty", f"Pod {operator[0]}", evidence, severity="warning")


def _counts(view: View) -> Iterator[Symptom]:
    """Checks the DaemonSets from a table or a description, which have only their pod counts."""
    for daemon in [daemon for daemon in view.all(types.DAEMON_SET) if "spec" not in daemon]:
        name, subject = objects.name(daemon), objects.title(daemon)
        wanted, ready = (dig(daemon, "status", key) for key in ("desiredNumberScheduled", "numberReady"))
        if wanted == 0 and NFD_WORKER.search(name):
            yield Symptom("nfd-worker-missing", subject, "it wants 0 pods", "none", next_step=_NO_WORKERS)
        elif wanted == 0 and name.endswith(("device-plugin", "device-plugin-daemonset")) and "sandbox" not in name:
            step = "No node has the labels that it selects, or all have a taint. Check NFD's workers, then tolerations."
            yield Symptom("operand-missing", subject, "it wants 0 pods", "none", next_step=step, vague=True)
        elif is_of_stack(name, objects.namespace(daemon)) and ready is not None and ready < (wanted or 0):
            step = "Run `kubectl describe` on the DaemonSet, and on a pod of it that is not ready."
            evidence = f"{ready} of its {wanted} pods are ready"
            yield Symptom("component-down", subject, evidence, name, None, step, summary=effect(name))
