"""Work that was submitted: what can be expected of it, and what can be done to it."""

import re
from collections.abc import Callable
from dataclasses import replace

from gpu_conformance.cluster import describe, objects
from gpu_conformance.cluster.kinds import POD, Obj
from gpu_conformance.cluster.scope import Scope, end_pod
from gpu_conformance.cluster.waits import Condition, Seen, eventually, no_faults, step
from gpu_conformance.components.base import Scheduling
from gpu_conformance.workloads.work import WORK, Submission


def workload_name(pod: Obj) -> str:
    return objects.labels(pod).get(WORK, "")


class Workload:
    """Its conditions read the cluster each time they are looked at."""

    def __init__(self, component: Scheduling, scope: Scope, submission: Submission) -> None:
        self.submission, self.name, self.work = submission, submission.name, submission.work
        self.objects: list[Obj] = []
        self.rejection = ""
        """Why the API server would not take it."""
        self.is_disturbed = False
        """Whether the check itself has taken pods away, so that the gang may be incomplete."""
        self._component, self._scope, self._cache = component, scope, scope.cluster.cache

    def __str__(self) -> str:
        work = self.work
        parts = {"a share of {}": work.share, "{} MiB": work.memory, "{}% of cores": work.cores}
        asked = ", ".join(text.format(value) for text, value in parts.items() if value is not None)
        each = f" ({asked} of each)" if asked else ""
        return f"{'gang' if work.gang else work.kind} {self.name} of {work.pods} x {work.gpus} GPUs{each}"

    @property
    def pods(self) -> list[Obj]:
        pods = self._cache.lookup(POD, workload_name, self.name)
        return sorted((pod for pod in pods if objects.namespace(pod) == self._scope.namespace), key=objects.name)

    @property
    def running(self) -> list[Obj]:
        return [pod for pod in self.pods if objects.phase(pod) == "Running" and not objects.is_deleting(pod)]

    @property
    def nodes(self) -> list[str]:
        """Where its running pods are."""
        return [objects.node_of(pod) for pod in self.running]

    @property
    def refusal(self) -> str:
        """The component's own reason for not running it, or the empty string."""
        return self.rejection or self._component.refusal(self._cache, self.submission, self.pods)

    @property
    def is_running(self) -> Condition:
        return self._expect("runs", lambda: len(self.running) == self.work.pods, self._can_never_run)

    def runs(self, count: int) -> Condition:
        """Exactly this many of its pods are bound, and they run."""
        return self._expect(f"has exactly {count} pods running", lambda: len(self.running) == len(self._bound) == count)

    @property
    def is_refused(self) -> Condition:
        """The component has seen it, and says that it, or a pod of it, must wait."""
        return self._expect(
            "is refused",
            lambda: bool(self.refusal),
            self._is_all_placed,
        )

    def is_refused_for(self, reason: str) -> Condition:
        return self._expect(f"is refused with {reason!r}", lambda: reason in self.refusal)

    @property
    def holds_no_gpus(self) -> Condition:
        return self._expect("holds no GPUs", lambda: not self._bound)

    @property
    def has_no_place(self) -> Condition:
        """It holds no GPUs, and no pod of it is on its way to a node."""
        return self._expect(
            "holds no GPUs and is promised none", lambda: not self._bound and not any(map(self._promised, self.pods))
        )

    @property
    def is_finished(self) -> Condition:
        wanted = "Failed" if self.work.exit_code else "Succeeded"
        return self._expect(
            f"has {wanted.lower()}", lambda: [*map(objects.phase, self.pods)] == [wanted] * self.work.pods
        )

    @property
    def has_failed(self) -> Condition:
        return self._expect("has failed", lambda: "Failed" in map(objects.phase, self.pods))

    def has_a_pod_running(self, gpus: int) -> Condition:
        return self._expect(f"runs a pod of {gpus} GPUs", lambda: gpus in map(objects.pod_request, self.running))

    @property
    def has_left_no_trace(self) -> Condition:
        def traces() -> list[str]:
            return [f"{objects.title(each)} remains" for each in self._component.records(self._cache, self.submission)]

        return no_faults(f"{self._component.name} has no record of {self}", self._cache, traces)

    @property
    def is_not_called_running(self) -> Condition:
        def claims() -> list[str]:
            said = [(self._component.claims_running(self._cache, pod), pod) for pod in self.pods]
            return [f"{who} says Running, while {describe.pod_line(pod)}" for who, pod in said if who]

        return no_faults(f"{self} is not called running", self._cache, claims)

    @property
    def is_gone(self) -> Condition:
        return self._expect("has no pods left", lambda: not self.pods)

    @property
    def is_terminating(self) -> Condition:
        return self._expect("is Terminating", lambda: bool(self._bound) and all(map(objects.is_deleting, self._bound)))

    def stays_as_it_is(self) -> Condition:
        """The very pods that run now still run."""
        now = {objects.uid(pod) for pod in self.running}
        return self._expect("keeps its running pods", lambda: bool(now) and now <= set(map(objects.uid, self.running)))

    @property
    def is_described_truly(self) -> Condition:
        """What the component wrote on and about its pods matches where they are."""

        def faults() -> list[str]:
            if not self.running:
                return [self._state()]
            check = self._component.misstatements
            return [
                f"pod {objects.name(pod)}: {each}"
                for pod in self.running
                for each in check(self._cache, self.submission, pod)
            ]

        return no_faults(f"{self._component.name} describes {self} truly", self._cache, faults)

    def delete(self, *, remind: bool = True) -> None:
        """Deletes it, and waits until it is gone or, if it lingers, Terminating.

        `remind=False` leaves out the reminder that some schedulers need to look at waiting pods again.
        """
        __tracebackhide__ = True
        self.is_disturbed = True
        with step(f"delete {self}"):
            for obj in reversed(self.objects):
                if obj["kind"] != "PodGroup":  # without it, a scheduler would lose track of Terminating pods
                    self._scope.delete(obj)
            for companion in self._component.companions(self.submission):
                self._scope.cluster.api.delete(companion)
            eventually(self.is_terminating if self.work.lingers else self.is_gone)
            if remind:
                self._component.remind(self._scope)

    def let_go(self) -> None:
        """Ends the pods that linger."""
        __tracebackhide__ = True
        for pod in self.pods:
            end_pod(self._scope.cluster.api, pod)
        eventually(self.is_gone)
        self._component.remind(self._scope)

    def lose_a_pod(self) -> str:
        """Deletes one running pod, and returns its name once it has gone."""
        __tracebackhide__ = True
        self.is_disturbed, pod = True, self.running[0]
        self._scope.cluster.api.delete(pod)
        eventually(self._expect("has lost a pod", lambda: objects.uid(pod) not in map(objects.uid, self._bound)))
        return objects.name(pod)

    def scale(self, pods: int) -> None:
        """For a Deployment or a StatefulSet."""
        with step(f"scale {self} to {pods}"):
            self._scope.cluster.api.patch(self.objects[-1], {"spec": {"replicas": pods}})
            self.work = replace(self.work, pods=pods)

    def log(self, pod: Obj, container: str = "main") -> str:
        return self._scope.cluster.api.log(pod, container)

    def devices(self) -> dict[str, list[str]]:
        """With the command `SHOW_CARDS`, on a real kubelet: the cards of each container, by `pod/container`."""
        __tracebackhide__ = True
        seen: dict[str, list[str]] = {}

        def silent() -> list[str]:
            missing = []
            for pod in self.running:
                for container in pod["spec"]["containers"]:
                    key = f"{objects.name(pod)}/{container['name']}"
                    shown = re.search(r"^cards:(.*)\n", self.log(pod, container["name"]), re.M)
                    seen[key] = [
                        card
                        for card in re.findall(r"[^\s,]+", shown[1] if shown else "")
                        if card not in ("void", "none")
                    ]
                    missing += [] if shown else [f"{key} has not printed its cards"]
            return missing

        eventually(no_faults(f"{self} prints its devices", self._cache, silent, polls=True))
        return seen

    @property
    def _bound(self) -> list[Obj]:
        return [pod for pod in self.pods if objects.occupies_node(pod)]

    def _promised(self, pod: Obj) -> str:
        """The node that an unbound pod is on its way to."""
        return "" if objects.node_of(pod) else self._component.placement(self._cache, pod)

    def _is_all_placed(self) -> bool:
        placed = [pod for pod in self.pods if self._component.placement(self._cache, pod)]
        return self.work.kind != "deployment" and len(placed) >= self.work.pods

    def _can_never_run(self) -> bool:
        return bool(self.rejection) or (self.work.kind == "pod" and any(map(objects.is_finished, self.pods)))

    def _expect(self, what: str, holds: Callable[[], bool], never: Callable[[], bool] = lambda: False) -> Condition:
        return Condition(
            f"{self} {what}", self._cache, lambda: Seen(True) if holds() else Seen(False, self._state(), never())
        )

    def _state(self) -> str:
        pods = self.pods
        lines = [describe.pod_line(pod) for pod in pods[:8]] or ["it has no pods"]
        lines += [f"and {len(pods) - 8} more pods"] if len(pods) > 8 else []
        lines += [
            f"{self._component.name} has chosen node {node} for pod {objects.name(pod)}, and has not bound it"
            for pod in pods[:8]
            if (node := self._promised(pod))
        ]
        refusal = self.refusal
        if refusal and not any(refusal in line for line in lines):
            lines.append(f"{self._component.name} says: {refusal}")
        return "\n".join(lines)
