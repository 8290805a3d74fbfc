"""Work that was submitted, and what can be done to it."""

import re
from dataclasses import replace

from gpu_conformance.adapter.queues import Queues
from gpu_conformance.errors import BadInput, CannotRun
from gpu_conformance.hardware import nvidia_smi
from gpu_conformance.jobkinds.known import kind_of
from gpu_conformance.kube import kinds, objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.scope import end_pod, rejection_of
from gpu_conformance.kube.waits import eventually, no_faults
from gpu_conformance.model import operations
from gpu_conformance.model.features import Ability
from gpu_conformance.model.script import EXIT_CODE
from gpu_conformance.model.work import Queue
from gpu_conformance.traffic.observed import ObservedWorkload


class Workload(ObservedWorkload):
    def delete(self, *, trigger_requeue: bool = True, wait: bool = True) -> None:
        """Deletes it, and waits until it is gone or, if it stays so, Terminating.

        `trigger_requeue=False` leaves out the help that some schedulers need to look at waiting pods again.
        """
        __tracebackhide__ = True
        self.should_be_running = False
        with self._cluster.performing(operations.Delete(self.name)):
            for obj in reversed(self.objects):
                if obj["kind"] != "PodGroup":  # without it, a scheduler would lose track of Terminating pods
                    self._scope.delete(obj)
            for companion in self.companions:
                self._cluster.api.delete(companion)
            if wait:
                eventually(self.is_terminating if self.work.stays_terminating else self.is_gone)
        if trigger_requeue and wait:
            self._component.trigger_requeue(self._scope)

    def orphan(self) -> None:
        """Deletes its job with `--cascade=orphan`, and then its pods."""
        __tracebackhide__ = True
        api, job, self.should_be_running = self._cluster.api, self.objects[-1], False
        with self._cluster.performing(operations.Orphan(self.name)):
            api.delete(job, cascade="Orphan")
            has_gone = self._cluster.condition(
                f"{objects.title(job)} has gone",
                lambda: not api.get(kinds.kind_of(job), self.name, self._scope.namespace),
            )
            eventually(has_gone)
            for pod in self.pods:
                api.delete(pod)

    def force_delete(self) -> None:
        """Ends the pods that stay Terminating."""
        __tracebackhide__ = True
        with self._cluster.performing(operations.ForceDelete(self.name)):
            for pod in self.pods:
                end_pod(self._cluster.api, pod)
            eventually(self.is_gone)
        self._component.trigger_requeue(self._scope)

    def lose_a_pod(self, wait: bool = True) -> str:
        """Deletes one running pod, and returns its name. With `wait`, it returns only once the pod has gone."""
        __tracebackhide__ = True
        self.remove(pod := self.running[0])
        uid = objects.uid(pod)
        if wait:
            eventually(self._expect("lose_a_pod", "has lost a pod", lambda: uid not in map(objects.uid, self._bound)))
        return objects.name(pod)

    def remove(self, pod: Obj, grace_seconds: int | None = None) -> None:
        self.should_be_running = False
        with self._cluster.performing(operations.DeletePod(objects.name(pod), self.name)):
            self._cluster.api.delete(pod, grace_seconds)

    def end(self, pod: Obj, exit_code: int = 0) -> None:
        """Makes one running pod succeed or fail, and waits until it has."""
        __tracebackhide__ = True
        if not self.work.ends_on_request:
            raise BadInput("only a pod of Work(ends_on_request=True) can be made to end")
        self.should_be_running, uid = False, objects.uid(pod)
        with self._cluster.performing(operations.EndPod(objects.name(pod), self.name, exit_code)):
            self._cluster.api.patch(pod, {"metadata": {"annotations": {EXIT_CODE: str(exit_code)}}})
            has_ended = self._expect("end", "has a pod less", lambda: uid not in map(objects.uid, self._bound))
            eventually(has_ended, self._cluster.limits.timer)  # a real kubelet may show the annotation a minute late

    def scale(self, pods: int) -> None:
        if not (resized := kind_of(self.work).resized):
            raise BadInput(f"a {self.work.kind} cannot be scaled")
        job, work = self.objects[-1], replace(self.work, pods=pods)
        live = self._cluster.api.get(kinds.kind_of(job), self.name, self._scope.namespace) or job
        change = resized(replace(self.submission, work=work), live)
        with self._cluster.performing(operations.Scale(self.name, pods)):
            self._cluster.api.patch(job, {"spec": change})
        self.work, self.should_be_running = work, False

    def suspend(self) -> None:
        self._set_suspended(operations.Suspend(self.name), on=True)

    def resume(self) -> None:
        self._set_suspended(operations.Resume(self.name), on=False)

    def relabel(self, queue: Queue | None) -> str:
        """Makes the job name another queue, or none. Returns the component's reason if it refuses."""
        if not isinstance(component := self._component, Queues):
            raise CannotRun(f"{component.name} has no queues")
        change, moves = component.queue_naming(self.submission, queue), not self._bound
        with self._cluster.performing(operations.Relabel(self.name, queue, moves)) as attempt:
            attempt.refusal = rejection_of(lambda: self._cluster.api.patch(self.objects[-1], change))
        if moves and not attempt.refusal:
            self.submission = replace(self.submission, queue=queue)
        return attempt.refusal

    def retired(self) -> "Workload":
        """The same work with no pods, for when its name goes to other work."""
        return Workload(self._component, self._scope, replace(self.submission, name=f"former-{self.name}"))

    def log(self, pod: Obj, container: str = "main") -> str:
        return self._cluster.api.log(pod, container)

    def devices(self) -> dict[str, list[str]]:
        """With the command `SHOW_CARDS`, on a real kubelet: the cards of each container, by `pod/container`."""
        __tracebackhide__ = True
        seen: dict[str, list[str]] = {}
        counts_variable = not self._cluster.can(Ability.REAL_GPUS) and not self.work.env

        def silent() -> list[str]:
            missing = []
            for pod in self.running:
                for container in pod["spec"]["containers"]:
                    key = f"{objects.name(pod)}/{container['name']}"
                    log = self.log(pod, container["name"])
                    seen[key] = nvidia_smi.visible_cards(log, counts_variable=counts_variable)
                    missing += [] if re.search(r"^cards:.*\n", log, re.M) else [f"{key} has not printed its cards"]
            return missing

        eventually(no_faults(f"{self} prints its devices", self._cache, silent, polls=True))
        return seen

    def _set_suspended(self, operation: operations.Operation, *, on: bool) -> None:
        self.should_be_running = False
        with self._cluster.performing(operation):
            for obj, change in self._component.suspension(self._cache, self.submission, self.objects[-1], on):
                self._cluster.api.patch(obj, change)
