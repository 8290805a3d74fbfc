"""A pod of the stack under test, whose containers run as real processes."""

import signal
import socket
import threading
import time
import traceback
from dataclasses import dataclass
from pathlib import Path

import urllib3

from gpu_conformance.errors import HarnessError
from gpu_conformance.fakenode.node_agents import Held
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import DISTURBANCE, Obj
from gpu_conformance.targets.embedded import sandbox
from gpu_conformance.targets.embedded.controlplane import BRIDGE
from gpu_conformance.targets.embedded.disturbances import disturb
from gpu_conformance.targets.embedded.network import PodNetwork
from gpu_conformance.targets.embedded.podinputs import MissingInput, PodInputs
from gpu_conformance.targets.embedded.rootfs import ImageTable
from gpu_conformance.targets.standin.pod import ContainerStatus, PodStatus

PROBE_SECONDS = 5
MAX_BACK_OFF_SECONDS = 20


def log_path(cluster: Path, pod: Obj, container: str, *, previous: bool = False) -> Path:
    return cluster / "pods" / objects.uid(pod) / f"{container}.{'previous' if previous else 'log'}"


def node_root(cluster: Path, node: str) -> Path:
    return cluster / "nodes" / node


@dataclass
class _Container:
    status: ContainerStatus
    program: sandbox.Sandbox | None = None
    next_start: float = 0.0
    next_probe: float = 0.0


