"""The stock scheduler. It is always there, and running a check against it exposes a check that is wrong."""

from gpu_conformance.adapter.scheduling import Scheduling
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.model.features import Feature
from gpu_conformance.sources.tools import KUBERNETES


class Kubernetes(Scheduling):
    name, rank, versions = "kubernetes", 0, (f"v{KUBERNETES}", "v1.33.4")
    scheduler_name = "default-scheduler"
    features = frozenset(
        {Feature.DEFAULT_SCHEDULER, Feature.SCHEDULING, Feature.PREEMPTION}
        | {Feature.PLACEMENT, Feature.MIXED_NODES, Feature.VOLUMES}
    )

    def lacks_with(self, scheme: Scheme) -> dict[Feature, str]:
        return {Feature.PREEMPTION: "the stock scheduler does not preempt for a claim"} if scheme is DRA else {}
