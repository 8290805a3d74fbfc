"""Jobs that name a queue, but that Kueue's configuration or version keeps it from handling."""

import json
from collections.abc import Iterator

from gpu_conformance.components.kueue.diagnosis import (
    INTEGRATIONS,
    KUEUE_SETTINGS,
    WORKLOAD,
)
from gpu_conformance.components.kueue.gates import ON_BY_DEFAULT, flagged_gates
from gpu_conformance.components.kueue.jobs import PREFIX
from gpu_conformance.components.kueue.kinds import QUEUE_LABEL
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Symptom
from gpu_conformance.diagnose.versions import component_of, versions
from gpu_conformance.diagnose.view import SCHEDULING_SECONDS, View, created
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig
from gpu_conformance.versions import is_before

_GATES = {
    "podset-required-topology": "TopologyAwareScheduling",
    "podset-preferred-topology": "TopologyAwareScheduling",
    "job-min-parallelism": "PartialAdmission",
    "elastic-job": "ElasticJobsViaWorkloadSlices",
}
"""The gate that each annotation needs."""
_NOTICES_NEW_CRDS = "v0.8.1"


def observe(view: View) -> Iterator[Symptom]:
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
