"""A pod's status as a kubelet sends it, and a simulated pod that only goes through the phases."""

import ipaddress
import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from gpu_conformance.fakenode.node_agents import Held
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.kinds import POD, Obj
from gpu_conformance.model.script import EXIT_CODE, STOPPED, Script

_ADDRESSES = ipaddress.ip_address("10.245.0.0")  # nothing listens at the simulated pods' addresses
_numbers = itertools.count(1)


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


@dataclass
class ContainerStatus:
    spec: Obj
    state: Obj = field(default_factory=lambda: {"waiting": {"reason": "ContainerCreating"}})
    last_state: Obj = field(default_factory=dict)
    ready: bool = False
    restarts: int = 0

    @property
    def exit_code(self) -> int | None:
        code: int | None = objects.dig(self.state, "terminated", "exitCode")
        return code

    @property
    def running(self) -> bool:
        return "running" in self.state

    def wait(self, reason: str, message: str = "") -> None:
        if "terminated" in self.state:
            self.last_state = self.state
        self.state, self.ready = {"waiting": {"reason": reason, "message": message}}, False

    def start(self) -> None:
        self.state = {"running": {"startedAt": now()}}

    def end(self, code: int, message: str = "") -> None:
        started = objects.dig(self.state, "running", "startedAt", default=now())
        ended = {"exitCode": code, "reason": "Error" if code else "Completed", "message": message}
        self.state, self.ready = {"terminated": ended | {"startedAt": started, "finishedAt": now()}}, False

    def to_json(self) -> Obj:
        # Status is sent as a strategic merge patch, in which a list of container statuses is replaced whole.
        return {
            "name": self.spec["name"],
            "image": self.spec["image"],
            "imageID": "",
            "state": self.state,
            "lastState": self.last_state,
            "ready": self.ready,
            "started": self.running,
            "restartCount": self.restarts,
        }


class PodStatus:
    def __init__(self, api: Api, pod: Obj, host: str) -> None:
        self._api, self._uid, self._host = api, objects.uid(pod), host
        # Keep only the name, so that no second copy of each pod stays in memory.
        self._pod = POD.new(objects.name(pod), objects.namespace(pod))
        self.init = [ContainerStatus(spec) for spec in objects.dig(pod, "spec", "initContainers", default=())]
        self.main = [ContainerStatus(spec) for spec in pod["spec"]["containers"]]
        self._start, self._sent = now(), ""
        self._since: dict[tuple[str, bool], str] = {}

    @property
    def initialized(self) -> bool:
        return all(init.exit_code == 0 or init.spec.get("restartPolicy") == "Always" for init in self.init)

    def send(self, phase: str, address: str = "", reason: str = "", message: str = "") -> None:
        ready = phase == "Running" and all(container.ready for container in self.main)
        conditions = {"Initialized": self.initialized, "ContainersReady": ready, "Ready": ready}
        self._since = {pair: self._since.get(pair) or now() for pair in conditions.items()}
        status: Obj = {
            "phase": phase,
            "hostIP": self._host,
            "startTime": self._start,
            "conditions": [
                {"type": kind, "status": str(holds), "lastTransitionTime": since}
                for (kind, holds), since in self._since.items()
            ],
            "initContainerStatuses": [container.to_json() for container in self.init],
            "containerStatuses": [container.to_json() for container in self.main],
        }
        status |= {"podIP": address, "podIPs": [{"ip": address}]} if address else {}
        status |= {"reason": reason, "message": message} if reason else {}
        if repr(status) == self._sent:
            return
        try:
            change = {"metadata": {"uid": self._uid}, "status": status}
            self._api.patch(self._pod, change, "status", strategic=True)
        except ApiError as error:
            if "uid" not in error.message.lower():  # otherwise a later pod has taken this one's name
                raise
        self._sent = repr(status)


class SimulatedPod:
    """`release` is called before the pod is reported finished, so that its successor finds the GPUs free."""

    def __init__(self, api: Api, pod: Obj, status: PodStatus, release: Callable[[], object], *, is_hook: bool) -> None:
        self._api, self._status, self._release = api, status, release
        self._address = str(_ADDRESSES + next(_numbers))
        # Helm waits for a chart's hooks to end. Anyone else's pod runs until it is deleted, or reaches its deadline.
        self._script = Script.of(pod) or Script(exit_code=0 if is_hook else None)
        self._phase, self._admitted = "Pending", time.monotonic()
        self._stop_at = math.inf
        self._is_removed = False

    @property
    def is_pending(self) -> bool:
        return self._phase == "Pending"

    def fail(self, reason: str, message: str) -> None:
        self._end(137, reason, message)

    def hold(self, reason: str) -> None:
        for container in self._status.main:
            container.wait("ContainerCreating", reason)
        self._status.send("Pending")

    def sync(self, pod: Obj, held: Held | None = None, missing_image: str = "") -> float | None:
        """Advances the pod. Returns the seconds until it needs another sync, if it does."""
        if objects.is_deleting(pod):
            return self._stop(pod)
        if self.is_pending:
            self._start(held, missing_image)
        exit_code = objects.annotations(pod).get(EXIT_CODE, self._script.exit_code)
        if self._phase == "Running" and exit_code is not None:
            self._end(int(exit_code))
        if self._phase in ("Pending", "Running") and (deadline := pod["spec"].get("activeDeadlineSeconds")):
            if (left := self._admitted + deadline - time.monotonic()) > 0:
                return float(left)
            self.fail("DeadlineExceeded", "Pod was active on the node longer than the specified deadline")
        return None

    def _start(self, held: Held | None, missing_image: str) -> None:
        status = self._status
        if missing_image:
            for container in status.init + status.main:
                if container.spec["image"] == missing_image:
                    container.wait("ErrImagePull", f"no source has the image {missing_image}")
            return status.send("Pending")
        for container in status.init + status.main:
            if held and container.spec["name"] == held.container:
                if held.error and not container.last_state:
                    container.end(1, held.error)
                    container.wait("CrashLoopBackOff", "back-off restarting failed container")
                    container.restarts = 1
                elif not held.error and not container.running:
                    container.start()
                return status.send("Pending", self._address)
            if container in status.main or container.spec.get("restartPolicy") == "Always":
                container.start()
            elif container.exit_code is None:
                container.end(0)
            container.ready = True
        self._phase = "Running"
        return status.send("Running", self._address)

    def _stop(self, pod: Obj) -> float | None:
        if pod["metadata"].get("deletionGracePeriodSeconds") == 0 and not pod["metadata"].get("finalizers"):
            self._release()  # the API server is already removing it, and takes no more status
            return None
        stays_terminating = self._phase == "Running" and self._script.ignores_sigterm
        if self._stop_at == math.inf:  # like a real kubelet, keep the first grace period seen
            self._stop_at = time.monotonic() + pod["metadata"].get("deletionGracePeriodSeconds", 0)
        if stays_terminating and (left := self._stop_at - time.monotonic()) > 0:
            return left
        self._end(137 if stays_terminating else STOPPED)
        if pod["metadata"].get("deletionGracePeriodSeconds") and not self._is_removed:
            self._api.delete(pod, grace_seconds=0)
            self._is_removed = True
        return None

    def _end(self, code: int, reason: str = "", message: str = "") -> None:
        if self._phase in ("Succeeded", "Failed"):
            return
        for container in self._status.init + self._status.main:
            if container.running:
                container.end(code)
        self._release()
        self._status.send("Failed" if code else "Succeeded", self._address, reason, message)
        self._phase = "Failed" if code else "Succeeded"
