"""The rule `ownership`: installing, upgrading or removing a component changes nothing that is not its own."""

from dataclasses import dataclass

from gpu_conformance.model.violations import Observation, Violation, unmet


@dataclass(frozen=True)
class OtherObjectsSeen(Observation):
    component: str
    before: dict[str, str]  # a fingerprint of each object, by kind and name
    after: dict[str, str]

    def violations(self) -> list[Violation]:
        changed = [
            f"{title} {'has changed' if title in self.after else 'is gone'}"
            for title, fingerprint in self.before.items()
            if self.after.get(title) != fingerprint
        ]
        expected = f"{self.component} changes nothing that is not its own"
        return [unmet("ownership", self.component, expected, "; ".join(changed[:10])).violation] if changed else []
