"""Kueue: it admits work against quota, and the stock scheduler then places it."""

import functools
from dataclasses import replace
from typing import ClassVar

import yaml

from gpu_conformance.adapter.chart import Chart
from gpu_conformance.adapter.component import differences
from gpu_conformance.adapter.config import Config
from gpu_conformance.adapter.queues import Domains, TopologyAdmission
from gpu_conformance.adapter.scheduling import BATCH_FEATURES, Gangs, Webhook
from gpu_conformance.components.kueue import configuration, diagnose_workloads, diagnosis, queues
from gpu_conformance.components.kueue import kinds as kueue
from gpu_conformance.components.kueue.admission_check import AdmissionCheck
from gpu_conformance.components.kueue.kinds import CLUSTER_QUEUE, FLAVOR, LOCAL_QUEUE, PREFIX, QUEUE_LABEL, WORKLOAD
from gpu_conformance.components.kueue.site import KueueSites
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.disclosure import embedded_document
from gpu_conformance.errors import CannotRun, NotEnabled
from gpu_conformance.jobkinds import builtin, known
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import HOSTNAME, JOB, POD, Kind, Obj, kind_of
from gpu_conformance.kube.scope import Scope
from gpu_conformance.kube.waits import eventually, no_errors
from gpu_conformance.model.features import Feature
from gpu_conformance.model.operations import Patch
from gpu_conformance.model.work import CaseContext, Queue, Submission
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release
from gpu_conformance.versions import is_before

_MANAGER = "kueue-controller-manager"
_IMAGE = "registry.k8s.io/kueue/kueue"


