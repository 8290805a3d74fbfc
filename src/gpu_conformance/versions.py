"""Compares the versions of releases."""

from packaging.version import InvalidVersion, Version


def number(version: str) -> tuple[int, ...]:
    """Returns the release number, such as (0, 19, 2), ignoring any suffix. It is empty for a name such as `dev`."""
    try:
        return Version(version.partition("-")[0]).release
    except InvalidVersion:
        return ()


def with_v(version: str) -> str:
    return "v" + version.removeprefix("v")


def is_before(version: str, other: str) -> bool:
    """Whether `version` is older than `other`. A build with no number counts as the newest."""
    return () < number(version) < number(other)


def is_release_of(named: str, running: str) -> bool:
    """Whether the running version matches the named one: v1.33.5-eks-1 matches v1.33 and v1.33.5."""
    return number(running)[: len(number(named))] == number(named)