class RealPod:
    def __init__(self, cache: Cache, pod: Obj, images: ImageTable, cluster: Path, bwrap: Path) -> None:
        self._cache, self._pod, self._images, self._cluster, self._bwrap = cache, pod, images, cluster, bwrap
        self._status = PodStatus(cache.api, pod, BRIDGE)
        self._init = [_Container(status) for status in self._status.init]
        self._main = [_Container(status) for status in self._status.main]
        self._stopping = threading.Event()
        self._kill_at = float("inf")
        self._phase, self._disturbance = "Pending", ""
        self._pause: sandbox.Sandbox | None = None
        self._held_at = next((container.status.spec["name"] for container in self._init), "")
        """The simulated init container that may not end yet."""
        threading.Thread(target=self._run, name=objects.name(pod), daemon=True).start()

    def stop(self, grace_seconds: float) -> None:
        self._kill_at = min(self._kill_at, time.monotonic() + grace_seconds)
        self._stopping.set()

    def changed(self, pod: Obj, held: Held | None) -> None:
        self._held_at = held.container if held else ""
        before, self._disturbance = self._disturbance, objects.annotations(pod).get(DISTURBANCE, "")
        if self._disturbance != before and self._phase == "Running":
            programs = [container.program for container in self._main if container.program]
            arguments = (self._disturbance.partition(" ")[0], programs, self._network)
            threading.Thread(target=disturb, args=arguments, daemon=True).start()

    def _run(self) -> None:
        self._network = PodNetwork()
        volumes = self._cluster / "pods" / objects.uid(self._pod) / "volumes"
        volumes.mkdir(parents=True)
        root = node_root(self._cluster, objects.node_of(self._pod))
        self._inputs = PodInputs(self._cache, self._pod, self._network.address, volumes, root)
        if self._pod["spec"].get("shareProcessNamespace"):
            self._pause = sandbox.Sandbox(self._bwrap, sandbox.PAUSE, volumes.with_name("pause"))
        while not self._stopping.is_set():
            try:
                if self._phase in ("Pending", "Running"):
                    self._advance()
                self._status.send(self._phase, self._network.address)
            except (HarnessError, OSError):
                traceback.print_exc()
            is_starting = self._phase == "Running" and not all(container.status.ready for container in self._main)
            self._stopping.wait(0.1 if self._phase == "Pending" or is_starting else 0.5)
        self._terminate()
        if self._pause:
            self._pause.signal(signal.SIGKILL)
        self._network.close()
        self._cache.api.delete(self._pod, grace_seconds=0)

    def _advance(self) -> None:
        current = [container for container in self._init if container.status.exit_code != 0][:1] or self._main
        try:
            self._inputs.refresh_volumes()
        except MissingInput as missing:
            if not any(container.program for container in self._init + self._main):
                for container in current:
                    container.status.wait("ContainerCreating", str(missing))
                return
        for container in current:
            self._sync_container(container, is_init=current is not self._main)
        codes = [container.status.exit_code for container in current]
        if None not in codes and (any(codes) or current is self._main):
            self._phase = "Failed" if any(codes) else "Succeeded"
        elif any(container.program for container in self._main):
            self._phase = "Running"

    def _sync_container(self, container: _Container, *, is_init: bool) -> None:
        status, now = container.status, time.monotonic()
        if status.spec["image"] not in self._images.runnable:
            if status.spec["name"] != self._held_at:
                status.end(0)
            return
        if "waiting" in status.state and now >= container.next_start:
            self._start(container)
        if not status.running or container.program is None:
            return
        if (code := container.program.exit_code) is not None:
            status.end(code)
            policy = self._pod["spec"]["restartPolicy"]
            if (code and policy != "Never") or (policy == "Always" and not is_init):
                status.wait("CrashLoopBackOff", "back-off restarting failed container")
                container.next_start = now + min(2**status.restarts / 2, MAX_BACK_OFF_SECONDS)
        elif not status.ready or now >= container.next_probe:
            # Like the kubelet's failure threshold: a busy program that is only slow to answer stays ready.
            status.ready = _probe_readiness(status.spec, self._network.address, timeout=15 if status.ready else 1)
            container.next_probe = now + PROBE_SECONDS

    def _start(self, container: _Container) -> None:
        status, pod = container.status, self._pod
        image = self._images.runnable[status.spec["image"]]
        try:
            options = sandbox.arguments(status.spec, image, self._inputs, objects.name(pod)[:63], self._images.tools)
        except MissingInput as missing:
            status.wait("CreateContainerConfigError", str(missing))
            return
        log = log_path(self._cluster, pod, status.spec["name"])
        if container.program:
            status.restarts += 1
            log.replace(log_path(self._cluster, pod, status.spec["name"], previous=True))
        with self._network.entered():
            container.program = sandbox.Sandbox(self._bwrap, options, log, self._pause)
        status.start()

    def _terminate(self) -> None:
        started = [(container.status, container.program) for container in self._init + self._main if container.program]
        running = [(status, program) for status, program in started if status.running]
        for _, program in running:
            program.signal(signal.SIGTERM)  # not SIGKILL, so that it releases its leader lease
        for status, program in running:
            while (code := program.exit_code) is None:
                if time.monotonic() > self._kill_at:
                    program.signal(signal.SIGKILL)
                time.sleep(0.05)
            status.end(code)
        succeeded = all(container.status.exit_code == 0 for container in self._main)
        self._status.send("Succeeded" if succeeded else "Failed", self._network.address)


def _probe_readiness(container: Obj, address: str, timeout: float) -> bool:
    """Runs the probe, ignoring its initial delay. Only HTTP and TCP probes are run, and others pass."""
    probe = container.get("readinessProbe", {})
    request = probe.get("httpGet") or probe.get("tcpSocket")
    if not request:
        return True
    named = {port.get("name"): port["containerPort"] for port in container.get("ports", ())}
    port = int(named.get(request["port"], request["port"]))
    try:
        if "tcpSocket" in probe:
            socket.create_connection((address, port), timeout).close()
            return True
        url = f"{request.get('scheme', 'HTTP').lower()}://{address}:{port}/{request.get('path', '').lstrip('/')}"
        with urllib3.PoolManager(cert_reqs="CERT_NONE") as pool:  # the kubelet does not verify certificates either
            return pool.request("GET", url, timeout=timeout, retries=False).status < 400
    except (OSError, urllib3.exceptions.HTTPError):
        return False
