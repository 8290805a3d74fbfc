"""Which nodes a pod's selectors, affinity and tolerations allow."""

import json

from gpu_conformance.diagnose.scalars import number_or
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


def affinity_terms(spec: Obj) -> list[Obj]:
    required = dig(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    terms: list[Obj] = dig(required, "nodeSelectorTerms", default=[])
    return terms


def constraints(spec: Obj) -> str:
    """The same for any two pods that `obstacle` cannot tell apart."""
    return json.dumps([spec.get("nodeSelector"), spec.get("tolerations"), affinity_terms(spec)])


def unmet_selector(node: Obj, spec: Obj) -> str:
    """The first thing that the pod selects and the node lacks, or the empty string."""
    labels = objects.labels(node)
    for key, value in spec.get("nodeSelector", {}).items():
        if labels.get(key) != value:
            return f"selector {key}={value}"
    terms = affinity_terms(spec)
    return "required node affinity" if terms and not any(_meets(node, term) for term in terms) else ""


def obstacle(node: Obj, spec: Obj) -> str:
    """What keeps the pod off the node, or the empty string."""
    tolerations = spec.get("tolerations", ())
    if unmet := unmet_selector(node, spec):
        return unmet
    if taints := objects.untolerated(node, tolerations):
        return f"taint {objects.taint_text(taints[0])}"
    if dig(node, "spec", "unschedulable") and objects.untolerated({"spec": {"taints": [_CORDON]}}, tolerations):
        return "a cordon"
    return "the node not being Ready" if is_down(node) else ""


def is_down(node: Obj) -> bool:
    return objects.condition(node, "Ready").get("status") in ("False", "Unknown")


def _meets(node: Obj, term: Obj) -> bool:
    labels, fields = objects.labels(node), {"metadata.name": objects.name(node)}
    return all(holds(each, labels) for each in term.get("matchExpressions", ())) and all(
        holds(each, fields) for each in term.get("matchFields", ())
    )


def holds(expression: Obj, labels: dict[str, str]) -> bool:
    value, values = labels.get(expression.get("key", "")), expression.get("values", [])
    match expression.get("operator"):
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case operator:
            difference = number_or(value, float("nan")) - number_or("".join(values), float("nan"))
            return difference > 0 if operator == "Gt" else difference < 0
