"""Compares the versions of releases."""

from packaging.version import InvalidVersion, Version


def number(version: str) -> tuple[int, ...]:
    """Such as (0, 19, 2), for a release and for its candidates and builds. Empty for a name such as `dev`."""
    try:
        return Version(version.partition("-")[0]).release
    except InvalidVersion:
        return ()


def is_before(version: str, other: str) -> bool:
    """A build with no number counts as the newest."""
    return () < number(version) < number(other)


def is_release_of(named: str, running: str) -> bool:
    """Whether Kubernetes runs what was named, such as v1.33.5-eks-1 for v1.33 or for v1.33.5."""
    return number(running)[: len(number(named))] == number(named)
