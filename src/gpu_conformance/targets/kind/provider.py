"""pytest-kubernetes's kind provider, kept away from the shell and from the user's kubeconfig."""

import re
import shutil
import subprocess
from pathlib import Path

from pytest_kubernetes.providers.kind import KindManagerBase

from gpu_conformance import commands
from gpu_conformance.cluster.connect import connect
from gpu_conformance.limits import limits
from gpu_conformance.sources import tools

OLDEST_KIND = (0, 27)
"""Older releases cannot load images into today's node images."""


def kind_program() -> Path:
    """The one on PATH, if it is new enough."""
    if found := shutil.which("kind"):
        match = re.search(r"v(\d+)\.(\d+)", commands.run([found, "version"], seconds=30))
        if match and (int(match[1]), int(match[2])) >= OLDEST_KIND:
            return Path(found)
    return tools.kind()


class Provider(KindManagerBase):  # type: ignore[misc]
    """`delete` removes the kubeconfig that it is given, so it only ever gets the one in the cluster's folder."""

    def __init__(self, config: Path, kubeconfig: Path) -> None:
        self._program, self._own_kubeconfig = kind_program(), kubeconfig
        super().__init__(provider_config=str(config), kubeconfig=kubeconfig)

    @property
    def _exec_path(self) -> Path:
        return self._program

    def _exec(self, arguments: list[str], *_: object, **__: object) -> subprocess.CompletedProcess[str]:
        # The base class joins the words for a shell, and lets `kind delete` edit the user's kubeconfig.
        env = {"KUBECONFIG": str(self._own_kubeconfig), "KIND_EXPERIMENTAL_PROVIDER": "docker"}
        output = commands.run([self._program, *arguments], seconds=limits().cluster, env=env)
        return subprocess.CompletedProcess(arguments, 0, output)

    def ready(self, timeout: int = 20) -> bool:
        # The base class needs kubectl on PATH, and sleeps before it looks.
        return self._own_kubeconfig.exists() and bool(connect(self._own_kubeconfig).call("GET", "/version"))

    def load_archive(self, archive: Path, nodes: list[str]) -> None:
        self._exec(["load", "image-archive", str(archive), "--name", self.cluster_name, "--nodes", ",".join(nodes)])
