"""Kubeflow's MPI operator. It is published as manifests, with no chart."""

from gpu_conformance.adapter.config import flags
from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.jobkinds import controlled
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release

_PROGRAM = "/opt/mpi-operator"
_IMAGE = ImageLayout(
    "docker.io/mpioperator/mpi-operator", {_PROGRAM: "mpi-operator"}, entrypoint=(_PROGRAM,), tag_prefix=""
)
_MODULE = GoModule("github.com/kubeflow/mpi-operator", "deploy/v2beta1/mpi-operator.yaml")


class MpiOperator(JobController):
    name, rank, versions = "mpi-operator", 63, ("v0.8.2",)
    namespace = "mpi-operator"
    job_kind, job_type = "mpi", controlled.MPI_JOB
    api_groups = ("kubeflow.org",)
    gang_setting = "--gang-scheduling"

    def packaging(self, version: str) -> Packaging:
        return Packaging(_MODULE, images=(_IMAGE,), module=_MODULE)

    def values(self, release: Release) -> Obj:
        image = {"repository": _IMAGE.repository, "tag": _IMAGE.tag(release.version)}
        return merged(super().values(release), {"image": image})

    def gang_scheduler_in(self, api: Api, core: Obj) -> str:
        return flags(core).get("gang-scheduling", "")

    def gang_values(self, scheduler_name: str) -> Obj:
        return {"moreArgs": [f"{self.gang_setting}={scheduler_name}"]}
