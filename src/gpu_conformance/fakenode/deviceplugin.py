"""A device plugin for one resource, speaking the kubelet's v1beta1 gRPC API."""

import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

from gpu_conformance.fakenode import kubelet_api_pb2 as api
from gpu_conformance.fakenode.smi import HARDWARE_FILE

PLUGINS = Path("/var/lib/kubelet/device-plugins")


class DevicePlugin:
    """`cards_for` turns the device ids that the kubelet picked for a container into the cards that it sees."""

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
        self._socket.unlink(missing_ok=True)
        methods = {
            "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
            "ListAndWatch": grpc.unary_stream_rpc_method_handler(self._list_and_watch),
            "Allocate": grpc.unary_unary_rpc_method_handler(self._allocate),
        }
        service = grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", methods)
        self._server = grpc.server(ThreadPoolExecutor(8), handlers=[service])
        self._server.add_insecure_port(f"unix://{self._socket}")
        self._server.start()
        request = api.RegisterRequest(version="v1beta1", endpoint=self._socket.name, resource_name=self._resource)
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
            devices = [api.Device(id=id, health="Healthy" if healthy else "Unhealthy") for id, healthy in sent.items()]
            yield api.ListAndWatchResponse(devices=devices).SerializeToString()

    def _allocate(self, request: bytes, _: Any) -> bytes:
        folder, answer = str(HARDWARE_FILE.parent), api.AllocateResponse()
        mounts = [api.Mount(container_path=folder, host_path=folder, read_only=True)]
        for container in api.AllocateRequest.FromString(request).container_requests:
            envs = {"NVIDIA_VISIBLE_DEVICES": ",".join(self._cards_for(list(container.devices_ids)))}
            answer.container_responses.append(api.ContainerAllocateResponse(envs=envs, mounts=mounts))
        return answer.SerializeToString()


def assigned_to(pod_uid: str) -> list[str]:
    """Returns the devices that the kubelet gave a pod, from its checkpoint."""
    checkpoint = json.loads((PLUGINS / "kubelet_internal_checkpoint").read_text())
    entries = [entry for entry in checkpoint["Data"]["PodDeviceEntries"] or () if entry["PodUID"] == pod_uid]
    return [device for entry in entries for devices in entry["DeviceIDs"].values() for device in devices]
