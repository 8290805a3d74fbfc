"""The program of the fake GPU DaemonSet, on a node with a real kubelet: its device plugins and its DRA plugin."""

import functools
import json
import os
import pkgutil
import signal
import stat
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import urllib3

from gpu_conformance.devices import dra
from gpu_conformance.errors import HarnessError
from gpu_conformance.fakenode import discovery, driver, slices
from gpu_conformance.fakenode import kubelet_api_pb2 as messages
from gpu_conformance.fakenode.endpoints import EXPORTER_FILE
from gpu_conformance.fakenode.inventory import Hardware, hardware_of
from gpu_conformance.fakenode.node_agents import AllocationFailed, NodeAgents
from gpu_conformance.fakenode.smi import HARDWARE_FILE
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import NODE, POD

PLUGINS = Path("/var/lib/kubelet/device-plugins")
DRA_SOCKET = Path(f"/var/lib/kubelet/plugins_registry/fake-{dra.DRIVER}-reg.sock")
"""The kubelet dials whatever appears in this folder."""
ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_unary = grpc.unary_unary_rpc_method_handler


def _serve(socket: Path, threads: int, services: dict[str, dict[str, Any]]) -> Any:
    socket.unlink(missing_ok=True)
    handlers = [grpc.method_handlers_generic_handler(name, methods) for name, methods in services.items()]
    server = grpc.server(ThreadPoolExecutor(threads), handlers=handlers)
    server.add_insecure_port(f"unix://{socket}")
    server.start()
    return server


class DevicePlugin:
    """A v1beta1 device plugin. `cards_for` maps the device ids that the kubelet picked to a container's cards."""

    def __init__(self, resource: str, cards_for: Callable[[list[str]], list[str]]) -> None:
        self._resource, self._cards_for = resource, cards_for
        self._socket = PLUGINS / f"fake-{resource.replace('/', '-')}.sock"
        self._devices: dict[str, bool] = {}
        self._changed = threading.Condition()
        self._server: Any = None

    def offer(self, devices: dict[str, bool]) -> None:
        """Advertises the devices. Call it often, to register again after a restarted kubelet deletes the socket."""
        with self._changed:
            self._devices = devices
            self._changed.notify_all()
        if (devices or self._server) and not (self._server and self._socket.exists()):
            self._register()

    def _register(self) -> None:
        if self._server:
            self._server.stop(0).wait()
        methods = {
            "GetDevicePluginOptions": _unary(lambda *_: b""),
            "ListAndWatch": grpc.unary_stream_rpc_method_handler(self._list_and_watch),
            "Allocate": _unary(self._allocate),
        }
        self._server = _serve(self._socket, 8, {"v1beta1.DevicePlugin": methods})
        request = messages.RegisterRequest(version="v1beta1", endpoint=self._socket.name, resource_name=self._resource)
        try:
            with grpc.insecure_channel(f"unix://{PLUGINS}/kubelet.sock") as channel:
                channel.unary_unary("/v1beta1.Registration/Register")(request.SerializeToString(), timeout=5)
            print("registered with the kubelet", flush=True)
        except grpc.RpcError as error:
            print(f"the kubelet does not answer yet: {error.details()}", flush=True)
            self._socket.unlink(missing_ok=True)

    def _list_and_watch(self, _: bytes, context: Any) -> Iterator[bytes]:
        sent = None
        while context.is_active():
            with self._changed:
                if self._devices == sent:
                    self._changed.wait(1)
                    continue
                sent = self._devices
            devices = [messages.Device(id=id, health="Healthy" if ok else "Unhealthy") for id, ok in sent.items()]
            yield messages.ListAndWatchResponse(devices=devices).SerializeToString()

    def _allocate(self, request: bytes, _: Any) -> bytes:
        folder, answer = str(HARDWARE_FILE.parent), messages.AllocateResponse()
        mounts = [messages.Mount(container_path=folder, host_path=folder, read_only=True)]
        for container in messages.AllocateRequest.FromString(request).container_requests:
            envs = {"NVIDIA_VISIBLE_DEVICES": ",".join(self._cards_for(list(container.devices_ids)))}
            answer.container_responses.append(messages.ContainerAllocateResponse(envs=envs, mounts=mounts))
        return answer.SerializeToString()


