"""KubeRay. The checks' job is a RayCluster, because a RayJob needs a running Ray to make progress."""

from gpu_conformance.adapter.config import flags
from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.jobkinds.controlled import RAY_CLUSTER, RAY_JOB
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import Obj, define
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release

_IMAGE = ImageLayout("quay.io/kuberay/operator", {"/manager": "ray-operator"}, entrypoint=("/manager",))
_INJECTIONS = ("ENABLE_INIT_CONTAINER_INJECTION", "ENABLE_PROBES_INJECTION")
_POD_GROUPS = {"apiGroups": ["scheduling.volcano.sh"], "resources": ["podgroups"], "verbs": ["*"]}
_OLDER_KINDS = [define("ray.io/v1alpha1", kind.name, kind.plural) for kind in (RAY_CLUSTER, RAY_JOB)]


class KubeRay(JobController):
    name, rank, versions = "kuberay", 62, ("v1.8.0", "v1.7.0")
    image_keys = ("image.repository",)
    namespace = "kuberay-system"
    job_kind, job_type = "ray", RAY_CLUSTER
    other_job_types = (RAY_JOB, *_OLDER_KINDS)
    api_groups = ("ray.io",)
    gang_setting = "--batch-scheduler"

    def is_core(self, deployment: Obj, image: str) -> bool:
        """The image's name is not enough, because KAI also has an image called `operator`."""
        return "kuberay" in _container(deployment)["image"] and image in (_IMAGE.name, "kuberay-operator")

    def packaging(self, version: str) -> Packaging:
        module = GoModule("github.com/ray-project/kuberay/ray-operator", "config/default", main=".")
        chart = "https://ray-project.github.io/kuberay-helm/kuberay-operator"
        return Packaging(chart, version.removeprefix("v"), (_IMAGE,), module)

    def values(self, release: Release) -> Obj:
        return merged(super().values(release), {"image": {"repository": _IMAGE.repository, "tag": release.version}})

    def gang_scheduler_in(self, api: Api, core: Obj) -> str:
        return flags(core).get("batch-scheduler", "")

    def gang_values(self, scheduler_name: str) -> Obj:
        """`batchScheduler` is for its chart. The rest is for its Go module's manifests, whose role lacks PodGroups."""
        by_manifests = {"moreArgs": [f"{self.gang_setting}={scheduler_name}"], "moreRules": [_POD_GROUPS]}
        return {"batchScheduler": {"name": scheduler_name}, **by_manifests}

    def needs_own_image(self, core: Obj) -> str:
        env = {entry["name"]: entry.get("value") for entry in _container(core).get("env") or ()}
        reason = "KubeRay makes pods wait for Ray, which the test image lacks"
        is_off = all(env.get(name) == "false" for name in _INJECTIONS)
        return "" if is_off else f"{reason}, unless {' and '.join(_INJECTIONS)} are false"


def _container(deployment: Obj) -> Obj:
    return dict(deployment["spec"]["template"]["spec"]["containers"][0])
