"""What real node agents find on an embedded GPU node: its files, and the kubelet's sockets."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from gpu_conformance.devices import dra
from gpu_conformance.fakenode import discovery, driver
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.fakenode.smi import HARDWARE_FILE
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import DISTURBANCE, Obj
from gpu_conformance.targets.standin.claim_manager import ClaimManager
from gpu_conformance.targets.standin.device_manager import DeviceManager

POLL_SECONDS = 0.1


class GpuHost:
    """`on_change` is called, from any thread, when a real agent has changed the node's devices or labels."""

    def __init__(self, root: Path, on_change: Callable[[], object]) -> None:
        self._root, self._on_change = root, on_change
        self._hardware: Hardware | None = None
        self._disturbance: str | None = None
        self.labels: discovery.Labels = {}
        self.plugins = DeviceManager(root / "var/lib/kubelet/device-plugins", on_change)
        self.claims = ClaimManager(root / "var/lib/kubelet/plugins" / dra.DRIVER)
        driver.write(root / HARDWARE_FILE.with_name("driver-ready").relative_to("/"), driver.READY)
        (root / "sys/bus").mkdir(parents=True, exist_ok=True)  # a pod may mount /sys read-only
        threading.Thread(target=self._watch_labels, daemon=True).start()

    def sync(self, node: Obj, hardware: Hardware) -> None:
        """A change of the node's annotation `DISTURBANCE` restarts its kubelet."""
        if hardware != self._hardware:
            driver.install(self._root, hardware)
            self._hardware = hardware
        before, self._disturbance = self._disturbance, objects.annotations(node).get(DISTURBANCE, "")
        if before not in (None, self._disturbance):
            self.plugins.restart()

    def _watch_labels(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            if (labels := discovery.written(self._root)) != self.labels:
                self.labels = labels
                self._on_change()
