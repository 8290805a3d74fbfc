"""A program: the fake GPU DaemonSet's pod, on a node with a real kubelet."""

import os
import signal
import sys
import traceback
from pathlib import Path

import urllib3

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.api import Api
from gpu_conformance.cluster.cache import Cache
from gpu_conformance.cluster.kinds import NODE, POD
from gpu_conformance.errors import HarnessError
from gpu_conformance.fakegpu import deviceplugin, duties, hami, operands
from gpu_conformance.fakegpu.endpoints import EXPORTER_FILE
from gpu_conformance.fakegpu.inventory import Hardware, hardware_of
from gpu_conformance.fakegpu.smi import HARDWARE_FILE

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
FAILURE_FILE = HARDWARE_FILE.with_name(".failing")
"""Read by the fake `nvidia-validator`."""


class Agent:
    def __init__(self, api: Api, node: str) -> None:
        self.api, self.node = api, node
        self.hardware: Hardware | None = None
        self.plugin = deviceplugin.DevicePlugin(self._cards_for)
        self.cache = Cache(api)
        self.cache.watch(NODE, fieldSelector=f"metadata.name={node}")
        self.cache.watch(POD, fieldSelector=f"spec.nodeName={node}")

    def run(self) -> None:
        while True:
            revision = self.cache.revision
            try:
                self._sync()
            except (HarnessError, OSError):
                traceback.print_exc()
            with self.cache.changed:
                if self.cache.revision == revision:
                    self.cache.changed.wait(0.5)

    def _sync(self) -> None:
        node, pods = self.cache.get(NODE, self.node), self.cache.items(POD)
        if node is None or (hardware := hardware_of(node)) is None:
            return
        if hardware != self.hardware:
            _write(FAILURE_FILE, operands.validation_error(hardware) if hardware.failing_step else "")
            for path in (HARDWARE_FILE, EXPORTER_FILE):
                _write(path, hardware.to_json())
            self.hardware = hardware
        parts = operands.playing(pods)
        self.plugin.offer(duties.devices(hardware, parts))
        duties.publish(self.api, node, hardware, parts)
        for pod in filter(duties.awaits_reservation, pods):
            for card in deviceplugin.assigned_to(objects.uid(pod)):
                duties.answer_reservation(self.api, pod, card)

    def _cards_for(self, devices: list[str]) -> list[str]:
        if self.hardware and self.hardware.allocation_fails:
            raise RuntimeError("simulated failure")
        return hami.allocate(self.api, self.node) if self.hardware and self.hardware.plugin == "hami" else devices


def _write(path: Path, text: str) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    host = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
    pool = urllib3.PoolManager(ca_certs=str(ACCOUNT / "ca.crt"), maxsize=4)
    Agent(Api(host, pool, lambda _: f"Bearer {(ACCOUNT / 'token').read_text()}"), sys.argv[1]).run()
