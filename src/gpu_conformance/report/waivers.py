"""Applies the user's waivers to failed cases and nodes."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from gpu_conformance.model.results import Case, NodeResult, Waiver
from gpu_conformance.profiles import HARDWARE


def waived(case: Case, waivers: Sequence[Waiver]) -> Case:
    """Returns the case with its waiver, if one applies. A harness error cannot be waived."""
    if case.status != "failed":
        return case
    if not case.by_node:
        for_all_nodes = ("*",) if case.profile == HARDWARE else ("", "*")
        waiver = next((waiver for waiver in _in_force(waivers, case.name) if waiver.node in for_all_nodes), None)
        return replace(case, waiver=waiver, excused=True) if waiver else case
    case = replace(case, by_node=tuple(waived_node(result, case.name, waivers) for result in case.by_node))
    used = [_for_node(result.node, case.name, waivers) for result in case.by_node if result.status == "failed"]
    return replace(case, waiver=used[0], excused=True) if used and all(used) else case


def waived_node(result: NodeResult, case: str, waivers: Sequence[Waiver]) -> NodeResult:
    waiver = _for_node(result.node, case, waivers) if result.status == "failed" else None
    return replace(result, waived=waiver.reason if waiver else "")


def _for_node(node: str, case: str, waivers: Sequence[Waiver]) -> Waiver | None:
    return next((waiver for waiver in _in_force(waivers, case) if fnmatchcase(node, waiver.node)), None)


def _in_force(waivers: Sequence[Waiver], case: str) -> list[Waiver]:
    return [waiver for waiver in waivers if matches(waiver, case) and not waiver.has_expired]


def remarks(cases: Sequence[Case], waivers: Sequence[Waiver]) -> list[str]:
    """Returns a note for each waiver that has expired or matches no failure."""
    found = []
    for waiver in waivers:
        matching = [case for case in cases if matches(waiver, case.name)]
        if waiver.has_expired:
            found.append(f"the waiver for {waiver.case} expired on {waiver.until}, and excuses nothing")
        elif not any(_is_excused_by(waiver, case) for case in matching):
            why = "" if matching else ": no case of this run has such a name"
            found.append(f"the waiver for {waiver.case} matches no failure{why}")
    return found


def _is_excused_by(waiver: Waiver, case: Case) -> bool:
    alone = waived(replace(case, waiver=None), [waiver])
    return alone.waiver is not None or (case.status == "failed" and any(result.waived for result in alone.by_node))


def matches(waiver: Waiver, case: str) -> bool:
    return waiver.case == case or fnmatchcase(case, waiver.case)
