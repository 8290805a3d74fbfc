"""Every time limit, in seconds. The setting `time_scale` multiplies them all."""

from dataclasses import astuple, dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Limits:
    react: float = 30
    """For a component to act on a change."""
    hold: float = 1.0
    """How long `consistently` watches: about ten cycles of the schedulers as the suite configures them."""
    known_defect: float = 6
    """For a state to stand still, before a wait ends early because a known defect explains it."""
    port: float = 6
    """For a pod to answer through the API server, before its port counts as blocked."""
    start_failure: float = 5
    """For a kubelet to fail at starting a pod, before that counts."""
    usage: float = 25
    """For a component's status and metrics to catch up with the pods. Some are refreshed only every 15 s."""
    timer: float = 90
    """For something that waits for a component's own timer, such as a leader's lease."""
    clean_up: float = 60
    install: float = 240
    """For Helm to install a chart, and again for the component to work."""
    cluster: float = 420
    registry: float = 30
    """For a registry's first answer."""
    retry: float = 2
    """Before a download is tried again. It doubles each time."""
    download: float = 1800
    compile: float = 3600

    @classmethod
    def scaled(cls, factor: float) -> Self:
        return cls(*(seconds * factor for seconds in astuple(cls())))

    def for_cycle(self, seconds: float) -> Self:
        """For a scheduler that looks at waiting work only this often."""
        return replace(
            self,
            hold=max(self.hold, 3 * seconds),
            known_defect=max(self.known_defect, 6 * seconds),
            usage=max(self.usage, 10 * seconds),
            react=max(self.react, 20 * seconds),
        )

    def on_a_real_cluster(self) -> Self:
        """Its schedulers have their default period of a second, and its nodes pull images."""
        return replace(self, hold=3 * self.hold, react=4 * self.react, start_failure=3 * self.start_failure)


USUAL = Limits()
