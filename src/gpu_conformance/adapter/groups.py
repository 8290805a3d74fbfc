"""How `diagnose` reads the pod groups and queues of a scheduler that has its own."""

import abc
from collections.abc import Iterator
from typing import ClassVar

from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig


class PodGroups(abc.ABC):
    group_type: ClassVar[str]
    queue_type: ClassVar[str]
    group_annotation: ClassVar[str]
    """The pod annotation that names the pod's group."""
    queue_label: ClassVar[str] = ""
    """The pod label that names the queue of a pod that has no group yet."""
    parent_field: ClassVar[str]
    has_strict_tree: ClassVar[bool] = False
    """True if work runs only in a leaf queue whose ancestors all exist."""

    def parent_of(self, queue: Obj) -> str:
        return str(dig(queue, "spec", self.parent_field, default=""))

    @abc.abstractmethod
    def bounds(self, queue: Obj, pods: list[Obj]) -> Iterator[tuple[str, float]]:
        """Yields each GPU limit of the queue that applies to these pods, with the scheduler's name for that limit."""

    @abc.abstractmethod
    def blames_quota(self, group: Obj | None, said: str) -> bool:
        """Whether the group's status, or the scheduler's last message, says that the queue is full."""

    def blames_missing_queue(self, group: Obj | None) -> bool:
        return False

    def reports_usage(self, queue: Obj) -> bool:
        return "status" in queue
