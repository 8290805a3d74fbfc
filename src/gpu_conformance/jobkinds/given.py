"""A job in a user's own manifest: its pods, and a copy of it that pulls and runs nothing of the user's."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from gpu_conformance.jobkinds.kind import LIFETIME_SECONDS
from gpu_conformance.kube.kinds import JOB, Obj
from gpu_conformance.kube.objects import containers, dig
from gpu_conformance.model.script import Script

_OF_A_CONTAINER = ("name", "resources", "ports", "restartPolicy", "securityContext")
"""What a scheduler or an admission rule reads."""
_STORAGE = ("volumes", "volumeClaimTemplates")


def templates(obj: Any) -> Iterator[Obj]:
    """Each pod or pod template in it, whatever its kind."""
    if isinstance(dig(obj, "spec", "containers"), list):
        yield obj
    elif isinstance(obj, dict | list):
        for inner in obj.values() if isinstance(obj, dict) else obj:
            yield from templates(inner)


def runnable(obj: Obj) -> Obj:
    """For a CronJob, the Job that it would make."""
    if (obj["apiVersion"], obj["kind"]) != ("batch/v1", "CronJob"):
        return obj
    job, own = dig(obj, "spec", "jobTemplate", default={}), obj["metadata"]
    metadata = {key: value for key in ("labels", "annotations") if (value := dig(job, "metadata", key))}
    return JOB.new(own["name"], own.get("namespace"), **metadata, spec=job.get("spec"))


def size(obj: Obj) -> int:
    """How many pods it runs at once."""
    spec = obj["spec"]
    if "tasks" in spec:
        return sum(int(task.get("replicas") or 0) for task in spec["tasks"])
    wanted = int(dig(spec, "parallelism", default=dig(spec, "replicas", default=1)))
    return min(wanted, int(dig(spec, "completions", default=wanted)))


def bare(obj: Obj, image: str) -> Obj:
    """With this image, and with no command, environment or volume."""
    made = copy.deepcopy(obj)
    for spec in (template["spec"] for template in templates(made)):
        for role in {"initContainers", "containers"} & {key for key, value in spec.items() if isinstance(value, list)}:
            kept = [{key: each[key] for key in _OF_A_CONTAINER if key in each} for each in spec[role]]
            spec[role] = [each | {"image": image} for each in kept]
        for key in _STORAGE:
            spec.pop(key, None)
            made["spec"].pop(key, None)
    return made


def harmless(obj: Obj, image: str, labels: Mapping[str, str]) -> Obj:
    """Its pods have these labels too, and only wait."""
    made = bare(obj, image)
    for template in templates(made):
        metadata, spec = dig(template, "metadata", default={}), template["spec"]
        template["metadata"] = metadata | {"labels": dig(metadata, "labels", default={}) | dict(labels)}
        spec["terminationGracePeriodSeconds"] = 2
        for each in containers(template):
            script = Script(None if each in spec["containers"] or "restartPolicy" in each else 0)
            each |= {"imagePullPolicy": "IfNotPresent", "command": script.shell("true", 4 * LIFETIME_SECONDS)}
    return made
