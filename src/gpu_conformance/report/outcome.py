"""The verdict of a run, from its plan and its cases."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from gpu_conformance.model.results import Case, Named, Run
from gpu_conformance.model.verdict import NO_RESULT, THE_RUN, Item, Verdict, decide
from gpu_conformance.report.overview import first_line
from gpu_conformance.report.signoff import sign_off_of


def verdict_of(run: Run) -> Verdict:
    """Every output of a run, and its exit code, use this verdict."""
    cases = {case.name: case for case in run.cases}
    evidence = [Item(THE_RUN, "not shown", problem) for problem in run.problems]
    for case in run.cases:  # a skipped case passes unless it is required, because it does not apply to this cluster
        if case.fails_run:
            reason = first_line(case.message) or "no reason was given"
            evidence.append(Item(case.name, "failed" if case.status == "failed" else "not shown", reason))
        else:
            evidence.append(Item(case.name, "passed"))
    evidence += _named_items(run.plan.named, cases)
    if signed := sign_off_of(run):
        evidence += signed.evidence()
    if run.shard and len(run.plan.cases) < len(run.shard.plan.cases):
        evidence.append(Item(str(run.shard), "passed"))  # only `merge` can tell whether any shard judged a case
    elif not run.problems and not any(case.is_judged or case.fails_run for case in run.cases):
        evidence.insert(0, Item(THE_RUN, "not shown", f"no case was judged: {_commonest_reason(run.cases)}"))
    return decide([*run.plan.cases, *(named.subject for named in run.plan.named)], evidence)


def subjects_by_reason(items: Iterable[Item]) -> dict[str, list[str]]:
    subjects = defaultdict(list)
    for item in items:
        subjects[item.reason].append(item.subject)
    return subjects


def _named_items(everything: Iterable[Named], cases: Mapping[str, Case]) -> Iterator[Item]:
    for named in everything:
        own = [cases[name] for name in named.cases if name in cases]
        if any(case.is_judged for case in own):
            yield Item(named.subject, "passed")
        elif own or named.reason:
            reason = named.reason or f"none of its cases was judged: {_commonest_reason(own)}"
            yield Item(named.subject, "not shown", reason)


def _commonest_reason(cases: Iterable[Case]) -> str:
    reasons = Counter(first_line(case.message) for case in cases).most_common(1)
    return reasons[0][0] if reasons else NO_RESULT
