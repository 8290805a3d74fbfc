"""Kinds of job from other projects, as far as an admission controller sees them: a CRD with no controller."""

from collections.abc import Callable
from dataclasses import dataclass

from gpu_conformance.adapter.queues import Admission
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import CRD, Kind, Obj, define
from gpu_conformance.kube.waits import Condition, eventually, no_faults
from gpu_conformance.model.operations import Submit
from gpu_conformance.model.work import Submission, Work
from gpu_conformance.workloads.scheduler import Scheduler

STUB = "gpu-conformance.io/stub"
"""The label of a CRD that the suite made."""
KINDS = {
    "JobSet": define("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets"),
    "MPIJob": define("kubeflow.org/v2beta1", "MPIJob", "mpijobs"),
    "old TFJob": define("kubeflow.org/v1beta2", "TFJob", "tfjobs"),
}
NOT_INTEGRATED = "MPIJob"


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

        def faults() -> list[str]:
            job = cluster.api.get(self.kind, submission.name, submission.namespace)
            suspended = bool(objects.dig(job, "spec", "suspend") or objects.dig(job, "spec", "runPolicy", "suspend"))
            admitted = isinstance(component, Admission) and component.is_admitted(cluster.cache, submission)
            records = len(component.records(cluster.cache, submission))
            return (
                [] if holds(admitted, records, suspended) else [f"it has {records} Workloads; suspended: {suspended}"]
            )

        condition = no_faults(f"{self.kind.name} {submission.name} {what}", cluster.cache, faults, polls=True)
        return condition.named(what.replace(" ", "_"), submission.name)


class ForeignJobs:
    def __init__(self, scheduler: Scheduler, restart: Callable[[], None]) -> None:
        self._scheduler, self._cluster, self._restart = scheduler, scheduler.scope.cluster, restart
        self.discovery_seconds = 2 * self._cluster.limits.timer
        """A controller may look for a missing CRD less and less often, and in the end every two minutes."""

    def install(self, name: str, *, afresh: bool = False) -> None:
        """The CRD stays, because a watch on a kind cannot be stopped. `afresh` makes sure that it is new to all."""
        __tracebackhide__ = True
        kind, api = KINDS[name], self._cluster.api
        if isinstance(component := self._scheduler.component, Admission):
            component.require_integration(kind, is_on=name != NOT_INTEGRATED)
        group, version = kind.api_version.split("/")
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind.name, "plural": kind.plural}}
        stub = CRD.new(f"{kind.plural}.{group}", labels={STUB: "true"}, spec=spec | {"versions": [served]})
        if (present := api.get(CRD, objects.name(stub))) and STUB not in objects.labels(present):
            raise CannotRun(f"it would replace the real CRD {objects.name(stub)}")
        if present and afresh:  # an earlier run on a kept cluster left it
            api.delete(present)
            eventually(self._is_served(objects.name(stub), False))
            self._restart()
        api.apply(stub)
        eventually(self._is_served(objects.name(stub), True))

    def submit(self, name: str) -> ForeignJob:
        """One pod's worth, in a queue of one GPU."""
        __tracebackhide__ = True
        self._queue = self._scheduler.queue(quota=1)
        submission = self._scheduler.prepare(Work(kind="job", queue=self._queue))
        template, replicas = submission.template, {"Worker": {"replicas": 1, "template": submission.template}}
        specs: dict[str, Obj] = {
            "JobSet": {
                "replicatedJobs": [{"name": "worker", "replicas": 1, "template": {"spec": {"template": template}}}]
            },
            "MPIJob": {"mpiReplicaSpecs": replicas},
            "old TFJob": {"tfReplicaSpecs": replicas},
        }
        job = KINDS[name].new(submission.name, submission.namespace, labels=objects.labels(template), spec=specs[name])
        with self._cluster.performing(Submit(submission.name, submission.work, self._queue)):
            for manifest in [*self._scheduler.pool.scheme.prerequisites(submission), job]:
                self._scheduler.create(manifest)
        if name == "JobSet":  # admitted, it has no controller to give it pods, which the audit would take for a leak
            del self._scheduler.queues[self._queue.name]
        return ForeignJob(self._scheduler, KINDS[name], submission)

    def fill_the_queue(self) -> None:
        """An ordinary Job gets the queue's one GPU."""
        __tracebackhide__ = True
        self._scheduler.run(Work(kind="job", queue=self._queue))

    def _is_served(self, name: str, wanted: bool) -> Condition:
        def holds() -> bool:
            found = self._cluster.api.get(CRD, name)
            return objects.is_true(found, "Established") if wanted else not found

        return self._cluster.condition(f"CRD {name} is {'served' if wanted else 'gone'}", holds)
