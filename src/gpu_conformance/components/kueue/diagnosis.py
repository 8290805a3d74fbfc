"""What a snapshot keeps of Kueue's objects and configuration, and of the jobs that Kueue can manage."""

import json
from typing import NamedTuple

from gpu_conformance.components.kueue import kinds
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.extension import Extension
from gpu_conformance.diagnose.readers.api_objects import add_objects
from gpu_conformance.diagnose.scalars import amount, flag, message, number, word
from gpu_conformance.diagnose.shapes import AMOUNTS, CONDITIONS, STATUS, STRINGS, TAINT, TEMPLATE, words
from gpu_conformance.diagnose.snapshot import Gap, Snapshot
from gpu_conformance.diagnose.view import View
from gpu_conformance.diagnose.yaml_tree import parse_yaml
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.kinds import CRD, Obj
from gpu_conformance.kube.objects import dig

WORKLOAD, FLAVOR = types.of_kind(kinds.WORKLOAD), types.of_kind(kinds.FLAVOR)
LOCAL_QUEUE, CLUSTER_QUEUE = types.of_kind(kinds.LOCAL_QUEUE), types.of_kind(kinds.CLUSTER_QUEUE)
KUEUE_SETTINGS = "controller_manager_config.yaml"


class Integration(NamedTuple):
    """A type of job that Kueue can manage: its name in Kueue's configuration, and the API version that Kueue uses."""

    framework: str
    version: str


INTEGRATIONS = {
    types.JOB: Integration("batch/job", "v1"),
    types.POD: Integration("pod", "v1"),
    types.DEPLOYMENT: Integration("deployment", "v1"),
    types.STATEFUL_SET: Integration("statefulset", "v1"),
    "JobSet.jobset.x-k8s.io": Integration("jobset.x-k8s.io/jobset", "v1alpha2"),
    "MPIJob.kubeflow.org": Integration("kubeflow.org/mpijob", "v2beta1"),
    "PyTorchJob.kubeflow.org": Integration("kubeflow.org/pytorchjob", "v1"),
    "TFJob.kubeflow.org": Integration("kubeflow.org/tfjob", "v1"),
    "RayJob.ray.io": Integration("ray.io/rayjob", "v1"),
    "RayCluster.ray.io": Integration("ray.io/raycluster", "v1"),
}


def _kueue_settings(given: str) -> str:
    settings = parse_yaml(given)
    frameworks = [word(framework) for framework in dig(settings, "integrations", "frameworks", default=())]
    gates = {gate: flag(on) for gate, on in dig(settings, "featureGates", default={}).items()}
    return json.dumps({"integrations": {"frameworks": frameworks}, "featureGates": gates})


def _fetch_job_crds(api: Api, snapshot: Snapshot) -> None:
    present = {types.type_of(obj) for obj in snapshot.objects if kinds.QUEUE_LABEL in objects.labels(obj)}
    for type_name in sorted(present & INTEGRATIONS.keys()):
        group = type_name.partition(".")[2]
        try:
            if "." in group and (crd := api.get(CRD, f"{types.plural(type_name)}.{group}")):
                add_objects(snapshot, [crd], [])
        except ApiError as error:
            snapshot.gaps.append(Gap(types.CRD, f"{error.status}: {error.message}", harmless=True))


def _queues_of(view: View, workload: Obj) -> list[Obj | None]:
    local = view.get(LOCAL_QUEUE, dig(workload, "spec", "queueName", default=""), objects.namespace(workload))
    return [local, view.get(CLUSTER_QUEUE, dig(local, "spec", "clusterQueue", default=""))]


_FLAVOR_USE = [{"name": word, "resources": [{"name": word, "total": amount}]}]
_SHAPES: dict[str, Obj] = {type_name: {"spec": {"suspend": flag}} | STATUS for type_name in INTEGRATIONS} | {
    types.CONFIG_MAP: {"data": {KUEUE_SETTINGS: _kueue_settings}},
    types.STATEFUL_SET: {"spec": {"replicas": number}},
    types.CRD: {"spec": {"versions": [{"name": word, "served": flag}]}},
    WORKLOAD: {
        "spec": {
            "queueName": word,
            "active": flag,
            "podSets": [{"name": word, "count": number, "template": TEMPLATE}],
        },
        "status": {
            "conditions": CONDITIONS,
            "admissionChecks": [words("name state") | {"message": message}],
            "reclaimablePods": [{"name": word, "count": number}],
            "admission": {
                "clusterQueue": word,
                "podSetAssignments": [{"name": word, "count": number, "flavors": STRINGS, "resourceUsage": AMOUNTS}],
            },
        },
    },
    LOCAL_QUEUE: {"spec": words("clusterQueue stopPolicy")} | STATUS,
    CLUSTER_QUEUE: {
        "spec": words("cohort cohortName stopPolicy")
        | {
            "resourceGroups": [
                {"flavors": [{"name": word, "resources": [{"name": word, "nominalQuota": amount}]}]},
            ]
        },
        "status": {"conditions": CONDITIONS, "flavorsReservation": _FLAVOR_USE},
    },
    FLAVOR: {"spec": {"nodeLabels": STRINGS, "nodeTaints": [TAINT], "topologyName": word}},
}
EXTENSION = Extension(
    shapes=_SHAPES,
    annotations=r"kueue\.x-k8s\.io/",
    label_selectors={types.CONFIG_MAP: "app.kubernetes.io/name=kueue", types.STATEFUL_SET: kinds.QUEUE_LABEL},
    fetch=_fetch_job_crds,
    admission_type=WORKLOAD,
    queues_of=_queues_of,
)
