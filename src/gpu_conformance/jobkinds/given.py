"""Jobs from the user's own manifests, and copies of them that neither pull nor run the user's images."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from gpu_conformance.jobkinds.builtin import LIFETIME_SECONDS
from gpu_conformance.jobkinds.controlled import JOB_SET
from gpu_conformance.kube.kinds import JOB, Obj
from gpu_conformance.kube.objects import containers, dig, maps, text
from gpu_conformance.model.script import Script

_KEPT_FIELDS = ("name", "resources", "ports", "restartPolicy", "securityContext")
"""The fields of a container that a scheduler or an admission rule reads."""
_DROPPED_FIELDS = {"volumes", "volumeMounts", "volumeClaimTemplates", "volumeClaimPolicies", "env", "envFrom"}
_DROPPED_FIELDS |= {"runtimeEnvYAML", "gcsFaultToleranceOptions"}
_NAMED_BY_USER = ("metadata", "nodeSelector", "matchLabels", "resources")


def templates(obj: Any) -> Iterator[Obj]:
    """Yields each pod or pod template in an object of any kind."""
    if isinstance(dig(obj, "spec", "containers"), list):
        yield obj
    elif isinstance(obj, dict | list):
        for inner in obj.values() if isinstance(obj, dict) else obj:
            yield from templates(inner)


def runnable(obj: Obj) -> Obj:
    """Returns the Job that a CronJob would create, and any other object unchanged."""
    if (obj["apiVersion"], obj["kind"]) != ("batch/v1", "CronJob"):
        return obj
    job, own = dig(obj, "spec", "jobTemplate", default={}), obj["metadata"]
    metadata = {key: value for key in ("labels", "annotations") if (value := dig(job, "metadata", key))}
    return JOB.new(own["name"], own.get("namespace"), **metadata, spec=job.get("spec"))


def pod_sets(obj: Any, copies: int = 1, key: str = "") -> Iterator[tuple[Obj, int]]:
    """Yields each pod template, with the number of its pods that run at once. Most kinds count them in the same way."""
    if isinstance(dig(obj, "spec", "containers"), list):
        yield obj, copies
    elif isinstance(obj, list):
        ended = _stages_that_end(obj)
        for item in obj:
            yield from pod_sets(item, 0 if text(item, "name") in ended else copies, key)
    elif isinstance(obj, dict):
        copies *= _replicas(obj, key) * _count(obj, "numOfHosts", 1)
        for name, inner in obj.items():
            # A RayJob's submitter waits for Ray. A LeaderWorkerSet's size includes its leader.
            workers = _count(obj, "size", 1) - bool(obj.get("leaderTemplate"))
            yield from pod_sets(
                inner, copies * {"submitterPodTemplate": 0, "workerTemplate": workers}.get(name, 1), name
            )


def _replicas(spec: Obj, key: str) -> int:
    if key == "workerGroupSpecs":
        wanted = max(_count(spec, "replicas", 0), _count(spec, "minReplicas", 0))
        return 0 if spec.get("suspend") else min(wanted, _count(spec, "maxReplicas", wanted))
    wanted = _count(spec, "parallelism", _count(spec, "replicas", 0 if key == "tasks" else 1))
    return min(wanted, _count(spec, "completions", wanted))


def _count(spec: Obj, key: str, default: int) -> int:
    found = spec.get(key)
    return max(0, found) if isinstance(found, int) else default


def _stages_that_end(jobs: list[Any]) -> set[str]:
    """Returns the Jobs of a JobSet that must complete before another starts."""
    waits = [wait for job in jobs for wait in maps(job, "dependsOn")]
    return {text(wait, "name") for wait in waits if wait.get("status") == "Complete"} - {""}


def size(obj: Any) -> int:
    return sum(pods for _, pods in pod_sets(obj))


def as_jobs(obj: Obj, *, in_a_set: bool) -> list[Obj]:
    """Returns a Job for each pod template of a kind that has no controller here, with the object's own labels."""
    name, specs = obj["metadata"]["name"], []
    own = {key: value for key, value in obj["metadata"].items() if key != "name"}
    for template, pods in pod_sets(copy.deepcopy(obj)):
        # A controller may fill in these fields, or allow what a Job does not.
        main = [
            {"name": f"main-{at}", "image": "unset"} | item
            for at, item in enumerate(maps(template, "spec", "containers"))
        ]
        metadata = {key: value for key in ("labels", "annotations") if (value := dig(template, "metadata", key))}
        spec = template["spec"] | {"restartPolicy": "Never", "containers": main}
        specs += [{"parallelism": pods, "template": {"metadata": metadata, "spec": spec}}] if pods else []
    if in_a_set:
        jobs = [
            {"name": f"pods-{at}", "template": {"spec": spec | {"completions": spec["parallelism"]}}}
            for at, spec in enumerate(specs)
        ]
        return [JOB_SET.new(name, **own, spec={"replicatedJobs": jobs})] if jobs else []
    return [JOB.new(f"{name}-{at}" if at else name, **own, spec=spec) for at, spec in enumerate(specs)]


def bare(obj: Obj, image: str) -> Obj:
    """Returns a copy that uses this image, and has no commands, environment or volumes."""
    made = copy.deepcopy(obj)
    for spec in (template["spec"] for template in templates(made)):
        for role in {"initContainers", "containers"} & {key for key, value in spec.items() if isinstance(value, list)}:
            kept = [{key: container[key] for key in _KEPT_FIELDS if key in container} for container in spec[role]]
            spec[role] = [container | {"image": image} for container in kept]
    _strip(made.get("spec"))
    return made


def _strip(part: Any) -> None:
    for key in [key for key in part if key in _DROPPED_FIELDS] if isinstance(part, dict) else ():
        del part[key]
    if isinstance(part, dict) and "entrypoint" in part:
        part["entrypoint"] = "true"
    for key, inner in part.items() if isinstance(part, dict) else enumerate(part) if isinstance(part, list) else ():
        if key not in _NAMED_BY_USER:
            _strip(inner)


def harmless(obj: Obj, image: str, labels: Mapping[str, str]) -> Obj:
    """Returns a copy whose pods only sleep, and have these extra labels. A stage that others wait for ends at once."""
    made = bare(obj, image)
    jobs = maps(made, "spec", "replicatedJobs") or maps(made, "spec", "template", "spec", "replicatedJobs")
    ending = set(map(id, templates([job for job in jobs if job.get("name") in _stages_that_end(jobs)])))
    for template in templates(made):
        metadata, spec, own = (
            dig(template, "metadata", default={}),
            template["spec"],
            Script(0 if id(template) in ending else None),
        )
        template["metadata"] = metadata | {"labels": dig(metadata, "labels", default={}) | dict(labels)}
        if id(template) in ending:
            template["metadata"]["annotations"] = dig(metadata, "annotations", default={}) | own.annotation()
        spec["terminationGracePeriodSeconds"] = 2
        for container in containers(template):
            script = own if container in spec["containers"] else Script(None if "restartPolicy" in container else 0)
            container |= {"imagePullPolicy": "IfNotPresent", "command": script.shell("true", 4 * LIFETIME_SECONDS)}
    return made
