"""What differs between the two sides, and whether the selected cases can judge it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpu_conformance.checks import catalogue
from gpu_conformance.deployment import plan
from gpu_conformance.errors import BadInput
from gpu_conformance.sources import tools
from gpu_conformance.targets.base import LocalTarget
from gpu_conformance.versions import number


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
    def between(cls, before: plan.Request, after: plan.Request, target: type[LocalTarget]) -> "Changes":
        """Downloads both sides' releases, so that an unavailable one stops the qualification at once."""
        old, new = plan.obtain(before, target), plan.obtain(after, target)
        for request in (before, after):
            target.pull(request.settings)
        old_digests, new_digests = (
            {
                name: (release.digest, side.values[name].digest)
                for name, release in (side.releases | side.controllers).items()
            }
            for side in (old, new)
        )
        first, second = (request.settings.kubernetes or tools.DEFAULT_KUBERNETES for request in (before, after))
        return cls(
            [name for name in old.releases if name in new.releases],
            [name for name, digests in new_digests.items() if old_digests.get(name) != digests],
            (first, second),
        )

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
        if not counted:
            cause = "none of its cases counts towards a verdict" if cases else "it has no case"
            raise BadInput(f'this selection can never give "go": {cause}')
        for component in self.components:
            if not any(re.match(rf"[^-]+-\d+-{re.escape(component)}(-|$)", name) for name in counted):
                raise BadInput(
                    f'this selection can never give "go": {component} changes, and it has no case of {component}'
                )
