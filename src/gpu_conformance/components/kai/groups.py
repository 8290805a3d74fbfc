"""Builds KAI's PodGroup for a gang of bare pods, and the topology constraints of a job."""

from gpu_conformance.components.kai.kinds import GROUP, POD_GROUP, QUEUE_LABEL
from gpu_conformance.jobkinds import builtin
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.work import Submission


def with_pods(submission: Submission, shard_labels: dict[str, str]) -> list[Obj]:
    work = submission.work
    submission.template["metadata"]["annotations"][GROUP] = submission.name
    pods = builtin.pods(submission)
    spec: Obj = {"queue": submission.queue_name, "priorityClassName": submission.priority_class or "train"}
    placed = _placement(submission, "topology", "requiredTopologyLevel", "preferredTopologyLevel")
    constraint = {"topologyConstraint": placed} if placed else {}
    spec["minMember"] = work.least
    if work.subgroups > 1:
        size = work.pods // work.subgroups
        spec["subGroups"] = [
            {"name": f"part-{index}", "minMember": size, **constraint} for index in range(work.subgroups)
        ]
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
