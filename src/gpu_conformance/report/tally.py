"""Puts the results of cases into a run, for a single run and for merged shards alike."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from gpu_conformance.model.results import Case, Run
from gpu_conformance.profiles import SITE

UNFINISHED = "the run has not finished"


def with_results(run: Run, results: Iterable[Case], musts: Mapping[str, tuple[str, str]]) -> Run:
    """`musts` has the component and the profile of each case that a verdict needs. Of duplicates, the worst counts."""
    worst: dict[str, Case] = {}
    for case in results:
        worst[case.name] = max(worst.get(case.name, case), case, key=lambda result: result.severity)
    by_profile: dict[str, dict[str, int]] = defaultdict(dict)
    for name, (component, profile) in musts.items():
        by_profile[component][profile] = by_profile[component].get(profile, 0) + (name not in worst)
    sums = {component: sum(counts.values()) - counts.get(SITE, 0) for component, counts in by_profile.items()}
    unrun = {component: count for component, count in sums.items() if count}
    cases = tuple(sorted(worst.values(), key=lambda case: (case.id, case.component, case.suffix)))
    return replace(run, cases=cases, unrun=unrun, unrun_by_profile={**by_profile})


def install_problem(component: str, failure: str = "") -> str:
    return f"{component} is not installed: {failure}"


def has_failed_case(run: Run, component: str) -> bool:
    return any(case.component == component and case.status == "failed" for case in run.cases)
