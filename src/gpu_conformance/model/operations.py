"""What a check, or the harness on its behalf, does to a cluster. Each is a value that a history can hold."""

from dataclasses import dataclass
from typing import Any, ClassVar, dataclass_transform

from gpu_conformance.model.work import Queue, Work


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Operation:
    """Every subclass is a frozen dataclass. Histories store the names of the classes and of their fields."""

    title: ClassVar[str]  # a format string over the fields
    is_fault: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    def __str__(self) -> str:
        return self.title.format_map(vars(self))


class Submit(Operation):
    workload: str
    work: Work
    queue: Queue | None = None  # may be the case's default queue
    is_foreign: bool = False  # the check binds the pods itself, as another scheduler would

    def __str__(self) -> str:
        return f"submit {self.work.title(self.workload)}"


class SubmitRest(Operation):
    title = "submit the rest of {workload}"
    workload: str


class Update(Operation):
    title = "update {workload} to {work}"
    workload: str
    work: Work


class Scale(Operation):
    title = "scale {workload} to {pods}"
    workload: str
    pods: int


class Suspend(Operation):
    title = "suspend {workload}"
    workload: str


class Resume(Operation):
    title = "resume {workload}"
    workload: str


class Relabel(Operation):
    workload: str
    queue: Queue | None
    moves: bool  # whether it is charged to this queue from now on; running work stays charged to its old queue

    def __str__(self) -> str:
        return f"label {self.workload} with {f'queue {self.queue.name}' if self.queue else 'no queue'}"


class EndPod(Operation):
    title = "pod {pod} exits with code {exit_code}"
    pod: str
    workload: str
    exit_code: int


class Delete(Operation):
    title = "delete {workload}"
    workload: str


class Orphan(Delete):
    title = "delete {workload} with --cascade=orphan, and then its pods"


class ForceDelete(Operation):
    title = "delete the pods of {workload} by force"
    workload: str


class DeletePod(Operation):
    title = "delete pod {pod}"
    is_fault = True
    pod: str
    workload: str = ""


class CreateQueue(Operation):
    title = "create queue {queue.name} with quota {queue.quota:g} and limit {queue.limit:g}"
    queue: Queue
    without: str = ""  # a kind of object that is left out


class EditQueue(Operation):
    title = "give queue {queue.name} quota {queue.quota:g} and limit {queue.limit:g}"
    queue: Queue


class DeleteQueue(Operation):
    title = "delete queue {queue}"
    queue: str


class ChangeHardware(Operation):
    title = "{node} has {healthy} of {cards} cards healthy, of {memory} MiB"
    is_fault = True
    node: str
    cards: int
    healthy: int
    memory: int
    hardware: str  # the node's whole hardware annotation


class Patch(Operation):
    """A merge patch: a label, taint or cordon on a node, or an edit of a component's own object."""

    title = "patch {subject} with {change}"
    is_fault = True
    subject: str
    change: dict[str, Any]


class Write(Operation):
    title = "another team creates {subject} with {change}"
    is_fault = True
    subject: str
    change: dict[str, Any]


class Recreate(Operation):
    title = "delete {subject}, and create it again"
    is_fault = True
    subject: str


class Provision(Operation):
    claim: str
    succeeds: bool

    def __str__(self) -> str:
        return f"provisioning of {self.claim} {'succeeds' if self.succeeds else 'fails'}"


class DeleteClaim(Operation):
    title = "delete claim {claim}"
    claim: str


class Disruption(Operation):
    """The component's containers may restart during a disruption."""

    is_fault = True
    component: str


class Restart(Disruption):
    title = "restart {component}"


class Upgrade(Disruption):
    title = "upgrade {component} to {version} with {values}"
    version: str
    values: dict[str, Any]


class RollBack(Disruption):
    title = "roll {component} back to {version}"
    version: str


class Reinstall(Disruption):
    title = "uninstall {component}, and install it again"


class AllowRestarts(Operation):
    """Lets the pods of the component's DaemonSets restart for the rest of the case. Its other pods may not."""

    title = "allow restarts: {reason}"
    reason: str


class Excuse(Operation):
    """Turns a rule off for the rest of the case. An empty subject stands for all."""

    title = "suspend the rule {rule} for {subject}: {reason}"
    rule: str
    subject: str
    reason: str


class ExcuseMeanwhile(Excuse):
    """Turns a rule off only until this operation ends."""


class AtRest(Operation):
    """Restarts the count of replaced pods for the rule `pod-churn`."""

    title = "at rest"


class AllowPods(Operation):
    """Raises the limit of the rule `pod-churn`. No check records it any more, but stored histories have it."""

    title = "allow {workload} {pods} more pods"
    workload: str
    pods: int


class Nudge(Operation):
    """Help from the harness that a user would not give."""

    title = "help {component}: {how}"
    component: str
    how: str


class CleanUp(Operation):
    title = "clean up"
