"""`--shard I/N`: which of the selected cases a shard runs, and what its report needs for `merge`."""

import argparse
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.metadata import version

import pytest

from gpu_conformance.deployment.costs import seconds_of
from gpu_conformance.deployment.plan import Request
from gpu_conformance.deployment.shards import Piece, split
from gpu_conformance.disclosure import Disclosure
from gpu_conformance.model.results import Shard
from gpu_conformance.plugin.items import Collected, case_of, demand_of
from gpu_conformance.plugin.options import shard_of
from gpu_conformance.plugin.planning import plan_of
from gpu_conformance.report.ctrf import TOOL
from gpu_conformance.report.scrub import scrubbed

_OF_ONE_MACHINE = {"components": True, "mirror": True, "time_scale": True, "site": {"queues", "jobs", "variables"}}
"""The settings that may differ between shards. For those that name files, the files' contents are compared."""


def keep_own_cases(config: pytest.Config, request: Request, items: list[pytest.Item]) -> Shard | None:
    """Deselects the cases of the other shards. The first shard also runs the tests that are not checks."""
    by_item = {item: case_of(item) for item in items}
    if not (cases := [case for case in by_item.values() if case]):
        return None
    shard, own = shard_for(config.option, request, cases)
    kept = {item for item, case in by_item.items() if (case.name in own if case else shard.index == 1)}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]
    return shard


def shard_for(option: argparse.Namespace, request: Request, cases: Sequence[Collected]) -> tuple[Shard, set[str]]:
    """Returns the shard, and the names of its cases."""
    index, count = shard_of(option)
    shards = split(pieces_of(cases), count)
    inputs = {what: _digest(value) for what, value in _inputs(option, request)}
    inputs["checks"] = _digest(sorted({(case.check.id, case.check.level, case.check.requirement) for case in cases}))
    inputs["split of the cases"] = _digest(shards)
    whole = plan_of(option, request, cases)
    return Shard(index, count, whole, version(TOOL), inputs, tuple(request.waivers)), set(shards[index - 1])


def pieces_of(cases: Sequence[Collected]) -> Iterator[Piece]:
    """A site is slow to apply, so all of a component's site cases are one piece."""
    together = defaultdict(list)
    for case in cases:
        together[case.component, "" if case.check.site else case.name].append(case)
    for (component, _), own in together.items():
        installed = {name for case in own for name in demand_of(case).components}
        set_ups = installed.union(*(case.controllers for case in own))
        set_ups |= {f"{component} as {case.configuration}" for case in own if case.configuration}
        # In whole numbers, because a sum of floats differs between releases of Python.
        cost = sum(round(10 * seconds_of(case.check.id, component)) for case in own)
        names = tuple(sorted(case.name for case in own))
        group = "several components" if len(installed) > 1 else min(installed, default=component)
        yield Piece(group, tuple(sorted(set_ups)), names, cost)


def _inputs(option: argparse.Namespace, request: Request) -> Iterator[tuple[str, object]]:
    """Yields what the shards must share. Secrets are left out, so a digest gives no way to guess one."""
    masked, settings = Disclosure(public_paths=".").masked, request.settings
    releases = {name: named or settings.component(name).version for name, named in request.stack.versions.items()}
    yield "releases in the stack", sorted(releases.items())
    for name, values in request.values.items():
        yield f"values of {name}", [masked(part) for part in (*(file for _, file in values.files), values.last)]
    yield "site", [masked(manifest.obj) for manifest in request.site_files.manifests]
    yield "settings", settings.model_dump(mode="json", exclude=_OF_ONE_MACHINE)  # type: ignore[arg-type]
    yield "--require-all", option.require_all
    yield "--real-nodes", option.real_nodes
    yield "--crowded", option.crowded
    yield "--configuration", request.configurations


def _digest(value: object) -> str:
    return "sha256:" + hashlib.sha256(repr(scrubbed(value)).encode()).hexdigest()
