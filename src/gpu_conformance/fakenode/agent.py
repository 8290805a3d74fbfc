"""The program of the fake GPU DaemonSet, on a node with a real kubelet."""

import functools
import os
import pkgutil
import signal
import sys
import traceback
from pathlib import Path

import urllib3

from gpu_conformance.devices.dra import DRA
from gpu_conformance.errors import HarnessError
from gpu_conformance.fakenode import deviceplugin, slices
from gpu_conformance.fakenode.draplugin import DraPlugin
from gpu_conformance.fakenode.endpoints import EXPORTER_FILE
from gpu_conformance.fakenode.inventory import Hardware, hardware_of
from gpu_conformance.fakenode.node_agents import AllocationFailed, NodeAgents
from gpu_conformance.fakenode.smi import HARDWARE_FILE
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import NODE, POD

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


class Agent:
    def __init__(self, api: Api, node: str, agents: NodeAgents) -> None:
        self.api, self.node, self.agents = api, node, agents
        self.hardware: Hardware | None = None
        self.plugins: dict[str, deviceplugin.DevicePlugin] = {}
        self.slices, self.dra_plugin = slices.Publisher(api), DraPlugin(api, self._present_hardware)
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
            files = self.agents.files(hardware) | dict.fromkeys((HARDWARE_FILE, EXPORTER_FILE), hardware.to_json())
            for path, text in files.items():
                _write(path, text)
            self.hardware = hardware
        parts = self.agents.ready_parts(pods)
        devices = self.agents.devices(hardware, parts)
        for resource in devices.keys() - self.plugins.keys():
            self.plugins[resource] = deviceplugin.DevicePlugin(resource, self._cards_for)
        for resource, plugin in self.plugins.items():
            plugin.offer(devices.get(resource, {}))
        if hardware.layout == DRA.layout:
            self.dra_plugin.serve()
        self.slices.publish(node, hardware)
        self.agents.publish(self.api, node, hardware, parts)
        for pod in pods:
            self.agents.answer(self.api, pod, functools.partial(deviceplugin.assigned_to, objects.uid(pod)))

    def _present_hardware(self) -> Hardware:
        assert self.hardware
        return self.hardware

    def _cards_for(self, devices: list[str]) -> list[str]:
        if not self.hardware or self.hardware.allocation_fails:
            raise AllocationFailed("simulated failure")
        return self.agents.plugin_of(self.hardware).allocate(self.api, self.node, devices)


def _write(path: Path, text: str) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    host = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
    pool = urllib3.PoolManager(ca_certs=str(ACCOUNT / "ca.crt"), maxsize=4)
    named = NodeAgents(pkgutil.resolve_name(name)() for name in os.environ["NODE_AGENTS"].split())
    Agent(Api(host, pool, lambda _: f"Bearer {(ACCOUNT / 'token').read_text()}"), sys.argv[1], named).run()
