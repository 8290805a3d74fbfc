"""A run's sign of life, which also tells other runs which nodes it uses. It is a namespace with nothing in it."""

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
"""A run that does not beat for this long while it is watched is dead. No two clocks are compared for that."""
CLAIM_SECONDS = 120


class Lease:
    def __init__(self, api: Api, run_id: str, nodes: list[str], labels: Mapping[str, str]) -> None:
        self._api, self._run_id, self._nodes, self._stopped = api, run_id, nodes, threading.Event()
        notes = {BEAT: str(time.time()), NODES: ",".join(nodes)}
        self._namespace = api.create(
            NAMESPACE.new(f"gpu-conformance-{run_id}", labels={**labels, RUN: run_id}, annotations=notes)
        )
        threading.Thread(target=self._beat, daemon=True).start()

    def claim(self, further: Collection[str]) -> dict[str, str]:
        """In place of earlier further nodes. Gives the nodes of other runs."""
        self._api.patch(self._namespace, {"metadata": {"annotations": {NODES: ",".join([*self._nodes, *further])}}})
        return claimed_nodes(self._api, self._run_id)

    def _beat(self) -> None:
        while not self._stopped.wait(BEAT_SECONDS):
            with contextlib.suppress(HarnessError):  # the cases report a cluster that stays away
                self._api.patch(self._namespace, {"metadata": {"annotations": {BEAT: str(time.time())}}})

    def stop(self) -> None:
        self._stopped.set()


def claimed_nodes(api: Api, own_run: str) -> dict[str, str]:
    """The nodes of other runs that have beaten lately, each with its run."""
    return {
        node: run
        for run, notes in _leases(api).items()
        if run != own_run and time.time() - float(notes[BEAT]) < CLAIM_SECONDS
        for node in notes.get(NODES, "").split(",")
    }


def live_runs(api: Api) -> set[str]:
    """Watches the leases until each has beaten, or for long enough to know that it will not."""
    first, deadline = _leases(api), time.monotonic() + SILENT_SECONDS
    while True:
        now = _leases(api)
        live = {run for run, notes in now.items() if notes != first.get(run)}
        if live == set(now) or time.monotonic() > deadline:
            return live
        time.sleep(0.5)


def _leases(api: Api) -> dict[str, dict[str, str]]:
    spaces = [each for each in api.items(NAMESPACE, labelSelector=RUN) if not objects.is_deleting(each)]
    return {
        objects.labels(each)[RUN]: objects.annotations(each) for each in spaces if BEAT in objects.annotations(each)
    }
