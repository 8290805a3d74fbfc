"""CPU architectures, under the names that container images use, and what a binary was built for."""

import platform
from pathlib import Path

from gpu_conformance.errors import BadInput

_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}
_ELF_MACHINES = {0x3E: "amd64", 0xB7: "arm64"}
_OTHER_SYSTEMS = {b"\xcf\xfa\xed\xfe": "macOS", b"\xca\xfe\xba\xbe": "macOS", b"MZ\x90\x00": "Windows"}


def named(machine: str) -> str:
    return _NAMES.get(machine.lower(), machine.lower())


def of_host() -> str:
    return named(platform.machine())


def is_dynamic(program: Path) -> bool:
    with program.open("rb") as file:
        head = file.read(8192)
    return head.startswith(b"\x7fELF") and b"/ld-linux" in head


def require_program_for(architecture: str, program: Path) -> None:
    """Rejects a binary for another platform, whose `exec format error` would look like the component's failure."""
    with program.open("rb") as file:
        head = file.read(20)
    built_for = _OTHER_SYSTEMS.get(head[:4])
    if head.startswith(b"\x7fELF"):
        built_for = _ELF_MACHINES.get(int.from_bytes(head[18:20], "little"), "another processor")
    if built_for not in (None, architecture):
        raise BadInput(
            f"{program} is a program for {built_for}, and the cluster runs linux/{architecture}; "
            f"build it with GOOS=linux GOARCH={architecture}"
        )