def assigned_to(pod_uid: str) -> list[str]:
    """Returns the devices that the kubelet gave a pod, from its checkpoint."""
    checkpoint = json.loads((PLUGINS / "kubelet_internal_checkpoint").read_text())
    entries = [entry for entry in checkpoint["Data"]["PodDeviceEntries"] or () if entry["PodUID"] == pod_uid]
    return [device for entry in entries for devices in entry["DeviceIDs"].values() for device in devices]


class Agent:
    def __init__(self, api: Api, node: str, agents: NodeAgents) -> None:
        self.api, self.node, self.agents = api, node, agents
        self.hardware: Hardware | None = None
        self.plugins: dict[str, DevicePlugin] = {}
        self.dra_server: Any = None  # without a driver, the kubelet would delete the node's ResourceSlices
        self.slices, self.cache = slices.Publisher(api), Cache(api)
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
                driver.write(path, text)
            driver.install(Path("/"), hardware)
            for file in [file for folder in driver.folders(Path("/")) for file in driver.device_files(folder)]:
                file.unlink()
                os.mknod(file, stat.S_IFCHR, Path(os.devnull).stat().st_rdev)
            self.hardware = hardware
        parts = self.agents.ready_parts(pods)
        devices = self.agents.devices(hardware, parts)
        for resource in devices.keys() - self.plugins.keys():
            self.plugins[resource] = DevicePlugin(resource, self._cards_for)
        for resource, plugin in self.plugins.items():
            plugin.offer(devices.get(resource, {}))
        if hardware.plugin == dra.REAL_DRIVER:
            self._stop_dra()
        elif hardware.layout == dra.DRA.layout and not self.dra_server:
            self.dra_server = self._serve_dra()
        self.slices.publish(node, hardware)
        self.agents.publish(self.api, node, hardware, parts, discovery.written(Path("/")))
        for pod in pods:
            self.agents.answer(self.api, pod, functools.partial(assigned_to, objects.uid(pod)))

    def _cards_for(self, devices: list[str]) -> list[str]:
        if not self.hardware or self.hardware.allocation_fails:
            raise AllocationFailed("simulated failure")
        return self.agents.plugin_of(self.hardware).allocate(self.api, self.node, devices)

    def _stop_dra(self) -> None:
        if self.dra_server:
            self.dra_server.stop(0).wait()
            self.dra_server = None

    def _serve_dra(self) -> Any:
        """Starts a DRA driver's v1 kubelet plugin, which mounts nothing."""
        info = messages.PluginInfo(type="DRAPlugin", name=dra.DRIVER, supported_versions=["v1.DRAPlugin"])
        get_info, notify = _unary(lambda *_: info.SerializeToString()), _unary(lambda *_: b"")
        registration = {"GetInfo": get_info, "NotifyRegistrationStatus": notify}
        claims = {"NodePrepareResources": _unary(self._prepare), "NodeUnprepareResources": _unary(self._unprepare)}
        services = {"pluginregistration.Registration": registration, "k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin": claims}
        return _serve(DRA_SOCKET, 4, services)

    def _prepare(self, request: bytes, _: Any) -> bytes:
        assert self.hardware
        answer = messages.ClaimResults()
        for asked in messages.Claims.FromString(request).claims:
            claim, result = self.api.get(dra.RESOURCE_CLAIM, asked.name, asked.namespace), answer.claims[asked.uid]
            result.error = slices.why_unprepared(claim, self.hardware)
            for gpu in dra.allocated(claim or {}):
                result.devices.add(request_names=[gpu["request"]], pool_name=gpu["pool"], device_name=gpu["device"])
            print(f"prepare claim {asked.namespace}/{asked.name}: {result.error or 'done'}", flush=True)
        return answer.SerializeToString()

    def _unprepare(self, request: bytes, _: Any) -> bytes:
        answer = messages.UnpreparedClaims()
        for asked in messages.Claims.FromString(request).claims:
            answer.claims.get_or_create(asked.uid)
            print(f"unprepare claim {asked.namespace}/{asked.name}", flush=True)
        return answer.SerializeToString()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    host = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
    pool = urllib3.PoolManager(ca_certs=str(ACCOUNT / "ca.crt"), maxsize=4)
    named = NodeAgents(pkgutil.resolve_name(name)() for name in os.environ["NODE_AGENTS"].split())
    Agent(Api(host, pool, lambda _: f"Bearer {(ACCOUNT / 'token').read_text()}"), sys.argv[1], named).run()
