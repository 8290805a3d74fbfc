"""An AdmissionCheck for which the test acts as the controller that would provision nodes or ask for approval."""

from datetime import UTC, datetime
from typing import Literal, Protocol

from gpu_conformance.components.kueue.kinds import ADMISSION_CHECK, CLUSTER_QUEUE, workloads_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.scope import Scope
from gpu_conformance.kube.waits import Condition, Seen, eventually, no_errors
from gpu_conformance.model.operations import Patch
from gpu_conformance.model.work import Queue


class Named(Protocol):
    name: str


class AdmissionCheck:
    def __init__(self, scope: Scope, queue: Queue) -> None:
        self._scope, self._cluster, self._name = scope, scope.cluster, scope.name("check")
        made = scope.create(ADMISSION_CHECK.new(self._name, spec={"controllerName": "gpu-conformance.io/check"}))
        active = {"type": "Active", "status": "True", "reason": "Active", "message": "", **_now()}
        self._cluster.api.patch(made, {"status": {"conditions": [active]}}, "status")
        change = {"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": self._name}]}}}
        with self._cluster.performing(Patch(f"ClusterQueue {queue.name}", change)):
            patched = self._cluster.api.patch(CLUSTER_QUEUE.new(queue.name), change)
            eventually(self._is_active(queue, objects.dig(patched, "metadata", "generation")))

    def is_awaited_by(self, work: Named) -> Condition:
        """Holds while the work has its quota and is not admitted."""

        def look() -> Seen:
            found = self._workload(work)
            says = {name: objects.is_true(found, name) for name in ("QuotaReserved", "Admitted")}
            checks = objects.dig(found, "status", "admissionChecks", default=())
            state = next((check.get("state") for check in checks if check["name"] == self._name), None)
            return Seen([*says.values(), state] == [True, False, "Pending"], f"{says}, and the check is {state}")

        waits = Condition(f"{work} has its quota, and waits for the admission check", self._cluster.cache, look)
        return waits.named("awaits_admission_check", work.name)

    def answer(self, work: Named, state: Literal["Ready", "Retry", "Rejected"], *, after: int | None = None) -> None:
        """`after` asks for a retry in so many seconds."""
        entry = {"name": self._name, "state": state, "message": "", **_now()}
        change = {"status": {"admissionChecks": [entry | ({"requeueAfterSeconds": after} if after else {})]}}
        with self._cluster.performing(Patch(f"the Workload of {work.name}", {"admissionCheck": state})):
            self._cluster.api.patch(self._workload(work), change, "status")

    def _is_active(self, queue: Queue, generation: int) -> Condition:
        def errors() -> list[str]:
            active = objects.condition(self._cluster.cache.get(CLUSTER_QUEUE, queue.name), "Active")
            is_ready = (active.get("status"), active.get("observedGeneration")) == ("True", generation)
            return [] if is_ready else [objects.condition_text(active)]

        return no_errors(f"queue {queue.name} is active with its admission check", self._cluster.cache, errors)

    def _workload(self, work: Named) -> Obj:
        return next(iter(workloads_of(self._cluster.cache, self._scope.namespace, work.name)), {})


def _now() -> dict[str, str]:
    return {"lastTransitionTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}
