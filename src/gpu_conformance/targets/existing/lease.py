"""A run's lease: an empty namespace whose annotations hold a heartbeat and the nodes that the run uses."""

import contextlib
import threading
import time
from collections.abc import Collection, Mapping

from gpu_conformance.errors import HarnessError
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import NAMESPACE
from gpu_conformance.kube.scope import RUN

BEAT = "gpu-conformance.io/heartbeat"
NODES = "gpu-conformance.io/nodes"
BEAT_SECONDS = 2
SILENT_SECONDS = 12
"""A run whose heartbeat is seen not to change for this long is dead. This needs no synchronized clocks."""
CLAIM_SECONDS = 120


class Lease:
    def __init__(self, api: Api, run_id: str, nodes: list[str], labels: Mapping[str, str]) -> None:
        self._api, self._run_id, self._nodes, self._stopped = api, run_id, nodes, threading.Event()
        annotations = {BEAT: str(time.time()), NODES: ",".join(nodes)}
        namespace = NAMESPACE.new(f"gpu-conformance-{run_id}", labels={**labels, RUN: run_id}, annotations=annotations)
        self._namespace = api.create(namespace)
        threading.Thread(target=self._send_heartbeats, daemon=True).start()

    def claim(self, further: Collection[str]) -> dict[str, str]:
        """Claims these extra nodes, replacing the previous extra ones. Returns the nodes that other runs claim."""
        self._api.patch(self._namespace, {"metadata": {"annotations": {NODES: ",".join([*self._nodes, *further])}}})
        return claimed_nodes(self._api, self._run_id)

    def _send_heartbeats(self) -> None:
        while not self._stopped.wait(BEAT_SECONDS):
            with contextlib.suppress(HarnessError):  # the cases report a lasting outage
                self._api.patch(self._namespace, {"metadata": {"annotations": {BEAT: str(time.time())}}})

    def stop(self) -> None:
        self._stopped.set()


def claimed_nodes(api: Api, own_run: str) -> dict[str, str]:
    """Returns the nodes claimed by other runs with a recent heartbeat, each mapped to its run."""
    return {
        node: run
        for run, annotations in _leases(api).items()
        if run != own_run and time.time() - float(annotations[BEAT]) < CLAIM_SECONDS
        for node in annotations.get(NODES, "").split(",")
    }


def live_runs(api: Api) -> set[str]:
    """Returns the runs that are alive. Waits until every lease has a new heartbeat, or for `SILENT_SECONDS`."""
    first, deadline = _leases(api), time.monotonic() + SILENT_SECONDS
    while True:
        now = _leases(api)
        live = {run for run, annotations in now.items() if annotations != first.get(run)}
        if live == set(now) or time.monotonic() > deadline:
            return live
        time.sleep(0.5)


def _leases(api: Api) -> dict[str, dict[str, str]]:
    return {
        objects.labels(namespace)[RUN]: objects.annotations(namespace)
        for namespace in api.items(NAMESPACE, labelSelector=RUN)
        if BEAT in objects.annotations(namespace) and not objects.is_deleting(namespace)
    }
