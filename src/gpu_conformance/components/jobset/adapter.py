"""JobSet. It makes no PodGroups."""

from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.jobkinds import controlled
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release

_IMAGE = ImageLayout("registry.k8s.io/jobset/jobset", {"/manager": "jobset"}, entrypoint=("/manager",))


class JobSet(JobController):
    name, rank, versions = "jobset", 60, ("v0.13.0", "v0.12.0")
    image_keys = ("image.repository",)
    namespace = "jobset-system"
    job_kind, job_type = "jobset", controlled.JOB_SET
    api_groups = ("jobset.x-k8s.io",)

    def packaging(self, version: str) -> Packaging:
        module = GoModule("sigs.k8s.io/jobset", "charts/jobset", main=".")
        return Packaging("oci://registry.k8s.io/jobset/charts/jobset", version.removeprefix("v"), (_IMAGE,), module)

    def values(self, release: Release) -> Obj:
        image = {"repository": _IMAGE.repository, "tag": release.version, "pullPolicy": "IfNotPresent"}
        return merged(super().values(release), {"image": image})
