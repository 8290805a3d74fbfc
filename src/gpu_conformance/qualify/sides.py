"""The stacks of the baseline and the candidate, how they differ, and whether the selected cases can judge that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpu_conformance.adapter.registry import adapters, public_annotations
from gpu_conformance.adapter.sites import Sites
from gpu_conformance.checks import catalogue
from gpu_conformance.deployment.plan import Plan, Request
from gpu_conformance.deployment.values import flattened
from gpu_conformance.disclosure import Disclosure
from gpu_conformance.errors import BadInput
from gpu_conformance.report.comparison import changed_values
from gpu_conformance.settings import STOCK
from gpu_conformance.settings_file import Stack
from gpu_conformance.sources import tools
from gpu_conformance.targets.base import LocalTarget
from gpu_conformance.versions import number

_KINDS_WITHOUT_SECRETS = ("Namespace", "PriorityClass", "ResourceQuota", "LimitRange")


def regression_checks() -> set[str]:
    """Returns their IDs. They count towards no conformance verdict, but they do test a candidate."""
    return {check.id for check in catalogue() if check.group == "regressions"}


@dataclass(frozen=True)
class Changes:
    on_both_sides: list[str]
    """The components that each side installs at the start."""
    components: list[str]
    """The components whose release or values differ, or that only the candidate has."""
    kubernetes: tuple[str, str]

    @classmethod
    def between(cls, before: Request, old: Plan, after: Request, new: Plan) -> "Changes":
        old_digests, new_digests = (
            {name: (own.digest, side.values[name].digest) for name, own in (side.releases | side.controllers).items()}
            for side in (old, new)
        )
        first, second = (request.settings.kubernetes or tools.DEFAULT_KUBERNETES for request in (before, after))
        changed = [name for name, digests in new_digests.items() if old_digests.get(name) != digests]
        return cls([name for name in old.releases if name in new.releases], changed, (first, second))

    @property
    def upgraded(self) -> list[str]:
        return [name for name in self.on_both_sides if name in self.components]

    @property
    def upgrades_kubernetes(self) -> bool:
        old, new = map(number, self.kubernetes)
        shared = min(len(old), len(new))
        return old[:shared] < new[:shared]

    def require_a_possible_go(self, cases: Sequence[str], target: type[LocalTarget]) -> None:
        uncounted = {check.id for check in catalogue() if not check.counts(target.abilities) and not check.site}
        prefixes = tuple(f"{check}-" for check in uncounted - regression_checks())
        counted = [name for name in cases if not name.startswith(prefixes)]
        refusal = 'this selection can never give "go"'
        if not counted:
            cause = "none of its cases counts towards a verdict" if cases else "it has no case"
            raise BadInput(f"{refusal}: {cause}")
        for component in self.components:
            if not any(re.match(rf"[^-]+-\d+-{re.escape(component)}(-|$)", name) for name in counted):
                raise BadInput(f"{refusal}: {component} changes, and it has no case of {component}")


def stacks(
    target: str, named: tuple[str | None, str | None], settings: tuple[Path | None, Path | None]
) -> tuple[str, str]:
    """Without --baseline, the settings name the stack. The candidate inherits what it does not name."""
    baseline, candidate = named
    if not candidate and settings[0] == settings[1]:
        raise BadInput("name what changes, with --candidate or --candidate-settings")
    before, after = (Request.read(target, baseline, file) for file in settings)
    if not before.stack.named:
        raise BadInput("give --baseline, or --settings with a `site` or with `values_files`")
    inherited = _entries(after.stack if after.stack.named else before.stack)
    if before.settings.kubernetes and not after.settings.kubernetes:
        inherited[STOCK] = f"{STOCK}={before.settings.kubernetes}"
    changes = {entry.partition("=")[0].strip(): entry for entry in (candidate or "").split(",") if entry.strip()}
    return ",".join(_entries(before.stack).values()), ",".join((inherited | changes).values())


def _entries(stack: Stack) -> dict[str, str]:
    """Returns the entries of `--stack`. Kubernetes is in every stack, but is listed only if the user named it."""
    entries = {name: f"{name}={version}" if version else name for name, version in stack.versions.items()}
    entries = {name: entry for name, entry in entries.items() if name not in stack.implied}
    return {name: entry for name, entry in entries.items() if entry != STOCK} or entries


def site_differences(before: Request, after: Request) -> list[str]:
    return changed_values(_flat(before), _flat(after))


def _flat(request: Request) -> dict[str, str]:
    """Flattens the site to dotted keys. A queue's fields are all known, but most fields of a job may hold a secret."""
    found = dict(flattened(request.settings.pool.model_dump(include={"nodes"}, exclude_defaults=True), "pool"))
    for name, site in request.sites.items():
        component = adapters()[name]
        assert issubclass(component, Sites)
        for manifest in (*site.objects, *(part for job in site.jobs for part in job.manifests)):
            is_typed = manifest.group in component.site_groups or manifest.kind in _KINDS_WITHOUT_SECRETS
            shown = Disclosure(adapters(), public_annotations(), is_typed).masked(manifest.obj)
            title = str(manifest).removeprefix(f"{manifest.place}: ")
            kept = ("spec", "value", "metadata.labels")
            found |= {f"{title} {key}": value for key, value in flattened(shown) if key.startswith(kept)}
    return found
