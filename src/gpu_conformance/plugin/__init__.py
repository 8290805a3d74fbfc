"""Options, markers and fixtures: the only code that knows pytest.

This loads with every pytest in the environment, so it does nothing, and imports little, until a check is collected.
"""

import argparse
from pathlib import Path

import pytest

from gpu_conformance.plugin.fixtures import cluster, component, pool, scheduler, settings, volumes

__all__ = ["cluster", "component", "pool", "scheduler", "settings", "volumes"]


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("gpu-conformance").addoption
    add("--target", choices=["auto", "embedded", "kind", "existing"], default="auto", help="where to run")
    add("--stack", metavar="NAME[=VERSION],...", help="the components, with optional versions (default: all)")
    add("--settings", type=Path, metavar="FILE", help="YAML: sources, Helm values, node pool, mirror, time scale")
    add("--kubeconfig", type=Path, metavar="FILE", help="the cluster, for --target existing")
    add("--context", metavar="NAME", help="the cluster, for --target existing")
    add("--dry-run", action="store_true", help="for --target existing: only print the plan")
    add("--disruptive", action="store_true", help="for --target existing: allow restarts of components")
    add("--report-dir", type=Path, default=Path("reports"), metavar="DIR", help="where reports go (default: reports)")
    add("--upgrade-to", help=argparse.SUPPRESS)  # these two are how `qualify` runs its upgrade checks
    add("--upgrade-settings", type=Path, help=argparse.SUPPRESS)
    add("--require-all", action="store_true", help="fail on a known defect, or a MUST case that did not run")


def pytest_configure(config: pytest.Config) -> None:
    from gpu_conformance.plugin.session import Session

    config.addinivalue_line("markers", "check(id, level, needs, components): a conformance check")
    config.addinivalue_line("markers", "smoke: readiness, and one check of each subject")
    config.addinivalue_line("markers", "read_only: the checks that create nothing")
    config.addinivalue_line("markers", "scale: up to a thousand nodes; runs only where -m names it")
    config.pluginmanager.register(Session(config), "gpu-conformance-session")
