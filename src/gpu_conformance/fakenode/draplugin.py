"""A DRA driver's kubelet plugin, speaking the v1 gRPC API. It mounts nothing."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

from gpu_conformance.devices import dra
from gpu_conformance.fakenode import kubelet_api_pb2 as messages
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.fakenode.slices import why_unprepared
from gpu_conformance.kube.api import Api

SOCKET = Path(f"/var/lib/kubelet/plugins_registry/{dra.DRIVER}-reg.sock")
"""The kubelet dials whatever appears in this folder."""


class DraPlugin:
    def __init__(self, api: Api, hardware: Callable[[], Hardware]) -> None:
        self._api, self._hardware = api, hardware
        self._server: Any = None

    def serve(self) -> None:
        """Starts the server, once. It never stops, because the kubelet would then delete the node's ResourceSlices."""
        if self._server:
            return
        info = messages.PluginInfo(type="DRAPlugin", name=dra.DRIVER, supported_versions=["v1.DRAPlugin"])
        services: dict[str, dict[str, Callable[..., bytes]]] = {
            "pluginregistration.Registration": {
                "GetInfo": lambda *_: info.SerializeToString(),
                "NotifyRegistrationStatus": lambda *_: b"",
            },
            "k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin": {
                "NodePrepareResources": self._prepare,
                "NodeUnprepareResources": self._unprepare,
            },
        }
        handlers = [
            grpc.method_handlers_generic_handler(
                service, {name: grpc.unary_unary_rpc_method_handler(method) for name, method in methods.items()}
            )
            for service, methods in services.items()
        ]
        SOCKET.unlink(missing_ok=True)
        self._server = grpc.server(ThreadPoolExecutor(4), handlers=handlers)
        self._server.add_insecure_port(f"unix://{SOCKET}")
        self._server.start()

    def _prepare(self, request: bytes, _: Any) -> bytes:
        answer = messages.ClaimResults()
        for asked in messages.Claims.FromString(request).claims:
            claim, result = self._api.get(dra.RESOURCE_CLAIM, asked.name, asked.namespace), answer.claims[asked.uid]
            result.error = why_unprepared(claim, self._hardware())
            for gpu in dra.allocated(claim or {}):
                result.devices.add(request_names=[gpu["request"]], pool_name=gpu["pool"], device_name=gpu["device"])
            print(f"prepare claim {asked.namespace}/{asked.name}: {result.error or 'done'}", flush=True)
        return answer.SerializeToString()

    def _unprepare(self, request: bytes, _: Any) -> bytes:
        answer = messages.ClaimResults()
        for asked in messages.Claims.FromString(request).claims:
            answer.claims.get_or_create(asked.uid)
            print(f"unprepare claim {asked.namespace}/{asked.name}", flush=True)
        return answer.SerializeToString()
