"""What a check, or the harness on its behalf, does to a cluster. Each is a value that a history can hold."""

from dataclasses import dataclass
from typing import Any, ClassVar

from gpu_conformance.model.work import Queue, Work


@dataclass(frozen=True)
class Operation:
    title: ClassVar[str]
    """A format over the fields."""
    is_fault: ClassVar[bool] = False

    def __str__(self) -> str:
        return self.title.format_map(vars(self))


@dataclass(frozen=True)
class Submit(Operation):
    workload: str
    work: Work
    queue: Queue | None = None
    """The one that it goes to, which may be the case's default."""
    is_foreign: bool = False
    """The check binds the pods itself, as another scheduler would."""

    def __str__(self) -> str:
        return f"submit {self.work.title(self.workload)}"


@dataclass(frozen=True)
class SubmitRest(Operation):
    title = "submit the rest of {workload}"
    workload: str


@dataclass(frozen=True)
class Update(Operation):
    title = "update {workload} to {work}"
    workload: str
    work: Work


@dataclass(frozen=True)
class Scale(Operation):
    title = "scale {workload} to {pods}"
    workload: str
    pods: int


@dataclass(frozen=True)
class Suspend(Operation):
    title = "suspend {workload}"
    workload: str


@dataclass(frozen=True)
class Resume(Operation):
    title = "resume {workload}"
    workload: str


@dataclass(frozen=True)
class Relabel(Operation):
    workload: str
    queue: Queue | None
    moves: bool
    """Whether it is charged there from now on. Running work stays charged where it is."""

    def __str__(self) -> str:
        return f"label {self.workload} with {f'queue {self.queue.name}' if self.queue else 'no queue'}"


@dataclass(frozen=True)
class EndPod(Operation):
    title = "pod {pod} exits with code {exit_code}"
    pod: str
    workload: str
    exit_code: int


@dataclass(frozen=True)
class Delete(Operation):
    title = "delete {workload}"
    workload: str


@dataclass(frozen=True)
class Orphan(Delete):
    title = "delete {workload} with --cascade=orphan, and then its pods"


@dataclass(frozen=True)
class ForceDelete(Operation):
    title = "delete the pods of {workload} by force"
    workload: str


@dataclass(frozen=True)
class DeletePod(Operation):
    title = "delete pod {pod}"
    is_fault = True
    pod: str
    workload: str = ""


@dataclass(frozen=True)
class CreateQueue(Operation):
    title = "create queue {queue.name} with quota {queue.quota:g} and limit {queue.limit:g}"
    queue: Queue
    without: str = ""
    """A kind of object that is left out."""


@dataclass(frozen=True)
class EditQueue(Operation):
    title = "give queue {queue.name} quota {queue.quota:g} and limit {queue.limit:g}"
    queue: Queue


@dataclass(frozen=True)
class DeleteQueue(Operation):
    title = "delete queue {queue}"
    queue: str


@dataclass(frozen=True)
class ChangeHardware(Operation):
    title = "{node} has {healthy} of {cards} cards healthy, of {memory} MiB"
    is_fault = True
    node: str
    cards: int
    healthy: int
    memory: int
    hardware: str
    """All of it, as the node's annotation has it."""


@dataclass(frozen=True)
class Patch(Operation):
    """A merge patch: a label, taint or cordon on a node, or an edit of a component's own object."""

    title = "patch {subject} with {change}"
    is_fault = True
    subject: str
    change: dict[str, Any]


@dataclass(frozen=True)
class Recreate(Operation):
    title = "delete {subject}, and create it again"
    is_fault = True
    subject: str


@dataclass(frozen=True)
class Provision(Operation):
    claim: str
    succeeds: bool

    def __str__(self) -> str:
        return f"provisioning of {self.claim} {'succeeds' if self.succeeds else 'fails'}"


@dataclass(frozen=True)
class DeleteClaim(Operation):
    title = "delete claim {claim}"
    claim: str


@dataclass(frozen=True)
class Disruption(Operation):
    """While one lasts, the component's containers may restart."""

    is_fault = True
    component: str


@dataclass(frozen=True)
class Restart(Disruption):
    title = "restart {component}"


@dataclass(frozen=True)
class Upgrade(Disruption):
    title = "upgrade {component} to {version} with {values}"
    version: str
    values: dict[str, Any]


@dataclass(frozen=True)
class RollBack(Disruption):
    title = "roll {component} back to {version}"
    version: str


@dataclass(frozen=True)
class Reinstall(Disruption):
    title = "uninstall {component}, and install it again"


@dataclass(frozen=True)
class AllowRestarts(Operation):
    """For the rest of the case."""

    title = "allow restarts: {reason}"
    reason: str


@dataclass(frozen=True)
class Excuse(Operation):
    """For the rest of the case, and for one subject or all."""

    title = "suspend the rule {rule}: {reason}"
    rule: str
    subject: str
    reason: str


@dataclass(frozen=True)
class ExcuseMeanwhile(Excuse):
    """Until it ends."""


@dataclass(frozen=True)
class AtRest(Operation):
    """Pods that are replaced after this belong to no earlier loop."""

    title = "at rest"


@dataclass(frozen=True)
class AllowPods(Operation):
    """So many further pods are no sign of a loop. No check records it, but stored histories have it."""

    title = "allow {workload} {pods} more pods"
    workload: str
    pods: int


@dataclass(frozen=True)
class Nudge(Operation):
    """Help from the harness that a user would not give."""

    title = "help {component}: {how}"
    component: str
    how: str


@dataclass(frozen=True)
class CleanUp(Operation):
    title = "clean up"
