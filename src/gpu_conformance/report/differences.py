"""How the configurations of two runs differ."""

from collections.abc import Iterator, Mapping

from gpu_conformance.model.results import Configuration, Run
from gpu_conformance.text import HIDDEN, is_secret_name


def between(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    keys = [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]
    return [f"{key}: {_shown(old, key)} -> {_shown(new, key)}" for key in keys]


def _shown(settings: Mapping[str, str], key: str) -> str:
    """Hides values by their key, because a report from an earlier release may still contain secrets."""
    value = settings.get(key, "unset")
    is_secret = is_secret_name(key.removesuffix("].value")) and value not in ("unset", "true", "false", "null")
    return HIDDEN if is_secret else value


def untested_changes(old: Run, new: Run) -> list[str]:
    """Returns the user's values that differ between the runs but that the suite replaced on both sides."""
    return [f"{name} {line}" for name, one, other in _pairs(old, new) for line in between(one.replaced, other.replaced)]


def changed_settings(old: Run, new: Run) -> list[str]:
    return [f"{name} {line}" for name, one, other in _pairs(old, new) for line in between(one.settings, other.settings)]


def lost_features(old: Run, new: Run) -> list[str]:
    """Returns `COMPONENT FEATURE` for each feature that only the old run had enabled."""
    return [
        f"{name} {feature}"
        for name, before, after in _pairs(old, new)
        for feature in before.features
        if feature not in after.features
    ]


def _pairs(old: Run, new: Run) -> Iterator[tuple[str, Configuration, Configuration]]:
    """Pairs each component's configurations by name or, if each run has only one, regardless of name."""
    for name in [name for name in old.components if name in new.components]:
        before, after = old.components[name].configurations, new.components[name].configurations
        if len(before) == len(after) == 1:
            yield name, next(iter(before.values())), next(iter(after.values()))
        else:
            yield from ((f"{name} ({key})", before[key], after[key]) for key in before if key in after)
