"""Which rules are suspended, for which subjects, and for how long they have been."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from gpu_conformance.model.violations import Violation


class Excuses:
    def __init__(self) -> None:
        self._open: Counter[tuple[str, str]] = Counter()  # by rule and subject; two causes may overlap
        self.seconds: defaultdict[str, float] = defaultdict(float)
        """For how long each rule was suspended for at least one subject."""
        self.counted_until = 0.0

    def begin(self, rule: str, subject: str) -> None:
        self._open[rule, subject] += 1

    def end(self, rule: str, subject: str) -> None:
        self._open -= Counter([(rule, subject)])

    def covers(self, violation: Violation) -> bool:
        return any(self._open[violation.rule, subject] for subject in ("", *violation.subjects))

    def count(self, until: float, other_rules: Iterable[str]) -> None:
        """`other_rules` are suspended too, by an operation that needs no excuse of its own."""
        for rule in {*(rule for rule, _ in self._open), *other_rules}:
            self.seconds[rule] += until - self.counted_until
        self.counted_until = until
