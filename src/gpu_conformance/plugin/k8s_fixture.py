"""Overrides pytest-kubernetes' fixture `k8s`, so that a check gets the run's cluster."""

import os
import shlex
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
from pytest_kubernetes.providers.external import ExternalManagerBase

if TYPE_CHECKING:
    from gpu_conformance.harness.case_run import CaseRun


class RunClusterManager(ExternalManagerBase):  # type: ignore[misc]
    def __init__(self, kubeconfig: Path, context: str | None) -> None:
        super().__init__(kubeconfig=kubeconfig)
        self.context = context and shlex.quote(context)  # the base class puts it into a shell command

    def create(self, *_: object, **__: object) -> None:
        """The run has already created the cluster."""

    def delete(self) -> None:
        """The run removes the cluster. The base class would delete the kubeconfig, which may be the user's own."""


@pytest.fixture
def k8s(request: pytest.FixtureRequest, conformance_case: "CaseRun | None") -> Any:
    """pytest-kubernetes' manager. In a check it is connected to the run's cluster, and elsewhere it is unchanged."""
    if conformance_case is None:
        return request.getfixturevalue("k8s")
    from gpu_conformance.sources import tools

    monkeypatch: pytest.MonkeyPatch = request.getfixturevalue("monkeypatch")
    if not shutil.which("kubectl"):
        monkeypatch.setenv("PATH", str(tools.client("kubectl").parent), prepend=os.pathsep)
    return RunClusterManager(conformance_case.cluster.kubeconfig, request.config.option.context)
