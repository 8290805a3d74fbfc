"""Work and queues, described without reference to any one component."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gpu_conformance.errors import BadInput

WORK = "gpu-conformance.io/work"  # the label that names a pod's workload
COMMON_POOL = "whole"  # the nodes whose GPUs any scheduler may hand out

SHOW_CARDS = 'echo variable: $NVIDIA_VISIBLE_DEVICES; echo cards: `nvidia-smi -L | grep -o "GPU-[0-9a-f-]*"`'
"""The `Work.command` whose output `Workload.devices` reads."""


class Priority(enum.IntEnum):
    HARMLESS = -100
    """All work on a shared cluster has this. It preempts nothing, and Cluster Autoscaler adds no node for it."""
    LOW = 20
    HIGH = 80
    PROTECTED = 110  # some schedulers never preempt work of priority 100 or more


@dataclass(frozen=True)
class Queue:
    """A queue owns `quota` GPUs, and may borrow up to `limit`."""

    name: str
    quota: float
    limit: float
    parent: "Queue | None" = None
    is_parent: bool = False
    """For Kueue, a queue whose parent lacks this is a further LocalQueue of that ClusterQueue."""
    is_parentless: bool = False  # not even under the case's own root queue
    is_unlimited: bool = False  # its limit is only meant to be out of reach
    reserved: float = 0  # the part of its quota that it never lends
    priority: int | None = None
    weight: int | None = None
    shard: str = ""
    topology: bool = False
    levels: tuple[str, ...] = ()  # the node labels of the topology's levels above the node, widest first
    flavors: tuple[Mapping[str, str], ...] = ()  # each flavor's node labels, in order; each has the whole quota
    tolerations: tuple[dict[str, Any], ...] = field(default=(), hash=False)  # its flavors add these to admitted work
    resources: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Its limits of `cpu` and `memory`. Kueue admits no work that asks for one that is not named."""

    @property
    def lineage(self) -> tuple["Queue", ...]:
        return (self, *(self.parent.lineage if self.parent else ()))


@dataclass(frozen=True, kw_only=True)
class DeviceRequest:
    """How work asks for its cards under DRA, beyond their number."""

    products: tuple[str, ...] = ()  # acceptable product names; the first that is available is taken
    takes_all: bool = False  # all the cards of one node; `Work.gpus` says how many that is
    is_common: bool = False  # the pods share one claim, instead of each getting its own from a template


