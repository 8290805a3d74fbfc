"""Checks that every GPU node has NFD's worker and gpu-operator's operands, and advertises its GPUs."""

import re
from collections.abc import Iterator

from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Severity, Symptom, some
from gpu_conformance.diagnose.gpu_nodes import advertised, gpu_evidence, has_nfd_labels
from gpu_conformance.diagnose.placement import is_down, unmet_selector
from gpu_conformance.diagnose.slices import slices_of
from gpu_conformance.diagnose.view import SETTLING_SECONDS, STARTING_SECONDS, View, created
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

NFD_WORKER = re.compile(r"node-feature-discovery-worker|nfd-worker")
OPERAND = re.compile(
    r"nvidia-(?:driver-daemonset|container-toolkit|device-plugin-daemonset|dcgm|operator-validator)|gpu-feature-discovery"
)
# The DaemonSet controller makes its pods tolerate these, whatever the template says.
_IMPLIED = [
    {"key": f"node.kubernetes.io/{key}", "operator": "Exists"}
    for key in ("not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
]


def observe(view: View) -> Iterator[Symptom]:
    daemons = [daemon for daemon in view.all(types.DAEMON_SET) if "spec" in daemon]
    workers = [daemon for daemon in daemons if NFD_WORKER.search(objects.name(daemon))]
    operands = [daemon for daemon in daemons if OPERAND.match(objects.name(daemon))]
    signs = {objects.name(node): gpu_evidence(view, node) for node in view.all(types.NODE)}
    no_gpu_nodes = not any(signs.values())
    for node in view.all(types.NODE):
        subject, sign = objects.title(node), signs[objects.name(node)]
        yield from _paused(view, node)
        if not sign:
            if no_gpu_nodes and not has_nfd_labels(node):
                yield from _possible_gpu_node(view, node, workers)
        elif is_down(node):
            yield Symptom("node-not-ready", subject, objects.condition_text(objects.condition(node, "Ready")))
        else:
            if objects.labels(node).get(f"{NVIDIA}.deploy.operands") != "false":
                causes = list(_missing_worker(view, node, workers, sign))
                yield from causes or _missing_operands(view, node, operands)
            yield from _advertising(view, node, sign)


def _paused(view: View, node: Obj) -> Iterator[Symptom]:
    labels, prefix = objects.labels(node), f"{NVIDIA}.deploy."
    paused = {key.removeprefix(prefix): value for key, value in labels.items() if value.startswith("paused-for-")}
    # An upgrade takes minutes, and the labels do not say when it began.
    severity: Severity | None = "warning" if view.snapshot.taken_at else None
    if labels.get(f"{NVIDIA}-driver-upgrade-state") == "upgrade-failed":
        step = "Read the log of the node's driver pod. Then set the label to upgrade-required."
        evidence = f"its label {NVIDIA}-driver-upgrade-state is upgrade-failed"
        yield Symptom("operands-paused", objects.title(node), evidence, "failed", next_step=step)
    elif paused:
        reason = min(paused.values())
        step = "Read the log of the node's nvidia-mig-manager pod." if "mig" in reason else ""
        evidence = f"its labels {prefix}* are {reason}, which keeps off {some(sorted(paused), 8)}"
        yield Symptom("operands-paused", objects.title(node), evidence, reason, severity, step)


def _absence(view: View, daemon: Obj, node: Obj) -> str | None:
    """Returns why the DaemonSet has no pod on the node: None if it has or may have one, empty if it is unknown."""
    for pod in view.pods_on(objects.name(node)):
        if any(owner.get("name") == objects.name(daemon) for owner in objects.owners(pod)):
            return None
    spec = dig(daemon, "spec", "template", "spec", default={})
    if unmet := unmet_selector(node, spec):
        return unmet
    if taints := objects.untolerated(node, [*spec.get("tolerations", ()), *_IMPLIED]):
        return f"taint {', '.join(map(objects.taint_text, taints))}"
    return "" if view.knows_all(types.POD, objects.namespace(daemon)) else None


def _absent(view: View, code: str, node: Obj, daemon: Obj, reason: str, more: str = "") -> Symptom:
    subject, title = objects.title(node), objects.title(daemon)
    if reason.startswith("taint"):
        return Symptom(code, subject, f"{title} does not tolerate the {reason}{more}", reason)
    if reason:
        step = "Give the node that label, or correct the DaemonSet's selector in the Helm values."
        return Symptom(code, subject, f"the node does not meet the {reason} of {title}{more}", reason, None, step)
    newer = max(created(node) or "", created(daemon) or "")
    severity = view.severity_by_age(newer, STARTING_SECONDS, "warning")
    step = "Run `kubectl describe` on the DaemonSet: its pod may be refused or unschedulable."
    evidence = f"{title} has no pod here, though no taint or selector stops it"
    return Symptom(code, subject, evidence, "", severity, step)


def _missing_worker(view: View, node: Obj, workers: list[Obj], sign: str) -> Iterator[Symptom]:
    reasons = [_absence(view, worker, node) for worker in workers]
    if workers and None not in reasons:
        yield _absent(view, "nfd-worker-missing", node, workers[0], reasons[0] or "", f"; it is a GPU node by {sign}")
    elif not workers and not has_nfd_labels(node) and not advertised(node):
        tolerations = [*_IMPLIED, {"key": NVIDIA, "operator": "Exists", "effect": "NoSchedule"}]
        taints = some(map(objects.taint_text, objects.untolerated(node, tolerations)))
        if taints and not view.knows_all(types.DAEMON_SET):
            evidence = f"it has no NFD labels, and the taint {taints}, which NFD's worker does not tolerate by default"
            yield Symptom("nfd-worker-missing", objects.title(node), evidence, taints, "warning")


def _possible_gpu_node(view: View, node: Obj, workers: list[Obj]) -> Iterator[Symptom]:
    """In a cluster with no known GPU node, any worker node that NFD cannot reach may be one."""
    if not {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"} & objects.labels(node).keys():
        reasons = [_absence(view, worker, node) for worker in workers]
        if reasons and all(reasons):
            more = "; no node is known to have GPUs, and this one may"
            yield _absent(view, "nfd-worker-missing", node, workers[0], reasons[0] or "", more)


def _missing_operands(view: View, node: Obj, operands: list[Obj]) -> Iterator[Symptom]:
    labels = objects.labels(node)
    for daemon in operands:
        reason = _absence(view, daemon, node)
        if reason and reason.startswith("selector"):
            key = reason.removeprefix("selector ").partition("=")[0]
            # A label set to another value is someone's choice, as is one driver DaemonSet for each kernel.
            if key in labels and (advertised(node) or "device-plugin" not in key):
                continue
            if labels.get(f"{NVIDIA}.workload.config", "container") != "container":
                continue
            if key not in labels and view.severity_by_age(created(node), SETTLING_SECONDS):
                continue
            reason += f" (the node has {labels[key]})" if key in labels else ""
        if reason is not None:
            yield _absent(view, "operand-missing", node, daemon, reason)


def _advertising(view: View, node: Obj, sign: str) -> Iterator[Symptom]:
    if not dig(node, "status", "allocatable"):
        return
    subject, offered, present = objects.title(node), advertised(node), advertised(node, "capacity")
    if not offered:
        # With dynamic resource allocation a node publishes ResourceSlices, and no allocatable GPUs.
        has_driver = any("dra-driver" in objects.name(pod) for pod in view.pods_on(objects.name(node)))
        if not has_driver and objects.name(node) not in slices_of(view).gpu_nodes:
            evidence = f"allocatable {NVIDIA} is 0, though it is a GPU node by {sign}"
            severity = view.severity_by_age(created(node), SETTLING_SECONDS)
            yield Symptom("gpus-not-advertised", subject, evidence, severity=severity)
    elif offered < present:
        evidence = f"{offered:g} of its capacity of {present:g} are allocatable, which counts health and not use"
        yield Symptom("gpu-unhealthy", subject, evidence)
