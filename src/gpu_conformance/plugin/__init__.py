"""The pytest plugin: options, markers, fixtures and hooks.

Every pytest run in the environment loads it, so it does nothing, and imports little, until a check is collected.
"""

from collections.abc import Generator

import pytest

from gpu_conformance.plugin.options import add_options

pytest_plugins = ["gpu_conformance.plugin.fixtures"]


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser.getgroup("gpu-conformance").addoption)


def pytest_configure(config: pytest.Config) -> None:
    from gpu_conformance.plugin import k8s_fixture
    from gpu_conformance.plugin.session import Session

    config.addinivalue_line("markers", "check(id, level, needs, components): a conformance check")
    config.addinivalue_line("markers", "smoke: readiness, and one check of each subject")
    config.addinivalue_line("markers", "read_only: the checks that create nothing")
    config.addinivalue_line("markers", "scale: up to a thousand nodes; runs only where -m names it")
    config.addinivalue_line("markers", "explore: generated episodes; runs only where -m names it")
    config.pluginmanager.register(k8s_fixture)  # only now, so that our `k8s` overrides that of pytest-kubernetes
    config.pluginmanager.register(Session(config), "gpu-conformance-session")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    """xdist needs the number of workers before collection, but that depends on the cases, so pytest starts twice."""
    code = yield
    from gpu_conformance.plugin.session import WORKERS

    if workers := config.stash.get(WORKERS, 0):
        given = config.invocation_params
        return pytest.main([f"-n{workers}", "--chosen-workers", "--no-header", *given.args], plugins=given.plugins)
    return code
