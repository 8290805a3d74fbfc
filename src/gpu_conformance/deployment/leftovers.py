"""Removes what runs have created, by their label and by nothing else."""

from gpu_conformance.adapter.queues import Queues
from gpu_conformance.adapter.registry import adapters
from gpu_conformance.errors import HarnessError
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import NAMESPACE, POD, PRIORITY_CLASS, Obj
from gpu_conformance.kube.scope import RUN, end_pod
from gpu_conformance.kube.waits import eventually, no_errors
from gpu_conformance.model.limits import USUAL, Limits
from gpu_conformance.model.violations import Violated


def labelled(api: Api, selector: str = RUN) -> list[Obj]:
    """Returns the runs' cluster-wide objects. Everything else that a run creates is inside its namespaces."""
    queues = [kind for owner in adapters().values() if issubclass(owner, Queues) for kind in owner.queue_kinds]
    return [obj for kind in (NAMESPACE, *queues, PRIORITY_CLASS) for obj in api.items(kind, labelSelector=selector)]


def remove_run(api: Api, run_id: str, limits: Limits = USUAL) -> None:
    """Retries until everything is gone: webhooks and finalizers keep a queue until its workloads are gone."""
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
        eventually(no_errors(f"nothing of run {run_id} is left", Cache(api), left, polls=True), 2 * limits.clean_up)
    except Violated as failure:
        raise HarnessError(f"{failure}\nRun `gpu-conformance clean` later") from None
