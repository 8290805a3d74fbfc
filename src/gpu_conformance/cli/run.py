"""`gpu-conformance run`: the same run as `pytest` in a checkout, from any folder."""

from pathlib import Path

import pytest

from gpu_conformance.layout import DATA


class _ShippedSuites:
    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        if config.args_source != config.ArgsSource.ARGS:
            config.args = [str(DATA / "suites")]


def main(argv: list[str]) -> int:
    place = ["-c", str(DATA / "pytest.ini"), f"--rootdir={DATA}", "-o", f"cache_dir={Path.cwd() / '.pytest_cache'}"]
    return int(pytest.main([*place, "-p", "gpu_conformance.plugin", *argv], [_ShippedSuites()]))
