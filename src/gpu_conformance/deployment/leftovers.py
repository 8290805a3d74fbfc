"""Removes what runs have created, by their label and by nothing else."""

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.api import Api, ApiError
from gpu_conformance.cluster.cache import Cache
from gpu_conformance.cluster.kinds import NAMESPACE, POD, PRIORITY_CLASS, Obj
from gpu_conformance.cluster.scope import RUN, end_pod
from gpu_conformance.cluster.waits import eventually, no_faults
from gpu_conformance.components import kai, kueue, volcano
from gpu_conformance.errors import HarnessError, Violation
from gpu_conformance.limits import limits

_KINDS = (
    NAMESPACE,
    kueue.CLUSTER_QUEUE,
    kueue.COHORT,
    kueue.FLAVOR,
    kueue.TOPOLOGY,
    kai.QUEUE,
    volcano.QUEUE,
    PRIORITY_CLASS,
)
"""Everything else that a run makes on a shared cluster is inside its namespaces."""


def labelled(api: Api, selector: str = RUN) -> list[Obj]:
    return [obj for kind in _KINDS for obj in api.items(kind, labelSelector=selector)]


def remove_run(api: Api, run_id: str) -> None:
    """Waits until all of it has gone. Webhooks and finalizers hold a queue until its work has, so this tries again."""
    selector = f"{RUN}={run_id}"

    def left() -> list[str]:
        for pod in api.items(POD, labelSelector=selector):
            end_pod(api, pod)
        remaining = []
        for obj in labelled(api, selector):
            remaining.append(f"{objects.title(obj)} remains")
            try:
                if not objects.is_deleting(obj):
                    api.delete(obj)
            except ApiError as error:
                if "webhook" not in error.message:
                    raise
                remaining[-1] += f": {error.message}"
        return remaining

    try:
        eventually(no_faults(f"nothing of run {run_id} is left", Cache(api), left, polls=True), 2 * limits().clean_up)
    except Violation as failure:
        raise HarnessError(f"{failure}\nRun `gpu-conformance clean` later") from None
