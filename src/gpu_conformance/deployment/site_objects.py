"""Which of a repository's objects a local cluster gets, and stand-ins for what only the user's cluster has."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence

from gpu_conformance.adapter.registry import controllers
from gpu_conformance.adapter.sites import Sites
from gpu_conformance.kube.kinds import CLAIM, PRIORITY_CLASS, RUNTIME_CLASS, SERVICE_ACCOUNT
from gpu_conformance.model.site import Manifest
from gpu_conformance.report.overview import first_of
from gpu_conformance.settings import ExistingObjects

_APPLIED_GROUPS = {"", "apps", "batch", "policy"}
_APPLIED_GROUPS |= {f"{name}.k8s.io" for name in ("scheduling", "node", "storage", "resource", "admissionregistration")}
_LEFT_OUT_KINDS = ("Secret", "DaemonSet", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
"""A Secret in Git is encrypted. The others would need the user's own programs to run."""


def controller_of(manifest: Manifest) -> str:
    """Returns the job controller that runs the object, or that reads pod templates from it."""
    found = (name for name, kind in controllers().items() if kind.runs(manifest.obj))
    return next(found, "") or template_reader(manifest)


def template_reader(manifest: Manifest) -> str:
    own = (manifest.group, manifest.kind)
    return next(
        (name for name, it in controllers().items() for kind in it.template_types if (kind.group, kind.name) == own), ""
    )


def is_applied(manifest: Manifest, components: Sequence[Sites]) -> bool:
    """An object that looks like a scheduler's is kept, so that the API server can name a mistake in its group."""
    if manifest.kind in _LEFT_OUT_KINDS:
        return False
    groups = [group for component in components for group in component.site_groups]
    kinds = {kind.name for component in components for kind in component.site_kinds if "Queue" in kind.name}
    is_like_one = manifest.kind in kinds - {"Queue"} or difflib.get_close_matches(manifest.group, groups, cutoff=0.85)
    return bool(manifest.group in _APPLIED_GROUPS or is_like_one or template_reader(manifest))


def left_out_note(manifests: Sequence[Manifest]) -> str:
    by_kind = defaultdict(list)
    for manifest in manifests:
        by_kind[manifest.kind].append(manifest.name)
    kinds = [f"{kind} {first_of(names)}" for kind, names in by_kind.items()]
    return f"not applied, because they do not affect queues or need other programs: {first_of(kinds, 10)}"


def stand_ins(existing: ExistingObjects) -> Iterator[Manifest]:
    storage = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    found = [PRIORITY_CLASS.new(name, value=value) for name, value in existing.priority_classes.items()]
    found += [RUNTIME_CLASS.new(name, handler="runc") for name in existing.runtime_classes]
    for kind, names, fields in (
        (CLAIM, existing.claims, {"spec": storage}),
        (SERVICE_ACCOUNT, existing.service_accounts, {}),
    ):
        for namespace, _, name in (given.rpartition("/") for given in names):
            found.append(kind.new(name, namespace or None) | fields)
    return (Manifest("site.existing", obj) for obj in found)
