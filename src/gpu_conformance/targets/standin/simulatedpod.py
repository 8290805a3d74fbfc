"""A pod that runs no program, and only goes through the phases."""

import ipaddress
import itertools
import math
import time
from collections.abc import Callable

from gpu_conformance.fakenode.node_agents import Held
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.script import EXIT_CODE, STOPPED, Script
from gpu_conformance.targets.standin.podstatus import PodStatus

_ADDRESSES = ipaddress.ip_address("10.245.0.0")
"""The first of the simulated pods' addresses, at which nothing listens."""
_numbers = itertools.count(1)


class SimulatedPod:
    """`release` is called before the pod is reported finished, so that its successor finds the GPUs free."""

    def __init__(self, api: Api, pod: Obj, status: PodStatus, release: Callable[[], None], *, is_hook: bool) -> None:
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
            return self._release()  # the API server is already removing it, and takes no more status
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
