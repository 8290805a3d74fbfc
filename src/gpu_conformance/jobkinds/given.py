"""Jobs from the user's own manifests, and copies of them that neither pull nor run the user's images."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from gpu_conformance.jobkinds.builtin import LIFETIME_SECONDS
from gpu_conformance.kube.kinds import JOB, Obj
from gpu_conformance.kube.objects import containers, dig
from gpu_conformance.model.script import Script

_KEPT_FIELDS = ("name", "resources", "ports", "restartPolicy", "securityContext")
"""The fields of a container that a scheduler or an admission rule reads."""
_STORAGE = ("volumes", "volumeClaimTemplates")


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


def size(obj: Obj) -> int:
    spec = obj["spec"]
    if "tasks" in spec:
        return sum(int(task.get("replicas") or 0) for task in spec["tasks"])
    wanted = int(dig(spec, "parallelism", default=dig(spec, "replicas", default=1)))
    return min(wanted, int(dig(spec, "completions", default=wanted)))


def bare(obj: Obj, image: str) -> Obj:
    """Returns a copy that uses this image, and has no commands, environment or volumes."""
    made = copy.deepcopy(obj)
    for spec in (template["spec"] for template in templates(made)):
        for role in {"initContainers", "containers"} & {key for key, value in spec.items() if isinstance(value, list)}:
            kept = [{key: container[key] for key in _KEPT_FIELDS if key in container} for container in spec[role]]
            spec[role] = [container | {"image": image} for container in kept]
        for key in _STORAGE:
            spec.pop(key, None)
            made["spec"].pop(key, None)
    return made


def harmless(obj: Obj, image: str, labels: Mapping[str, str]) -> Obj:
    """Returns a copy whose pods only sleep, and have these extra labels."""
    made = bare(obj, image)
    for template in templates(made):
        metadata, spec = dig(template, "metadata", default={}), template["spec"]
        template["metadata"] = metadata | {"labels": dig(metadata, "labels", default={}) | dict(labels)}
        spec["terminationGracePeriodSeconds"] = 2
        for container in containers(template):
            script = Script(None if container in spec["containers"] or "restartPolicy" in container else 0)
            container |= {"imagePullPolicy": "IfNotPresent", "command": script.shell("true", 4 * LIFETIME_SECONDS)}
    return made
