"""The kubelet's side of the DRA protocol, for a real driver on an embedded node."""

from pathlib import Path

import grpc

from gpu_conformance.fakenode import kubelet_api_pb2 as messages
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.targets.standin.device_manager import CALL_SECONDS, CHANNEL_OPTIONS, short_path

_SERVICE = "/k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin"


class ClaimManager:
    def __init__(self, folder: Path) -> None:
        """`folder` is where the driver puts its socket."""
        self._socket = f"unix:{short_path(folder)}/dra.sock"
        self._prepared: dict[str, tuple[Obj, set[str]]] = {}
        """Each claim, by its uid, with the uids of the pods that use it."""

    def prepare(self, pod_uid: str, claim: Obj) -> str:
        """Returns the driver's error, or the empty string."""
        # A claim that the driver failed to unprepare would keep its cards from this one.
        is_new = objects.uid(claim) not in self._prepared
        if is_new and (error := self._unprepare_unused() or self._call("NodePrepareResources", claim)):
            return error
        self._prepared.setdefault(objects.uid(claim), (claim, set()))[1].add(pod_uid)
        return ""

    def release(self, pod_uid: str) -> None:
        for _, pods in self._prepared.values():
            pods.discard(pod_uid)
        self._unprepare_unused()

    def _unprepare_unused(self) -> str:
        for uid, (claim, pods) in self._prepared.copy().items():
            if not pods:
                if error := self._call("NodeUnprepareResources", claim):
                    return error
                del self._prepared[uid]
        return ""

    def _call(self, method: str, claim: Obj) -> str:
        request = messages.Claims()
        request.claims.add(namespace=objects.namespace(claim), uid=objects.uid(claim), name=objects.name(claim))
        try:
            with grpc.insecure_channel(self._socket, CHANNEL_OPTIONS) as channel:
                answer = channel.unary_unary(f"{_SERVICE}/{method}")(request.SerializeToString(), timeout=CALL_SECONDS)
        except grpc.RpcError as error:
            return f"{method}: {error.details()}"
        if method == "NodeUnprepareResources":
            return messages.UnpreparedClaims.FromString(answer).claims[objects.uid(claim)].error
        return messages.ClaimResults.FromString(answer).claims[objects.uid(claim)].error
