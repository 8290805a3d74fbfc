"""The fixture `foreign_jobs`: other projects' job kinds that are installed late, not integrated, or outdated."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gpu_conformance.adapter.queues import Admission
from gpu_conformance.deployment import controllers
from gpu_conformance.errors import CannotRun
from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.jobkinds import controlled, known
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import CRD, Kind, define
from gpu_conformance.kube.waits import Condition, eventually, no_errors
from gpu_conformance.model.work import Submission, Work
from gpu_conformance.traffic.scheduler import Scheduler

LEFT_OVER = "gpu-conformance.io/stub"
"""The label of the one CRD that the suite makes. No controller for that version runs on today's Kubernetes."""
OLD = "old TFJob"
KINDS = {
    "JobSet": (controlled.JOB_SET, "jobset"),
    "MPIJob": (controlled.MPI_JOB, "mpi"),
    OLD: (define("kubeflow.org/v1beta2", "TFJob", "tfjobs"), "job"),
}


@dataclass(frozen=True)
class ForeignJob:
    scheduler: Scheduler
    kind: Kind
    submission: Submission

    @property
    def is_admitted(self) -> Condition:
        return self._expect("is admitted", lambda admitted, _, suspended: admitted and not suspended)

    @property
    def is_left_alone(self) -> Condition:
        return self._expect("is left alone", lambda _, records, suspended: not records and not suspended)

    def _expect(self, what: str, holds: Callable[[bool, int, bool], bool]) -> Condition:
        cluster, component, submission = self.scheduler.scope.cluster, self.scheduler.component, self.submission

        def errors() -> list[str]:
            job = cluster.api.get(self.kind, submission.name, submission.namespace)
            suspended = bool(objects.dig(job, "spec", "suspend") or objects.dig(job, "spec", "runPolicy", "suspend"))
            admitted = isinstance(component, Admission) and component.is_admitted(cluster.cache, submission)
            records = len(component.records(cluster.cache, submission))
            error = f"it has {records} Workloads; suspended: {suspended}"
            return [] if holds(admitted, records, suspended) else [error]

        condition = no_errors(f"{self.kind.name} {submission.name} {what}", cluster.cache, errors, polls=True)
        return condition.named(what.replace(" ", "_"), submission.name)


class ForeignJobs:
    def __init__(self, run: CaseRun, scheduler: Scheduler) -> None:
        if not isinstance(component := scheduler.component, Admission):
            raise CannotRun(f"{component.name} has no integrations")
        self._run, self._scheduler, self._component, self._cluster = run, scheduler, component, run.cluster
        self._ignored = {OLD}
        self.discovery_seconds = 2 * self._cluster.limits.timer
        """A controller may look for a missing CRD less and less often, and in the end every two minutes."""

    def install(self, name: str, *, afresh: bool = False, integrated: bool | None = None) -> None:
        """`afresh` makes sure that the kind is new to the component. By default, all but MPIJob are `integrated`."""
        kind, job_kind = KINDS[name]
        if name != OLD:
            self._run.controllers.add(controller := known.KINDS[job_kind].controller)
        if name != "MPIJob" if integrated is None else integrated:
            self._component.require_integration(kind)
        else:
            self._ignored.add(name)
            self._run.component.upgrade(self._component.values_without(kind))
            self._run.component.restart()
        if name == OLD:
            self._leave_crd(kind)
        elif afresh:
            controllers.remove(self._run.environment, controller)
            self._run.component.restart()
            controllers.install(self._run.environment, [controller], restart_schedulers=False)

    def submit(self, name: str) -> ForeignJob:
        (kind, job_kind), self._queue = KINDS[name], self._scheduler.queue(quota=1)
        submission = self._scheduler.submitter.prepare(Work(kind=job_kind, queue=self._queue))
        if name == OLD:
            replicas = {"tfReplicaSpecs": {"Worker": {"replicas": 1, "template": submission.template}}}
            labels = objects.labels(submission.template)
            job = kind.new(submission.name, submission.namespace, labels=labels, spec=replicas)
        else:
            job = self._component.labelled_job(submission)
        self._scheduler.submitter.send(replace(submission, queue=None) if name in self._ignored else submission, [job])
        return ForeignJob(self._scheduler, kind, submission)

    def fill_the_queue(self) -> None:
        self._scheduler.run(Work(kind="job", queue=self._queue))

    def _leave_crd(self, kind: Kind) -> None:
        api, version = self._cluster.api, kind.api_version.partition("/")[2]
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
        spec = {"group": kind.group, "scope": "Namespaced", "names": {"kind": kind.name, "plural": kind.plural}}
        name = f"{kind.plural}.{kind.group}"
        if (present := api.get(CRD, name)) and LEFT_OVER not in objects.labels(present):
            raise CannotRun(f"it would replace the real CRD {name}")
        api.apply(CRD.new(name, labels={LEFT_OVER: "true"}, spec=spec | {"versions": [served]}))
        expectation = f"CRD {name} is served"
        eventually(self._cluster.condition(expectation, lambda: objects.is_true(api.get(CRD, name), "Established")))
