"""Work and queues, described without reference to any one component."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from gpu_conformance.cluster.kinds import Obj

WORK = "gpu-conformance.io/work"
"""The label that names a pod's workload."""


SHOW_CARDS = 'cards=`nvidia-smi -L | grep -o "GPU-[0-9a-f-]*"`; echo cards: ${cards:-$NVIDIA_VISIBLE_DEVICES}'
"""The `command` for `Workload.devices`. The variable counts too: a runtime that honours it would hand those out."""


class Feature(enum.Enum):
    """What a component claims. A check makes no case for a component that lacks what it needs."""

    SCHEDULING = enum.auto()
    GANG = enum.auto()
    QUOTA = enum.auto()
    """Queues with a limit, which borrow from each other and reclaim."""
    QUEUE_TREES = enum.auto()
    PREEMPTION = enum.auto()
    SHARING = enum.auto()
    VOLUMES = enum.auto()
    """The component itself chooses the node for a volume."""
    TOPOLOGY = enum.auto()
    CHART = enum.auto()
    """The component is installed from a chart, and runs in pods."""


class Priority(enum.IntEnum):
    HARMLESS = -100
    """For all work on a shared cluster. It preempts nothing, and Cluster Autoscaler buys no node for it."""
    LOW = 20
    HIGH = 80
    PROTECTED = 110
    """KAI never preempts work of priority 100 or more."""


@dataclass(frozen=True)
class Queue:
    """`quota` GPUs are its own; it may borrow up to `limit`."""

    name: str
    quota: float
    limit: float
    parent: "Queue | None" = None
    is_parent: bool = False
    is_parentless: bool = False
    """For KAI: at the very top, not even under the case's own root."""
    is_roomy: bool = False
    """Its limit is only meant to be out of the way."""
    reserved: float = 0
    """The part of its quota that it never lends."""
    priority: int | None = None
    topology: bool = False
    levels: tuple[str, ...] = ()
    """With `topology`: the node labels of the levels above the node, widest first."""
    flavors: tuple[Mapping[str, str], ...] = ()
    """For Kueue: the node labels of each flavor, in order. Each has the whole quota."""

    @property
    def lineage(self) -> tuple["Queue", ...]:
        return (self, *(self.parent.lineage if self.parent else ()))


@dataclass(frozen=True, kw_only=True)
class Work:
    """`pods` pods, each asking for `gpus` cards: whole ones, or a `share` or some `memory` of each."""

    gpus: int = 1
    pods: int = 1
    gang: bool = False
    kind: Literal["pod", "job", "deployment", "statefulset", "native"] = "pod"
    """`native` is the component's own job kind where it has one, and otherwise a Job."""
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
    names_nodes: bool = True
    """Whether each pod lists those nodes. Without that, `selector` alone must keep it in the pool."""
    selector: Mapping[str, str] = field(default_factory=dict)
    tolerations: tuple[Obj, ...] = ()
    one_per_node: bool = False
    same_domain: str = ""
    """A node label whose value must be the same for all pods."""
    claims: tuple[str, ...] = ()
    """One volume claim for each pod."""
    exit_code: int | None = None
    """Ends at once with this code; by default, runs until it is deleted."""
    lingers: bool = False
    """Stays Terminating when it is deleted, until `Workload.let_go`."""
    command: str = ""
    """On a real kubelet, a shell command that each container runs first."""
    image: str = ""
    name: str = "w"

    @property
    def is_shared(self) -> bool:
        return self.share is not None or self.memory is not None or self.cores is not None


@dataclass(frozen=True)
class Site:
    """Where a case's objects go."""

    prefix: str
    namespace: str
    node_labels: Mapping[str, str]
    """Labels that every node of the pool has."""
    is_shared: bool = False
    """Beside other people's queues, ours get a limit and no claim to anything, so that they reclaim nothing."""
    vgpu_memory: int = 0
    """The MiB of a card, while the pool's nodes have the component's `sharing_plugin`."""


@dataclass(frozen=True)
class Submission:
    """Work on its way to a component, which adds its own parts to the pod `template`."""

    name: str
    site: Site
    work: Work
    queue: Queue | None
    template: Obj

    @property
    def namespace(self) -> str:
        return self.site.namespace

    @property
    def queue_name(self) -> str:
        return self.queue.name if self.queue else ""

    @property
    def priority_class(self) -> str | None:
        name: str | None = self.template["spec"].get("priorityClassName")
        return name


@dataclass(frozen=True)
class Share:
    """A pod's part of one card, as fractions of it."""

    memory: float
    cores: float = 0.0
