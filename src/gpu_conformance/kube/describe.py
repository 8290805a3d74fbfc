"""Pods and their controllers in one line each, for failure messages."""

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj


def container_statuses(pod: Obj) -> list[Obj]:
    return [
        each
        for key in ("initContainerStatuses", "containerStatuses")
        for each in objects.dig(pod, "status", key, default=())
    ]


def restarts(pod: Obj) -> int:
    return sum(int(each.get("restartCount", 0)) for each in container_statuses(pod))


def has_crashed(pod: Obj) -> bool:
    """And has yet to be restarted."""
    ended = (objects.dig(each, "state", "terminated", "exitCode") for each in container_statuses(pod))
    waits = (objects.dig(each, "state", "waiting", "reason") for each in container_statuses(pod))
    return not objects.is_deleting(pod) and (any(ended) or "CrashLoopBackOff" in waits)


def pod_line(pod: Obj) -> str:
    state = "Terminating" if objects.is_deleting(pod) else objects.phase(pod)
    node = objects.node_of(pod)
    line = f"pod {objects.name(pod)} is {state} " + (f"on {node}" if node else "and unbound")
    return f"{line} ({why})" if (why := _why(pod)) else line


def _why(pod: Obj) -> str:
    if reason := objects.dig(pod, "status", "reason"):
        return f"{reason}: {objects.dig(pod, 'status', 'message', default='')}"
    if (scheduled := objects.condition(pod, "PodScheduled")).get("status") == "False":
        return objects.condition_text(scheduled)
    for container in container_statuses(pod):
        waiting = objects.dig(container, "state", "waiting", default={})
        last = objects.dig(container, "state", "terminated") or objects.dig(
            container, "lastState", "terminated", default={}
        )
        if last.get("exitCode") and not container.get("ready"):
            said = f": {last['message'].strip()}" if last.get("message") else ""
            return f"{container['name']}: {waiting.get('reason', 'Error')}, exit code {last['exitCode']}{said}"
        if waiting and waiting.get("reason") != "PodInitializing":
            return f"{container['name']}: {waiting.get('reason')} {waiting.get('message', '')}".strip()
    return ""


def unpulled_images(pod: Obj) -> list[str]:
    """Those that its node could not pull, as its spec names them."""
    failed = {
        each["name"]
        for each in container_statuses(pod)
        if objects.dig(each, "state", "waiting", "reason") in ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull")
    }
    return [container["image"] for container in objects.containers(pod) if container["name"] in failed]


def is_hopeless(pod: Obj) -> bool:
    """It has crashed several times over, or its image cannot be pulled."""
    has_crashed_often = any(
        each.get("restartCount", 0) >= 4 and not each.get("ready") for each in container_statuses(pod)
    )
    return has_crashed_often or bool(unpulled_images(pod))


def rollout_fault(controller: Obj) -> str:
    """What keeps a Deployment or DaemonSet from being fully available."""
    status, title = controller.get("status", {}), objects.title(controller)
    if controller["kind"] == "DaemonSet":
        counts = ("desiredNumberScheduled", "numberReady", "updatedNumberScheduled")
        wanted, ready, updated = (status.get(key, 0) for key in counts)
        updated = wanted if objects.dig(controller, "spec", "updateStrategy", "type") == "OnDelete" else updated
    else:
        wanted, ready, updated = (
            controller["spec"]["replicas"],
            status.get("readyReplicas", 0),
            status.get("updatedReplicas", 0),
        )
        if wanted == 0:
            return f"{title} is scaled to zero"
        if status.get("replicas", 0) > wanted:
            ready = min(ready, wanted - 1)
    if status.get("observedGeneration") != controller["metadata"].get("generation") or min(ready, updated) < wanted:
        available = objects.condition(controller, "Available")
        detail = f"; {objects.condition_text(available)}" if available.get("status") == "False" else ""
        return f"{title} has {min(ready, updated)} of {wanted} pods ready{detail}"
    return ""
