"""Kinds of job from other projects, as far as Kueue sees them: a CRD with no controller."""

from dataclasses import dataclass

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.kinds import CRD, Kind, Obj, define
from gpu_conformance.cluster.waits import Condition, eventually, no_faults
from gpu_conformance.components import kueue
from gpu_conformance.limits import limits
from gpu_conformance.trial import Trial
from gpu_conformance.workloads.scheduler import Scheduler
from gpu_conformance.workloads.work import Work

JOBSET = define("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets")
MPI_JOB = define("kubeflow.org/v2beta1", "MPIJob", "mpijobs")
OLD_TF_JOB = define("kubeflow.org/v1beta2", "TFJob", "tfjobs")


@dataclass(frozen=True)
class ForeignJob:
    scheduler: Scheduler
    kind: Kind
    name: str

    def _state(self) -> tuple[list[Obj], bool]:
        cache, namespace = self.scheduler.scope.cluster.cache, self.scheduler.scope.namespace
        job = self.scheduler.scope.cluster.api.get(self.kind, self.name, namespace)
        suspended = objects.dig(job, "spec", "suspend") or objects.dig(job, "spec", "runPolicy", "suspend")
        return kueue.workloads_of(cache, namespace, self.name), bool(suspended)

    @property
    def is_admitted(self) -> Condition:
        def faults() -> list[str]:
            workloads, suspended = self._state()
            admitted = any(objects.is_true(each, "Admitted") for each in workloads)
            return [] if admitted and not suspended else [f"it has {len(workloads)} Workloads; suspended: {suspended}"]

        return no_faults(
            f"{self.kind.name} {self.name} is admitted", self.scheduler.scope.cluster.cache, faults, polls=True
        )

    @property
    def is_left_alone(self) -> Condition:
        def faults() -> list[str]:
            workloads, suspended = self._state()
            return [f"it has {len(workloads)} Workloads; suspended: {suspended}"] if workloads or suspended else []

        return no_faults(
            f"{self.kind.name} {self.name} is left alone", self.scheduler.scope.cluster.cache, faults, polls=True
        )


class ForeignJobs:
    def __init__(self, trial: Trial, scheduler: Scheduler) -> None:
        self._trial, self._scheduler = trial, scheduler
        self.discovery_seconds = 2 * limits().timer
        """Kueue looks for a missing CRD less and less often, and in the end every two minutes."""

    def install(self, kind: Kind) -> None:
        """The CRD stays, because Kueue's watch on a kind cannot be stopped."""
        __tracebackhide__ = True
        cluster = self._scheduler.scope.cluster
        group, version = kind.api_version.split("/")
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind.name, "plural": kind.plural}}
        name = f"{kind.plural}.{group}"
        if cluster.api.get(CRD, name) and kind == JOBSET:
            # An earlier run on a kept cluster left it, so this Kueue must first be made to forget it.
            cluster.api.delete(CRD.new(name))
            eventually(self._is_served(name, False))
            self._trial.restart()
        cluster.api.apply(CRD.new(name, spec=spec | {"versions": [served]}))
        eventually(self._is_served(name, True))

    def submit(self, kind: Kind) -> ForeignJob:
        """One pod's worth, in a queue of one GPU."""
        __tracebackhide__ = True
        self._queue = self._scheduler.queue(quota=1)
        submission = self._scheduler.prepare(Work(kind="job", queue=self._queue))
        template, replicas = submission.template, {"Worker": {"replicas": 1, "template": submission.template}}
        specs: dict[Kind, Obj] = {
            JOBSET: {
                "replicatedJobs": [{"name": "worker", "replicas": 1, "template": {"spec": {"template": template}}}]
            },
            MPI_JOB: {"mpiReplicaSpecs": replicas},
            OLD_TF_JOB: {"tfReplicaSpecs": replicas},
        }
        labels = {f"{kueue.PREFIX}queue-name": self._queue.name}
        self._scheduler.create(kind.new(submission.name, submission.namespace, labels=labels, spec=specs[kind]))
        if kind == JOBSET:  # admitted, it has no controller to give it pods, which the audit would take for a leak
            del self._scheduler.queues[self._queue.name]
        return ForeignJob(self._scheduler, kind, submission.name)

    def fill_the_queue(self) -> None:
        """An ordinary Job gets the queue's one GPU."""
        __tracebackhide__ = True
        self._scheduler.run(Work(kind="job", queue=self._queue))

    def _is_served(self, name: str, wanted: bool) -> Condition:
        cluster = self._scheduler.scope.cluster

        def faults() -> list[str]:
            found = cluster.api.get(CRD, name)
            return [] if (objects.is_true(found, "Established") if wanted else not found) else ["not yet"]

        return no_faults(f"CRD {name} is {'served' if wanted else 'gone'}", cluster.cache, faults, polls=True)
