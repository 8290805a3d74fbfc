"""Declares what a snapshot keeps of Kueue's objects and jobs, and finds the jobs that Kueue does not manage."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from gpu_conformance.components.kueue import kinds
from gpu_conformance.components.kueue.configuration import ON_BY_DEFAULT, flagged_gates
from gpu_conformance.components.kueue.kinds import PREFIX, QUEUE_LABEL
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.extension import Extension
from gpu_conformance.diagnose.finding import Symptom
from gpu_conformance.diagnose.readers.api_objects import add_objects
from gpu_conformance.diagnose.scalars import amount, flag, message, number, word
from gpu_conformance.diagnose.shapes import AMOUNTS, CONDITIONS, STATUS, STRINGS, TAINT, TEMPLATE, words
from gpu_conformance.diagnose.snapshot import Gap, Snapshot
from gpu_conformance.diagnose.versions import component_of, versions
from gpu_conformance.diagnose.view import SCHEDULING_SECONDS, View, created
from gpu_conformance.diagnose.yaml_tree import parse_yaml
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.kinds import CRD, Obj
from gpu_conformance.kube.objects import dig
from gpu_conformance.versions import is_before

WORKLOAD, FLAVOR = types.of_kind(kinds.WORKLOAD), types.of_kind(kinds.FLAVOR)
LOCAL_QUEUE, CLUSTER_QUEUE = types.of_kind(kinds.LOCAL_QUEUE), types.of_kind(kinds.CLUSTER_QUEUE)
KUEUE_SETTINGS = "controller_manager_config.yaml"
_GATES = {
    "podset-required-topology": "TopologyAwareScheduling",
    "podset-preferred-topology": "TopologyAwareScheduling",
    "job-min-parallelism": "PartialAdmission",
    "elastic-job": "ElasticJobsViaWorkloadSlices",
}
"""The gate that each annotation needs."""
_NOTICES_NEW_CRDS = "v0.8.1"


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
    present = {types.type_of(obj) for obj in snapshot.objects if QUEUE_LABEL in objects.labels(obj)}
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


_FLAVOR_QUOTAS = [{"name": word, "resources": [{"name": word, "nominalQuota": amount}]}]
_FLAVOR_USE = [{"name": word, "resources": [{"name": word, "total": amount}]}]
_SHAPES: dict[str, Obj] = {type_name: {"spec": {"suspend": flag}} | STATUS for type_name in INTEGRATIONS} | {
    types.CONFIG_MAP: {"data": {KUEUE_SETTINGS: _kueue_settings}},
    types.STATEFUL_SET: {"spec": {"replicas": number}},
    types.CRD: {"spec": {"versions": [{"name": word, "served": flag}]}},
    WORKLOAD: {
        "spec": {"queueName": word, "active": flag, "podSets": [{"name": word, "count": number, "template": TEMPLATE}]},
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
        "spec": words("cohort cohortName stopPolicy") | {"resourceGroups": [{"flavors": _FLAVOR_QUOTAS}]},
        "status": {"conditions": CONDITIONS, "flavorsReservation": _FLAVOR_USE},
    },
    FLAVOR: {"spec": {"nodeLabels": STRINGS, "nodeTaints": [TAINT], "topologyName": word}},
}
EXTENSION = Extension(
    shapes=_SHAPES,
    annotations=r"kueue\.x-k8s\.io/",
    label_selectors={types.CONFIG_MAP: "app.kubernetes.io/name=kueue", types.STATEFUL_SET: QUEUE_LABEL},
    fetch=_fetch_job_crds,
    admission_type=WORKLOAD,
    queues_of=_queues_of,
)


def observe_jobs(view: View) -> Iterator[Symptom]:
    """Finds jobs that name a queue, but that Kueue's configuration or version keeps it from handling."""
    jobs = [job for type_name in INTEGRATIONS for job in view.all(type_name) if _is_queued(job)]
    if not jobs:
        return
    settings = next((json.loads(config_map["data"][KUEUE_SETTINGS]) for config_map in view.all(types.CONFIG_MAP)), None)
    release = versions(view).get("kueue", "")
    managers = [obj for obj in view.all(types.DEPLOYMENT) + view.all(types.POD) if component_of(obj)[0] == "kueue"]
    gates = dig(settings, "featureGates", default={}) | flagged_gates(managers)
    owned = {
        (objects.namespace(workload), owner.get("kind"), owner.get("name"))
        for workload in view.all(WORKLOAD)
        for owner in objects.owners(workload)
    }
    for job in jobs:
        yield from _gates_off(job, gates, release if settings else "")
        if (objects.namespace(job), job["kind"], objects.name(job)) not in owned:
            yield from _unmanaged(view, job, settings, release, managers)


def _is_queued(job: Obj) -> bool:
    is_done = objects.is_finished(job) or any(objects.is_true(job, end) for end in ("Complete", "Completed", "Failed"))
    return QUEUE_LABEL in objects.labels(job) and not (objects.owners(job) or is_done or objects.is_deleting(job))


def _gates_off(job: Obj, gates: dict[str, bool], release: str) -> Iterator[Symptom]:
    used = objects.annotations(job) | dig(job, "spec", "template", "metadata", "annotations", default={})
    for key, gate in _GATES.items():
        off_by_default = is_before(release, ON_BY_DEFAULT[gate])
        if used.get(PREFIX + key, "false") != "false" and not gates.get(gate, not off_by_default):
            evidence = f"{PREFIX}{key} needs the gate {gate}"
            yield Symptom("kueue-feature-gate-off", objects.title(job), evidence, gate)


def _unmanaged(view: View, job: Obj, settings: Obj | None, release: str, managers: list[Obj]) -> Iterator[Symptom]:
    subject, type_name = objects.title(job), types.type_of(job)
    integration = INTEGRATIONS[type_name]
    crd = view.get(types.CRD, f"{types.plural(type_name)}.{type_name.partition('.')[2]}") or {}
    served = [version.get("name", "") for version in dig(crd, "spec", "versions", default=()) if version.get("served")]
    started = max((dig(manager, "status", "startTime", default="") for manager in managers), default="")
    if settings and integration.framework not in settings["integrations"]["frameworks"]:
        evidence = f"integrations.frameworks does not list {integration.framework}"
        yield Symptom("kueue-integration-off", subject, evidence, type_name)
    elif served and integration.version not in served:
        evidence = f"the CRD serves {', '.join(served)}, and Kueue uses {integration.version}"
        yield Symptom("kueue-integration-too-old", subject, evidence, type_name)
    elif is_before(release, _NOTICES_NEW_CRDS) and started and (created(crd) or "") > started:
        evidence = f"Kueue started at {started}, and the CRD was created at {created(crd)}"
        yield Symptom("kueue-crd-late", subject, evidence, type_name)
    # The pods of a Deployment, a StatefulSet or a pod group own their Workloads, or share one.
    elif job["kind"] not in ("Deployment", "StatefulSet", "Pod") and view.knows_all(WORKLOAD, objects.namespace(job)):
        evidence = f"it names the queue {objects.labels(job)[QUEUE_LABEL]}, and no Workload belongs to it"
        severity = view.severity_by_age(created(job), SCHEDULING_SECONDS)
        yield Symptom("kueue-no-workload", subject, evidence, severity=severity)
