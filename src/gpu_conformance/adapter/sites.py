"""A component whose users keep their queues in files. The adapter reads them, and the component validates them."""

import abc
from collections.abc import Sequence
from typing import ClassVar

from gpu_conformance.adapter.component import differences
from gpu_conformance.adapter.queues import Queues
from gpu_conformance.jobkinds import given
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.kube.objects import dig, namespace, text
from gpu_conformance.model.site import Manifest, SiteQueue
from gpu_conformance.model.work import Submission


class Sites(Queues):
    site_groups: ClassVar[tuple[str, ...]]
    site_kinds: ClassVar[tuple[Kind, ...]]
    """The kinds that a capture reads, in the order in which they can be applied."""
    quota_fields: ClassVar[tuple[str, ...]]
    """The keys that hold amounts, which a capture scales down with the nodes."""
    annotation_prefixes: ClassVar[tuple[str, ...]]
    """A capture keeps only the annotations that start with one of these."""
    how_to_join: ClassVar[str]
    """Tells a user what a job needs in order to be charged to a queue."""

    @abc.abstractmethod
    def site_queues(self, manifests: Sequence[Manifest]) -> list[SiteQueue]:
        """The files have not been validated yet, so this must tolerate any content."""

    def missing_local_queues(self, manifests: Sequence[Manifest]) -> list[Manifest]:
        """Returns the objects that test pods need in order to reach a queue that has no LocalQueue."""
        return []

    def work_kind(self, values: Obj) -> str:
        """Returns the job kind for test pods: one that an installation with these Helm values manages."""
        return "pod"

    def references(self, job: Obj) -> list[tuple[Kind, str]]:
        """Returns the objects that the job names in the component's own labels."""
        return []

    def links(self, obj: Obj) -> list[tuple[Kind, str]]:
        """Returns the objects that a queue needs in order to be active."""
        return []

    def claims(self, job: Obj) -> bool:
        """Whether the job is written for this component."""
        return bool(self.named_queue(job))

    @abc.abstractmethod
    def named_queue(self, job: Obj) -> str: ...

    @abc.abstractmethod
    def group_name(self, template: Obj) -> str:
        """Returns the name of the group that the pod template names, if any."""

    @abc.abstractmethod
    def charged_queue(self, cache: Cache, submission: Submission, pod: Obj) -> str:
        """Returns the empty string if the pod runs outside the component's queues."""

    def inactive(self, cache: Cache, manifest: Manifest) -> str:
        """Returns why the object takes no work, according to its status, or the empty string."""
        return ""

    def uncaptured(self, obj: Obj) -> list[str]:
        """Removes from the object what cannot work on a local cluster, and returns a note for each removal."""
        return []

    def makes_itself(self, obj: Obj) -> bool:
        """Whether every installation creates this object by itself."""
        return False

    def as_submitted(self, job: Obj) -> Obj:
        """Returns a stored job without what the component has added to it."""
        return job


class PodGroupScheduler(Sites):
    """A scheduler whose pods name their PodGroup in an annotation, and whose PodGroups name their queue."""

    group_kind: ClassVar[Kind]
    group_annotation: ClassVar[str]

    def group_name(self, template: Obj) -> str:
        return text(template, "metadata", "annotations", self.group_annotation)

    def group_of(self, cache: Cache, pod: Obj) -> Obj | None:
        return cache.get(self.group_kind, self.group_name(pod), namespace(pod))

    def pods_in(self, record: Obj, pods: list[Obj]) -> list[Obj]:
        is_group = record["kind"] == self.group_kind.name
        return [pod for pod in pods if is_group and self.group_name(pod) == record["metadata"]["name"]]

    def pods_by_group(self, pods: list[Obj]) -> list[list[Obj]]:
        names = dict.fromkeys(map(self.group_name, pods))
        return [[pod for pod in pods if self.group_name(pod) == name] for name in names]

    def claims(self, job: Obj) -> bool:
        names = [text(template, "spec", "schedulerName") for template in given.templates(job)]
        return self.scheduler_name in names or super().claims(job)

    def charged_queue(self, cache: Cache, submission: Submission, pod: Obj) -> str:
        return text(self.group_of(cache, pod), "spec", "queue")

    def metadata_errors(self, cache: Cache, submission: Submission, pod: Obj) -> list[str]:
        queue = dig(self.group_of(cache, pod), "spec", "queue")
        errors = differences(f"the queue of the PodGroup in {self.group_annotation}", queue, submission.queue_name)
        return super().metadata_errors(cache, submission, pod) + errors


def metadata_value(job: Obj, part: str, key: str) -> str:
    """Returns a label or an annotation of the job, or else of the first of its pod templates that has it."""
    return next(filter(None, (text(obj, "metadata", part, key) for obj in (job, *given.templates(job)))), "")
