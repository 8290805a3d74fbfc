"""The kubelet's side of the device plugin protocol, for real plugins on an embedded node."""

import contextlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc

from gpu_conformance.fakenode import kubelet_api_pb2 as messages
from gpu_conformance.fakenode.node_agents import AllocationFailed

CALL_SECONDS = 10
CHANNEL_OPTIONS = [("grpc.use_local_subchannel_pool", 1), ("grpc.default_authority", "localhost")]
"""Without its own pool, a channel would share the back-off of the one to the plugin's previous socket."""


def short_path(folder: Path) -> str:
    """Creates the folder, and returns another name for it, because a socket's path has at most 107 bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    return f"/proc/self/fd/{os.open(folder, os.O_PATH)}"


@dataclass
class _Plugin:
    channel: Any
    has_preferences: bool
    health: dict[str, bool] = field(default_factory=dict)

    def call(self, method: str, request: Any) -> bytes:
        try:
            call = self.channel.unary_unary(f"/v1beta1.DevicePlugin/{method}")
            return bytes(call(request.SerializeToString(), timeout=CALL_SECONDS))
        except grpc.RpcError as error:
            raise AllocationFailed(f"rpc error: {error.details()}") from None


class DeviceManager:
    """`on_change` is called, from any thread, whenever `devices` may have changed."""

    def __init__(self, folder: Path, on_change: Callable[[], object]) -> None:
        self._folder, self._short_path, self._on_change = folder, short_path(folder), on_change
        self._plugins: dict[str, _Plugin] = {}
        self._server = self._serve()

    @property
    def devices(self) -> dict[str, dict[str, bool]]:
        """The health of each device, by resource."""
        return {resource: plugin.health for resource, plugin in self._plugins.copy().items() if plugin.health}

    def restart(self) -> None:
        """As a kubelet does, it deletes every socket. Plugins notice that, and register again."""
        self._server.stop(0).wait()
        for plugin in self._plugins.copy().values():
            plugin.channel.close()
        for socket in filter(Path.is_socket, self._folder.iterdir()):
            socket.unlink(missing_ok=True)
        self._server = self._serve()

    def choose(self, resource: str, free: list[str], count: int) -> list[str]:
        if not (plugin := self._plugins[resource]).has_preferences:
            return free[:count]
        request = messages.PreferredAllocationRequest()
        request.container_requests.add(available_device_ids=free, allocation_size=count)
        (answer,) = messages.AllocateRequest.FromString(
            plugin.call("GetPreferredAllocation", request)
        ).container_requests
        return [*dict.fromkeys(device for device in [*answer.devices_ids, *free] if device in free)][:count]

    def allocate(self, resource: str, devices: list[str]) -> dict[str, str]:
        """Returns the environment that the plugin gives a container with these devices."""
        request = messages.AllocateRequest()
        request.container_requests.add(devices_ids=devices)
        answer = messages.AllocateResponse.FromString(self._plugins[resource].call("Allocate", request))
        return dict(answer.container_responses[0].envs)

    def _serve(self) -> Any:
        methods = {"Register": grpc.unary_unary_rpc_method_handler(self._register)}
        handler = grpc.method_handlers_generic_handler("v1beta1.Registration", methods)
        server = grpc.server(ThreadPoolExecutor(2), handlers=[handler])
        server.add_insecure_port(f"unix:{self._short_path}/kubelet.sock")
        server.start()
        return server

    def _register(self, data: bytes, _: Any) -> bytes:
        request = messages.RegisterRequest.FromString(data)
        channel = grpc.insecure_channel(f"unix:{self._short_path}/{Path(request.endpoint).name}", CHANNEL_OPTIONS)
        plugin = _Plugin(channel, request.options.get_preferred_allocation_available)
        self._plugins[request.resource_name] = plugin
        threading.Thread(target=self._watch, args=(plugin,), daemon=True).start()
        return b""

    def _watch(self, plugin: _Plugin) -> None:
        with plugin.channel, contextlib.suppress(grpc.RpcError):
            for data in plugin.channel.unary_stream("/v1beta1.DevicePlugin/ListAndWatch")(b""):
                devices = messages.ListAndWatchResponse.FromString(data).devices
                plugin.health = {device.id: device.health == "Healthy" for device in devices}
                self._on_change()
        plugin.health = {}
        self._on_change()
