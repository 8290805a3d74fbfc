"""What changed between two runs: their cases and their configurations."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

from gpu_conformance.model.results import Case, Configuration, Level, Run
from gpu_conformance.model.verdict import Item, Verdict, decide
from gpu_conformance.profiles import SITE
from gpu_conformance.report import measurements
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.overview import cause_of, first_line, plural
from gpu_conformance.text import HIDDEN, is_secret_name

Kind = Literal["regressed", "fixed", "still_failing", "no_longer_run", "new"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Change:
    """One case in two runs. `kind` is None if it is unchanged; a side is None where that run lacks the case."""

    kind: Kind | None
    case: Case
    """The newer of the two sides."""
    old: Case | None
    new: Case | None
    is_withdrawn: bool = False
    """The user removed the case's job or queue from the site, and all other cases of the site ran."""

    @property
    def level(self) -> Level:
        return "MUST" if self.old and self.old.level == "MUST" else self.case.level

    @property
    def blocks(self) -> bool:
        """Whether the change fails the comparison. A waiver prevents that, but a known defect does not."""
        if self.is_withdrawn or (self.new and self.new.is_waived):
            return False
        is_new_failure = self.kind == "new" and self.case.status == "failed"
        return self.kind == "regressed" or ((self.kind == "no_longer_run" or is_new_failure) and self.level == "MUST")

    @property
    def evidence(self) -> Item:
        if not self.blocks:
            return Item(self.case.name, "passed")
        if self.kind == "new":
            return Item(self.case.name, "failed", f"fails, and the baseline has no result for it: {self.note}")
        return Item(self.case.name, "failed" if self.kind == "regressed" else "not shown", f"{self.move}: {self.note}")

    @property
    def move(self) -> str:
        return " -> ".join(side.status if side else "absent" for side in (self.old, self.new))

    @property
    def explained_by(self) -> Case | None:
        return self.old if self.kind == "fixed" else self.new

    @property
    def note(self) -> str:
        case = self.explained_by
        if case is None:
            return "not in the new report"
        prefix = "was: " if self.kind == "fixed" and case.message else ""
        defect = f" (known defect {case.known_defect.id})" if case.known_defect and case.status == "failed" else ""
        waiver = f" (waived: {case.waiver.reason})" if case.waiver and case.is_waived else ""
        return f"{prefix}{cause_of(case)}{defect}{waiver}".strip()


@dataclass(frozen=True)
class Comparison:
    old: Run
    new: Run
    changes: tuple[Change, ...]
    """A change for every case of either run, ordered by check and component."""
    warnings: tuple[str, ...]
    set_up: tuple[str, ...] = ()
    """How the values, and in a qualification the site's files, differ."""

    def of(self, kind: Kind | None) -> list[Change]:
        return [change for change in self.changes if change.kind == kind]

    @property
    def blockers(self) -> list[Change]:
        return [change for change in self.changes if change.blocks]

    @cached_property
    def verdict(self) -> Verdict:
        return decide((), self.evidence())

    def evidence(self) -> Iterator[Item]:
        """The new run must be complete and no worse. It may fail the cases that the old run failed too."""
        yield from (change.evidence for change in self.changes)
        listed = {change.case.name for change in self.blockers}
        unknown_before = {item.subject for item in verdict_of(self.old).not_shown}
        for item in verdict_of(self.new).not_shown:
            if item.subject not in listed:
                yield replace(item, reason=f"was not shown in the new run: {first_line(item.reason)}")
        for case in [change.case for change in self.of("new") if change.case.name in unknown_before - listed]:
            if case.status == "failed" and not case.is_waived:
                yield Item(case.name, "not shown", "fails, and the old run has no result for it")

    @property
    def plots(self) -> list[measurements.Plot]:
        return measurements.plots((change.old, change.new) for change in self.changes)


