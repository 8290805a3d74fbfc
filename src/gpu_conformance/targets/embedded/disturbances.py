"""The faults that the explorer injects into a pod. Each ends by itself, well within a leader election's lease."""

import signal
import time
from collections.abc import Sequence

from gpu_conformance.targets.embedded.controlplane import API_PORT, BRIDGE
from gpu_conformance.targets.embedded.network import PodNetwork
from gpu_conformance.targets.embedded.sandbox import Sandbox

SECONDS = 1.0


def disturb(how: str, programs: Sequence[Sandbox], network: PodNetwork) -> None:
    def cut() -> None:
        for program in programs:
            program.disconnect((BRIDGE, API_PORT))

    if how == "pause":
        for program in programs:
            program.signal(signal.SIGSTOP)
        time.sleep(SECONDS)
        for program in programs:
            program.signal(signal.SIGCONT)
    elif how == "cut":
        cut()
    elif how in ("delay", "refuse"):
        # An open connection retransmits later. A new one fails at once.
        with network.blocked(API_PORT):
            if how == "refuse":
                cut()
            time.sleep(SECONDS)
