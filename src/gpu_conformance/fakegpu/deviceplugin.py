"""A device plugin for `nvidia.com/gpu`, speaking the kubelet's v1beta1 gRPC API."""

import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

from gpu_conformance.cluster.objects import GPU
from gpu_conformance.fakegpu import wire
from gpu_conformance.fakegpu.smi import HARDWARE_FILE

PLUGINS = Path("/var/lib/kubelet/device-plugins")
SOCKET = PLUGINS / "fake-gpu.sock"


class DevicePlugin:
    """`cards_for` turns the device ids that the kubelet picked for a container into the cards that it sees."""

    def __init__(self, cards_for: Callable[[list[str]], list[str]]) -> None:
        self._cards_for = cards_for
        self._devices: dict[str, bool] = {}
        self._changed = threading.Condition()
        self._server: Any = None

    def offer(self, devices: dict[str, bool]) -> None:
        """Call this often: a kubelet that restarts deletes our socket, and then we must register again."""
        with self._changed:
            self._devices = devices
            self._changed.notify_all()
        if (devices or self._server) and not (self._server and SOCKET.exists()):
            self._register()

    def _register(self) -> None:
        if self._server:
            self._server.stop(0).wait()
        SOCKET.unlink(missing_ok=True)
        methods = {
            "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
            "ListAndWatch": grpc.unary_stream_rpc_method_handler(self._list_and_watch),
            "Allocate": grpc.unary_unary_rpc_method_handler(self._allocate),
        }
        service = grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", methods)
        self._server = grpc.server(ThreadPoolExecutor(8), handlers=[service])
        self._server.add_insecure_port(f"unix://{SOCKET}")
        self._server.start()
        request = wire.field(1, "v1beta1") + wire.field(2, SOCKET.name) + wire.field(3, GPU)
        try:
            with grpc.insecure_channel(f"unix://{PLUGINS}/kubelet.sock") as channel:
                channel.unary_unary("/v1beta1.Registration/Register")(request, timeout=5)
            print("registered with the kubelet", flush=True)
        except grpc.RpcError as error:
            print(f"the kubelet does not answer yet: {error.details()}", flush=True)
            SOCKET.unlink(missing_ok=True)

    def _list_and_watch(self, _: bytes, context: Any) -> Iterator[bytes]:
        sent = None
        while context.is_active():
            with self._changed:
                if self._devices == sent:
                    self._changed.wait(1)
                    continue
                sent = self._devices
            yield b"".join(
                wire.field(1, wire.field(1, device) + wire.field(2, "Healthy" if healthy else "Unhealthy"))
                for device, healthy in sent.items()
            )

    def _allocate(self, request: bytes, _: Any) -> bytes:
        folder = str(HARDWARE_FILE.parent)
        mount = wire.field(2, wire.field(1, folder) + wire.field(2, folder) + wire.flag(3))
        answer = b""
        for container in wire.values(request, 1):
            cards = self._cards_for([device.decode() for device in wire.values(container, 1)])
            variable = wire.field(1, wire.field(1, "NVIDIA_VISIBLE_DEVICES") + wire.field(2, ",".join(cards)))
            answer += wire.field(1, variable + mount)
        return answer


def assigned_to(pod_uid: str) -> list[str]:
    """The devices that the kubelet gave a pod, from its checkpoint."""
    checkpoint = json.loads((PLUGINS / "kubelet_internal_checkpoint").read_text())
    entries = [entry for entry in checkpoint["Data"]["PodDeviceEntries"] or () if entry["PodUID"] == pod_uid]
    return [device for entry in entries for devices in entry["DeviceIDs"].values() for device in devices]