def compare(old: Run, new: Run) -> Comparison:
    before, after = _index(old), _index(new)
    with_site = {case.component for case in new.cases if case.profile == SITE}
    whole_sites = {name for name in with_site if not new.unrun_by_profile.get(name, {}).get(SITE)}
    changes = []
    for key, case in sorted((before | after).items()):
        was, now = before.get(key), after.get(key)
        is_withdrawn = not now and case.profile == SITE and case.component in whole_sites
        changes.append(Change(_kind(was, now), case, was, now, is_withdrawn))
    pairs = _pairs(old, new)
    set_up = [f"{name} {line}" for name, one, other in pairs for line in changed_values(one.settings, other.settings)]
    return Comparison(old, new, tuple(changes), tuple(_warnings(old, new, changes)), tuple(set_up))


def _index(run: Run) -> dict[tuple[str, str, str], Case]:
    """Keeps the worst result of a case that ran more than once."""
    cases = sorted(run.cases, key=lambda case: case.severity)
    return {(case.id, case.component, case.suffix): case for case in cases}


def _kind(old: Case | None, new: Case | None) -> Kind | None:
    was, now = (case.status if case and case.is_judged else None for case in (old, new))
    if was == "passed" and now:
        return "regressed" if now == "failed" else None
    if was == "failed" and now:
        return "still_failing" if now == "failed" else "fixed"
    return "no_longer_run" if was else "new" if now or not old else None


def _warnings(old: Run, new: Run, changes: list[Change]) -> list[str]:
    warnings = [f"the new run has lost the feature {feature}" for feature in lost_features(old, new)]
    if old.target != new.target:
        warnings.append(f"the runs differ in target: {old.target}, then {new.target}")
    if old.gpus != new.gpus:
        warnings.append(f"the runs differ in GPUs: {old.gpus}, then {new.gpus}")
    for side, run in (("old", old), ("new", new)):
        warnings += [f"the {side} run had a problem: {first_line(problem)}" for problem in run.problems]
        if broken := sum(case.status == "other" for case in run.cases):
            warnings.append(f"the harness or the cluster broke in {plural(broken, 'case')} of the {side} run")
    if unmatched := sum(change.kind == "new" and change.case.status == "failed" for change in changes):
        warnings.append(f"{plural(unmatched, 'new case')} failed; the old run has no result to compare with")
    for change in changes:
        if change.old and change.new and measurements.sizes_differ(change.old, change.new):
            sizes = "; then ".join(map(measurements.size, (change.old, change.new)))
            warnings.append(f"{change.case.name} was measured at different sizes: {sizes}")
    if not any(change.old and change.old.is_judged for change in changes):
        warnings.append("no case of the old run passed or failed, so nothing can count as a regression")
    return warnings


def changed_values(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    keys = [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]
    return [f"{key}: {_shown(old, key)} -> {_shown(new, key)}" for key in keys]


def _shown(settings: Mapping[str, str], key: str) -> str:
    """Hides values by their key, because a report from an earlier release may still contain secrets."""
    value = settings.get(key, "unset")
    is_secret = is_secret_name(key.removesuffix("].value")) and value not in ("unset", "true", "false", "null")
    return HIDDEN if is_secret else value


def untested_changes(old: Run, new: Run) -> list[str]:
    """Returns the user's values that differ between the runs but that the suite replaced on both sides."""
    pairs = _pairs(old, new)
    return [f"{name} {line}" for name, was, now in pairs for line in changed_values(was.replaced, now.replaced)]


def lost_features(old: Run, new: Run) -> list[str]:
    """Returns `COMPONENT FEATURE` for each feature that only the old run had enabled."""
    pairs = _pairs(old, new)
    return [f"{name} {feature}" for name, was, now in pairs for feature in was.features if feature not in now.features]


def _pairs(old: Run, new: Run) -> Iterator[tuple[str, Configuration, Configuration]]:
    """Pairs each component's configurations by name or, if each run has only one, regardless of name."""
    for name in [name for name in old.components if name in new.components]:
        before, after = old.components[name].configurations, new.components[name].configurations
        if len(before) == len(after) == 1:
            yield name, next(iter(before.values())), next(iter(after.values()))
        else:
            yield from ((f"{name} ({key})", before[key], after[key]) for key in before if key in after)
