"""A cluster's queues, and a sample of its jobs, as manifests."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from gpu_conformance.adapter.sites import Sites
from gpu_conformance.jobkinds import given
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import (
    DEPLOYMENT,
    JOB,
    NAMESPACE,
    PRIORITY_CLASS,
    RUNTIME_CLASS,
    SERVICE_ACCOUNT,
    STATEFUL_SET,
    Obj,
)
from gpu_conformance.kube.scope import RUN
from gpu_conformance.kube.stored import as_written
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.traffic.site import references

MAX_JOBS = 20
IMAGE = "registry.invalid/not-captured"


def queues(api: Api, component: Sites, notes: list[str]) -> list[Obj]:
    stored = [obj for kind in component.site_kinds for obj in api.items(kind) if _is_the_users(obj)]
    found = [_clean(obj, component) for obj in stored if not component.makes_itself(obj)]
    notes += [f"{objects.title(obj)}: {part}" for obj in found for part in component.uncaptured(obj)]
    return found


def jobs(api: Api, component: Sites, notes: list[str]) -> list[Obj]:
    """Returns one job of each shape in each queue, with only the fields that a scheduler reads."""
    kinds = [JOB, DEPLOYMENT, STATEFUL_SET, *(kind for kind in component.kinds if kind.name == JOB.name)]
    shapes: dict[str, Obj] = {}
    for job in [obj for kind in kinds for obj in api.items(kind) if _is_the_users(obj) and component.claims(obj)]:
        specs = [template["spec"] for template in given.templates(job)]
        is_in_group = any(map(component.group_name, given.templates(job)))
        is_top_level = all(owner["kind"] == "CronJob" for owner in objects.owners(job))
        if specs and given.size(job) and not is_in_group and is_top_level:
            asks = [[container.get("resources") for container in spec["containers"]] for spec in specs]
            key = [job["kind"], objects.namespace(job), component.named_queue(job), given.size(job), asks]
            shapes.setdefault(json.dumps(key), given.bare(component.as_submitted(_clean(job, component)), IMAGE))
    if len(shapes) > MAX_JOBS:
        notes.append(f"{len(shapes) - MAX_JOBS} more shapes of job")
    return list(shapes.values())[:MAX_JOBS]


def dependencies(api: Api, manifests: Sequence[Obj]) -> list[Obj]:
    """Returns the namespaces and the priority classes that the manifests use."""
    spaces = set(map(objects.namespace, manifests))
    with_templates = [*manifests, *given.templates(list(manifests))]
    classes = {obj["spec"].get("priorityClassName") for obj in with_templates if "spec" in obj}
    found = [obj for obj in api.items(NAMESPACE) if objects.name(obj) in spaces]
    found += [obj for obj in api.items(PRIORITY_CLASS) if objects.name(obj) in classes]
    own = [_clean(obj) for obj in found if not objects.name(obj).startswith("system-")]
    return [{key: value for key, value in obj.items() if key != "spec"} for obj in own]


def existing(jobs: Sequence[Obj]) -> dict[str, list[str]]:
    """Returns `site.existing`: the service accounts and the runtime classes that the jobs name."""
    found = defaultdict(set)
    for job in jobs:
        for kind, name in references.of_job(job):
            if kind in (SERVICE_ACCOUNT, RUNTIME_CLASS) and name not in ("", "default"):
                found[references.SETTINGS[kind]].add(f"{objects.namespace(job)}/{name}" if kind.namespaced else name)
    return {key: sorted(names) for key, names in found.items()}


def scale(part: Any, fields: Sequence[str], share: float, *, is_amount: bool = False) -> Any:
    """Scales the quotas under `fields`. It rounds down, so that guarantees which fitted the cluster still fit."""
    if isinstance(part, list):
        return [scale(item, fields, share) for item in part]
    if isinstance(part, dict):
        return {key: scale(item, fields, share, is_amount=is_amount or key in fields) for key, item in part.items()}
    amount = objects.amount(part) if is_amount else None
    return math.floor(amount * share) if amount and amount > 0 else part


def _is_the_users(obj: Obj) -> bool:
    return not objects.is_deleting(obj) and RUN not in objects.labels(obj)


def _clean(obj: Obj, component: Sites | None = None) -> Obj:
    """Keeps only the component's own annotations, because others may hold secrets."""
    clean, words = as_written(obj), component.annotation_prefixes if component else ()
    for part in [clean, *given.templates(clean)]:
        metadata = part.get("metadata") or {}
        notes = {key: text for key, text in metadata.pop("annotations", {}).items() if key.startswith(words)}
        metadata.pop("creationTimestamp", None)
        metadata |= {"annotations": notes} if notes else {}
    return scrubbed(clean)
