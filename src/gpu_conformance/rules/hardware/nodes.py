"""Compares the hardware in a Node object with its instance type, and with other nodes of its kind."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from gpu_conformance.devices import whole
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import INSTANCE_TYPE, Obj
from gpu_conformance.model.instance_types import MOST_EFA, gpus_of

EFA = "vpc.amazonaws.com/efa"
MIG_STATE = "nvidia.com/mig.config.state"
EKS_CONDITIONS = ("AcceleratedHardwareReady", "ContainerRuntimeReady", "KernelReady", "NetworkingReady", "StorageReady")
_NODE_GROUP, NODE_POOL = "eks.amazonaws.com/nodegroup", "karpenter.sh/nodepool"
_HYPERPOD_HEALTH = "sagemaker.amazonaws.com/node-health-status"
"""It is `Unschedulable` during HyperPod's own burn-in, and `UnschedulablePending...` once the node has failed."""
_TOPOLOGY = ("topology.k8s.aws/", "nvidia.com/gpu.clique")
_LEAVING = ("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/unregistered")


def instance_type(node: Obj) -> str:
    """SageMaker HyperPod puts `ml.` before EC2's types."""
    return objects.labels(node).get(INSTANCE_TYPE, "").removeprefix("ml.")


def failed_conditions(node: Obj, kinds: Collection[str] = EKS_CONDITIONS) -> list[str]:
    found = (objects.condition(node, kind) for kind in kinds)
    return [objects.condition_text(condition) for condition in found if condition and condition.get("status") != "True"]


def unfinished_mig(node: Obj) -> str:
    state = objects.labels(node).get(MIG_STATE, "success")
    return "" if state == "success" else f"{MIG_STATE}={state}"


def is_leaving(node: Obj) -> bool:
    taints = objects.dig(node, "spec", "taints", default=())
    return objects.is_deleting(node) or any(taint["key"] in _LEAVING for taint in taints)


def _hyperpod_status(node: Obj) -> str:
    status = objects.labels(node).get(_HYPERPOD_HEALTH, "Schedulable")
    return "" if status == "Schedulable" else f"{_HYPERPOD_HEALTH}={status}"


def why_unfit(node: Obj) -> str:
    """Returns why the node should get no test pod, even if the user asks for it, or the empty string."""
    if is_leaving(node) or not objects.is_true(node, "Ready"):
        return "it is not ready, or is being removed"
    reasons = (*failed_conditions(node), unfinished_mig(node), _hyperpod_status(node))
    return next((f"it has {reason}" for reason in reasons if reason), "")


def why_closed(node: Obj, tolerations: Collection[Obj]) -> str:
    """Returns how an administrator keeps pods with these tolerations off the node, or the empty string."""
    if objects.dig(node, "spec", "unschedulable"):
        return "it is cordoned; --nodes probes it anyway"
    for taint in objects.untolerated(node, tolerations):
        return f"it has the taint {objects.taint_text(taint)}; add that to pool.tolerations, or probe it with --nodes"
    return ""


@dataclass(frozen=True)
class Peers:
    """The best values among nodes of one kind. The majority is no measure, as most nodes can lack a device at once."""

    kind: str
    gpus: int
    efa: int
    topology: frozenset[str]
    count: int  # the nodes that advertise whole cards


