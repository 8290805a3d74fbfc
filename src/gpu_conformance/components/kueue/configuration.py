"""Reads Kueue's configuration and feature gates."""

from gpu_conformance.adapter.config import Config, labels_matching, mounted_config
from gpu_conformance.devices.dra import DRIVER
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import NAMESPACE_NAME, Kind, Obj
from gpu_conformance.model.features import Feature
from gpu_conformance.versions import is_before

_OPTIONS = (
    "admissionFairSharing",
    "fairSharing",
    "manageJobsWithoutQueueName",
    "objectRetentionPolicies",
    "waitForPodsReady",
)
ON_BY_DEFAULT = {
    "TopologyAwareScheduling": "v0.14.0",
    "PartialAdmission": "v0.5.0",
    "ElasticJobsViaWorkloadSlices": "v0.18.0",
    "AssignQueueLabelsForPods": "v0.17.0",
}
"""The first release in which each feature gate is on by default."""


def integration_of(kind: Kind) -> str:
    return kind.name.lower() if kind.group in ("", "apps") else f"{kind.group}/{kind.name.lower()}"


def integrations(settings: Obj) -> set[str]:
    """The Deployment integration implies `pod` only for its own pods. Any other pod would stay gated forever."""
    given = objects.dig(settings, "integrations", "frameworks")
    return set(map(str, given)) if given and isinstance(given, list) else {"batch/job"}


def read(api: Api, manager: Obj) -> Config:
    settings = mounted_config(api, manager, "integrations", "kind")
    if gates := (settings.get("featureGates") or {}) | flagged_gates([manager]):
        settings["featureGates"] = gates
    kinds, selector = integrations(settings), settings.get("managedJobsNamespaceSelector") or {}
    features = {f"integration {kind}" for kind in kinds} | {f"gate {gate}" for gate, on in gates.items() if on}
    features |= {name for name in _OPTIONS if _is_on(settings.get(name))}
    features |= {f"resources.{name}" for name, given in (settings.get("resources") or {}).items() if given}
    labels = labels_matching(selector)
    off: dict[Feature, str] = {}
    if gates.get("TopologyAwareScheduling") is False:
        reason = "Kueue's topologies are off; turn on the feature gate TopologyAwareScheduling"
        off |= dict.fromkeys((Feature.TOPOLOGY, Feature.DOMAINS), reason)
    if "fairSharing" not in features:
        reason = (
            "Kueue's fair sharing is off; set fairSharing.preemptionStrategies, as `--configuration fair-sharing` does"
        )
        off |= dict.fromkeys((Feature.QUEUE_WEIGHTS, Feature.NESTED_WEIGHTS), reason)
    if not kinds & {"pod", "batch/job"}:
        off[Feature.SCHEDULING] = "Kueue manages neither Jobs nor pods; add batch/job to integrations.frameworks"
    if labels.pop(NAMESPACE_NAME, None):
        off[Feature.SCHEDULING] = "Kueue manages only named namespaces; select by label in managedJobsNamespaceSelector"
    return Config(settings, frozenset(features), off, harm(settings), namespace_labels=labels)


def harm(settings: Obj) -> str:
    waiting = settings.get("waitForPodsReady") or {}
    is_v1beta1 = str(settings.get("apiVersion")).endswith("v1beta1")
    if waiting.get("enable", not is_v1beta1) and waiting.get("blockAdmission", is_v1beta1):
        return "with waitForPodsReady.blockAdmission, test work that is not ready would pause all of Kueue's queues"
    return ""


def exemption(settings: Obj, labels: dict[str, str]) -> dict[str, str]:
    """Returns the labels that exempt a namespace with these labels from `manageJobsWithoutQueueName`."""
    selector = settings.get("managedJobsNamespaceSelector") or {}
    terms = [term for term in selector.get("matchExpressions") or () if term["key"] != NAMESPACE_NAME]
    if not settings.get("manageJobsWithoutQueueName") or labels_matching(selector).keys() - labels.keys():
        return {}
    for term in terms:
        if term["operator"] in ("NotIn", "DoesNotExist"):
            return {term["key"]: (term.get("values") or ["true"])[0]}
    raise CannotRun(
        "Kueue's manageJobsWithoutQueueName would hold back test work that is not for Kueue; add "
        "{key: gpu-conformance.io/unmanaged, operator: DoesNotExist} to its managedJobsNamespaceSelector"
    )


def make_portable(settings: Obj, local_namespace: str, own_namespace: str) -> list[str]:
    removed = [key for key in ("internalCertManagement", "namespace") if settings.pop(key, None)]
    notes = [f"{key}, which is about that cluster" for key in removed]
    if own_namespace != local_namespace and (selector := settings.get("managedJobsNamespaceSelector")):
        spared = {"key": NAMESPACE_NAME, "operator": "NotIn", "values": [local_namespace]}
        selector["matchExpressions"] = [*(selector.get("matchExpressions") or ()), spared]
        notes.append(f"managedJobsNamespaceSelector now spares {local_namespace}, where it is installed locally")
    return notes


def _is_on(section: object) -> bool:
    """In v1beta1 a section has the field `enable`. In later versions, a section is on if it is present."""
    return bool(section.get("enable", True)) if isinstance(section, dict) else bool(section)


def why_no_dra(settings: Obj, version: str) -> str:
    """Returns why Kueue cannot count claims. The suite's queues name their quota after the DeviceClass."""
    is_early = is_before(version, "v0.18.0")
    gate = "DynamicResourceAllocation" if is_early else "KueueDRAIntegration"
    if not objects.dig(settings, "featureGates", gate, default=not is_early):
        return f"Kueue does not count claims; turn on the feature gate {gate}"
    mappings = objects.dig(settings, "resources", "deviceClassMappings", default=())
    if not any(mapping["name"] == DRIVER and DRIVER in mapping["deviceClassNames"] for mapping in mappings):
        return f"Kueue has no quota for the class {DRIVER}; map it to that name in resources.deviceClassMappings"
    return ""


def flagged_gates(managers: list[Obj]) -> dict[str, bool]:
    specs = [objects.dig(obj, "spec", "template", "spec", default=obj.get("spec", {})) for obj in managers]
    containers = [container for spec in specs for container in spec.get("containers", ())]
    flags = [flag.partition("=") for container in containers for flag in container.get("args", ())]
    pairs = [pair.partition("=") for name, _, given in flags if name == "--feature-gates" for pair in given.split(",")]
    return {gate: on.lower() == "true" for gate, _, on in pairs}
