"""Makes an image out of ready-built programs, with no Docker."""

import json
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from gpu_conformance.errors import BadInput
from gpu_conformance.sources import image, processor, store
from gpu_conformance.sources.image import Image
from gpu_conformance.sources.published import ImageLayout

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NON_ROOT = "65532:65532"


def from_programs(layout: ImageLayout, programs: Path, reference: str, architecture: str) -> Image:
    files = {path: programs / name for path, name in layout.files.items() if (programs / name).exists()}
    if missing := [name for path, name in layout.files.items() if path not in files and name not in layout.optional]:
        raise BadInput(f"{programs} lacks {', '.join(missing)}, which the image {layout.name} needs")
    for program in filter(Path.is_file, files.values()):
        processor.require_program_for(architecture, program)
    needs = "shell" if layout.shell else "libraries" if any(map(_is_dynamic, files.values())) else ""
    user = "" if layout.shell or layout.as_root else NON_ROOT
    return assemble(
        [reference], files, architecture, entrypoint=layout.entrypoint, command=layout.command, needs=needs, user=user
    )


def assemble(
    references: Sequence[str],
    files: Mapping[str, Path],
    architecture: str,
    *,
    links: Mapping[str, str] | None = None,
    entrypoint: Sequence[str] = (),
    command: Sequence[str] = (),
    env: Sequence[str] = (),
    needs: str = "",
    user: str = "",
) -> Image:
    """Builds a one-layer image. Its digest depends on the files' contents, and not on their source or timestamps."""
    settings = {"Entrypoint": list(entrypoint), "Cmd": list(command), "Env": [f"PATH={PATH}", *env], "User": user}

    def fill(folder: Path) -> None:
        _write_layer(folder / "layer-0", files, links or {})
        rootfs = {"type": "layers", "diff_ids": [store.sha256(folder / "layer-0")]}
        config = {"architecture": architecture, "os": "linux", "config": settings, "rootfs": rootfs}
        (folder / "config.json").write_text(json.dumps(config))
        (folder / "needs").write_text(needs)

    key = (architecture, settings, needs, links, [(path, store.fingerprint(source)) for path, source in files.items()])
    return image.load(store.entry("images", references[0], key, fill), *references)


def _write_layer(path: Path, files: Mapping[str, Path], links: Mapping[str, str]) -> None:
    def normalized(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        member.mode = 0o755  # Go modules and zip files lose the executable bit
        return None if "__pycache__" in member.name else member

    def special(name: str, kind: bytes, mode: int, target: str = "") -> tarfile.TarInfo:
        member = tarfile.TarInfo(name.lstrip("/"))
        member.type, member.mode, member.linkname = kind, mode, target
        return member

    parents = {str(parent) for name in [*files, *links] for parent in PurePosixPath(name).parents} - {"/"}
    with tarfile.open(path, "w", dereference=True) as tar:
        tar.addfile(special("tmp", tarfile.DIRTYPE, 0o1777))
        for parent in sorted(parents):
            tar.addfile(special(parent, tarfile.DIRTYPE, 0o755))
        for name, source in files.items():
            tar.add(source, name.lstrip("/"), filter=normalized)
        for name, target in links.items():
            tar.addfile(special(name, tarfile.SYMTYPE, 0o777, target))


def _is_dynamic(program: Path) -> bool:
    if not program.is_file():
        return False
    with program.open("rb") as file:
        head = file.read(8192)
    return head.startswith(b"\x7fELF") and b"/ld-linux" in head