class Kueue(Chart, Gangs, TopologyAdmission, Domains, Webhook, KueueSites):
    name, rank, versions = "kueue", 20, ("v0.19.2", "v0.17.8", "v0.17.0")
    image_keys = ("controllerManager.manager.image.repository",)
    annotation_pattern = r"(\w+\.)?kueue\.x-k8s\.io/"
    public_values = r"^managerConfig\.controllerManagerConfigYaml\b"
    features = BATCH_FEATURES | {Feature.ADMISSION, Feature.TOPOLOGY, Feature.RESERVED_QUOTA, Feature.NESTED_WEIGHTS}
    namespace = "kueue-system"
    scheduler_name = "default-scheduler"
    parents_take_no_work = finds_kinds_slowly = True
    suites_by_configuration: ClassVar[dict[str, tuple[str, ...]]] = {"fair-sharing": ("fairness",)}
    harmless_change: ClassVar[Obj] = {"controllerManager": {"manager": {"logLevel": 1}}}
    alternatives = ("partial-admission", "elastic-jobs")
    kinds = (WORKLOAD, LOCAL_QUEUE, CLUSTER_QUEUE, FLAVOR)
    kinds_of_users = (LOCAL_QUEUE,)
    queue_kinds = (CLUSTER_QUEUE, kueue.COHORT, FLAVOR, kueue.TOPOLOGY)
    api_groups = (PREFIX.rstrip("/"),)
    webhook_pattern = r"\.kb\.io$"
    image_pattern, pod_pattern = "kueue", _MANAGER
    diagnosis_rules = (diagnosis.observe_jobs, *diagnose_workloads.RULES)

    def is_core(self, deployment: Obj, image: str) -> bool:
        return image == "kueue"

    def values_in(self, document: Obj) -> Obj | None:
        is_own = str(document.get("apiVersion")).startswith(f"config.{PREFIX}")
        return self.values_for(Config(document)) if is_own else None

    def read_config(self, api: Api, core: Obj) -> Config:
        return configuration.read(api, core)

    def config_on_shared_cluster(self, cluster: Cluster) -> Config:
        if not is_before(self.version, "v0.15.0"):
            return self.config
        reason = f"Kueue {self.version} lacks the API v1beta2, which the suite uses; it came in v0.15"
        return replace(self.config, turned_off={**self.config.turned_off, Feature.SCHEDULING: reason})

    def exemption(self, namespace_labels: dict[str, str], kind: Kind) -> dict[str, str]:
        return configuration.exemption(self.config.settings, namespace_labels) if self._manages(kind) else {}

    def values_for(self, config: Config) -> Obj:
        return {"managerConfig": {"controllerManagerConfigYaml": yaml.safe_dump(config.settings)}}

    def make_portable(self, values: Obj) -> list[str]:
        text = objects.text(values, "managerConfig", "controllerManagerConfigYaml")
        settings = embedded_document(text) or {}  # Kueue itself says what is wrong with any other text
        if notes := configuration.make_portable(settings, Kueue.namespace, self.namespace):
            values["managerConfig"]["controllerManagerConfigYaml"] = yaml.safe_dump(settings)
        return notes

    def packaging(self, version: str) -> Packaging:
        image = ImageLayout(_IMAGE, {"/manager": "kueue"}, entrypoint=("/manager",))
        module = GoModule("sigs.k8s.io/kueue", "charts/kueue")
        return Packaging("oci://registry.k8s.io/kueue/charts/kueue", version.removeprefix("v"), (image,), module)

    def values(self, release: Release) -> Obj:
        image = {"repository": _IMAGE, "tag": release.version}
        return merged(super().values(release), {"controllerManager": {"manager": {"image": image}}})

    def warm_up(self, scope: Scope, submission: Submission) -> None:
        # Until the garbage collector has found Kueue's CRDs, a deleted Job's Workload stays and keeps its quota.
        if not self._manages(JOB):
            return
        cache, job = scope.cluster.cache, scope.create(builtin.job(submission)[0])

        def workloads() -> list[str]:
            return [objects.title(workload) for workload in kueue.workloads_of(cache, scope.namespace, submission.name)]

        eventually(no_errors("a Job gets a Workload", cache, lambda: [] if workloads() else ["it has none"]))
        scope.delete(job)
        eventually(no_errors("a deleted Job's Workload is collected", cache, workloads), cache.limits.timer)

    def lacks_with(self, scheme: Scheme) -> dict[Feature, str]:
        if scheme is not DRA:
            return {}
        if reason := configuration.why_no_dra(self.config.settings, self.version):
            raise NotEnabled(reason)
        reason = "Kueue's topology-aware scheduling does not count DRA devices"
        return dict.fromkeys((Feature.TOPOLOGY, Feature.DOMAINS), reason)

    def configure_pod(self, submission: Submission) -> None:
        metadata = submission.template["metadata"]
        metadata["labels"][QUEUE_LABEL] = submission.queue_name
        metadata["annotations"] |= queues.topology_request(submission.work)

    def labelled_job(self, submission: Submission) -> Obj:
        """Only the job names its queue. Its controller's pods would otherwise be taken for work of their own."""
        submission.template["metadata"]["labels"].pop(QUEUE_LABEL, None)
        return merged(known.manifests(submission)[-1], self.queue_naming(submission, submission.queue))

    def queue_naming(self, submission: Submission, queue: Queue | None) -> Obj:
        return {"metadata": {"labels": {QUEUE_LABEL: queue.name if queue else None}}}

    def suspension(self, cache: Cache, submission: Submission, job: Obj, on: bool) -> list[tuple[Obj, Obj]]:
        """Deactivates the Workloads, because Kueue controls the job's own field `suspend`."""
        return [(workload, {"spec": {"active": not on}}) for workload in _workloads(cache, submission)]

    def manifests(self, submission: Submission) -> list[Obj]:
        """If Kueue does not manage pods, each pod becomes a Job, so that it is still admitted by itself."""
        work = submission.work
        if work.kind == "pod" and not work.claims and not self._manages(POD):
            single = replace(submission, work=replace(work, pods=1))
            jobs = [builtin.job(replace(single, name=f"{single.name}-{index}"))[0] for index in range(work.pods)]
            return [merged(job, {"spec": {"backoffLimit": 0}}) for job in jobs]  # nothing replaces a bare pod either
        if work.suspended:
            raise CannotRun("Kueue resumes a job that is created suspended, as soon as it has quota")
        if known.kind_of(work).controller:
            job = self.labelled_job(submission)
            made = [*known.manifests(submission)[:-1], job]
        else:
            made = super().manifests(submission)
        for obj in made[-1:]:
            self.require_integration(kind_of(obj))
        if work.elastic:
            made[0]["metadata"]["annotations"] |= {f"{PREFIX}elastic-job": "true"}
        return made

    def gang_manifests(self, submission: Submission) -> list[Obj]:
        """Kueue always admits a Job or a StatefulSet as a whole."""
        if submission.work.kind == "deployment":
            raise CannotRun("Kueue admits the pods of a Deployment one by one, so it cannot be a gang")
        if submission.work.kind == "pod" and not self._manages(POD):
            return builtin.job(submission)
        if submission.work.kind == "pod":
            self.join_group(submission, submission.name, submission.work.pods)
        return self.manifests(submission)

    def join_group(self, submission: Submission, group: str, size: int) -> None:
        self.require_integration(POD)
        metadata = submission.template["metadata"]
        metadata["labels"][f"{PREFIX}pod-group-name"] = group
        metadata["annotations"][f"{PREFIX}pod-group-total-count"] = str(size)

    def companions(self, submission: Submission) -> list[Obj]:
        # Kueue waits for a group's pods to be replaced, and keeps their finalizers, until its Workload is deleted.
        group = objects.labels(submission.template).get(f"{PREFIX}pod-group-name")
        return [WORKLOAD.new(group, submission.namespace)] if group else []

    def pods_in(self, record: Obj, pods: list[Obj]) -> list[Obj]:
        return [pod for pod in pods if record["kind"] == WORKLOAD.name and kueue.owns_pod(record, pod)]

    def refusal(self, cache: Cache, submission: Submission, pods: list[Obj]) -> str:
        for workload in _workloads(cache, submission):
            if (reserved := objects.condition(workload, "QuotaReserved")).get("status") == "False":
                return objects.condition_text(reserved)
            if not reserved and (twin := _refused_twin(cache, workload)):
                reason = objects.condition_text(objects.condition(twin, "QuotaReserved"))
                return f"{reason} (reported for the identical {objects.title(twin)})"
        return super().refusal(cache, submission, pods)

    def metadata_errors(self, cache: Cache, submission: Submission, pod: Obj) -> list[str]:
        workloads = _workloads(cache, submission)
        own = [workload for workload in workloads if kueue.owns_pod(workload, pod)]
        if len(own or workloads) != 1:
            return [f"{len(own or workloads)} Workloads belong to it, not one"]
        workload, labels = (own or workloads)[0], objects.labels(pod)
        admission = objects.dig(workload, "status", "admission", default={})
        assigned = {pod_set["name"]: pod_set for pod_set in admission.get("podSetAssignments", ())}
        assignment = assigned.get(labels.get(f"{PREFIX}podset", ""))
        if assignment is None:
            return [f"its label {PREFIX}podset names none of the admitted pod sets {list(assigned)}"]
        resource, claimed = submission.context.resource, DRA.holding(pod, None)
        asked = claimed.gpus if claimed else objects.pod_request(pod, resource)
        charged = objects.quantity(objects.dig(assignment, "resourceUsage", resource, default=0))
        admitted = objects.condition(workload, "Admitted").get("status")
        errors = [
            *differences("its Workload's condition Admitted", admitted, "True"),
            *differences("its Workload's ClusterQueue", admission.get("clusterQueue"), submission.queue_name),
            *differences("its Workload's GPU usage", charged, asked * assignment["count"]),
            *differences("spec.schedulingGates", pod["spec"].get("schedulingGates"), None),
        ]
        if self._has_gate("AssignQueueLabelsForPods"):
            for key in (f"{PREFIX}local-queue-name", f"{PREFIX}cluster-queue-name"):
                errors += differences(f"label {key}", labels.get(key), submission.queue_name)
        return errors

    def status_errors(self, cache: Cache, submission: Submission, pods: list[Obj]) -> list[str]:
        errors = super().status_errors(cache, submission, pods)
        for workload in _workloads(cache, submission):
            own = [pod for pod in pods if kueue.owns_pod(workload, pod)]
            holding, says = sum(map(objects.occupies_node, own)), functools.partial(objects.is_true, workload)
            is_gated = any(objects.dig(pod, "spec", "schedulingGates") for pod in own)
            claims = {
                f"that it is not admitted, and {holding} of its pods are bound": holding and not says("Admitted"),
                f"Finished, and {holding} of its pods are bound": holding and says("Finished"),
                "Admitted, and a pod of it is still gated": is_gated and says("Admitted"),
            }
            errors += [f"{objects.title(workload)} says {claim}" for claim, is_false in claims.items() if is_false]
        return errors

    def is_admitted(self, cache: Cache, submission: Submission) -> bool:
        return any(objects.is_true(workload, "Admitted") for workload in _workloads(cache, submission))

    def flavors_of(self, cache: Cache, submission: Submission) -> list[str]:
        assignments = [found for workload in _workloads(cache, submission) for found in kueue.assignments(workload)]
        return [assignment["flavors"][submission.context.resource] for assignment in assignments]

    def has_elastic_jobs(self) -> bool:
        return self._has_gate("ElasticJobsViaWorkloadSlices")

    def _has_gate(self, gate: str) -> bool:
        by_default = not is_before(self.version, configuration.ON_BY_DEFAULT[gate])
        return bool(objects.dig(self.config.settings, "featureGates", gate, default=by_default))

    def require_integration(self, kind: Kind, *, is_on: bool = True) -> None:
        if self._manages(kind) != is_on:
            name = configuration.integration_of(kind)
            off = f"Kueue does not manage a {kind.name}; add {name} to integrations.frameworks"
            on = f"it needs an integration that is off; {name} is in integrations.frameworks"
            raise NotEnabled(off if is_on else on)

    def values_without(self, kind: Kind) -> Obj:
        kept = sorted(configuration.integrations(self.config.settings) - {configuration.integration_of(kind)})
        return self.values_for(Config(merged(self.config.settings, {"integrations": {"frameworks": kept}})))

    def _manages(self, kind: Kind) -> bool:
        settings = self.config.settings
        return not settings or configuration.integration_of(kind) in configuration.integrations(settings)

    def add_admission_check(self, scope: Scope, queue: Queue) -> AdmissionCheck:
        return AdmissionCheck(scope, queue)

    def add_flavor_without_topology(self, scope: Scope, queue: Queue, context: CaseContext) -> Obj:
        name, api = scope.name("late"), scope.cluster.api
        scope.create(FLAVOR.new(name, spec={"nodeLabels": dict(context.node_labels), "topologyName": name}))
        groups = objects.dig(api.get(CLUSTER_QUEUE, queue.name), "spec", "resourceGroups")
        groups[0]["flavors"].append(groups[0]["flavors"][0] | {"name": name})
        change = {"spec": {"resourceGroups": groups}}
        with scope.cluster.performing(Patch(f"ClusterQueue {queue.name}", change)):
            api.patch(CLUSTER_QUEUE.new(queue.name), change)
        return kueue.TOPOLOGY.new(name, spec={"levels": [{"nodeLabel": HOSTNAME}]})

    def queue_manifests(self, queue: Queue, context: CaseContext) -> list[Obj]:
        return queues.manifests(queue, context, admits_by_usage="admissionFairSharing" in self.config.features)

    def queue_errors(self, cache: Cache, queue: Queue, context: CaseContext) -> list[str]:
        if queue.is_parent:
            return []
        errors = []
        for kind in (LOCAL_QUEUE,) if queues.is_only_local(queue) else (CLUSTER_QUEUE, LOCAL_QUEUE):
            found = cache.get(kind, queue.name, context.namespace if kind.namespaced else "")
            if not objects.is_true(found, "Active"):
                errors.append(f"{kind.name} {queue.name}: {objects.condition_text(objects.condition(found, 'Active'))}")
        return errors

    def invalid_object(self, context: CaseContext) -> Obj:
        quotas = [{"name": context.prefix, "resources": [{"name": context.resource, "nominalQuota": -1}]}]
        group = {"coveredResources": [context.resource], "flavors": quotas}
        return CLUSTER_QUEUE.new(context.prefix, spec={"resourceGroups": [group]})

    def reported_usage(self, cache: Cache, queue: Queue, context: CaseContext) -> float | None:
        if queue.is_parent or (found := cache.get(CLUSTER_QUEUE, queue.name)) is None:
            return None
        return sum(kueue.reservations(found, context.resource))

    def is_charged_while_unbound(self, pod: Obj) -> bool:
        return f"{PREFIX}podset" in objects.labels(pod)


