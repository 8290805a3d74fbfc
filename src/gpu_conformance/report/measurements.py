"""Groups the measurements of cases into plots, and pairs them with those of an older run."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from gpu_conformance.model.results import Case

SIZE = ("nodes", "pods")
"""The measurements that give the size of a case, and are not results."""


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str = ""
    better: str = ""

    def show(self, value: float | None) -> str:
        if value is None:
            return "-"
        value *= 100 if self.unit == "%" else 1
        return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") + self.unit


MEASURES = {
    "pods_bound_per_second": Measure("Pods bound per second", better="higher"),
    "seconds_to_bind_p50": Measure("Time to bind, p50", " s", "lower"),
    "seconds_to_bind_p99": Measure("Time to bind, p99", " s", "lower"),
    "gpu_share_in_use": Measure("GPUs in use under a backlog", "%", "higher"),
    "pods_submitted_per_second": Measure("Pods submitted per second", better="higher"),
}


@dataclass(frozen=True)
class Reading:
    """One measurement of one case. `old` or `new` is None if that run does not have it."""

    case: Case
    old: float | None
    new: float | None
    is_comparable: bool

    @property
    def change(self) -> str:
        if self.old is None or self.new is None:
            return ""
        if not self.is_comparable:
            return "sizes differ"
        return f"{self.new / self.old - 1:+.1%}" if self.old else ""


@dataclass(frozen=True)
class Plot:
    check: str
    measure: Measure
    readings: tuple[Reading, ...]

    def length(self, value: float) -> float:
        """Returns the length of a bar, in percent. Bars start at zero."""
        values = [side or 0 for reading in self.readings for side in (reading.old, reading.new)]
        longest = max(1 if self.measure.unit == "%" else 0, *values)
        return round(max(value, 0) / longest * 100, 2) if longest else 0


def size(case: Case) -> str:
    return ", ".join(f"{case.measurements[name]:,.0f} {name}" for name in SIZE if name in case.measurements)


def sizes_differ(old: Case | None, new: Case | None) -> bool:
    return bool(old and new and old.measurements and new.measurements and size(old) != size(new))


def plots(pairs: Iterable[tuple[Case | None, Case | None]]) -> list[Plot]:
    """Each pair is one case in an old and in a new run. An unknown measurement gets its name as its title."""
    groups: defaultdict[tuple[str, str], list[Reading]] = defaultdict(list)
    for old, new in pairs:
        before, after = (side.measurements if side else {} for side in (old, new))
        if case := new if after else old:
            for name in (before | after).keys() - set(SIZE):
                reading = Reading(case, before.get(name), after.get(name), not sizes_differ(old, new))
                groups[case.id, name].append(reading)
    rank = {name: number for number, name in enumerate(MEASURES)}
    return [
        Plot(check, MEASURES.get(name, Measure(name)), tuple(groups[check, name]))
        for check, name in sorted(groups, key=lambda key: (key[0], rank.get(key[1], len(rank)), key[1]))
    ]
