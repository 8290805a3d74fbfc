"""Renders docs/reference/catalogue.md."""

from collections.abc import Sequence
from itertools import groupby

from docs_source.markdown import page, table
from gpu_conformance.adapter.registry import adapters
from gpu_conformance.checks import Check
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.profiles import PROFILES
from gpu_conformance.report.cncf import REQUIREMENTS

NEEDS = {
    Ability.REAL_KUBELET: ("real kubelet", "`kind`, `existing`"),
    Ability.REAL_GPUS: ("real GPU", "`existing`"),
    Ability.FAKE_NODES: ("fake nodes", "`embedded`, `kind`"),
    Ability.OWN_CLUSTER: ("own cluster", "`embedded`, `kind`"),
    Ability.RESTART: ("restart", "`embedded`, `kind`, and `existing` with `--disruptive`"),
    Ability.RECREATE: ("recreating objects", "`embedded`"),
    Ability.DISTURB_PODS: ("disturbing pods", "`embedded`"),
    Ability.STAND_IN_NODES: ("stand-in nodes", "`embedded`, with `-m scale`"),
}
GROUPS = {
    "conformance": (
        "Behaviour that holds for every component with the feature, and the hardware and site checks",
        "Yes",
    ),
    "components": ("The documented behaviour of one component", "Yes"),
    "regressions": ("Reproductions of upstream bugs, and behaviour that no document promises", "No"),
}
_INTRO = """\
A MUST is something that Kubernetes or a component documents, or that GPU safety requires. Where the intent is unclear,
the level is SHOULD. A check's ID links to its source: the document that it rests on or, for a regression, the upstream
bug. The checks are in `suites/GROUP/SUBJECT/`, and the tables below list them by subject."""
_NEEDS_TEXT = """\
A check makes one case for each component that it lists. A case does not run if the target or the stack lacks what is
under *Needs*. Under *Components*, *schedulers* means every component that accepts jobs, *as* lists
[job kinds](jobs.md), and *by memory* adds `-memory` cases that request each share as memory."""
_CNCF_TEXT = """\
Some checks support a requirement of [CNCF Kubernetes AI Conformance](https://github.com/cncf/k8s-ai-conformance).
A pass is evidence for that requirement. It is not certification. These are the requirements for v1.35, and a run's page
shows its results for each."""


def render(checks: Sequence[Check]) -> str:
    musts = sum(check.level == "MUST" for check in checks)
    cases = sum(len(check.cases) for check in checks if Ability.STAND_IN_NODES not in check.abilities)
    supported = [
        (f"`{name}`", text, ", ".join(check.id for check in checks if check.supports == name) or "Not tested")
        for name, text in REQUIREMENTS.items()
    ]
    subjects = [
        f"## {subject.capitalize()}\n\n"
        + table(("ID", "Group", "Level", "Profile", "Requirement", "Components", "Needs"), map(_row, members))
        for subject, members in groupby(checks, lambda check: check.subject)
    ]
    return page(
        "Catalogue",
        "suites/",
        f"{len(checks)} checks ({musts} MUST, {len(checks) - musts} SHOULD). `--profile all` has {cases} cases.",
        _INTRO,
        table(("Group", "Holds", "Counts towards a verdict"), [(f"`{name}`", *row) for name, row in GROUPS.items()]),
        _NEEDS_TEXT,
        table(("Needs", "Runs on"), NEEDS.values()),
        "## Profiles",
        table(("Profile", "Covers"), [(f"`{name}`", text) for name, text in PROFILES.items()]),
        "## Features",
        table(("Feature", "The component", "Components"), map(_feature, Feature)),
        "## CNCF Kubernetes AI Conformance",
        _CNCF_TEXT,
        table(("Requirement", "In short", "Checks"), supported),
        *subjects,
    )


def _feature(feature: Feature) -> tuple[str, ...]:
    names = [name for name, adapter in adapters().items() if feature in adapter.features]
    return f"`{feature.name}`", feature.value, ", ".join(names)


def _cases(check: Check) -> str:
    schedulers = tuple(name for name, adapter in adapters().items() if Feature.SCHEDULING in adapter.features)
    names = "schedulers" if check.components == schedulers else ", ".join(check.components)
    if check.kinds:
        names += f"; as {', '.join(check.kinds)}"
    if check.also_by_memory:
        names += "; by memory"
    if check.devices:
        names += f"; on `{check.devices}`"
    return names


def _linked_id(check: Check) -> str:
    if not check.source:
        return check.id
    # A source that is no URL is a path from the root of the repository.
    return f"[{check.id}]({check.source if '://' in check.source else '../../' + check.source})"


def _row(check: Check) -> tuple[str, ...]:
    needs = [*sorted(NEEDS[ability][0] for ability in check.abilities), *check.with_components, *check.controllers]
    needs += [f"`--configuration {name}`" for name in check.configurations]
    if check.site:
        needs.append("a site")
    return (
        _linked_id(check),
        check.group,
        check.level,
        check.profile,
        check.requirement,
        _cases(check),
        ", ".join(needs),
    )
