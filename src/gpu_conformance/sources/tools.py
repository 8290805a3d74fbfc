"""Programs from conda-forge, at pinned versions."""

import platform
import sys
from pathlib import Path

from gpu_conformance import commands
from gpu_conformance.errors import Unavailable
from gpu_conformance.layout import PACKAGE
from gpu_conformance.limits import limits
from gpu_conformance.progress import step
from gpu_conformance.sources import store

KUBERNETES = "1.34.3"
GO = "1.26.3"
ARCHITECTURE = "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "amd64"
"""Of the Linux containers, which follows the host's processor on macOS too."""

_CLIENTS = (f"kubernetes-client=={KUBERNETES}", "kubernetes-helm==4.2.0", "crane==0.21.6")
_CONTROL_PLANE = (f"kubernetes-server=={KUBERNETES}", "etcd==3.4.16", "bubblewrap==0.11.1", "openssl=3")


def client(program: str) -> Path:
    """`kubectl`, `helm` or `crane`."""
    return _install("clients", _CLIENTS) / "bin" / program


def control_plane() -> Path:
    """The folder with etcd, the Kubernetes servers, bubblewrap and openssl."""
    return _install("control-plane", _CONTROL_PLANE) / "bin"


def go() -> Path:
    return _install("go", (f"go-nocgo=={GO}",)) / "go" / "bin" / "go"


def kind() -> Path:
    return _install("kind", ("kubernetes-kind==0.31.0",)) / "bin" / "kind"


def linux_kubectl() -> Path:
    """For use inside containers."""
    if sys.platform == "linux":
        return client("kubectl")
    subdir = "linux-aarch64" if ARCHITECTURE == "arm64" else "linux-64"
    return _install("linux-kubectl", _CLIENTS[:1], subdir) / "bin" / "kubectl"


def _install(label: str, specs: tuple[str, ...], subdir: str = "") -> Path:
    def fill(prefix: Path) -> None:
        # A process of its own, because py-rattler's native threads cannot be interrupted.
        command = [sys.executable, "-P", str(PACKAGE / "sources" / "conda_install.py"), str(prefix), subdir, *specs]
        with step(f"downloading {', '.join(specs)} from conda-forge"):
            try:
                commands.run(command, seconds=limits().download)
            except commands.CommandFailed as error:
                raise Unavailable(
                    f"cannot download {', '.join(specs)} from conda-forge: {error.last_line}. "
                    "For a machine with no network, fill the cache first with `gpu-conformance pull`"
                ) from None

    return store.entry("tools", label, (specs, subdir), fill)
