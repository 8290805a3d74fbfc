"""Kubeflow's training operator, for PyTorchJobs. It is published as manifests, with no chart."""

from gpu_conformance.adapter.config import flags
from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.jobkinds import controlled
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.sources import node_image
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release

_IMAGE = ImageLayout(
    "ghcr.io/kubeflow/training-v1/training-operator", {"/manager": "training-operator"}, entrypoint=("/manager",)
)
# Its other CRDs include an MPIJob that has the same name as the MPI operator's.
_MODULE = GoModule(
    "github.com/kubeflow/training-operator",
    "manifests/overlays/standalone",
    main="cmd/training-operator.v1",
    crds=("pytorchjobs.kubeflow.org",),
)
_ARGUMENTS = ["--enable-scheme=pytorchjob", f"--pytorch-init-container-image={node_image.REFERENCE}"]


class TrainingOperator(JobController):
    name, rank, versions = "training-operator", 64, ("v1.9.3",)
    namespace = "kubeflow"
    job_kind, job_type = "pytorch", controlled.PYTORCH_JOB
    api_groups = ("kubeflow.org",)
    gang_setting = "--gang-scheduler-name"

    def packaging(self, version: str) -> Packaging:
        return Packaging(_MODULE, images=(_IMAGE,), module=_MODULE)

    def values(self, release: Release) -> Obj:
        image = {"repository": _IMAGE.repository, "tag": release.version}
        return merged(super().values(release), {"image": image, "moreArgs": _ARGUMENTS})

    def gang_scheduler_in(self, api: Api, core: Obj) -> str:
        return flags(core).get("gang-scheduler-name", "")

    def gang_values(self, scheduler_name: str) -> Obj:
        return {"moreArgs": [*_ARGUMENTS, f"{self.gang_setting}={scheduler_name}"]}
