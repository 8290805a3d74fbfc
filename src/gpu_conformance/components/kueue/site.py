"""A user's ClusterQueues, Cohorts, LocalQueues and flavors, in v1beta1 or v1beta2."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpu_conformance.adapter.config import labels_matching
from gpu_conformance.adapter.sites import Sites, metadata_value
from gpu_conformance.components.kueue import configuration, kinds
from gpu_conformance.components.kueue.kinds import PREFIX
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.disclosure import embedded_document
from gpu_conformance.jobkinds import given
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import NAMESPACE, NAMESPACE_NAME, Kind, Obj
from gpu_conformance.kube.objects import amount, dig, maps, text
from gpu_conformance.model.site import MADE, Manifest, Quota, Role, Share, SiteQueue
from gpu_conformance.model.work import Submission

_GROUP = PREFIX.rstrip("/")
_ON_ADMISSION = ("podset", "workload", "local-queue-name", "cluster-queue-name", "managed", "pod-suspending-parent")
_ENTRANCE = "gpu-conformance-site"
_WORK_KINDS = {
    "pod": "pod",
    "batch/job": "pod",  # the adapter makes a Job of each
    "jobset.x-k8s.io/jobset": "jobset",
    "kubeflow.org/pytorchjob": "pytorch",
    "kubeflow.org/mpijob": "mpi",
    "ray.io/raycluster": "ray",
    "trainer.kubeflow.org/trainjob": "trainjob",
}
"""The job kind for each integration, in order of preference."""
_ROLES: dict[str, Role] = {"nominalQuota": "guarantee", "borrowingLimit": "other", "lendingLimit": "other"}


class KueueSites(Sites):
    site_groups = (_GROUP,)
    site_kinds = (kinds.TOPOLOGY, kinds.FLAVOR, kinds.PRIORITY, kinds.COHORT, kinds.CLUSTER_QUEUE, kinds.LOCAL_QUEUE)
    quota_fields = ("nominalQuota", "borrowingLimit", "lendingLimit")
    annotation_prefixes = (PREFIX,)
    how_to_join = (
        f"it needs the label {PREFIX}queue-name, its kind in integrations.frameworks, "
        "and a namespace that managedJobsNamespaceSelector selects"
    )

    def site_queues(self, manifests: Sequence[Manifest]) -> list[SiteQueue]:
        flavors = {flavor.name: flavor for flavor in _of(kinds.FLAVOR, manifests)}
        local_queues = _open(kinds.LOCAL_QUEUE, manifests)
        entries = {text(local.obj, "spec", "clusterQueue"): local for local in reversed(local_queues)}
        working, queues = _open(kinds.CLUSTER_QUEUE, manifests), []
        for manifest in _of(kinds.CLUSTER_QUEUE, manifests):
            cohort = text(manifest.obj, "spec", "cohortName") or text(manifest.obj, "spec", "cohort")
            queue = _queue(manifest, manifest.name, cohort, flavors)
            if manifest in working and (entry := entries.get(manifest.name)):
                reclaims = dig(manifest.obj, "spec", "preemption", "reclaimWithinCohort") == "Any"
                queue = replace(queue, entry=entry.name, namespace=entry.namespace, reclaims=reclaims)
            queues.append(queue)
        cohorts = [
            _queue(manifest, _cohort(manifest.name), text(manifest.obj, "spec", "parentName"), flavors)
            for manifest in _of(kinds.COHORT, manifests)
        ]
        return _in_trees(queues, cohorts)

    def missing_local_queues(self, manifests: Sequence[Manifest]) -> list[Manifest]:
        """A ClusterQueue whose LocalQueues are kept elsewhere gets one, in a namespace that it selects."""
        served, made = {text(local.obj, "spec", "clusterQueue") for local in _of(kinds.LOCAL_QUEUE, manifests)}, []
        unserved = [queue for queue in _open(kinds.CLUSTER_QUEUE, manifests) if queue.name not in served]
        for index, queue in enumerate(unserved):
            try:
                labels = labels_matching(dig(queue.obj, "spec", "namespaceSelector", default={}))
            except (AttributeError, KeyError, TypeError):  # the API server will refuse it
                continue
            place, namespace = f"{queue.place} {MADE}", labels.pop(NAMESPACE_NAME, f"{_ENTRANCE}-{index}")
            if not any((item.kind, item.name) == (NAMESPACE.name, namespace) for item in manifests):
                made.append(Manifest(place, NAMESPACE.new(namespace, labels=labels)))
            local = kinds.LOCAL_QUEUE.new(f"{_ENTRANCE}-{index}", namespace, spec={"clusterQueue": queue.name})
            made.append(Manifest(place, local))
        return made

    def work_kind(self, values: Obj) -> str:
        settings = embedded_document(text(values, "managerConfig", "controllerManagerConfigYaml")) or {}
        managed = configuration.integrations(settings)
        return next((kind for name, kind in _WORK_KINDS.items() if name in managed), "pod")

    def references(self, job: Obj) -> list[tuple[Kind, str]]:
        return [(kinds.PRIORITY, metadata_value(job, "labels", f"{PREFIX}priority-class"))]

    def links(self, obj: Obj) -> list[tuple[Kind, str]]:
        flavors = dict.fromkeys(flavor for flavor, _ in _quotas(obj))
        return [(kinds.CLUSTER_QUEUE, text(obj, "spec", "clusterQueue")), *((kinds.FLAVOR, name) for name in flavors)]

    def named_queue(self, job: Obj) -> str:
        return metadata_value(job, "labels", kinds.QUEUE_LABEL)

    def group_name(self, template: Obj) -> str:
        return text(template, "metadata", "labels", f"{PREFIX}pod-group-name")

    def charged_queue(self, cache: Cache, submission: Submission, pod: Obj) -> str:
        for workload in cache.items(kinds.WORKLOAD, submission.namespace):
            if kinds.owns_pod(workload, pod):
                return text(workload, "status", "admission", "clusterQueue")
        return ""

    def inactive(self, cache: Cache, manifest: Manifest) -> str:
        for kind in (kinds.CLUSTER_QUEUE, kinds.LOCAL_QUEUE):
            if _open(kind, [manifest]):
                found = cache.get(kind, manifest.name, manifest.namespace if kind.namespaced else "")
                active, above = objects.condition(found, "Active"), text(manifest.obj, "spec", "clusterQueue")
                is_held = _is_stopped(cache.get(kinds.CLUSTER_QUEUE, above))
                if active.get("status") != "True" and not is_held:
                    said = objects.condition_text(active) if active else "it has no condition Active"
                    return f"it names ClusterQueue {above}: {said}" if above else said
        return ""

    def as_submitted(self, job: Obj) -> Obj:
        for template in given.templates(job):
            template["spec"].pop("schedulingGates", None)
            for part in (dig(template, "metadata", key, default={}) for key in ("labels", "annotations")):
                for name in _ON_ADMISSION:
                    part.pop(PREFIX + name, None)
        return job

    def uncaptured(self, obj: Obj) -> list[str]:
        keys = [key for key in ("admissionChecks", "admissionChecksStrategy") if dig(obj, "spec", key)]
        return [f"{key}, whose controllers do not run here" for key in keys if obj["spec"].pop(key)]


def _of(kind: Kind, manifests: Sequence[Manifest]) -> list[Manifest]:
    return [item for item in manifests if (item.group, item.kind) == (_GROUP, kind.name)]


def _open(kind: Kind, manifests: Sequence[Manifest]) -> list[Manifest]:
    return [item for item in _of(kind, manifests) if not _is_stopped(item.obj)]


def _is_stopped(queue: Obj | None) -> bool:
    return text(queue, "spec", "stopPolicy").startswith("Hold")


def _cohort(name: str) -> str:
    """Adds a prefix, because a ClusterQueue may have the same name as a cohort."""
    return name and f"cohort.{name}"


def _quotas(obj: Obj) -> Iterator[tuple[str, Obj]]:
    for flavor in (flavor for group in maps(obj, "spec", "resourceGroups") for flavor in maps(group, "flavors")):
        yield from ((text(flavor, "name"), quota) for quota in maps(flavor, "resources"))


def _numbers(obj: Obj) -> Iterator[Quota]:
    for flavor, quota in _quotas(obj):
        given = {key: math.inf if (found := amount(quota.get(key))) is None else found for key in _ROLES}
        yield from (Quota(text(quota, "name"), role, given[key], f"{flavor}.{key}") for key, role in _ROLES.items())
        yield Quota(text(quota, "name"), "limit", given["nominalQuota"] + given["borrowingLimit"], "")


def _queue(manifest: Manifest, name: str, parent: str, flavors: dict[str, Manifest]) -> SiteQueue:
    shares, loans = [], []
    for flavor, quota in [entry for entry in _quotas(manifest.obj) if entry[1].get("name") == NVIDIA]:
        labels = dig(flavors[flavor].obj, "spec", "nodeLabels") if flavor in flavors else None
        selector = labels if isinstance(labels, dict) else {}
        shares.append(Share(max(amount(quota.get("nominalQuota")) or 0, 0), selector, str(flavors.get(flavor, ""))))
        loans.append(amount(quota.get("borrowingLimit")) if parent else 0)
    limit = None if None in loans or not shares else sum(share.gpus for share in shares) + sum(filter(None, loans))
    return SiteQueue(
        name, manifest, _cohort(parent), tuple(shares), limit, yields=bool(shares), quotas=tuple(_numbers(manifest.obj))
    )


def _in_trees(queues: list[SiteQueue], cohorts: list[SiteQueue]) -> list[SiteQueue]:
    """A cohort needs no object, and its quota comes on top of that of its members."""
    above = {cohort.name: cohort for cohort in cohorts}
    for queue in [*queues, *cohorts]:
        if queue.parent:
            above.setdefault(queue.parent, SiteQueue(queue.parent, queue.manifest))
    below: dict[str, list[Share]] = defaultdict(list)
    tops = {}
    for queue in [*queues, *above.values()]:
        lineage = [queue.name if queue.name in above else f"queue.{queue.name}"]
        while (parent := above[lineage[-1]].parent if len(lineage) > 1 else queue.parent) and parent not in lineage:
            lineage.append(parent)
            below[parent] += queue.shares
        tops[queue] = lineage[-1]

    def whole(cohort: SiteQueue) -> SiteQueue:
        more = sum(share.gpus for share in below[cohort.name])
        limit = cohort.limit + more if cohort.parent and cohort.limit is not None else None
        return replace(cohort, shares=(*cohort.shares, *below[cohort.name]), limit=limit, tree=tops[cohort])

    return [*map(whole, above.values()), *(replace(queue, tree=tops[queue]) for queue in queues)]
