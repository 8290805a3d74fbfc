"""Options, markers and fixtures: the only code that knows pytest.

This loads with every pytest in the environment, so it does nothing, and imports little, until a check is collected.
"""

import pytest

from gpu_conformance.plugin.fixtures import (
    backlog,
    cluster,
    component,
    episode,
    explorer,
    foreign_jobs,
    guaranteed_queue,
    guaranteed_queues,
    health,
    job_kind,
    lenders,
    limited_queue,
    operator,
    pool,
    probes,
    scheduler,
    settings,
    shares,
    site,
    site_job,
    topology,
    volumes,
)
from gpu_conformance.plugin.options import add_options

__all__ = [
    "backlog",
    "cluster",
    "component",
    "episode",
    "explorer",
    "foreign_jobs",
    "guaranteed_queue",
    "guaranteed_queues",
    "health",
    "job_kind",
    "lenders",
    "limited_queue",
    "operator",
    "pool",
    "probes",
    "scheduler",
    "settings",
    "shares",
    "site",
    "site_job",
    "topology",
    "volumes",
]


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser.getgroup("gpu-conformance").addoption)


def pytest_configure(config: pytest.Config) -> None:
    from gpu_conformance.plugin.session import Session

    config.addinivalue_line("markers", "check(id, level, needs, components): a conformance check")
    config.addinivalue_line("markers", "smoke: readiness, and one check of each subject")
    config.addinivalue_line("markers", "read_only: the checks that create nothing")
    config.addinivalue_line("markers", "scale: up to a thousand nodes; runs only where -m names it")
    config.addinivalue_line("markers", "explore: generated episodes; runs only where -m names it")
    config.pluginmanager.register(Session(config), "gpu-conformance-session")
