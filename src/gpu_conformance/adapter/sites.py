"""A component whose users keep queues in files. It reads what they promise; the real component judges them."""

import abc
from collections.abc import Sequence
from typing import ClassVar

from gpu_conformance.adapter.queues import Queues
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.model.site import Manifest, SiteQueue
from gpu_conformance.model.work import Submission


class Sites(Queues):
    site_groups: ClassVar[tuple[str, ...]]
    """The API groups of its own objects."""
    site_kinds: ClassVar[tuple[Kind, ...]]
    """What a capture reads, in the order in which it can be applied."""
    quota_fields: ClassVar[tuple[str, ...]]
    """The keys in them that hold amounts, which a capture scales down with the nodes."""
    annotation_prefixes: ClassVar[tuple[str, ...]]
    """Of the annotations that it reads, which are the only ones that a capture keeps."""
    how_to_join: ClassVar[str]
    """What a job needs in order to be charged to a queue."""

    @abc.abstractmethod
    def site_queues(self, manifests: Sequence[Manifest]) -> list[SiteQueue]:
        """The files are not yet known to be valid, so this reads what it can."""

    def missing_local_queues(self, manifests: Sequence[Manifest]) -> list[Manifest]:
        """Further objects, through which test pods can reach a queue that has no way in."""
        return []

    @abc.abstractmethod
    def claims(self, job: Obj) -> bool:
        """Whether the job is written for it."""

    @abc.abstractmethod
    def named_queue(self, job: Obj) -> str: ...

    @abc.abstractmethod
    def group_name(self, template: Obj) -> str:
        """Of the group that a pod joins by itself, if any."""

    @abc.abstractmethod
    def charged_queue(self, cache: Cache, submission: Submission, pod: Obj) -> str:
        """The empty string where the pod runs outside its queues."""

    def inactive(self, cache: Cache, manifest: Manifest) -> str:
        """Why the status of one of the site's objects says that it takes no work."""
        return ""

    def uncaptured(self, obj: Obj) -> list[str]:
        """Takes out of an object what cannot work on a local cluster, and names it."""
        return []

    def makes_itself(self, obj: Obj) -> bool:
        """Whether every installation has this object, just as it is."""
        return False

    def as_submitted(self, job: Obj) -> Obj:
        """A stored job, without what the component has added to it."""
        return job
