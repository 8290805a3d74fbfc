"""Detects bound pods that a node cannot start, for reasons unrelated to the scheduler."""

import re

from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import EVENT, Obj

_CONTAINER_ERRORS = ("CreateContainerError", "RunContainerError", "StartError")
_REASONS = {*describe.UNPULLED, "InvalidImageName", "RegistryUnavailable", *_CONTAINER_ERRORS}
_EVENTS = ("FailedCreatePodSandBox", "NetworkNotReady")
_REMEDIES = {
    "unauthorized|denied|no basic auth|40[13] ": "Give the nodes access to it, or set images.pull_secret_file.",
    "Image|Registry": "Copy the image to a registry that the nodes reach, and set mirror or images.{image}.",
    "no runtime for|RuntimeHandler|RuntimeClass": "Check the node's container runtime, and pods.runtime_class.",
    "SandBox|Network": "Check the node's network plugin, and that its subnet has free addresses.",
}


def failure(pod: Obj) -> str:
    for container in describe.container_statuses(pod):
        for state in objects.dig(container, "state", default={}).values():
            if state.get("reason") in _REASONS:
                return f"{state['reason']}: {state.get('message', container['image'])}"
    return ""


def failure_with_events(api: Api, pod: Obj) -> str:
    """Like `failure`, but also reads events, the only place where a failure to create the sandbox shows."""
    if (known := failure(pod)) or not objects.node_of(pod) or objects.phase(pod) != "Pending":
        return known
    if objects.dig(pod, "status", "podIP"):
        return ""
    events = api.items(EVENT, objects.namespace(pod), fieldSelector=f"involvedObject.uid={objects.uid(pod)}")
    failures = [event for event in events if event.get("reason") in _EVENTS]
    return f"{failures[-1]['reason']}: {failures[-1]['message']}" if failures else ""


def remedy(cause: str, image: str = "test") -> str:
    found = (text for pattern, text in _REMEDIES.items() if re.search(pattern, cause))
    return next(found, "Read the log of the node's kubelet.").format(image=image)
