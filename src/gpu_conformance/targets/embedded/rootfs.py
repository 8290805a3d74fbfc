"""Unpacks an image into a folder that a sandbox can have as its root."""

import os
import shutil
import tarfile
from pathlib import Path, PurePosixPath

from gpu_conformance import commands
from gpu_conformance.errors import BadInput
from gpu_conformance.limits import limits
from gpu_conformance.sources import store, tools
from gpu_conformance.sources.image import Image, write_archive


def root_of(image: Image) -> Path:
    def fill(folder: Path) -> None:
        layered, flat = folder / "image.tar", folder / "flat.tar"
        write_archive([image], layered)
        with layered.open("rb") as archive:
            commands.run([tools.client("crane"), "export", "-", flat], seconds=limits().download, stdin=archive)
        _extract(flat, folder / "root")
        layered.unlink()
        flat.unlink()

    return store.entry("roots", image.references[0], image.digest, fill) / "root"


def _extract(archive: Path, root: Path) -> None:
    """Makes links last and never follows one, so that an image cannot write outside its folder."""

    def inside(name: str) -> Path:
        path = root.joinpath(*PurePosixPath("/", name).parts[1:])
        if ".." in PurePosixPath(name).parts:
            raise BadInput(f"an image holds the path {name!r}, which leaves its root")
        return path

    root.mkdir()
    with tarfile.open(archive) as tar:
        for member in sorted(tar, key=lambda member: (member.issym(), member.islnk())):
            path = inside(member.name)
            if os.path.lexists(path) or any(parent.is_symlink() for parent in path.parents if root in parent.parents):
                continue
            (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
            if member.issym():
                path.symlink_to(member.linkname)
            elif member.islnk() and inside(member.linkname).is_file():
                path.hardlink_to(inside(member.linkname))
            elif member.isfile() and (source := tar.extractfile(member)):
                with path.open("wb") as target:
                    shutil.copyfileobj(source, target, 1 << 20)
                path.chmod(member.mode & 0o755 | 0o600)
