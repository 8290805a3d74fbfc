"""Builds Volcano's Jobs, PodGroups and HyperNodes."""

from collections import defaultdict
from collections.abc import Mapping

from gpu_conformance.components.volcano.kinds import GROUP, HYPER_NODE, JOB, POD_GROUP, QUEUE_NAME
from gpu_conformance.errors import CannotRun
from gpu_conformance.jobkinds import known
from gpu_conformance.jobkinds.builtin import leader_and_worker
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.work import Submission

_BY_THEIR_CONTROLLER = ("lws", "ray", "mpi")
_PART = "gpu-conformance.io/part"


def job_objects(submission: Submission) -> list[Obj]:
    work = submission.work
    if work.subgroups > 1 and not (work.gang and work.kind in ("pod", "native")):
        raise CannotRun("Volcano takes subgroups in a PodGroup or in a Job of its own")
    if work.kind == "native":
        return [_own_job(submission)]
    if work.kind in _BY_THEIR_CONTROLLER:
        (job,) = known.manifests(submission)
        return [merged(job, queue_naming(submission, submission.queue_name), _hints(submission))]
    return _with_group(submission) if work.gang else known.manifests(submission)


def queue_naming(submission: Submission, queue: str | None) -> Obj:
    by_kind: dict[str, Obj] = {
        "native": {"spec": {"queue": queue}},
        "ray": {"metadata": {"labels": {"volcano.sh/queue-name": queue}}},
        "mpi": {"spec": {"runPolicy": {"schedulingPolicy": {"queue": queue}}}},
    }
    return by_kind.get(submission.work.kind, {"metadata": {"annotations": {QUEUE_NAME: queue}}})


def _hints(submission: Submission) -> Obj:
    """KubeRay reads labels. The MPI operator takes its pods' priority."""
    asked, kind = _network_topology(submission), submission.work.kind
    if kind != "ray" and asked:
        raise CannotRun(f"the controller of a {kind} cannot give Volcano's PodGroup a topology")
    labels = {
        "ray.io/priority-class-name": submission.priority_class,
        "volcano.sh/network-topology-mode": asked.get("mode"),
        "volcano.sh/network-topology-highest-tier-allowed": str(asked.get("highestTierAllowed", "")),
    }
    return {"metadata": {"labels": {key: value for key, value in labels.items() if value and kind == "ray"}}}


def _own_job(submission: Submission) -> Obj:
    work = submission.work
    if work.completions or work.suspended:
        raise CannotRun("a Volcano Job has neither completions nor a field that suspends it")
    task = {"name": "worker", "replicas": work.pods, "template": leader_and_worker(submission)[1]}
    spec = _common(submission) | {"schedulerName": submission.template["spec"]["schedulerName"], "tasks": [task]}
    if work.subgroups > 1:  # the minimum is left to its default, which is all pods
        sizes = {"totalPartitions": work.subgroups, "partitionSize": work.pods // work.subgroups}
        task["partitionPolicy"] = sizes | {"networkTopology": spec.pop("networkTopology")}
    else:
        spec["minAvailable"] = work.least
    return JOB.new(submission.name, submission.namespace, spec=spec)


def _with_group(submission: Submission) -> list[Obj]:
    work = submission.work
    submission.template["metadata"]["annotations"][GROUP] = submission.name
    spec, made = _common(submission) | {"minMember": work.least}, known.manifests(submission)
    if work.subgroups > 1:
        size = work.pods // work.subgroups
        policy = {"name": "part", "subGroupSize": size, "minSubGroups": work.subgroups, "matchLabelKeys": [_PART]}
        spec["subGroupPolicy"] = [policy | {"networkTopology": spec.pop("networkTopology")}]
        for at, pod in enumerate(made):
            pod["metadata"]["labels"][_PART] = str(at // size)
    return [POD_GROUP.new(submission.name, submission.namespace, spec=spec), *made]


def _common(submission: Submission) -> Obj:
    placed = {"networkTopology": asked} if (asked := _network_topology(submission)) else {}
    return {"queue": submission.queue_name, "priorityClassName": submission.priority_class, **placed}


def hyper_nodes(prefix: str, paths: Mapping[str, tuple[str, ...]]) -> list[Obj]:
    """Tier 1 holds nodes. The lower tiers come first."""
    members: dict[tuple[int, str], dict[str, None]] = defaultdict(dict)
    for node, path in paths.items():
        names = [node, *("-".join([prefix, *path[:depth]]) for depth in range(len(path), 0, -1))]
        for tier in range(1, len(names)):
            members[tier, names[tier]][names[tier - 1]] = None

    def member(tier: int, name: str) -> Obj:
        return {"type": "Node" if tier == 1 else HYPER_NODE.name, "selector": {"exactMatch": {"name": name}}}

    return [
        HYPER_NODE.new(name, spec={"tier": tier, "members": [member(tier, child) for child in inside]})
        for (tier, name), inside in sorted(members.items())
    ]


def _network_topology(submission: Submission) -> Obj:
    """Returns the field `networkTopology`, which is empty if the work asks for no domain."""
    work, levels = submission.work, submission.queue.levels if submission.queue else ()
    if not (level := work.same_domain or work.preferred_domain):
        return {}
    if level not in levels or (work.same_domain and work.preferred_domain):
        raise CannotRun("Volcano takes either a required or a preferred domain, of a level that the queue has")
    return {"mode": "hard" if work.same_domain else "soft", "highestTierAllowed": len(levels) - levels.index(level)}


def topology_annotations(submission: Submission) -> dict[str, str]:
    """Returns the annotations for pods whose PodGroup Volcano creates itself."""
    if not (asked := _network_topology(submission)) or submission.work.subgroups > 1:
        return {}
    key = "volcano.sh/network-topology"
    return {f"{key}-mode": asked["mode"], f"{key}-highest-tier": str(asked["highestTierAllowed"])}
