"""Asks the cluster whether the user may do what the published roles allow, before anything is created."""

from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import yaml

from gpu_conformance.errors import Unavailable
from gpu_conformance.kube.api import Api
from gpu_conformance.layout import MANIFESTS

READ, RUN = "read-only", "run"
Permission = tuple[str, str, str]  # a group, a resource and a verb


def require(api: Api, role: str, *, unneeded: Collection[str] = (), only: Collection[str] = ()) -> str:
    """Raises unless the user has the role's permissions, in the API groups that are served. Returns them as text."""
    served = {"", *(group["name"] for group in api.call("GET", "/apis")["groups"])}
    (manifest,) = yaml.safe_load_all((MANIFESTS / "rbac" / f"{role}.yaml").read_text())
    wanted = [
        (group, resource, verb)
        for rule in manifest["rules"]
        for group in served & set(rule["apiGroups"])
        for resource in set(rule["resources"]) - set(unneeded)
        for verb in rule["verbs"]
        if resource in only or not only
    ]
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda permission: _is_allowed(api, permission), wanted))
    if missing := [permission for permission, allowed in zip(wanted, answers, strict=True) if not allowed]:
        raise Unavailable(f"you lack the permissions to {_text(missing)}. They are in {MANIFESTS / 'rbac' / role}.yaml")
    return _text(wanted)


def _text(permissions: list[Permission]) -> str:
    verbs: dict[str, list[str]] = defaultdict(list)
    for group, resource, verb in permissions:
        verbs[f"{resource}.{group}".rstrip(".")].append(verb)
    return "; ".join(f"{', '.join(names)} {resource}" for resource, names in sorted(verbs.items()))


def _is_allowed(api: Api, permission: Permission) -> bool:
    group, resource, verb = permission
    name, _, subresource = resource.partition("/")
    asked = {"group": group, "resource": name, "subresource": subresource, "verb": verb}
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    return bool(api.call("POST", path, {"spec": {"resourceAttributes": asked}})["status"]["allowed"])
