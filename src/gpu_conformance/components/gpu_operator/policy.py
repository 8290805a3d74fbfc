"""The ClusterPolicy, and what it promises of each GPU node."""

from gpu_conformance.components.gpu_operator import agent
from gpu_conformance.devices.selectable import RESOURCES
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import Obj, define

POLICY = define("nvidia.com/v1", "ClusterPolicy", "clusterpolicies", namespaced=False)
DRIVER_OBJECT = define("nvidia.com/v1alpha1", "NVIDIADriver", "nvidiadrivers", namespaced=False)
OLD_DRIVER, NEW_DRIVER = DRIVER_VERSIONS = "1.0.0", "2"
"""Versions of the fake driver image, to install and to upgrade to. Early charts leave the first unquoted, so it must
not read as a number."""
OPERANDS = {
    agent.DRIVER: ("driver", "driver"),
    agent.TOOLKIT: ("toolkit", "container-toolkit"),
    agent.DEVICE_PLUGIN: ("devicePlugin", "device-plugin"),
    agent.FEATURE_DISCOVERY: ("gfd", "gpu-feature-discovery"),
    agent.EXPORTER: ("dcgmExporter", "dcgm-exporter"),
    agent.VALIDATOR: ("validator", "operator-validator"),
}
"""Maps each operand to its section in the ClusterPolicy, and to its name in the node label that can turn it off."""


def policy_of(cache: Cache) -> Obj | None:
    return min(cache.items(POLICY), key=lambda policy: policy["metadata"]["creationTimestamp"], default=None)


def policy_text(policy: Obj | None) -> str:
    if policy is None:
        return "there is no ClusterPolicy"
    found = objects.dig(policy, "status", "conditions", default=())
    conditions = [objects.condition_text(condition) for condition in found if condition["status"] == "True"]
    return "; ".join([f"{objects.title(policy)} says state {objects.dig(policy, 'status', 'state')!r}", *conditions])


def node_errors(node: Obj, policy: Obj | None, pods: list[Obj], daemon_sets: list[Obj]) -> list[tuple[str, bool]]:
    """Returns what a GPU node lacks, each with whether that is permanent. A root cause is returned alone."""
    name, labels = objects.name(node), objects.labels(node)
    here = {agent.part_of(pod): pod for pod in pods if objects.node_of(pod) == name and not objects.is_deleting(pod)}
    templates = [daemon_set["spec"]["template"] for daemon_set in daemon_sets]
    specs = {agent.part_of(template): template["spec"] for template in templates}
    wanted = [agent.NFD_WORKER] if agent.NFD_WORKER in specs else []
    if labels.get(f"{agent.DEPLOY}operands") != "false":
        wanted += [
            part
            for part, (section, label) in OPERANDS.items()
            if objects.dig(policy, "spec", section, "enabled", default=True)
            and labels.get(agent.DEPLOY + label, "true") == "true"
        ]
    errors = []
    for part in wanted:
        if pod := here.get(part):
            if not objects.is_true(pod, "Ready"):
                error = f"node {name}: {describe.pod_line(pod)}"
                if any(map(_has_failed_validation, describe.container_statuses(pod))):
                    return [(error, True)]
                errors.append((error, describe.is_failing_permanently(pod)))
        elif part in specs and (taints := objects.untolerated(node, specs[part].get("tolerations", ()))):
            blamed = ", ".join(map(objects.taint_text, taints))
            lasting = not any(taint["key"].startswith("node.kubernetes.io/") for taint in taints)
            return [(f"node {name} has no {part} pod, which does not tolerate its taint {blamed}", lasting)]
        else:
            errors.append((f"node {name} has no {part} pod", False))
    advertises = any(objects.allocatable(node, key) for key in RESOURCES if key.startswith("nvidia.com/"))
    if agent.DEVICE_PLUGIN in wanted and not advertises:
        errors.append((f"node {name} advertises no GPUs", False))
    return errors


def _has_failed_validation(status: Obj) -> bool:
    has_failed = objects.dig(status, "lastState", "terminated", "exitCode")
    return bool(has_failed and status["name"].endswith("-validation") and not status["ready"])
