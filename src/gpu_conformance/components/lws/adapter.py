"""LeaderWorkerSet."""

from gpu_conformance.adapter.config import mounted_config
from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.jobkinds import controlled
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release

_IMAGE = ImageLayout("registry.k8s.io/lws/lws", {"/manager": "lws"}, entrypoint=("/manager",))


class LeaderWorkerSet(JobController):
    name, rank, versions = "lws", 61, ("v0.10.0",)
    image_keys = ("image.manager.repository",)
    namespace = "lws-system"
    job_kind, job_type = "lws", controlled.LEADER_WORKER_SET
    api_groups = ("leaderworkerset.x-k8s.io", "disaggregatedset.x-k8s.io")
    gang_setting = "gangSchedulingManagement.schedulerProvider"

    def packaging(self, version: str) -> Packaging:
        module = GoModule("sigs.k8s.io/lws", "charts/lws", main="cmd")
        return Packaging("oci://registry.k8s.io/lws/charts/lws", version.removeprefix("v"), (_IMAGE,), module)

    def values(self, release: Release) -> Obj:
        image = {"repository": _IMAGE.repository, "tag": release.version, "pullPolicy": "IfNotPresent"}
        return merged(super().values(release), {"image": {"manager": image}})

    def gang_scheduler_in(self, api: Api, core: Obj) -> str:
        return objects.text(mounted_config(api, core, "kind"), *self.gang_setting.split("."))

    def gang_values(self, scheduler_name: str) -> Obj:
        return {"gangSchedulingManagement": {"schedulerProvider": scheduler_name}}
