"""What the suite assumes of a release. A release that breaks an assumption is untested, not failed."""

import threading
from collections.abc import Callable

from gpu_conformance.adapter.chart import Operands
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.errors import Unavailable
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.kinds import CRD, Obj
from gpu_conformance.kube.waits import eventually, no_errors
from gpu_conformance.progress import say
from gpu_conformance.settings import Settings
from gpu_conformance.sources import node_image
from gpu_conformance.sources.resolve import with_more_images


class ImageSupply:
    """Gets the images that no rendered chart shows, because an operator names them only at run time."""

    def __init__(self, settings: Settings, architecture: str, load: Callable[[list[Installation]], None]) -> None:
        self._settings, self._architecture, self._load = settings, architecture, load
        self._lock = threading.Lock()
        self._older_pods: set[str] = set()
        """The pods that existed when images were last loaded, and so may have tried to pull too early."""

    def __call__(self, installation: Installation) -> bool:
        cluster, release = installation.cluster, installation.release
        waiting = [(pod, image) for pod, image in _unpulled(installation) if not _is_operand(installation, pod)]
        if not waiting or not release:
            return False
        for pod, image in waiting:
            if release.has_image(image) and objects.uid(pod) not in self._older_pods:
                seen = f"{describe.pod_line(pod)}. Set its imagePullPolicy to IfNotPresent in `values`"
                raise _broken(installation, "its pods use the images that are on their node", seen)
        references = list(dict.fromkeys(image for _, image in waiting if not release.has_image(image)))
        for reference in references:
            say(f"{installation.component.name} also asks for {reference}")
        with self._lock:
            try:
                chart = installation.chart
                installation.release = with_more_images(chart, release, references, self._settings, self._architecture)
            except Unavailable as error:
                asker = objects.title(waiting[0][0])
                seen = f"{asker} asks for {error}. Copy it to the `mirror`, or name it in `images`"
                raise _broken(installation, "every image that its pods ask for can be downloaded", seen) from None
            if references:
                self._load([installation])
                self._older_pods |= set(map(objects.uid, installation.component.pods(cluster.cache)))
        for pod, _ in waiting:
            cluster.api.delete(pod, grace_seconds=0)
        old = {objects.uid(pod) for pod, _ in waiting}

        def left() -> list[str]:
            return [objects.title(pod) for pod in installation.component.pods(cluster.cache) if objects.uid(pod) in old]

        eventually(no_errors("the pods that lacked an image have gone", cluster.cache, left))
        return True


def require_met(installation: Installation) -> None:
    for pod, image in _unpulled(installation):
        if _is_operand(installation, pod):
            seen = f"{objects.title(pod)} asks for {image}. Turn that operand off in `values`"
            raise _broken(installation, "each operand that is turned on is one that the suite simulates", seen)
    for kind in installation.component.kinds:
        definition = installation.cluster.api.get(CRD, f"{kind.plural}.{kind.group}")
        served = [version["name"] for version in objects.maps(definition, "spec", "versions") if version["served"]]
        if served and kind.api_version.rpartition("/")[2] not in served:
            seen = f"its CRD serves only {', '.join(served)}"
            raise _broken(installation, f"it serves {kind.name} as {kind.api_version}", seen)


def _broken(installation: Installation, assumption: str, seen: str) -> Unavailable:
    release = f"{installation.component.name} {(installation.release or installation.info).version}"
    return Unavailable(f"{release} was not tested. The suite assumes that {assumption}, but {seen}")


def _unpulled(installation: Installation) -> list[tuple[Obj, str]]:
    pods = [pod for pod in installation.component.pods(installation.cluster.cache) if not objects.is_deleting(pod)]
    found = [(pod, image) for pod in pods for image in describe.unpulled_images(pod)]
    return [(pod, image) for pod, image in found if not image.startswith(node_image.REGISTRY)]


def _is_operand(installation: Installation, pod: Obj) -> bool:
    """An operand must be simulated, because the real program would need a real GPU."""
    is_on_every_node = any(owner["kind"] == "DaemonSet" for owner in objects.owners(pod))
    return isinstance(installation.component, Operands) and is_on_every_node
