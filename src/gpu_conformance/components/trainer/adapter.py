"""Kubeflow Trainer. It makes a JobSet of each TrainJob, from the pod templates of the job's runtime."""

import copy

from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.jobkinds import controlled
from gpu_conformance.jobkinds.controlled import CLUSTER_TRAINING_RUNTIME, TRAINING_RUNTIME, TRAINING_STEP
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release

_PROGRAM = "trainer-controller-manager"
_IMAGE = ImageLayout(f"ghcr.io/kubeflow/trainer/{_PROGRAM}", {"/manager": _PROGRAM}, entrypoint=("/manager",))


class Trainer(JobController):
    name, rank, versions = "trainer", 65, ("v2.2.1",)
    namespace = "kubeflow-system"
    job_kind, job_type = "trainjob", controlled.TRAIN_JOB
    template_types = (TRAINING_RUNTIME, CLUSTER_TRAINING_RUNTIME)
    api_groups = ("trainer.kubeflow.org",)
    after = ("jobset",)

    def is_core(self, deployment: Obj, image: str) -> bool:
        return image == _PROGRAM

    def packaging(self, version: str) -> Packaging:
        module = GoModule("github.com/kubeflow/trainer/v2", "charts/kubeflow-trainer")
        return Packaging("oci://ghcr.io/kubeflow/charts/kubeflow-trainer", version.removeprefix("v"), (_IMAGE,), module)

    def values(self, release: Release) -> Obj:
        return merged(super().values(release), {"image": {"tag": release.version}})

    def template_of(self, job: Obj) -> tuple[Kind, str]:
        is_namespaced = objects.text(job, "spec", "runtimeRef", "kind") == TRAINING_RUNTIME.name
        kind = TRAINING_RUNTIME if is_namespaced else CLUSTER_TRAINING_RUNTIME
        return kind, objects.text(job, "spec", "runtimeRef", "name")

    def with_templates(self, api: Api, job: Obj) -> list[Obj]:
        namespace, (kind, name) = objects.namespace(job), self.template_of(job)
        if not (runtime := api.get(kind, name, namespace)):
            return [job]
        spec, job = runtime["spec"], copy.deepcopy(job)
        trainer = job["spec"].get("trainer") or {}
        nodes = trainer.get("numNodes") or objects.dig(spec, "mlPolicy", "numNodes", default=1)
        for part in objects.maps(spec, "template", "spec", "replicatedJobs"):
            is_trainer = objects.labels(part["template"]).get(TRAINING_STEP) == "trainer"
            if part["name"] == "node" or (is_trainer and "mpi" not in spec.get("mlPolicy", ())):
                # With MPI, the launcher may be one of the nodes.
                is_launcher_one = bool(objects.dig(spec, "mlPolicy", "mpi", "runLauncherAsNode"))
                part["template"]["spec"] |= dict.fromkeys(
                    ("parallelism", "completions"), max(1, nodes - is_launcher_one)
                )
        own = TRAINING_RUNTIME.new(f"{objects.name(job)}-copy", namespace, labels=objects.labels(runtime), spec=spec)
        job["spec"] |= {"runtimeRef": {"kind": TRAINING_RUNTIME.name, "name": objects.name(own)}}
        job["spec"]["trainer"] = {key: trainer[key] for key in ("numNodes", "resourcesPerNode") if key in trainer}
        job["spec"].pop("initializer", None)
        return [own, job]
