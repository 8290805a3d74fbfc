"""Builds and sends a pod's status, as a kubelet does."""

import time
from dataclasses import dataclass, field

from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.kinds import POD, Obj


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