@dataclass(frozen=True, kw_only=True)
class Work:
    """`pods` pods, each asking for `gpus` cards: whole ones, or a `share` or some `memory` of each."""

    gpus: int = 1
    pods: int = 1
    gang: bool = False
    kind: str = "pod"
    """One of the job kinds. `native` is the component's own job kind where it has one, and otherwise a Job."""
    leader_gpus: int | None = None  # the GPUs of its first pod, if that differs from the others
    minimum: int | None = None  # how many pods a gang needs; by default, all
    completions: int | None = None  # how many pods must succeed, `pods` at a time
    in_stages: bool = False  # the leader and the workers start one after the other, in the order of their kind
    suspended: bool = False  # created suspended, until `Workload.resume`
    devices: str = ""  # a device scheme, or a MIG profile such as `mig-3g.40gb`; by default, the case's
    request: DeviceRequest | None = None
    share: float | str | None = None
    memory: int | str | None = None  # MiB
    cores: int | None = None  # percent of a card
    more_containers: tuple[int, ...] = ()
    init_gpus: int = 0
    sidecar_gpus: int = 0
    queue: Queue | None = None
    priority: Priority | None = None
    nodes: tuple[str, ...] = ()  # the nodes of the pool that it may use; by default, all
    pin_to_pool: bool = True  # whether each pod lists those nodes; if not, `selector` must keep it in the pool
    selector: Mapping[str, str] = field(default_factory=dict)
    tolerations: tuple[dict[str, Any], ...] = ()
    one_per_node: bool = False
    same_domain: str = ""  # a node label whose value must be the same for all pods
    preferred_domain: str = ""  # a node label whose value should be the same for all pods
    subgroups: int = 1  # the number of equal parts, each of which needs only its own `same_domain`
    elastic: bool = False  # a Job asks to be resized without being admitted again
    claims: tuple[str, ...] = ()  # one volume claim for each pod
    exit_code: int | None = None  # ends at once with this code; by default, runs until it is deleted
    ends_on_request: bool = False  # `Workload.end` can make each pod succeed or fail
    stays_terminating: bool = False  # stays Terminating after deletion, until `Workload.force_delete`
    command: str = ""  # on a real kubelet, a shell command that each container runs first
    image: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    resources: Mapping[str, str] = field(default_factory=dict)  # the first container's other requests
    pod_resources: Mapping[str, str] = field(default_factory=dict)  # the pod-level requests
    overhead: Mapping[str, str] = field(default_factory=dict)  # added by its RuntimeClass
    annotations: Mapping[str, str] = field(default_factory=dict)  # for the job and its pods
    name: str = "w"

    def __post_init__(self) -> None:
        """A share or an amount of memory may be nonsense, because refusing that is a component's job."""
        counts = {"gpus": self.gpus, "pods": self.pods, "init_gpus": self.init_gpus, "sidecar_gpus": self.sidecar_gpus}
        counts |= {f"more_containers[{index}]": gpus for index, gpus in enumerate(self.more_containers)}
        optional = ("exit_code", "leader_gpus", "minimum", "completions")
        counts |= {name: count for name in optional if (count := getattr(self, name)) is not None}
        for name, count in counts.items():
            if not isinstance(count, int) or count < 0:
                raise BadInput(f"Work: {name} must be a whole number from 0, not {count!r}")
        for name, types in _TYPES.items():
            if (value := getattr(self, name)) is not None and not isinstance(value, types):
                hint = f"; for a queue of your site, submit to site.scheduler({value!r})" if name == "queue" else ""
                raise BadInput(f"Work: {name} takes a {types[0].__name__}, not {value!r}{hint}")
        if self.is_shared and not self.gpus:
            raise BadInput("Work: share, memory and cores are parts of each card, so gpus must be at least 1")
        if self.claims and len(self.claims) < self.pods:
            raise BadInput(f"Work: {self.pods} pods need a claim each, and there are {len(self.claims)}")
        if self.minimum is not None and not (self.gang and 0 < self.minimum <= self.pods):
            raise BadInput(f"Work: minimum is for a gang, and from 1 to its {self.pods} pods")
        if self.subgroups != 1 and not (self.same_domain and self.subgroups > 0 and self.pods % self.subgroups == 0):
            raise BadInput(f"Work: subgroups needs same_domain, and must divide its {self.pods} pods evenly")
        if self.is_shared and self.leader_gpus is not None:
            raise BadInput("Work: leader_gpus counts whole cards, so it cannot go with share, memory or cores")

    @property
    def least(self) -> int:
        """How many of its pods may run without the others."""
        return (self.minimum or self.pods) if self.gang else 1

    @property
    def is_shared(self) -> bool:
        return self.share is not None or self.memory is not None or self.cores is not None

    def __str__(self) -> str:
        parts = {"a share of {}": self.share, "{} MiB": self.memory, "{}% of cores": self.cores}
        asked = ", ".join(text.format(value) for text, value in parts.items() if value is not None)
        by = f" as {self.devices}" if self.devices else ""
        size = f"{self.pods} x" if self.leader_gpus is None else f"{self.leader_gpus} + {self.pods - 1} x"
        return f"{size} {self.gpus} GPUs{by}" + (f" ({asked} of each)" if asked else "")

    def title(self, name: str) -> str:
        is_plain_gang = self.gang and self.kind in ("pod", "job", "native")
        return f"{'gang' if is_plain_gang else self.kind} {name} of {self}"


_TYPES: dict[str, tuple[type, ...]] = {
    "share": (float, int, str),
    "memory": (int, float, str),
    "cores": (int, str),
    "devices": (str,),
    "request": (DeviceRequest,),
    "queue": (Queue,),
    "priority": (Priority,),
    "nodes": (tuple, list, set),
    **dict.fromkeys(("claims", "tolerations"), (tuple, list)),
    **dict.fromkeys(("selector", "resources", "pod_resources", "overhead", "annotations", "env"), (Mapping,)),
    "subgroups": (int,),
}


@dataclass(frozen=True)
class CaseContext:
    """Where a case's objects go."""

    prefix: str
    namespace: str
    node_labels: Mapping[str, str]  # labels that every node of the pool has
    resource: str  # the extended resource by which its pods ask for cards
    card_memory: int = 0  # MiB
    may_claim_quota: bool = True
    """False on a shared cluster. Test queues then have only a limit, so that they reclaim nothing."""
    other_resources: tuple[str, ...] = ()  # other devices that its work may ask for; no queue limits them


@dataclass(frozen=True)
class Submission:
    """Work on its way to a component, which adds its own parts to the pod `template`."""

    name: str
    context: CaseContext
    work: Work
    queue: Queue | None
    template: dict[str, Any]

    @property
    def namespace(self) -> str:
        return self.context.namespace

    @property
    def queue_name(self) -> str:
        return self.queue.name if self.queue else ""

    @property
    def priority_class(self) -> str | None:
        name: str | None = self.template["spec"].get("priorityClassName")
        return name
