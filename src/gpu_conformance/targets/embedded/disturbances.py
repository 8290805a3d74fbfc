"""What the explorer does to a pod's programs. Each heals by itself, well within a leader's lease."""

import signal
import time
from collections.abc import Sequence

from gpu_conformance.targets.embedded.addresses import API_PORT, BRIDGE
from gpu_conformance.targets.embedded.network import PodNetwork
from gpu_conformance.targets.embedded.sandbox import Sandbox

SECONDS = 1.0


def disturb(how: str, programs: Sequence[Sandbox], network: PodNetwork) -> None:
    def cut() -> None:
        for each in programs:
            each.disconnect((BRIDGE, API_PORT))

    if how == "pause":
        for each in programs:
            each.signal(signal.SIGSTOP)
        time.sleep(SECONDS)
        for each in programs:
            each.signal(signal.SIGCONT)
    elif how == "cut":
        cut()
    elif how in ("delay", "refuse"):
        # An open connection sends its packets again later. A new one fails at once.
        with network.blocked(API_PORT):
            if how == "refuse":
                cut()
            time.sleep(SECONDS)
