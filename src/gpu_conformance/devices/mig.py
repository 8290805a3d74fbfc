"""MIG instances under the strategy `mixed`, where each profile is a resource, and the geometry of a card."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from gpu_conformance.errors import BadInput
from gpu_conformance.text import nearest

STRATEGY_LABEL = "nvidia.com/mig.strategy"
USUAL = "1g.10gb"  # the default profile, which every model has
COMPUTE_SLICES = 7


@dataclass(frozen=True)
class Profile:
    name: str
    memory: int  # MiB
    size: int  # out of the card's eight memory slices
    starts: tuple[int, ...]

    @property
    def compute(self) -> int:
        return int(self.name[0])


def _geometry(names: str, memories: Sequence[int]) -> dict[str, Profile]:
    places = [(1, tuple(range(7))), (2, (0, 2, 4, 6)), (2, (0, 2, 4)), (4, (0, 4)), (4, (0,)), (8, (0,))]
    rows = zip(names.split(), memories, places, strict=True)
    return {name: Profile(name, memory, *place) for name, memory, place in rows}


GEOMETRIES = {
    "a100": _geometry("1g.5gb 1g.10gb 2g.10gb 3g.20gb 4g.20gb 7g.40gb", (4864, 9856, 9856, 19968, 19968, 40192)),
    "h100": _geometry("1g.10gb 1g.20gb 2g.20gb 3g.40gb 4g.40gb 7g.80gb", (9856, 19968, 19968, 40192, 40192, 80384)),
}
PROFILES = sorted({name for geometry in GEOMETRIES.values() for name in geometry})


def resource(profile: str) -> str:
    return f"nvidia.com/mig-{profile}"


def usual_profiles(model: str) -> list[Profile]:
    """Returns the smallest profiles with 1, 2, 3 and 7 compute slices, which are those that HAMi's chart allows."""
    profiles = GEOMETRIES[model].values()
    return [profile for profile in profiles if (profile.compute, profile.size) not in ((1, 2), (4, 4))]


def require_fit(model: str, instances: Sequence[str]) -> None:
    """Raises BadInput unless one card of the model can hold all of these at once."""
    known = GEOMETRIES[model]
    if unknown := [name for name in instances if name not in known]:
        raise BadInput(f"an {model} has no MIG profile {unknown[0]!r}; {nearest(unknown[0], known)}")
    profiles = [known[name] for name in instances]
    if sum(profile.compute for profile in profiles) > COMPUTE_SLICES or not _can_be_placed(profiles):
        raise BadInput(f"the MIG instances {', '.join(instances)} do not fit on one {model}")


def _can_be_placed(profiles: list[Profile]) -> bool:
    def choices(profile: Profile) -> list[list[int]]:
        starts = itertools.combinations(profile.starts, profiles.count(profile))
        return [[start + offset for start in chosen for offset in range(profile.size)] for chosen in starts]

    layouts = (sum(parts, list[int]()) for parts in itertools.product(*map(choices, set(profiles))))
    return any(len(set(slices)) == len(slices) for slices in layouts)
