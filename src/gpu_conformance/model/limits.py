"""Every time limit, in seconds. The setting `time_scale` multiplies them all."""

from dataclasses import astuple, dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Limits:
    react: float = 30  # for a component to act on a change
    hold: float = 1.0  # how long `consistently` watches: about ten cycles of a tuned scheduler
    known_defect: float = 6  # for a state to stay unchanged, before a known defect ends the wait early
    port: float = 6  # for a pod to answer through the API server, before its port counts as blocked
    start_failure: float = 5  # for a kubelet to keep failing to start a pod, before that counts
    usage: float = 25  # for status and metrics to catch up with the pods; some refresh only every 15 s
    timer: float = 90  # for whatever waits for a component's own timer, such as a leader's lease
    clean_up: float = 60
    install: float = 240  # for Helm to install a chart, and again for the component to work
    cluster: float = 420
    registry: float = 30  # for a registry's first answer
    retry: float = 2  # before a download is tried again; it doubles each time
    download: float = 1800
    compile: float = 3600

    @classmethod
    def scaled(cls, factor: float) -> Self:
        return cls(*(seconds * factor for seconds in astuple(cls())))

    def for_cycle(self, seconds: float) -> Self:
        """Returns the limits for a scheduler that looks at waiting work only this often."""
        return replace(
            self,
            hold=max(self.hold, 3 * seconds),
            known_defect=max(self.known_defect, 6 * seconds),
            usage=max(self.usage, 10 * seconds),
            react=max(self.react, 20 * seconds),
        )

    def on_a_real_cluster(self) -> Self:
        """A real cluster's schedulers have their default period of a second, and its nodes pull images."""
        return replace(self, hold=3 * self.hold, react=4 * self.react, start_failure=3 * self.start_failure)


USUAL = Limits()
