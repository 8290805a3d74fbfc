"""The scale check's load: many stand-in nodes, more work than they can hold, and how fast it is scheduled."""

import contextlib
import itertools
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.cache import Change
from gpu_conformance.kube.kinds import POD
from gpu_conformance.kube.scope import is_rejection
from gpu_conformance.kube.waits import Condition, Seen, eventually, step
from gpu_conformance.model import operations
from gpu_conformance.model.features import Feature
from gpu_conformance.model.violations import unmet
from gpu_conformance.model.work import Queue, Work
from gpu_conformance.progress import say
from gpu_conformance.rules.charges import workload_of
from gpu_conformance.traffic.fleet import Countdown, Fleet, count_down, stand_in_nodes
from gpu_conformance.traffic.queues import usage_agrees
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.threads import for_each
from gpu_conformance.traffic.workload import Workload

QUEUES = 4
_GANGS_AND_LARGE = [Work(pods=4, gang=True), Work(gpus=4), Work(pods=2, gang=True), Work(gpus=2), Work(gpus=2)]
MIX = [Work()] * 8 + _GANGS_AND_LARGE + [Work()] * 3
"""These twenty pods ask for 25 GPUs. A gang's pods take one each, so that a gang within its quota also fits."""


def planned(pods: int, queues: Sequence[Queue | None], *, gangs: bool) -> Iterator[Work]:
    """Yields work with exactly this many pods. The queues take turns, each with one whole mix."""
    for queue, work in itertools.cycle(itertools.product(queues, MIX)):
        if pods <= 0:
            return
        size = min(work.pods, pods)
        yield from [replace(work, pods=size, queue=queue)] if gangs else [Work(gpus=work.gpus, queue=queue)] * size
        pods -= work.pods


def percentile(values: Sequence[float], percent: int) -> float:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]  # the nearest rank


