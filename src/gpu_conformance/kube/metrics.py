"""A pod's Prometheus metrics, read through the API server."""

import re

import urllib3

from gpu_conformance.kube import objects
from gpu_conformance.kube.api import ApiError, Unreachable, path_of
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import Obj

_DROPPED = re.compile(r"i/o timeout|timed out|Address is not allowed|deadline exceeded", re.I)


class NoMetrics(Exception):
    """The pod is not ready, or does not answer."""


class PortClosed(NoMetrics):
    """The API server's requests do not reach the pod, as behind a security group on a shared cluster."""

    def __init__(self, port: int) -> None:
        super().__init__(f"the API server cannot reach pods on port {port}; open it in the nodes' security group")


def scrape(cluster: Cluster, pods: list[Obj], labels: dict[str, str], port: int) -> str:
    """Returns the metrics of the first ready pod with these labels."""
    ready = (pod for pod in pods if objects.is_true(pod, "Ready") and not objects.is_deleting(pod))
    if not (pod := next((pod for pod in ready if labels.items() <= objects.labels(pod).items()), None)):
        raise NoMetrics("no such pod is ready")
    path = f"{path_of(pod)}:{port}/proxy/metrics"
    seconds = cluster.tenancy.metrics_seconds
    try:
        return cluster.api.text(path) if seconds is None else _read_within(cluster, path, port, seconds)
    except ApiError as error:
        if error.status in (401, 403):
            raise
        is_closed = seconds is not None and _DROPPED.search(error.message)
        raise (PortClosed(port) if is_closed else NoMetrics(str(error))) from None


def _read_within(cluster: Cluster, path: str, port: int, seconds: float) -> str:
    try:
        return cluster.api.proxied_text(path, seconds)
    except (Unreachable, urllib3.exceptions.HTTPError):
        cluster.api.call("GET", "/version")  # raises if it is the API server that is silent
        raise PortClosed(port) from None
