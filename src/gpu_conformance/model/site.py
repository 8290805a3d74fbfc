"""A user's own queues and jobs, described without reference to any one component."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal


@dataclass(frozen=True, eq=False)
class Manifest:
    place: str  # file and line
    obj: dict[str, Any] = field(repr=False)

    @property
    def kind(self) -> str:
        return str(self.obj["kind"])

    @property
    def group(self) -> str:
        return str(self.obj["apiVersion"]).rpartition("/")[0]

    @property
    def name(self) -> str:
        return str(self.obj["metadata"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.obj["metadata"].get("namespace") or "default")

    def __str__(self) -> str:
        given = self.obj["metadata"].get("namespace")
        return f"{self.place}: {self.kind} {f'{given}/' if given else ''}{self.name}"


@dataclass(frozen=True)
class Share:
    """GPUs that a queue is guaranteed on the nodes with these labels."""

    gpus: float
    selector: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class SiteQueue:
    name: str
    manifest: Manifest
    parent: str = ""
    shares: tuple[Share, ...] = ()
    limit: float | None = None
    entry: str = ""
    """The name by which work asks for it. A parent, and a queue that is stopped on purpose, have none."""
    namespace: str = ""  # where that work must be, if that matters
    reclaims: bool = False
    yields: bool = True  # whether its borrowed GPUs can be reclaimed at once
    tree: str = ""  # only the queues of one tree lend to each other

    @property
    def guarantee(self) -> int:
        return sum(math.floor(share.gpus) for share in self.shares)

    def __str__(self) -> str:
        return str(self.manifest)


@dataclass(frozen=True, eq=False)
class SiteJob:
    name: str  # appears in the name of its case
    manifests: tuple[Manifest, ...]  # several if they form a group, with the group's own object first
    expected: Literal["run", "wait", "reject"] = "run"

    def __str__(self) -> str:
        return str(self.manifests[-1])


@dataclass(frozen=True)
class Site:
    """The part of the user's files that belongs to one component."""

    objects: tuple[Manifest, ...]  # all but the jobs
    queues: tuple[SiteQueue, ...]
    jobs: tuple[SiteJob, ...]
    gpus: int  # in the pool

    @cached_property
    def by_name(self) -> dict[str, SiteQueue]:
        return {queue.name: queue for queue in self.queues}

    @property
    def leaves(self) -> list[SiteQueue]:
        return [queue for queue in self.queues if queue.entry]

    @property
    def guaranteed(self) -> list[SiteQueue]:
        return [queue for queue in self.leaves if queue.guarantee]

    @property
    def limited(self) -> list[SiteQueue]:
        """The queues whose limit the pool is large enough to exceed."""
        small = [queue for queue in self.queues if queue.limit is not None and queue.limit < self.gpus]
        return [queue for queue in small if self.under(queue)]

    @property
    def lenders(self) -> list[SiteQueue]:
        return [queue for queue in self.guaranteed if queue.reclaims and self.borrowers(queue)]

    def borrowers(self, lender: SiteQueue) -> list[SiteQueue]:
        others = [leaf for leaf in self.leaves if leaf is not lender and leaf.tree == lender.tree and leaf.yields]
        return [other for other in others if other.limit is None or other.limit > other.guarantee]

    def lineage(self, queue: SiteQueue) -> list[SiteQueue]:
        found = [queue]
        while (parent := self.by_name.get(found[-1].parent)) and parent not in found:
            found.append(parent)
        return found

    def under(self, queue: SiteQueue) -> list[SiteQueue]:
        """Returns the leaf queues through which this queue takes work."""
        return [leaf for leaf in self.leaves if queue in self.lineage(leaf)]

    def parts(self, fixture: str) -> list[str]:
        """Returns one name for each case that a check with this fixture makes."""
        if fixture == "site_job":
            return [job.name for job in self.jobs]
        if fixture in ("guaranteed_queue", "limited_queue"):
            return [queue.name for queue in (self.limited if fixture == "limited_queue" else self.guaranteed)]
        needed = {"lenders": self.lenders, "guaranteed_queues": self.guaranteed}.get(fixture, self.objects)
        return [""] if needed else []
