"""A user's KAI queues."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpu_conformance.adapter.config import seconds
from gpu_conformance.adapter.sites import PodGroupScheduler, metadata_value
from gpu_conformance.components.kai.kinds import GROUP, POD_GROUP, QUEUE, QUEUE_LABEL
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube.kinds import PRIORITY_CLASS, Kind, Obj
from gpu_conformance.kube.objects import amount, dig, text
from gpu_conformance.model.site import Manifest, Quota, Share, SiteQueue

_UNITS = {"gpu": (NVIDIA, 1), "cpu": ("cpu", 0.001), "memory": ("memory", 10**6)}
"""A queue counts millicores and megabytes."""


class KaiSites(PodGroupScheduler):
    site_groups = ("scheduling.run.ai", "kai.scheduler")
    group_kind, group_annotation = POD_GROUP, GROUP
    site_kinds = (QUEUE,)
    quota_fields = ("quota", "limit")
    annotation_prefixes = ("kai.scheduler/", "gpu-fraction", "gpu-memory")
    how_to_join = f"its pods need schedulerName: kai-scheduler, and the label {QUEUE_LABEL}"

    def site_queues(self, manifests: Sequence[Manifest]) -> list[SiteQueue]:
        own = {item.name: item for item in manifests if (item.group, item.kind) == (QUEUE.group, QUEUE.name)}
        parents = {name: text(manifest.obj, "spec", "parentQueue") for name, manifest in own.items()}
        above = {parent for name, parent in parents.items() if parent != name}

        def is_protected(name: str, depth: int = 0) -> bool:
            """A minimum run time is inherited."""
            least = text(own[name].obj, "spec", "reclaimMinRuntime")
            inherits = not least and parents[name] in own and depth < len(own)
            return is_protected(parents[name], depth + 1) if inherits else bool(seconds(least))

        queues = []
        for name, manifest in own.items():
            # -1 means unlimited, and a missing number means 0.
            gpus = dig(manifest.obj, "spec", "resources", "gpu")
            quota, limit = amount(dig(gpus, "quota")) or 0, amount(dig(gpus, "limit")) or 0
            shares, entry = (Share(max(quota, 0)),), "" if name in above else name
            bound, yields = limit if limit >= 0 else None, not is_protected(name)
            queue = SiteQueue(name, manifest, parents[name], shares, bound, entry, reclaims=True, yields=yields)
            queues.append(replace(queue, quotas=tuple(_numbers(manifest.obj))))
        return queues

    def makes_itself(self, obj: Obj) -> bool:
        return bool(dig(obj, "metadata", "annotations", "meta.helm.sh/release-namespace") == self.namespace)

    def named_queue(self, job: Obj) -> str:
        return metadata_value(job, "labels", QUEUE_LABEL)

    def references(self, job: Obj) -> list[tuple[Kind, str]]:
        return [(PRIORITY_CLASS, metadata_value(job, "labels", "priorityClassName"))]


def _numbers(queue: Obj) -> Iterator[Quota]:
    for key, (resource, unit) in _UNITS.items():
        if given := dig(queue, "spec", "resources", key):
            quota, limit = (
                math.inf if (found := amount(dig(given, name)) or 0) < 0 else found * unit
                for name in ("quota", "limit")
            )
            yield from (Quota(resource, "guarantee", quota, "quota"), Quota(resource, "limit", limit, "limit"))
