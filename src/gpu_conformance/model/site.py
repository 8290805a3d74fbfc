"""A user's own queues and jobs, described without reference to any one component."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

MADE = "(made for it)"
"""Ends the place of an object that the suite has added to the site."""


@dataclass(frozen=True, eq=False)
class Manifest:
    place: str  # file and line
    obj: dict[str, Any] = field(repr=False)
    file: Path = Path()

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
    source: str = ""  # the object that gives the labels


Role = Literal["guarantee", "limit", "other"]


@dataclass(frozen=True)
class Quota:
    """One number in a queue's manifest, in the resource's own unit. It is infinite where it means no limit."""

    resource: str
    role: Role
    amount: float
    key: str
    """Tells it from the manifest's other numbers for that resource. It is empty for a sum of those."""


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
    quotas: tuple[Quota, ...] = ()

    @property
    def guarantee(self) -> int:
        return sum(math.floor(share.gpus) for share in self.shares)

    def total(self, resource: str, role: Role) -> float | None:
        found = [quota.amount for quota in self.quotas if (quota.resource, quota.role) == (resource, role)]
        return sum(found) if found else None

    @property
    def resources(self) -> list[str]:
        return list(dict.fromkeys(quota.resource for quota in self.quotas))

    def __str__(self) -> str:
        return str(self.manifest)


@dataclass(frozen=True, eq=False)
class SiteJob:
    name: str  # appears in the name of its case
    manifests: tuple[Manifest, ...]  # several if they form a group, with the group's own object first
    expected: Literal["run", "wait", "reject"] = "run"
    controllers: frozenset[str] = frozenset()
    stand_ins: tuple[Manifest, ...] = ()
    """If no controller runs its kind here, the Jobs that are submitted in its place."""
    obstacle: str = ""
    """Why it cannot be tested."""

    def __str__(self) -> str:
        return str(self.manifests[-1])


@dataclass(frozen=True)
class Site:
    """The part of the user's files that belongs to one component."""

    objects: tuple[Manifest, ...]  # all but the jobs
    queues: tuple[SiteQueue, ...]
    jobs: tuple[SiteJob, ...]
    gpus: int  # in the pool
    work_kind: str = "pod"
    """The job kind of the test pods, which the installation must manage."""
    controllers: frozenset[str] = frozenset()
    """The job controllers that the objects and the test pods need."""
    existing: tuple[Manifest, ...] = ()
    """Stand-ins for what the user's cluster has beside the files. One that names no namespace is in every one."""
    notes: tuple[str, ...] = ()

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
        if fixture == "measured_queue":
            return [queue.name for queue in self.leaves]
        if fixture in ("guaranteed_queue", "limited_queue"):
            return [queue.name for queue in (self.limited if fixture == "limited_queue" else self.guaranteed)]
        needed = {"lenders": self.lenders, "guaranteed_queues": self.guaranteed, "rival_queues": self.leaves[1:]}.get(
            fixture, self.objects
        )
        return [""] if needed or (fixture == "site" and self.jobs) else []

    def controllers_for(self, fixture: str, part: str) -> frozenset[str]:
        """Returns the job controllers of one case. For the fixture `site`, the check may submit any job."""
        jobs = [job for job in self.jobs if fixture == "site" or (fixture, part) == ("site_job", job.name)]
        return self.controllers.union(*(job.controllers for job in jobs))