@dataclass(frozen=True)
class Described:
    node: Obj
    gpus: int | None  # None if its resource does not count whole NVIDIA cards
    peers: Peers
    wanted_efa: int | None
    claimable_efa: int = 0  # the EFA devices that it hands out through DRA

    def fewer_gpus_than_its_peers(self) -> list[str]:
        if not self.peers.gpus:
            raise CannotRun("no node of its kind advertises whole cards")
        if self.peers.count < 2:
            raise CannotRun("no other node of its kind has whole cards to compare with")
        error = f"has {self.gpus} GPUs, and other {self.peers.kind} nodes have {self.peers.gpus}"
        return [error] if self._whole_cards() < self.peers.gpus else []

    def other_gpus_than_its_type(self) -> list[str]:
        if not (expected := gpus_of(kind := instance_type(self.node))):
            raise CannotRun("it is of no known EC2 instance type")
        return [f"has {self.gpus} GPUs; a {kind} has {expected}"] if self._whole_cards() != expected else []

    def failed_conditions(self) -> list[str]:
        failed = failed_conditions(self.node, ("Ready", *EKS_CONDITIONS))
        failed += [status] if "Pending" in (status := _hyperpod_status(self.node)) else []
        if not failed and not objects.condition(self.node, EKS_CONDITIONS[0]):
            raise CannotRun(f"it has no condition {EKS_CONDITIONS[0]}, which needs EKS's node monitoring agent")
        return [f"has {condition}" for condition in failed]

    def missing_efa(self) -> list[str]:
        has, kind = objects.allocatable(self.node, EFA) + self.claimable_efa, instance_type(self.node)
        if self.wanted_efa is not None:
            error = f"has {has} EFA devices; hardware.efa asks for {self.wanted_efa}"
            return [error] if has < self.wanted_efa else []
        if not has and not objects.capacity(self.node, EFA) and NODE_POOL in objects.labels(self.node):
            raise CannotRun("it has no EFA, and Karpenter attaches that only for a pod that asks for it")
        if has < self.peers.efa:
            return [f"has {has} EFA devices, and other {self.peers.kind} nodes have {self.peers.efa}"]
        if has < (present := objects.capacity(self.node, EFA)):
            return [f"has {present} EFA devices, of which {has} are healthy"]
        if has < (most := MOST_EFA.get(kind, 0)):
            raise CannotRun(f"like its peers, it has {has} of a {kind}'s {most} EFA devices; set hardware.efa")
        if not has:
            raise CannotRun("no node of its kind has EFA")
        return []

    def missing_topology_labels(self) -> list[str]:
        if not self.peers.topology:
            raise CannotRun(f"no node of its kind has a label {' or '.join(_TOPOLOGY)}")
        missing = ", ".join(sorted(self.peers.topology - _topology(self.node)))
        return [f"lacks {missing}, which other {self.peers.kind} nodes have"] if missing else []

    def unfinished_mig(self) -> list[str]:
        if MIG_STATE not in objects.labels(self.node):
            raise CannotRun("MIG manager does not run on it")
        return [f"has {state}"] if (state := unfinished_mig(self.node)) else []

    def _whole_cards(self) -> int:
        if self.gpus is None:
            raise CannotRun("it does not hand out whole NVIDIA cards")
        return self.gpus


def described(
    nodes: Collection[Obj], split: Collection[str], efa: Mapping[str, int], claimable_efa: Mapping[str, int]
) -> dict[str, Described]:
    """Describes each node, by name. `split` names the nodes that are known not to advertise whole cards."""
    kinds, found = defaultdict(list), {}
    for node in nodes:
        labels = objects.labels(node)
        kind = " ".join(filter(None, map(labels.get, (_NODE_GROUP, NODE_POOL, INSTANCE_TYPE))))
        kinds[kind or labels.get(whole.PRODUCT_LABEL, "GPU")].append(node)
    for kind, group in kinds.items():
        counts = [
            whole.WHOLE.offer(node).gpus if whole.is_unsplit(node) and objects.name(node) not in split else None
            for node in group
        ]
        claimable = [claimable_efa.get(objects.name(node), 0) for node in group]
        most_efa = max(objects.allocatable(node, EFA) + more for node, more in zip(group, claimable, strict=True))
        whole_counts = [count for count in counts if count is not None]
        topology = frozenset().union(*map(_topology, group))
        peers = Peers(kind, max(whole_counts, default=0), most_efa, topology, len(whole_counts))
        for node, count, more in zip(group, counts, claimable, strict=True):
            found[objects.name(node)] = Described(node, count, peers, efa.get(instance_type(node)), more)
    return found


def _topology(node: Obj) -> frozenset[str]:
    return frozenset(key for key, value in objects.labels(node).items() if key.startswith(_TOPOLOGY) and value)
