"""Work that was submitted: what is so of it, and what can be expected of it."""

from collections.abc import Callable

from gpu_conformance.adapter.queues import Admission
from gpu_conformance.adapter.registry import devices
from gpu_conformance.adapter.scheduling import Gangs, Scheduling
from gpu_conformance.jobkinds.kind import template_of
from gpu_conformance.jobkinds.known import kind_of
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.kinds import NODE, POD, Obj
from gpu_conformance.kube.scope import Scope
from gpu_conformance.kube.waits import Condition, Seen, no_faults
from gpu_conformance.model.work import WORK, Submission
from gpu_conformance.traffic import metadata


def workload_name(pod: Obj) -> str:
    return objects.labels(pod).get(WORK, "")


class ObservedWorkload:
    """The half of `Workload` that only looks. Its conditions read the cluster each time they are looked at."""

    def __init__(self, component: Scheduling, scope: Scope, submission: Submission) -> None:
        self.submission, self.name, self.work = submission, submission.name, submission.work
        self.objects: list[Obj] = []
        self.rejection = ""
        """Why the API server would not take it."""
        self.should_be_running = False
        """It was seen to run, and the check has not touched it since."""
        self._component, self._scope = component, scope
        self._cluster, self._cache = scope.cluster, scope.cluster.cache

    def __str__(self) -> str:
        return self.work.title(self.name)

    @property
    def pods(self) -> list[Obj]:
        pods = self._cache.lookup(POD, workload_name, self.name)
        return sorted((pod for pod in pods if objects.namespace(pod) == self._scope.namespace), key=objects.name)

    @property
    def running(self) -> list[Obj]:
        return [pod for pod in self.pods if objects.phase(pod) == "Running" and not objects.is_deleting(pod)]

    @property
    def placed(self) -> list[Obj]:
        """Bound, started or not, and not on their way out."""
        return [pod for pod in self._bound if not objects.is_deleting(pod)]

    @property
    def nodes(self) -> list[str]:
        """Where its running pods are."""
        return [objects.node_of(pod) for pod in self.running]

    @property
    def cards(self) -> list[str]:
        """Those that its scheduler has chosen for the running pods, where it chooses cards."""
        nodes = [self._cache.get(NODE, objects.node_of(pod)) for pod in self.running]
        held = [each for pod, node in zip(self.running, nodes, strict=True) for each in devices().holdings(pod, node)]
        return [card for each in held for card in each.shares]

    @property
    def refusal(self) -> str:
        """The component's own reason for not running it, or the empty string."""
        return self.rejection or self._component.refusal(self._cache, self.submission, self.pods)

    @property
    def companions(self) -> list[Obj]:
        return self._component.companions(self.submission) if isinstance(self._component, Gangs) else []

    @property
    def flavors(self) -> list[str]:
        """Those that it was admitted to."""
        return (
            self._component.flavors_of(self._cache, self.submission) if isinstance(self._component, Admission) else []
        )

    @property
    def is_running(self) -> Condition:
        return self._expect("is_running", "runs", lambda: len(self.running) == self.work.pods, self._can_never_run)

    @property
    def is_admitted_by_node(self) -> Condition:
        """Its pods are bound, and their kubelets have found the GPUs for them. They need not have started."""

        def holds() -> bool:
            return sum(bool(objects.dig(pod, "status", "startTime")) for pod in self._bound) == self.work.pods

        return self._expect("is_admitted_by_node", "is bound, and admitted by its node", holds, self._can_never_run)

    def runs(self, count: int) -> Condition:
        """Exactly this many of its pods are bound, and they run."""
        what = f"has exactly {count} pods running"
        return self._expect("runs", what, lambda: len(self.running) == len(self._bound) == count)

    def has_pods(self, count: int) -> Condition:
        """Exactly this many exist, bound or not, and have not finished."""

        def holds() -> bool:
            return sum(not objects.is_finished(pod) for pod in self.pods) == count

        return self._expect("has_pods", f"has exactly {count} pods", holds)

    @property
    def is_refused(self) -> Condition:
        """The component has seen it, and has rejected it or says that it, or a pod of it, must wait."""
        return self._expect("is_refused", "is refused", lambda: bool(self.refusal), self._is_all_placed)

    def is_refused_for(self, reason: str) -> Condition:
        return self._expect("is_refused_for", f"is refused with {reason!r}", lambda: reason in self.refusal)

    @property
    def is_rejected(self) -> Condition:
        """The API server or a webhook would not take it. Work that is accepted and then waits is not rejected."""
        return self._expect(
            "is_rejected", "is rejected when it is submitted", lambda: bool(self.rejection), lambda: True
        )

    @property
    def holds_no_gpus(self) -> Condition:
        return self._expect("holds_no_gpus", "holds no GPUs", lambda: not self._bound)

    @property
    def is_unassigned(self) -> Condition:
        """It holds no GPUs, and no pod of it is on its way to a node."""
        what = "holds no GPUs and is promised none"
        return self._expect("is_unassigned", what, lambda: not self._bound and not any(map(self._promised, self.pods)))

    @property
    def is_finished(self) -> Condition:
        wanted = "Failed" if self.work.exit_code else "Succeeded"
        phases = [wanted] * (self.work.completions or self.work.pods)
        return self._expect("is_finished", f"has {wanted.lower()}", lambda: [*map(objects.phase, self.pods)] == phases)

    @property
    def has_failed(self) -> Condition:
        return self._expect("has_failed", "has failed", lambda: "Failed" in map(objects.phase, self.pods))

    def has_a_pod_running(self, gpus: int) -> Condition:
        def holds() -> bool:
            return any(objects.pod_request(pod, self.submission.context.resource) == gpus for pod in self.running)

        return self._expect("has_a_pod_running", f"runs a pod of {gpus} GPUs", holds)

    @property
    def is_gone(self) -> Condition:
        return self._expect("is_gone", "has no pods left", lambda: not self.pods)

    @property
    def is_terminating(self) -> Condition:
        def holds() -> bool:
            return bool(self._bound) and all(map(objects.is_deleting, self._bound))

        return self._expect("is_terminating", "is Terminating", holds)

    def stays_as_it_is(self) -> Condition:
        """The very pods that run now still run."""
        now = {objects.uid(pod) for pod in self.running}
        what = "keeps its running pods"
        return self._expect("stays_as_it_is", what, lambda: bool(now) and now <= set(map(objects.uid, self.running)))

    @property
    def has_left_no_trace(self) -> Condition:
        def traces() -> list[str]:
            own, records = set(map(objects.uid, self.objects)), self._component.records(self._cache, self.submission)
            return [f"{objects.title(each)} remains" for each in records if objects.uid(each) not in own]

        return self._find_none("has_left_no_trace", f"has no record of {self}", traces)

    @property
    def has_correct_status(self) -> Condition:
        return self._find_none("status", f"keeps a status of {self} that agrees with its pods", self.status_errors)

    def status_errors(self) -> list[str]:
        """None while a pod of it is Terminating, because then it is not at rest."""
        pods = self.pods
        is_at_rest = pods and not any(map(objects.is_deleting, pods))
        return self._component.status_errors(self._cache, self.submission, pods) if is_at_rest else []

    @property
    def has_correct_metadata(self) -> Condition:
        """What the component wrote on and about its pods matches where they are."""
        templates = [template_of(self.submission, is_leader=each) for each in (False, True)]

        def errors() -> list[str]:
            return [
                f"pod {objects.name(pod)}: {each}"
                for pod in self.running
                for each in (
                    *self._component.metadata_errors(self._cache, self.submission, pod),
                    *min((metadata.errors(pod, each, self._cluster.gpu_nodes()) for each in templates), key=len),
                )
            ]

        what = f"describes {self} truly"
        return self._find_none("has_correct_metadata", what, lambda: errors() if self.running else [self._state()])

    @property
    def _bound(self) -> list[Obj]:
        return [pod for pod in self.pods if objects.occupies_node(pod)]

    def _promised(self, pod: Obj) -> str:
        """The node that an unbound pod is on its way to."""
        return "" if objects.node_of(pod) else self._component.placement(self._cache, pod)

    def _is_all_placed(self) -> bool:
        placed = [pod for pod in self.pods if self._component.placement(self._cache, pod)]
        return not kind_of(self.work).surges and len(placed) >= self.work.pods

    def _can_never_run(self) -> bool:
        has_ended = not kind_of(self.work).replaces_pods and any(map(objects.is_finished, self.pods))
        return bool(self.rejection) or has_ended

    def _expect(self, rule: str, what: str, holds: Callable[[], bool], never: Callable[[], bool] = bool) -> Condition:
        def look() -> Seen:
            return Seen(True) if holds() else Seen(False, self._state(), never())

        return Condition(f"{self} {what}", self._cache, look).named(rule, self.name)

    def _find_none(self, rule: str, what: str, errors: Callable[[], list[str]]) -> Condition:
        return no_faults(f"{self._component.name} {what}", self._cache, errors).named(rule, self.name)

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
