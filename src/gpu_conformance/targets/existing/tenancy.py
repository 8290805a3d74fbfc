"""How the suite behaves on a cluster that other people use."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from gpu_conformance.adapter import registry
from gpu_conformance.devices.reader import Devices
from gpu_conformance.errors import CannotRun, HarnessError
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache, Change
from gpu_conformance.kube.kinds import NODE, POD, Obj
from gpu_conformance.kube.tenancy import Tenancy
from gpu_conformance.model.work import Priority
from gpu_conformance.rules.hardware.nodes import is_leaving, why_closed, why_unfit
from gpu_conformance.text import HIDDEN

NODES_IN_EVIDENCE = 20


@dataclass
class SharedTenancy(Tenancy):
    cache: Cache
    devices: Devices
    namespace_prefix: str
    tolerations: Collection[Obj] = ()
    renew_reservation: Callable[[], object] = tuple

    may_force_delete = may_claim_quota = is_only_user = False
    sample_size = 10

    def __post_init__(self) -> None:
        self.metrics_seconds = self.cache.limits.port

    def priority(self, wanted: Priority | None) -> Priority:
        return Priority.HARMLESS

    def free_nodes(self, names: list[str]) -> list[str]:
        busy = {objects.node_of(pod) for pod in self.cache.items(POD) if self._is_neighbour(pod)}
        idle = {name: self.cache.get(NODE, name) or {} for name in names if name not in busy}
        return [name for name, node in idle.items() if not (why_unfit(node) or why_closed(node, self.tolerations))]

    def interference(self, change: Change, nodes: Collection[str]) -> str:
        obj = change.obj
        if change.kind == POD and objects.node_of(obj) in nodes and self._is_neighbour(obj):
            return f"{objects.title(obj)}, which is not ours, took GPUs of node {objects.node_of(obj)}"
        if change.kind == NODE and objects.name(obj) in nodes and (change.new is None or is_leaving(obj)):
            return f"node {objects.name(obj)} was removed during the case"
        return ""

    def check_rejection(self, reason: str) -> None:
        if registry.is_foreign_policy(reason):
            raise HarnessError(f"a policy of the cluster refuses test work, so no component is to blame: {reason}")

    def check_harmless(self, harm_to_others: str) -> None:
        if harm_to_others:
            raise CannotRun(harm_to_others)

    def nodes_in_evidence(self, nodes: list[Obj], concerned: Collection[str]) -> list[Obj]:
        return [node for node in nodes if objects.name(node) in concerned][:NODES_IN_EVIDENCE]

    def masked_log(self, log: str, pod: Obj) -> str:
        """The suite has not seen the Helm values of this installation, and a program may log its arguments."""
        disclosure = registry.object_disclosure()
        for private in disclosure.private(pod["spec"]):
            for part in disclosure.searchable_parts(private):
                log = log.replace(part, HIDDEN)
        return log

    def before_case(self) -> None:
        self.renew_reservation()

    def _is_neighbour(self, pod: Obj) -> bool:
        return not objects.namespace(pod).startswith(self.namespace_prefix) and self.devices.uses_gpus(pod)
