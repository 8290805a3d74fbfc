"""Work and queues, described without reference to any one component."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gpu_conformance.errors import BadInput

WORK = "gpu-conformance.io/work"
"""The label that names a pod's workload."""
COMMON_POOL = "whole"
"""The nodes whose GPUs any scheduler may hand out."""

SHOW_CARDS = 'echo variable: $NVIDIA_VISIBLE_DEVICES; echo cards: `nvidia-smi -L | grep -o "GPU-[0-9a-f-]*"`'
"""The `command` for `Workload.devices`."""


class Priority(enum.IntEnum):
    HARMLESS = -100
    """For all work on a shared cluster. It preempts nothing, and Cluster Autoscaler buys no node for it."""
    LOW = 20
    HIGH = 80
    PROTECTED = 110
    """Some schedulers never preempt work of priority 100 or more."""


@dataclass(frozen=True)
class Queue:
    """`quota` GPUs are its own; it may borrow up to `limit`."""

    name: str
    quota: float
    limit: float
    parent: "Queue | None" = None
    is_parent: bool = False
    """For Kueue, a queue whose parent lacks this is a further LocalQueue of that ClusterQueue."""
    is_parentless: bool = False
    """At the very top, not even under the case's own root."""
    is_unlimited: bool = False
    """Its limit is only meant to be out of the way."""
    reserved: float = 0
    """The part of its quota that it never lends."""
    priority: int | None = None
    weight: int | None = None
    shard: str = ""
    topology: bool = False
    levels: tuple[str, ...] = ()
    """The node labels of the topology's levels above the node, widest first."""
    flavors: tuple[Mapping[str, str], ...] = ()
    """The node labels of each flavor, in order. Each has the whole quota."""
    tolerations: tuple[dict[str, Any], ...] = field(default=(), hash=False)
    """Those that its flavors add to admitted work."""
    resources: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Its limits of `cpu` and `memory`. Kueue admits no work that asks for one that is not named."""

    @property
    def lineage(self) -> tuple["Queue", ...]:
        return (self, *(self.parent.lineage if self.parent else ()))


@dataclass(frozen=True, kw_only=True)
class DeviceRequest:
    """How work asks for its cards under DRA, beyond their number."""

    products: tuple[str, ...] = ()
    """The product name that they must have. Of several, the first that is available is taken."""
    takes_all: bool = False
    """All that one node has. `Work.gpus` says how many that is."""
    is_common: bool = False
    """The work's pods share one claim, where each would have its own from a template."""


@dataclass(frozen=True, kw_only=True)
class Work:
    """`pods` pods, each asking for `gpus` cards: whole ones, or a `share` or some `memory` of each."""

    gpus: int = 1
    pods: int = 1
    gang: bool = False
    kind: str = "pod"
    """One of the job kinds. `native` is the component's own job kind where it has one, and otherwise a Job."""
    leader_gpus: int | None = None
    """Those of its first pod, where that differs from the others."""
    minimum: int | None = None
    """How many pods a gang needs; by default, all."""
    completions: int | None = None
    """How many pods must succeed, `pods` at a time."""
    in_stages: bool = False
    """The leader and the workers start one after the other, in the order of their kind."""
    suspended: bool = False
    """It is created so, and waits for `Workload.resume`."""
    devices: str = ""
    """The scheme by which it asks, or a MIG profile such as `mig-3g.40gb`; by default, that of the case."""
    request: DeviceRequest | None = None
    share: float | str | None = None
    memory: int | str | None = None
    """In MiB."""
    cores: int | None = None
    """In percent of a card."""
    more_containers: tuple[int, ...] = ()
    init_gpus: int = 0
    sidecar_gpus: int = 0
    queue: Queue | None = None
    priority: Priority | None = None
    nodes: tuple[str, ...] = ()
    """The nodes of the pool that it may use; by default, all."""
    pin_to_pool: bool = True
    """Whether each pod lists those nodes. Without that, `selector` alone must keep it in the pool."""
    selector: Mapping[str, str] = field(default_factory=dict)
    tolerations: tuple[dict[str, Any], ...] = ()
    one_per_node: bool = False
    same_domain: str = ""
    """A node label whose value must be the same for all pods."""
    preferred_domain: str = ""
    """One whose value should be."""
    subgroups: int = 1
    """Into how many equal parts it falls, each of which needs only its own `same_domain`."""
    elastic: bool = False
    """For a Job: asks to be resized without being admitted again."""
    claims: tuple[str, ...] = ()
    """One volume claim for each pod."""
    exit_code: int | None = None
    """Ends at once with this code; by default, runs until it is deleted."""
    ends_on_request: bool = False
    """`Workload.end` can make each pod succeed or fail."""
    stays_terminating: bool = False
    """Stays Terminating when it is deleted, until `Workload.force_delete`."""
    command: str = ""
    """On a real kubelet, a shell command that each container runs first."""
    image: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    resources: Mapping[str, str] = field(default_factory=dict)
    """What the first container asks for beside its GPUs."""
    pod_resources: Mapping[str, str] = field(default_factory=dict)
    """What the pod asks for as a whole."""
    overhead: Mapping[str, str] = field(default_factory=dict)
    """What its RuntimeClass adds."""
    annotations: Mapping[str, str] = field(default_factory=dict)
    """For the job and its pods."""
    name: str = "w"

    def __post_init__(self) -> None:
        """A share or an amount of memory may be nonsense, because refusing that is a component's job."""
        counts = {"gpus": self.gpus, "pods": self.pods, "init_gpus": self.init_gpus, "sidecar_gpus": self.sidecar_gpus}
        counts |= {f"more_containers[{index}]": each for index, each in enumerate(self.more_containers)}
        optional = ("exit_code", "leader_gpus", "minimum", "completions")
        counts |= {name: count for name in optional if (count := getattr(self, name)) is not None}
        for name, count in counts.items():
            if not isinstance(count, int) or count < 0:
                raise BadInput(f"Work: {name} must be a whole number from 0, not {count!r}")
        for name, types in _TYPES.items():
            if (value := getattr(self, name)) is not None and not isinstance(value, types):
                raise BadInput(f"Work: {name} takes a {types[0].__name__}, not {value!r}")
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
    "claims": (tuple, list),
    "tolerations": (tuple, list),
    **dict.fromkeys(("selector", "resources", "pod_resources", "overhead", "annotations", "env"), (Mapping,)),
    "subgroups": (int,),
}


@dataclass(frozen=True)
class CaseContext:
    """Where a case's objects go."""

    prefix: str
    namespace: str
    node_labels: Mapping[str, str]
    """Labels that every node of the pool has."""
    resource: str
    """The extended resource by which its pods ask for cards."""
    card_memory: int = 0
    """In MiB."""
    may_claim_quota: bool = True
    """False beside other people's queues. Test queues then have only a limit, so that they reclaim nothing."""
    other_resources: tuple[str, ...] = ()
    """Those of other devices that its work may ask for. No queue limits them."""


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
