"""The ClusterPolicy, and what it promises of each GPU node."""

from gpu_conformance.components.gpu_operator import agent
from gpu_conformance.devices.selectable import RESOURCES
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import Obj, define

POLICY = define("nvidia.com/v1", "ClusterPolicy", "clusterpolicies", namespaced=False)
DRIVER_OBJECT = define("nvidia.com/v1alpha1", "NVIDIADriver", "nvidiadrivers", namespaced=False)
OLD_DRIVER, NEW_DRIVER = "1.0.0", "2"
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
"""Each operand's section in the ClusterPolicy, and its name in the node label that can turn it off."""


def policy_of(cache: Cache) -> Obj | None:
    return min(cache.items(POLICY), key=lambda each: each["metadata"]["creationTimestamp"], default=None)


def policy_text(policy: Obj | None) -> str:
    if policy is None:
        return "there is no ClusterPolicy"
    conditions = [
        objects.condition_text(each)
        for each in objects.dig(policy, "status", "conditions", default=())
        if each["status"] == "True"
    ]
    return "; ".join([f"{objects.title(policy)} says state {objects.dig(policy, 'status', 'state')!r}", *conditions])


def node_faults(node: Obj, policy: Obj | None, pods: list[Obj], daemon_sets: list[Obj]) -> list[tuple[str, bool]]:
    """What a GPU node lacks, and whether waiting is pointless. Only the first cause is named where there is one."""
    name, labels = objects.name(node), objects.labels(node)
    here = {agent.part_of(pod): pod for pod in pods if objects.node_of(pod) == name and not objects.is_deleting(pod)}
    templates = {agent.part_of(each["spec"]["template"]): each["spec"]["template"] for each in daemon_sets}
    wanted = [agent.NFD_WORKER] if agent.NFD_WORKER in templates else []
    if labels.get(f"{agent.DEPLOY}operands") != "false":
        wanted += [
            part
            for part, (section, label) in OPERANDS.items()
            if objects.dig(policy, "spec", section, "enabled", default=True)
            and labels.get(agent.DEPLOY + label, "true") == "true"
        ]
    faults = []
    for part in wanted:
        if part in here:
            if not objects.is_true(here[part], "Ready"):
                failed = [
                    each
                    for each in describe.container_statuses(here[part])
                    if objects.dig(each, "lastState", "terminated", "exitCode")
                ]
                if any(each["name"].endswith("-validation") and not each["ready"] for each in failed):
                    return [(f"node {name}: {describe.pod_line(here[part])}", True)]
                faults.append(
                    (f"node {name}: {describe.pod_line(here[part])}", describe.is_failing_permanently(here[part]))
                )
        elif part in templates and (
            taints := objects.untolerated(node, templates[part]["spec"].get("tolerations", ()))
        ):
            blamed = ", ".join(map(objects.taint_text, taints))
            lasting = not any(taint["key"].startswith("node.kubernetes.io/") for taint in taints)
            return [(f"node {name} has no {part} pod, which does not tolerate its taint {blamed}", lasting)]
        else:
            faults.append((f"node {name} has no {part} pod", False))
    advertises = any(objects.allocatable(node, each) for each in RESOURCES if each.startswith("nvidia.com/"))
    if agent.DEVICE_PLUGIN in wanted and not advertises:
        faults.append((f"node {name} advertises no GPUs", False))
    return faults
