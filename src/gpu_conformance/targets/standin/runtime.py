"""What a stand-in node has in place of a container runtime."""

from typing import Protocol

from gpu_conformance.kube.kinds import Obj


class RunningPod(Protocol):
    def changed(self, pod: Obj) -> None: ...

    def stop(self, grace_seconds: float) -> None: ...


class Runtime:
    """This one runs no program. Its nodes have no address, so a network plugin sets no route to them."""

    address = ""
    log_port = 0

    def run(self, pod: Obj) -> RunningPod | None:
        """None where the pod only goes through the phases."""
        return None

    def is_hook(self, pod: Obj) -> bool:
        return False

    def missing_image(self, pod: Obj) -> str:
        return ""
