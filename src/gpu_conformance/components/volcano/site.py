"""A user's Volcano queues."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpu_conformance.adapter.sites import PodGroupScheduler, metadata_value
from gpu_conformance.components.volcano.kinds import GROUP, JOB, POD_GROUP, QUEUE, QUEUE_NAME
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import amount, dig, text
from gpu_conformance.model.site import Manifest, Quota, Share, SiteQueue

_ROOT = "root"


class VolcanoSites(PodGroupScheduler):
    site_groups = ("scheduling.volcano.sh", "batch.volcano.sh", "topology.volcano.sh")
    group_kind, group_annotation = POD_GROUP, GROUP
    site_kinds = (QUEUE,)
    quota_fields = ("deserved", "capability", "guarantee")
    annotation_prefixes = ("volcano.sh/", "scheduling.volcano.sh/")
    how_to_join = "its pods need schedulerName: volcano"

    def site_queues(self, manifests: Sequence[Manifest]) -> list[SiteQueue]:
        own = [manifest for manifest in manifests if self._is_queue(manifest) and manifest.name != _ROOT]
        above = {text(manifest.obj, "spec", "parent") for manifest in own}
        queues = []
        for manifest in own:
            name, spec = manifest.name, manifest.obj.get("spec")
            parent = "" if text(spec, "parent") == _ROOT else text(spec, "parent")
            deserved = amount(dig(spec, "deserved", NVIDIA)) or 0
            reserved = amount(dig(spec, "guarantee", "resource", NVIDIA)) or 0
            shares, limit = (Share(max(deserved, reserved, 0)),), amount(dig(spec, "capability", NVIDIA))
            queue = SiteQueue(name, manifest, parent, shares, limit, "" if name in above else name)
            queue = replace(queue, quotas=tuple(_numbers(spec)))
            queues.append(replace(queue, reclaims=deserved > reserved, yields=dig(spec, "reclaimable") is not False))
        return queues

    def makes_itself(self, obj: Obj) -> bool:
        name = text(obj, "metadata", "name")
        return name == _ROOT or (name == "default" and not any(dig(obj, "spec", key) for key in self.quota_fields))

    def claims(self, job: Obj) -> bool:
        return job["apiVersion"] == JOB.api_version or super().claims(job)

    def named_queue(self, job: Obj) -> str:
        own = text(job, "spec", "queue") if job["apiVersion"] == JOB.api_version else ""
        return own or metadata_value(job, "annotations", QUEUE_NAME)

    def inactive(self, cache: Cache, manifest: Manifest) -> str:
        state = text(cache.get(QUEUE, manifest.name), "status", "state") if self._is_queue(manifest) else "Open"
        return "" if state == "Open" else f"its state is {state!r}, not 'Open'"

    def _is_queue(self, manifest: Manifest) -> bool:
        return (manifest.group, manifest.kind) == (self.site_groups[0], QUEUE.name)


def _numbers(spec: object) -> Iterator[Quota]:
    parts = [dig(spec, "deserved"), dig(spec, "guarantee", "resource"), dig(spec, "capability")]
    for resource in dict.fromkeys(str(name) for part in parts if isinstance(part, dict) for name in part):
        deserved, reserved, limit = (amount(dig(part, resource)) for part in parts)
        yield Quota(resource, "guarantee", max(deserved or 0, reserved or 0), "deserved")
        yield Quota(resource, "other", reserved or 0, "guarantee")
        yield Quota(resource, "limit", math.inf if limit is None else limit, "capability")
