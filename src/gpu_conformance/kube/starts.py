"""Bound pods that a node cannot start, for a cause that is no scheduler's."""

import re

from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import EVENT, Obj

_REASONS = {
    *("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable"),
    *("CreateContainerError", "RunContainerError", "StartError"),
}
_EVENTS = ("FailedCreatePodSandBox", "NetworkNotReady")
_REMEDIES = {
    "unauthorized|denied|no basic auth|40[13] ": "Give the nodes access to it, or set images.pull_secret_file.",
    "Image|Registry": "Copy the image to a registry that the nodes reach, and set mirror or images.{image}.",
    "no runtime for|RuntimeHandler|RuntimeClass": "Check the node's container runtime, and pods.runtime_class.",
    "SandBox|Network": "Check the node's network plugin, and that its subnet has free addresses.",
}


def failure(pod: Obj) -> str:
    """As far as the pod's status tells."""
    for container in describe.container_statuses(pod):
        for state in objects.dig(container, "state", default={}).values():
            if state.get("reason") in _REASONS:
                return f"{state['reason']}: {state.get('message', container['image'])}"
    return ""


def failure_with_events(api: Api, pod: Obj) -> str:
    """A sandbox that cannot be made shows only in events."""
    if (known := failure(pod)) or not objects.node_of(pod) or objects.phase(pod) != "Pending":
        return known
    if objects.dig(pod, "status", "podIP"):
        return ""
    events = api.items(EVENT, objects.namespace(pod), fieldSelector=f"involvedObject.uid={objects.uid(pod)}")
    return next((f"{each['reason']}: {each['message']}" for each in events[::-1] if each.get("reason") in _EVENTS), "")


def remedy(cause: str, image: str = "test") -> str:
    found = (text for pattern, text in _REMEDIES.items() if re.search(pattern, cause))
    return next(found, "Read the log of the node's kubelet.").format(image=image)
