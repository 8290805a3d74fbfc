"""The rule `panic`. A controller recovers from a panic in a reconciler, so only its log shows it."""

from dataclasses import dataclass

from gpu_conformance.model.violations import Observation, Violation


@dataclass(frozen=True)
class LogSeen(Observation):
    component: str
    pod: str
    lines: tuple[str, ...]
    """The lines that mention a panic, and that no earlier case has seen."""

    def violations(self) -> list[Violation]:
        panics = [line for line in self.lines if "Observed a panic" in line]
        intro = f"Invariant broken: {self.component} panicked.\n{self.pod}"
        return [Violation("panic", (self.component, self.pod), f"{intro}: {line}", {"log": line}) for line in panics]
