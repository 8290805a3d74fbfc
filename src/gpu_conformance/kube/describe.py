"""Pods and their controllers in one line each, for failure messages."""

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj

UNPULLED = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull")


def container_statuses(pod: Obj) -> list[Obj]:
    init = objects.dig(pod, "status", "initContainerStatuses", default=())
    return [*init, *objects.dig(pod, "status", "containerStatuses", default=())]


def restarts(pod: Obj) -> int:
    return sum(int(status.get("restartCount", 0)) for status in container_statuses(pod))


def has_crashed(pod: Obj) -> bool:
    """Whether a container has crashed and has not been restarted yet."""
    ended = (objects.dig(status, "state", "terminated", "exitCode") for status in container_statuses(pod))
    waits = (objects.dig(status, "state", "waiting", "reason") for status in container_statuses(pod))
    return not objects.is_deleting(pod) and (any(ended) or "CrashLoopBackOff" in waits)


def pod_line(pod: Obj) -> str:
    state = "Terminating" if objects.is_deleting(pod) else objects.phase(pod)
    node = objects.node_of(pod)
    line = f"pod {objects.name(pod)} is {state} " + (f"on {node}" if node else "and unbound")
    return f"{line} ({why})" if (why := pod_reason(pod)) else line


def pod_reason(pod: Obj) -> str:
    if reason := objects.dig(pod, "status", "reason"):
        return f"{reason}: {objects.dig(pod, 'status', 'message', default='')}"
    if (scheduled := objects.condition(pod, "PodScheduled")).get("status") == "False":
        return objects.condition_text(scheduled)
    for container in container_statuses(pod):
        waiting = objects.dig(container, "state", "waiting", default={})
        previous = objects.dig(container, "lastState", "terminated", default={})
        last = objects.dig(container, "state", "terminated") or previous
        if last.get("exitCode") and not container.get("ready"):
            message = f": {last['message'].strip()}" if last.get("message") else ""
            return f"{container['name']}: {waiting.get('reason', 'Error')}, exit code {last['exitCode']}{message}"
        if waiting and waiting.get("reason") != "PodInitializing":
            return f"{container['name']}: {waiting.get('reason')} {waiting.get('message', '')}".strip()
    return ""


def unpulled_images(pod: Obj) -> list[str]:
    """Returns the images that the node could not pull, as the pod's spec names them."""
    reasons = {status["name"]: objects.dig(status, "state", "waiting", "reason") for status in container_statuses(pod)}
    return [container["image"] for container in objects.containers(pod) if reasons.get(container["name"]) in UNPULLED]


def is_failing_permanently(pod: Obj) -> bool:
    unready = [status for status in container_statuses(pod) if not status.get("ready")]
    return any(status.get("restartCount", 0) >= 4 for status in unready) or bool(unpulled_images(pod))


def rollout_error(controller: Obj) -> str:
    """Returns why a Deployment or DaemonSet is not fully available, or the empty string."""
    status, title = controller.get("status", {}), objects.title(controller)
    if controller["kind"] == "DaemonSet":
        counts = ("desiredNumberScheduled", "numberReady", "updatedNumberScheduled")
        wanted, ready, updated = (status.get(key, 0) for key in counts)
        updated = wanted if objects.dig(controller, "spec", "updateStrategy", "type") == "OnDelete" else updated
    else:
        wanted = controller["spec"]["replicas"]
        ready, updated = status.get("readyReplicas", 0), status.get("updatedReplicas", 0)
        if wanted == 0:
            return f"{title} is scaled to zero"
        if status.get("replicas", 0) > wanted:
            ready = min(ready, wanted - 1)
    if status.get("observedGeneration") != controller["metadata"].get("generation") or min(ready, updated) < wanted:
        available = objects.condition(controller, "Available")
        detail = f"; {objects.condition_text(available)}" if available.get("status") == "False" else ""
        return f"{title} has {min(ready, updated)} of {wanted} pods ready{detail}"
    return ""