class Backlog:
    """Times each pod from just before its request is sent until the event that shows it bound."""

    def __init__(self, scheduler: Scheduler, fleet: Fleet) -> None:
        self._scheduler, self._fleet, self._component = scheduler, fleet, scheduler.component
        self._api, self._cache = scheduler.scope.cluster.api, scheduler.scope.cluster.cache
        self._present: dict[str, Workload] = {}
        self._sent: dict[str, float] = {}
        self._bound: dict[str, float] = {}
        self._has_run: set[str] = set()
        self._held: dict[str, float] = {}
        self._alive: set[str] = set()
        self._done: list[Workload] = []  # all their pods have run, and they are not yet deleted
        self._gpus_done = self._gpus_to_run = 0
        self._in_use = self._seconds_to_submit = 0.0

    @contextlib.contextmanager
    def submitted(self, pods: int) -> Iterator[None]:
        """Sends the work as fast as the API server takes it. What is left when the block ends is deleted."""
        queues = self._working_queues()
        with self._cache.listening(self._on_change):
            try:
                with step(f"submit {pods} pods"):
                    plan = planned(pods, queues, gangs=Feature.GANG in self._component.features)
                    workloads, start = [*map(self._prepare, plan)], time.monotonic()
                    self._gpus_to_run = sum(workload.work.pods * workload.work.gpus for workload in workloads)
                    for_each(self._send, workloads)
                    self._seconds_to_submit = time.monotonic() - start
                yield
            finally:
                self._delete(list(self._present.values()))
                count_down("the backlog is gone", self._cache, lambda: len(self._alive), self._state)

    def settle(self) -> None:
        """Waits until no GPU is free, no pod waits, or the scheduler has bound nothing for as long as it may take."""
        unbound = Countdown(lambda: len(self._sent) - len(self._bound))

        def look() -> Seen:
            with self._cache.changed:
                is_done = self._in_use >= self._fleet.gpus or not unbound.left()
                return Seen(is_done or unbound.seconds_stuck() > self._cache.limits.react)

        eventually(Condition("the scheduler has bound what it can", self._cache, look, polls=True), math.inf)
        if not self._bound:
            raise unmet("backlog", self._component.name, "pods of the backlog are bound", self._state())
        count_down("the bound pods run", self._cache, lambda: len(self._held.keys() - self._has_run), self._state)

    @property
    def reports_true_usage(self) -> Condition:
        return replace(usage_agrees(self._scheduler.admin, self._scheduler.workloads), polls=True)

    def figures(self) -> dict[str, float]:
        """Measures the pods bound so far. Call it before any GPU is freed, so that it times only the scheduler."""
        with self._cache.changed:
            waits = [at - self._sent[name] for name, at in self._bound.items()]
            figures = {
                "nodes": len(self._fleet.nodes),
                "pods": len(self._sent),
                "pods_submitted_per_second": len(self._sent) / self._seconds_to_submit,
                "pods_bound_per_second": len(waits) / (max(self._bound.values()) - min(self._sent.values())),
                "seconds_to_bind_p50": percentile(waits, 50),
                "seconds_to_bind_p99": percentile(waits, 99),
            }
            if len(self._bound) < len(self._sent):
                figures["gpu_share_in_use"] = self._in_use / self._fleet.gpus
        figures = {name: round(value, 4) for name, value in figures.items()}
        say("; ".join(f"{name} {value:g}" for name, value in figures.items()))  # what follows can take far longer
        return figures

    def drain(self) -> None:
        while self._present:
            count_down("the freed GPUs go to waiting work", self._cache, self._until_next_wave, self._state)
            with self._cache.changed:
                wave, self._done, self._gpus_done = self._done, [], 0
            self._delete(wave)
            self._component.trigger_requeue(self._scheduler.scope)

    def _until_next_wave(self) -> int:
        """A wave frees a tenth of the fleet, which is less than one queue can hold, or else all that is left."""
        missing = min(self._gpus_to_run, math.ceil(self._fleet.gpus / 10) - self._gpus_done)
        # A deleted pod that goes counts as progress: Kueue releases a whole wave before it admits much more.
        return missing + len(self._alive) if missing > 0 else 0

    def _working_queues(self) -> list[Queue | None]:
        """Splits the fleet equally. A pod on the newest node shows that the scheduler knows the node and the queue."""
        scheduler, queues = self._scheduler, list[Queue | None]([None])
        if Feature.QUOTA in self._component.features:
            queues = [scheduler.queue(self._fleet.gpus // QUEUES) for _ in range(QUEUES)]
        for queue in queues:
            probe = scheduler.submit(Work(name="probe", queue=queue, nodes=self._fleet.nodes[-1:]))
            eventually(probe.is_running, self._cache.limits.timer)
            probe.delete()
        return queues

    def _prepare(self, work: Work) -> Workload:
        submission = self._scheduler.submitter.prepare(replace(work, selector=self._fleet.selector, pin_to_pool=False))
        del submission.template["spec"]["activeDeadlineSeconds"]  # a slow machine takes longer than that
        workload = Workload(self._component, self._scheduler.scope, submission)
        self._scheduler.workloads.append(workload)
        return workload

    def _send(self, workload: Workload) -> None:
        """Bypasses the scope, which would keep a copy of each pod and delete them one at a time."""
        self._present[workload.name] = workload
        submit = operations.Submit(workload.name, workload.work, workload.submission.queue)
        self._scheduler.scope.cluster.record(submit, "", "")
        for manifest in self._scheduler.submitter.manifests(workload.submission):
            manifest["metadata"]["labels"] = objects.labels(manifest) | self._scheduler.scope.labels
            if manifest["kind"] == POD.name:
                self._sent[objects.name(manifest)] = time.monotonic()
            try:
                made = self._api.create(manifest)
            except ApiError as error:
                if not is_rejection(error):
                    raise
                raise unmet("accepted", workload.name, f"{workload} is accepted", error.message) from None
            metadata = {key: made["metadata"][key] for key in ("name", "namespace", "uid")}  # enough to delete it
            workload.objects.append({"apiVersion": made["apiVersion"], "kind": made["kind"], "metadata": metadata})

    def _delete(self, workloads: list[Workload]) -> None:
        def delete(workload: Workload) -> None:
            self._scheduler.scope.cluster.record(operations.Delete(workload.name), "", "")
            # No grace: a stand-in node frees the GPUs on the same event as the scheduler, and it saves two requests.
            for obj in [*reversed(workload.objects), *workload.companions]:
                self._api.delete(obj, grace_seconds=0)
            del self._present[workload.name]

        with step(f"delete {len(workloads)} workloads"):
            for_each(delete, workloads)

    def _on_change(self, change: Change) -> None:
        pod = change.obj
        if change.kind != POD or (name := objects.name(pod)) not in self._sent:
            return
        (self._alive.add if change.new else self._alive.discard)(name)
        if objects.node_of(pod):
            self._bound.setdefault(name, time.monotonic())
        if objects.phase(pod) == "Running" and name not in self._has_run:
            self._has_run.add(name)
            workload = self._present.get(workload_of(pod))
            if workload and all(f"{workload.name}-{index}" in self._has_run for index in range(workload.work.pods)):
                self._done.append(workload)
                self._gpus_done += workload.work.pods * workload.work.gpus
                self._gpus_to_run -= workload.work.pods * workload.work.gpus
        if not (change.new and objects.occupies_node(pod)):
            self._in_use -= self._held.pop(name, 0)
        elif name not in self._held:
            self._held[name] = objects.pod_request(pod, self._scheduler.pool.scheme.resource)
            self._in_use += self._held[name]

    def _state(self) -> str:
        with self._cache.changed:
            pods = [self._cache.get(POD, name, self._scheduler.scope.namespace) for name in sorted(self._alive)]
            stuck = [pod for pod in pods if pod and (objects.phase(pod) != "Running" or objects.is_deleting(pod))]
            lost = sorted(self._sent.keys() - self._alive - self._has_run)
            counts = f"{len(self._has_run)} of {len(self._sent)} pods have run, {len(self._alive)} exist"
            lines = [f"{counts}, and {self._in_use:g} of {self._fleet.gpus} GPUs are in use"]
            lines += map(describe.pod_line, stuck[:8])
            lines += [f"pod {name} was deleted before it ran" for name in lost[:8]]
            if stuck and (first := self._present.get(workload_of(stuck[0]))) and first.refusal:
                lines.append(f"{self._component.name} says: {first.refusal}")
        return "\n".join(lines)


@contextlib.contextmanager
def on_new_nodes(scheduler: Scheduler, nodes: int, pods: int) -> Iterator[Backlog]:
    with stand_in_nodes(scheduler, nodes) as fleet, (backlog := Backlog(scheduler, fleet)).submitted(pods):
        yield backlog
