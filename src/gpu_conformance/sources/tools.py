"""Programs from conda-forge, at pinned versions."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from gpu_conformance import commands
from gpu_conformance.errors import Unavailable
from gpu_conformance.layout import PACKAGE
from gpu_conformance.model.limits import USUAL
from gpu_conformance.progress import step
from gpu_conformance.sources import retry, store
from gpu_conformance.versions import number

KUBERNETES = "1.34.3"
DEFAULT_KUBERNETES = f"v{KUBERNETES}"
GO = "1.26.3"
GCC, GLIBC = "15.2.0", "2.28"  # what it builds runs on that C library, and on every later one
CHANNEL = "conda-forge"

# conda-forge has these for amd64 and arm64 on Linux and macOS, unlike Kubernetes' own programs and etcd.
CLIENTS = ("kubernetes-helm==4.2.0", "crane==0.21.6")
KIND = ("kubernetes-kind==0.31.0",)
KUBECTL = (f"kubernetes-client=={KUBERNETES}",)
CONTROL_PLANE = ("etcd==3.4.16", "bubblewrap==0.11.1", "openssl=3")


def client(program: str) -> Path:
    """Returns the path of `helm`, `crane` or `kubectl`. Only the embedded target needs kubectl."""
    return (install("kubectl", KUBECTL) if program == "kubectl" else install("clients", CLIENTS)) / "bin" / program


def control_plane() -> Path:
    return install("control-plane", CONTROL_PLANE) / "bin"


def gcc(architecture: str) -> Path:
    """Returns a C compiler for Linux on this processor."""
    platform, machine = ("linux-aarch64", "aarch64") if architecture == "arm64" else ("linux-64", "x86_64")
    prefix = install("gcc", (f"gcc_impl_{platform}=={GCC}", f"sysroot_{platform}=={GLIBC}"))
    return prefix / "bin" / f"{machine}-conda-linux-gnu-gcc"


def kubernetes_servers(version: str | None) -> Path:
    """Returns the folder with the Kubernetes servers. A minor version gets conda-forge's newest patch release."""
    wanted = (version or KUBERNETES).removeprefix("v")
    is_minor = len(number(wanted)) == 2
    try:
        return install("kubernetes", (f"kubernetes-server{'=' if is_minor else '=='}{wanted}",)) / "bin"
    except Unavailable as error:
        if not version:
            raise
        minor = ".".join(wanted.split(".")[:2])
        other = "use `--target kind`" if is_minor else f"name only v{minor} to get conda-forge's newest patch of it"
        raise Unavailable(f"kubernetes {version} could not be downloaded; {other} ({error})") from None


def install(label: str, specs: tuple[str, ...]) -> Path:
    def attempt(prefix: Path) -> str:
        shutil.rmtree(prefix)  # an earlier attempt may have left half a package
        prefix.mkdir()
        # Run in a subprocess, because py-rattler's native threads cannot be interrupted.
        script = PACKAGE / "sources" / "conda_install.py"
        return commands.run([sys.executable, "-P", script, CHANNEL, prefix, *specs], seconds=USUAL.download)

    def fill(prefix: Path) -> None:
        download(f"{', '.join(specs)} from conda-forge", lambda: attempt(prefix), "conda")

    return store.entry("tools", label, specs, fill)


def download(packages: str, attempt: Callable[[], str], service: retry.Service) -> None:
    with step(f"downloading {packages}"):
        try:
            retry.download(packages, attempt, service, USUAL)
        except commands.CommandFailed as error:
            raise Unavailable(
                f"cannot download {packages}: {retry.cause(error)}. "
                "For a machine with no network, fill the cache first with `gpu-conformance pull`"
            ) from None
