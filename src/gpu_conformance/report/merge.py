"""Joins the reports of shards into the report that a single run would give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpu_conformance.errors import BadInput
from gpu_conformance.model.results import NOT_SELECTED, ComponentInfo, Run, RunPlan, Shard
from gpu_conformance.report import ctrf, waivers
from gpu_conformance.report.overview import first_line, first_of
from gpu_conformance.report.tally import UNFINISHED, has_failed_case, install_problem, with_results


@dataclass(frozen=True)
class Part:
    folder: Path
    run: Run
    shard: Shard

    def __str__(self) -> str:
        return f"{self.folder} ({self.shard})"

    @property
    def has_finished(self) -> bool:
        return UNFINISHED not in self.run.problems and {*self.run.plan.cases} <= {case.name for case in self.run.cases}


def read_parts(reports: Sequence[Path]) -> list[Part]:
    """Returns the shards in order. Raises BadInput unless they are different shards of the same run."""
    parts: dict[int, Part] = {}
    for report in reports:
        part = _read(report)
        first = next(iter(parts.values()), part)
        if difference := next(_differences(first.shard, part.shard), ""):
            raise _mismatch(first, part, difference)
        if (twin := parts.setdefault(part.shard.index, part)) is not part:
            raise BadInput(f"{twin.folder} and {part.folder} are both {part.shard}; give each shard once")
    return [parts[index] for index in sorted(parts)]


def _read(report: Path) -> Part:
    run = ctrf.read(report)
    if not run.shard:
        if run.problems and not run.cases:
            raise BadInput(f"{report}: not a shard's report; that run did not start: {first_line(run.problems[0])}")
        raise BadInput(f"{report}: not a shard's report; it is of a run without --shard, or was merged already")
    if run.shard.index > run.shard.count or not {*run.plan.cases} <= {*run.shard.plan.cases}:
        raise BadInput(f"{report}: damaged report: results.extra.shard does not fit the run")
    return Part(report.parent, run, run.shard)


def _differences(one: Shard, other: Shard) -> Iterator[str]:
    def unordered(plan: RunPlan) -> object:
        return {(named.subject, named.reason) for named in plan.named}, plan.left_out

    if one.suite != other.suite:
        yield f"the suite's version: {one.suite} and {other.suite}"
    if one.count != other.count:
        yield "the number of shards"
    if cases := sorted({*one.plan.cases} ^ {*other.plan.cases}):
        yield f"their plans: only one has {first_of(cases)}"
    if unordered(one.plan) != unordered(other.plan):
        yield "their plans: they name different components, profiles or files"
    for what in one.inputs | other.inputs:
        if one.inputs.get(what) != other.inputs.get(what):
            yield what if what.startswith("--") else f"the {what}"


def _mismatch(one: Part, other: Part, difference: str) -> BadInput:
    return BadInput(f"{one} and {other} are not shards of one run, because they differ in {difference}")


def merged(parts: Sequence[Part], order: Sequence[str]) -> Run:
    """`order` is the order of the components. Raises BadInput if the shards did not test the same things."""
    # A shard that is empty, or that ended early, may not have learnt what `auto` stands for.
    first, *others = [part for part in parts if part.run.target != "auto"] or parts
    for part in others:
        if part.run.target != first.run.target:
            raise _mismatch(first, part, f"the target: {first.run.target} and {part.run.target}")
    gaps, components = list(_gaps(parts)), _components(parts)
    if gaps:  # its cases may be in a shard that has no result
        components |= {
            name: replace(info, absent="") for name, info in components.items() if info.absent == NOT_SELECTED
        }
    run = replace(
        first.run,
        start=min(part.run.start for part in parts),
        stop=max(part.run.stop for part in parts),
        components={name: components[name] for name in (*order, *components) if name in components},
        plan=first.shard.plan,
        shard=None,
    )
    run = with_results(run, (case for part in parts for case in part.run.cases), _musts(parts))
    remarks = waivers.remarks(run.cases, first.shard.waivers)
    notes = dict.fromkeys(note for part in parts for note in part.run.notes if note not in remarks)
    return replace(run, problems=(*gaps, *_problems(parts)), notes=(*notes, *remarks))


def _gaps(parts: Sequence[Part]) -> Iterator[str]:
    count, present = parts[0].shard.count, {part.shard.index for part in parts}

    def named(indexes: Sequence[int]) -> str:
        return f"{'shards' if indexes[1:] else 'shard'} {', '.join(map(str, indexes))} of {count}"

    if missing := [index for index in range(1, count + 1) if index not in present]:
        yield f"{named(missing)} {'are' if missing[1:] else 'is'} missing"
    if unfinished := [part.shard.index for part in parts if not part.has_finished]:
        yield f"{named(unfinished)} did not finish"


def _components(parts: Sequence[Part]) -> dict[str, ComponentInfo]:
    components: dict[str, ComponentInfo] = {}
    first_seen: dict[str, Part] = {}
    for part in parts:
        for name, info in part.run.components.items():
            known = components.get(name)
            if not known or known.absent == NOT_SELECTED:
                components[name], first_seen[name] = info, part
            elif info.absent != NOT_SELECTED:
                if _release(known) != _release(info):
                    releases = " and ".join(_release(side) or first_line(side.absent) for side in (known, info))
                    raise _mismatch(first_seen[name], part, f"the release of {name}: {releases}")
                components[name] = replace(
                    known,
                    simulated=tuple(dict.fromkeys(known.simulated + info.simulated)),
                    notes=tuple(dict.fromkeys(known.notes + info.notes)),
                    configurations=known.configurations | info.configurations,
                )
    return components


def _release(info: ComponentInfo) -> str:
    return "" if info.absent else f"{info.version} ({', '.join(filter(None, (info.source, info.digest)))})"


def _musts(parts: Sequence[Part]) -> dict[str, tuple[str, str]]:
    """Only a shard that needs a component finds out that it is unavailable, and then leaves out its MUST cases."""
    known = [part.shard.musts for part in parts if part.run.components] or [{}]
    return {name: place for name, place in known[0].items() if all(name in musts for musts in known)}


def _problems(parts: Sequence[Part]) -> list[str]:
    """A chart that did not converge is no separate problem if a case failed for it, in whichever shard."""
    reported = tuple(
        {
            install_problem(name)
            for part in parts
            for name in part.shard.not_installed
            if has_failed_case(part.run, name)
        }
    )
    problems = dict.fromkeys(problem for part in parts for problem in part.run.problems)
    return [problem for problem in problems if problem != UNFINISHED and not problem.startswith(reported)]
