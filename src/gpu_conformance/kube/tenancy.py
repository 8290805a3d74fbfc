"""What depends on whether other people use the cluster too."""

from collections.abc import Collection

from gpu_conformance.kube.cache import Change
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.work import Priority


class Tenancy:
    """A cluster that the run has to itself. `targets/existing/tenancy.py` has the subclass for a shared one."""

    may_force_delete = True  # whether test pods may be deleted before their kubelet has stopped them
    may_claim_quota = True  # whether test queues may own GPUs, which they could reclaim from other people
    is_only_user = True  # whether this run causes all that a component does, logs and counts
    sample_size: int | None = None  # how many nodes a read-only check may send a request to; None means all
    metrics_seconds: float | None = None  # how long a metrics port may stay silent before it counts as blocked

    def priority(self, wanted: Priority | None) -> Priority | None:
        return wanted

    def free_nodes(self, names: list[str]) -> list[str]:
        """Returns the nodes on which a case may start now."""
        return names

    def interference(self, change: Change, nodes: Collection[str]) -> str:
        """Says how a change took these nodes or their GPUs from the case, or returns the empty string."""
        return ""

    def check_rejection(self, reason: str) -> None:
        """Raises if something other than a component has rejected test work."""

    def check_harmless(self, harm_to_others: str) -> None:
        """Raises if work for a component could hurt other people's."""

    def nodes_in_evidence(self, nodes: list[Obj], concerned: Collection[str]) -> list[Obj]:
        return nodes

    def masked_log(self, log: str, pod: Obj) -> str:
        return log

    def before_case(self) -> None:
        """Renews whatever keeps the run's nodes reserved."""
