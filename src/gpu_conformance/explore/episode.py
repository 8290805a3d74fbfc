"""An episode: a small cluster, and the steps that are taken on it. All of it is plain values.

Steps name work and queues by symbols such as `w1`, and nodes by number. One that no longer applies is passed over,
so any part of an episode is an episode.
"""

from dataclasses import dataclass, fields
from typing import ClassVar, Literal

from gpu_conformance.model.work import Work

ZONE = "gpu-conformance.io/zone"
"""The node label that work may select."""
USUAL = Work()


@dataclass(frozen=True)
class QueuePlan:
    name: str
    quota: int
    limit: int
    parent: str = ""


@dataclass(frozen=True)
class Layout:
    cards: tuple[int, ...]
    """Of each node."""
    queues: tuple[QueuePlan, ...] = ()
    """Parents first. A parent's quota is that of its children."""
    racks: tuple[str, ...] = ()
    """Of each node, where the queues have a topology."""

    def __str__(self) -> str:
        racks = f" in the racks {', '.join(self.racks)}" if self.racks else ""
        queues = (
            f"{q.name} owns {q.quota} and may hold {q.limit}" + f" under {q.parent}" * bool(q.parent)
            for q in self.queues
        )
        return "; ".join([f"nodes of {', '.join(map(str, self.cards))} GPUs{racks}", *queues])

    @property
    def leaves(self) -> list[QueuePlan]:
        return [each for each in self.queues if each.name not in {other.parent for other in self.queues}]


@dataclass(frozen=True)
class Submit:
    """Under a name that was used before, it recreates that work."""

    name: str
    work: Work = USUAL
    queue: str = ""
    nodes: tuple[int, ...] = ()
    step: Literal["submit"] = "submit"

    def __str__(self) -> str:
        parts = [f"{name}={getattr(self.work, name)}" for name in self.traits if name not in _IN_ITS_SIZE]
        parts += [f"queue {self.queue}"] * bool(self.queue) + [f"nodes {list(self.nodes)}"] * bool(self.nodes)
        return f"submit {self.work.kind} {self.name} of {self.work}" + (f" ({', '.join(parts)})" if parts else "")

    @property
    def traits(self) -> list[str]:
        """The fields in which its work is not the plainest."""
        return [each.name for each in fields(Work) if getattr(self.work, each.name) != getattr(USUAL, each.name)]


_IN_ITS_SIZE = ("kind", "pods", "gpus", "share", "memory", "leader_gpus")
WorkAction = Literal["delete", "lose a pod of", "finish a pod of", "fail a pod of", "suspend", "resume", "scale"]
NodeAction = Literal["cordon", "uncordon", "taint", "untaint", "break cards of", "resize", "relabel", "move"]
QueueAction = Literal["delete", "create", "set the limit of"]


@dataclass(frozen=True)
class OnWork:
    action: WorkAction
    name: str
    number: int = 0
    step: Literal["work"] = "work"

    def __str__(self) -> str:
        return f"{self.action} {self.name}" + f" to {self.number}" * (self.action == "scale")


@dataclass(frozen=True)
class OnNode:
    action: NodeAction
    node: int
    number: int = 0
    step: Literal["node"] = "node"
    _DETAILS: ClassVar[dict[str, str]] = {
        "break cards of": ", so that {} are unhealthy",
        "resize": " to {} cards",
        "relabel": " to zone z{}",
        "move": " to rack r{}",
    }

    def __str__(self) -> str:
        return f"{self.action} node {self.node}" + self._DETAILS.get(self.action, "").format(self.number)


@dataclass(frozen=True)
class OnQueue:
    action: QueueAction
    name: str
    number: int = 0
    step: Literal["queue"] = "queue"

    def __str__(self) -> str:
        return f"{self.action} queue {self.name}" + f" to {self.number}" * (self.action == "set the limit of")


@dataclass(frozen=True)
class OnCluster:
    """Between two of these, steps overlap: none waits for the scheduler."""

    action: Literal["let it settle", "come to rest", "restart the component"]
    step: Literal["cluster"] = "cluster"

    def __str__(self) -> str:
        return self.action


Step = Submit | OnWork | OnNode | OnQueue | OnCluster
SETTLE, REST, RESTART = OnCluster("let it settle"), OnCluster("come to rest"), OnCluster("restart the component")


def verb(step: Step) -> str:
    return "submit" if isinstance(step, Submit) else step.action + " queue" * isinstance(step, OnQueue)


@dataclass(frozen=True)
class Episode:
    """It ends by coming to rest."""

    layout: Layout
    steps: tuple[Step, ...]

    def __str__(self) -> str:
        return "\n".join([f"With {self.layout}:", *(f"  {at}. {step}" for at, step in enumerate(self.steps, start=1))])

    @property
    def ingredients(self) -> frozenset[str]:
        """What it is made of, whatever the names, the numbers and the order."""
        submits = [each for each in self.steps if isinstance(each, Submit)]
        found = {verb(each) for each in self.steps if each not in (SETTLE, REST)}
        found |= {each.work.kind if name == "kind" else name for each in submits for name in each.traits}
        found |= {"no GPU" if not each.work.gpus else "absurd" for each in submits if not 0 < each.work.gpus < 100}
        return frozenset(found).union(["racks"] if self.layout.racks else [])
