"""`gpu-conformance run`: the same run as `pytest` in a checkout, from any folder."""

from pathlib import Path

import pytest

from gpu_conformance.layout import DATA


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    """With no path given, the shipped suites. This early, so that a conftest.py in the user's folder is not loaded."""
    if not early_config.known_args_namespace.file_or_dir:
        early_config.known_args_namespace.file_or_dir = [str(DATA / "suites")]
        args.append(str(DATA / "suites"))


def main(argv: list[str]) -> int:
    place = ["-c", str(DATA / "pytest.ini"), f"--rootdir={DATA}", "-o", f"cache_dir={Path.cwd() / '.pytest_cache'}"]
    # By name, so that xdist's workers load them too. pytest would warn that they are imported already.
    plugins = ["-p", "gpu_conformance.plugin", "-p", __name__, "-W", "ignore::pytest.PytestAssertRewriteWarning"]
    return int(pytest.main([*place, *plugins, *argv]))
