"""The two ways to play a scenario on Kueue: through the harness, and as a shell script of kubectl commands."""

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Protocol, Self

from benchmarks.ratios import require_success
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.harness.recorder import Recorder
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.waits import Observer, eventually, observed
from gpu_conformance.model.work import WORK, Queue, Submission, Work
from gpu_conformance.sources import tools
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.workload import Workload


class Player(Protocol):
    def queue(self, quota: int) -> Queue: ...

    def run(self, name: str, work: Work) -> None: ...

    def find_no_node(self, name: str, work: Work) -> None: ...

    def find_no_quota(self, name: str, gang: Work) -> None: ...

    def await_running(self, name: str) -> None: ...

    def delete(self, name: str) -> None: ...


class HarnessPlayer:
    def __init__(self, installation: Installation) -> None:
        self._recorder = Recorder(installation.cluster, installation.component)
        self._scheduler = installation.scheduler(cluster=replace(installation.cluster, record=self._recorder.record))
        self.pool = self._scheduler.pool
        self._workloads: dict[str, Workload] = {}

    @contextlib.contextmanager
    def playing(self) -> Iterator[Self]:
        """With the invariants on, which the script does without."""
        with self._recorder.listening(), observed(Observer(abort=self._recorder.abort)):
            yield self
        self._scheduler.scope.clear()

    def queue(self, quota: int) -> Queue:
        return self._scheduler.queue(quota)

    def run(self, name: str, work: Work) -> None:
        self._workloads[name] = self._scheduler.run(work)

    def find_no_node(self, name: str, work: Work) -> None:
        workload = self._workloads[name] = self._scheduler.submit(work)
        eventually(workload.is_refused & workload.holds_no_gpus)

    def find_no_quota(self, name: str, gang: Work) -> None:
        self.find_no_node(name, gang)

    def await_running(self, name: str) -> None:
        eventually(self._workloads[name].is_running)

    def delete(self, name: str) -> None:
        self._workloads[name].delete()


class ScriptPlayer:
    """Writes the script and its manifests first, so that only kubectl is timed.

    The script has no sleep, makes one call for each step, and skips the download of the API's schema.
    """

    def __init__(self, scheduler: Scheduler, folder: Path) -> None:
        self._scheduler, self._component, self._folder = scheduler, scheduler.component, folder
        self._lines = [
            f'k() {{ "$KUBECTL" --cache-dir=cache --namespace={scheduler.scope.namespace} "$@"; }}',
            # `kubectl wait --for=create` would look only twice a second.
            'soon() { for _ in $(seq 200); do "$@" && return; done; return 1; }',
        ]
        self._submissions: dict[str, Submission] = {}
        self._work: dict[str, list[Obj]] = {}
        self._queues: list[Obj] = []

    def queue(self, quota: int) -> Queue:
        queue = self._scheduler.queue(quota, create=False)
        manifests = self._component.queue_manifests(queue, self._scheduler.admin.context)
        self._apply(new := [each for each in manifests if each not in self._queues])
        self._queues += new
        self._lines.append(f"k wait --for=condition=Active clusterqueue/{queue.name} localqueue/{queue.name}")
        return queue

    def run(self, name: str, work: Work) -> None:
        self._submit(name, work)
        self.await_running(name)

    def find_no_node(self, name: str, work: Work) -> None:
        self._submit(name, work)
        reason = '{.status.conditions[?(@.type=="PodScheduled")].reason}'
        self._lines.append(f"k wait --for='jsonpath={reason}=Unschedulable' {self._pods(name)}")

    def find_no_quota(self, name: str, gang: Work) -> None:
        self._submit(name, gang)
        self._lines += [
            f"soon k wait --for=condition=QuotaReserved=False workload/{self._submissions[name].name}",
            f"nodes=$(k get {self._pods(name)} --output='jsonpath={{..nodeName}}'); test -z \"$nodes\"",
        ]

    def await_running(self, name: str) -> None:
        self._lines.append(f"k wait --for=condition=Ready {self._pods(name)}")

    def delete(self, name: str) -> None:
        self._delete(self._work.pop(name), "--grace-period=1")

    def seconds_to_play(self) -> float:
        """Like the harness, it ends once the pods are gone and the queues' deletion has been asked for."""
        self._delete([obj for manifests in self._work.values() for obj in manifests], "--grace-period=1")
        self._delete(self._queues[::-1], "--wait=false")
        env = {"KUBECTL": str(tools.client("kubectl")), "KUBECONFIG": str(self._scheduler.scope.cluster.kubeconfig)}
        command, start = ["sh", "-ec", "\n".join(self._lines)], time.monotonic()
        done = subprocess.run(command, cwd=self._folder, env=os.environ | env, capture_output=True, check=False)
        require_success(done.returncode, done.stdout + done.stderr)
        return time.monotonic() - start

    def _submit(self, name: str, work: Work) -> None:
        submission = self._submissions[name] = self._scheduler.submitter.prepare(work)
        self._apply(manifests := self._scheduler.submitter.manifests(submission))
        self._work[name] = [*manifests, *self._component.companions(submission)]

    def _pods(self, name: str) -> str:
        return f"pods --selector={WORK}={self._submissions[name].name}"

    def _apply(self, manifests: list[Obj]) -> None:
        self._lines.append(f"k apply --server-side --validate=false --filename={self._file(manifests)}")

    def _delete(self, manifests: list[Obj], flag: str) -> None:
        self._lines.append(f"k delete --ignore-not-found {flag} --filename={self._file(manifests)}")

    def _file(self, manifests: list[Obj]) -> str:
        name = f"{objects.name(manifests[0])}-{len(self._lines)}.json"
        (self._folder / name).write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}))
        return name
