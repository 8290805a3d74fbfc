"""Builds KAI's Queues, its PodGroup for a gang of bare pods, and the topology constraints of a job."""

from gpu_conformance.components.kai.kinds import GROUP, POD_GROUP, QUEUE, QUEUE_LABEL, TOPOLOGY
from gpu_conformance.jobkinds import builtin
from gpu_conformance.kube.kinds import HOSTNAME, Obj
from gpu_conformance.kube.objects import quantity
from gpu_conformance.model.work import CaseContext, Queue, Submission

_UNLIMITED = {"quota": -1, "limit": -1, "overQuotaWeight": 1}
_NO_CLAIM = {"quota": 0, "limit": -1, "overQuotaWeight": 0}
_UNITS = {"cpu": 0.001, "memory": 1e6}


def queue_objects(queue: Queue, context: CaseContext, labels: dict[str, str]) -> list[Obj]:
    plain = _UNLIMITED if context.may_claim_quota else _NO_CLAIM

    def bounded(quota: float, limit: float) -> Obj:
        return plain | {"limit": limit} | ({"quota": quota} if context.may_claim_quota else {})

    def manifest(name: str, resources: Obj, **spec: object) -> Obj:
        spec["resources"] = dict.fromkeys(("gpu", *_UNITS), plain) | resources
        return QUEUE.new(name, labels=labels, spec=spec)

    limits = {name: quantity(text) / _UNITS[name] for name, text in queue.resources.items()}
    own = {name: bounded(limit, limit) for name, limit in limits.items()} | {"gpu": bounded(queue.quota, queue.limit)}
    own["gpu"] |= {} if queue.weight is None else {"overQuotaWeight": queue.weight}
    levels = [{"nodeLabel": label} for label in (*queue.levels, HOSTNAME)]
    topology = [TOPOLOGY.new(context.prefix, spec={"levels": levels})] if queue.levels else []
    if queue.is_parentless:
        return [*topology, manifest(queue.name, own, priority=queue.priority)]
    # Before v0.13, work in a queue with no parent never runs.
    root = queue.shard or context.prefix
    parent = queue.parent.name if queue.parent else root
    return [*topology, manifest(root, {}), manifest(queue.name, own, parentQueue=parent, priority=queue.priority)]


def group_with_pods(submission: Submission, shard_labels: dict[str, str]) -> list[Obj]:
    work = submission.work
    submission.template["metadata"]["annotations"][GROUP] = submission.name
    pods = builtin.pods(submission)
    spec: Obj = {"queue": submission.queue_name, "priorityClassName": submission.priority_class or "train"}
    placed = _placement(submission, "topology", "requiredTopologyLevel", "preferredTopologyLevel")
    constraint = {"topologyConstraint": placed} if placed else {}
    spec["minMember"] = work.least
    if work.subgroups > 1:
        size = work.pods // work.subgroups
        names = [f"part-{index}" for index in range(work.subgroups)]
        spec["subGroups"] = [{"name": name, "minMember": size, **constraint} for name in names]
        for index, pod in enumerate(pods):
            pod["metadata"]["labels"]["kai.scheduler/subgroup-name"] = f"part-{index // size}"
    else:
        spec |= constraint
    # KAI's pod grouper sets this label too. In v0.12, a queue's status counts only the groups that have it.
    labels = {QUEUE_LABEL: submission.queue_name} | shard_labels
    return [POD_GROUP.new(submission.name, submission.namespace, labels=labels, spec=spec), *pods]


def topology_annotations(submission: Submission) -> dict[str, str]:
    name = "kai.scheduler/topology"
    return _placement(submission, name, f"{name}-required-placement", f"{name}-preferred-placement")


def _placement(submission: Submission, topology: str, required: str, preferred: str) -> dict[str, str]:
    levels = {required: submission.work.same_domain, preferred: submission.work.preferred_domain}
    asked = {key: level for key, level in levels.items() if level}
    return asked and asked | {topology: submission.context.prefix}
