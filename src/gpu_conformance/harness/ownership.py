"""Takes an inventory of other objects around each use of Helm, for the rule `ownership`."""

import contextlib
import hashlib
import json
import secrets
from collections.abc import Iterator

from gpu_conformance.adapter.chart import Chart
from gpu_conformance.kube import kinds, objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import CONFIG_MAP, CRD, NODE, SECRET, Obj
from gpu_conformance.kube.scope import RUN
from gpu_conformance.model.violations import require
from gpu_conformance.rules.ownership import OtherObjectsSeen

BYSTANDER = "gpu-conformance.io/bystander"
_KINDS = (
    *(kinds.NAMESPACE, SECRET, CONFIG_MAP, kinds.SERVICE_ACCOUNT, kinds.SERVICE, kinds.DEPLOYMENT, kinds.DAEMON_SET),
    *(kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING, kinds.MUTATING_WEBHOOKS, kinds.VALIDATING_WEBHOOKS),
    *(kinds.PRIORITY_CLASS, kinds.RUNTIME_CLASS, kinds.STORAGE_CLASS),
)


@contextlib.contextmanager
def others_untouched(cluster: Cluster, component: Chart) -> Iterator[None]:
    """Adds bystanders first, so that there is something to lose even in the component's own namespace."""
    with contextlib.ExitStack() as undo:
        for bystander in _bystanders(component):
            undo.callback(cluster.api.delete, cluster.api.apply(bystander))
        salt = secrets.token_bytes()  # so that a saved fingerprint does not give away a Secret
        before = _inventory(cluster, component, salt)
        yield
        after = _inventory(cluster, component, salt, still=set(before))
    require(OtherObjectsSeen(component.name, before, after))


def _bystanders(component: Chart) -> list[Obj]:
    plural = f"bystanders{secrets.token_hex(3)}"  # an earlier one's CRD may still be on its way out
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": "gpu-conformance.io",
        "scope": "Cluster",
        "names": {"kind": plural.capitalize(), "plural": plural, "singular": f"{plural}-one"},
        "versions": [{"name": "v1", "served": False, "storage": True, "schema": schema}],
    }
    labels, places = {BYSTANDER: "true"}, (component.namespace, "default")
    namespaced = [kind.new("bystander", place, labels=labels) for kind in (SECRET, CONFIG_MAP) for place in places]
    return [CRD.new(f"{plural}.gpu-conformance.io", labels=labels, spec=spec), *namespaced]


def _inventory(cluster: Cluster, component: Chart, salt: bytes, still: set[str] | None = None) -> dict[str, str]:
    """Fingerprints each object that is not the component's or, with `still`, each object that it names."""
    found = [*cluster.api.metadata(CRD), *(obj for kind in _KINDS for obj in cluster.api.items(kind))]
    found += [node for node in cluster.nodes() if objects.labels(node)]  # a nudge's node has none
    return {
        objects.title(obj): _fingerprint(obj, salt)
        for obj in found
        if (objects.title(obj) in still if still is not None else _is_others(obj, component))
    }


def _is_others(obj: Obj, component: Chart) -> bool:
    if RUN in objects.labels(obj) or objects.is_deleting(obj) or objects.namespace(obj).startswith("gpu-conformance-"):
        return False
    if BYSTANDER in objects.labels(obj):
        return True
    place = objects.name(obj) if obj["kind"] == kinds.NAMESPACE.name else objects.namespace(obj)
    groups = [owner["apiVersion"].partition("/")[0] for owner in objects.owners(obj)]
    groups += [objects.name(obj)] if obj["kind"] == CRD.name else []
    has_own_group = any(f".{group}".endswith(f".{own}") for group in groups for own in component.api_groups)
    is_released = objects.annotations(obj).get("meta.helm.sh/release-name") == component.name
    return not (has_own_group or is_released or place in (component.namespace, *component.other_namespaces))


def _fingerprint(obj: Obj, salt: bytes) -> str:
    """Ignores the content of nodes, which components label, and of aggregated roles, which Kubernetes fills in."""
    content: list[object] = [objects.uid(obj), objects.is_deleting(obj)]
    if obj["kind"] != NODE.name and "aggregationRule" not in obj:
        body = {key: value for key, value in obj.items() if key not in ("metadata", "status")}
        content += [body, objects.labels(obj), objects.dig(obj, "metadata", "generation")]
    return hashlib.sha256(salt + json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