def _workloads(cache: Cache, submission: Submission) -> list[Obj]:
    return kueue.workloads_of(cache, submission.namespace, submission.name)


def _refused_twin(cache: Cache, workload: Obj) -> Obj | None:
    """From v0.18, work that is identical to refused work is set aside with no condition of its own.

    Then only the queue's count of pending work shows that Kueue has seen it.
    """
    name, namespace = objects.dig(workload, "spec", "queueName"), objects.namespace(workload)
    queued = [other for other in cache.items(WORKLOAD, namespace) if objects.dig(other, "spec", "queueName") == name]
    pending = [other for other in queued if not objects.is_true(other, "QuotaReserved")]
    pending = [other for other in pending if not objects.is_true(other, "Finished")]
    if objects.dig(cache.get(LOCAL_QUEUE, name, namespace), "status", "pendingWorkloads") != len(pending):
        return None
    refused = [other for other in pending if objects.condition(other, "QuotaReserved")]
    return next((other for other in refused if _shape(other) == _shape(workload)), None)


def _shape(workload: Obj) -> list[object]:
    """Returns the fields that decide whether a Workload fits."""
    shape = [workload["spec"].get("priority")]
    for pod_set in workload["spec"]["podSets"]:
        template = pod_set["template"]
        requests = {name: objects.pod_request(template, name) for name in objects.resources_of(template)}
        shape += [pod_set["count"], pod_set.get("topologyRequest"), requests, DRA.holding(template, None)]
        shape += [template["spec"].get(key) for key in ("nodeSelector", "affinity", "tolerations")]
    return shape
