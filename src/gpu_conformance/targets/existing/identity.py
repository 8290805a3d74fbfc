"""Identifies the cluster, its nodes and the user, for the report."""

from collections.abc import Iterable

from gpu_conformance.devices.whole import DRIVER_LABEL
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.keys import INSTANCE_TYPE, ZONE
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.results import ClusterInfo, NodeInfo


def identify(api: Api, version: str, nodes: Iterable[Obj], checks: Iterable[str]) -> ClusterInfo:
    return ClusterInfo(api.name, api.host, version, _user(api), tuple(map(_node, nodes)), tuple(checks))


def _user(api: Api) -> str:
    try:
        review = api.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    except ApiError:  # before Kubernetes 1.28
        return "an unknown user"
    return objects.text(review, "status", "userInfo", "username")


def _node(node: Obj) -> NodeInfo:
    facts = (objects.labels(node).get(key, "") for key in (INSTANCE_TYPE, ZONE, DRIVER_LABEL))
    return NodeInfo(objects.name(node), objects.uid(node), *facts)
