"""Unpacks images into root file systems for sandboxes, and lists them in a file for the stand-in kubelet."""

import gzip
import json
import shutil
import tarfile
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath

from gpu_conformance.errors import BadInput
from gpu_conformance.sources import store
from gpu_conformance.sources.image import Image

MAX_LINKS = 40
_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"


def root_of(image: Image) -> Path:
    """Unpacks the image. `crane export` is not used, because it keeps the files that an opaque whiteout hides."""

    def fill(folder: Path) -> None:
        (folder / "root").mkdir()
        for number, layer in enumerate(image.layers, 1):
            try:
                _apply(layer, folder / "root")
            except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
                which = f"layer {number} of {image.references[0]}"
                raise BadInput(f"{which} is not a whole tar archive, plain or with gzip") from None

    return store.entry("roots", image.references[0], image.digest, fill) / "root"


def resolved(root: Path, path: str) -> Path:
    """Follows links as a program with this root would, so the result is never outside it."""
    real, parts, links = root, path.split("/"), 0
    while parts:
        part = parts.pop(0)
        if part == "..":
            real = real if real == root else real.parent
        elif (real / part).is_symlink() and part not in ("", "."):
            if (links := links + 1) > MAX_LINKS:
                raise BadInput(f"in an image, the links at {path!r} form a loop")
            target = (real / part).readlink()
            real, parts = root if target.is_absolute() else real, [*str(target).split("/"), *parts]
        else:
            real /= part
    return real


def _apply(layer: Path, root: Path) -> None:
    def place(name: str) -> Path:
        path = PurePosixPath(name)
        return resolved(root, name) if path.name in ("", "..") else resolved(root, str(path.parent)) / path.name

    with tarfile.open(layer) as tar:
        # Whiteouts first: they hide what earlier layers hold, never what this one does.
        for member in sorted(tar, key=lambda member: not PurePosixPath(member.name).name.startswith(_WHITEOUT)):
            path = place(member.name)
            if path == root:
                continue
            if path.name == _OPAQUE:
                for hidden in list(path.parent.glob("*")):
                    _remove(hidden)
            elif path.name.startswith(_WHITEOUT):
                if (name := path.name.removeprefix(_WHITEOUT)) not in ("", ".", ".."):
                    _remove(path.parent / name)
            elif not (member.isdir() and path.is_dir() and not path.is_symlink()):
                _remove(path)
                path.parent.mkdir(parents=True, exist_ok=True)
                _create(tar, member, path, root)


def _create(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path, root: Path) -> None:
    """Skips devices and pipes."""
    if member.isdir():
        path.mkdir()
    elif member.issym():
        path.symlink_to(member.linkname)
    elif member.islnk() and (original := resolved(root, member.linkname)).is_file():
        path.hardlink_to(original)
    elif member.isfile() and (source := tar.extractfile(member)):
        with path.open("wb") as target:
            shutil.copyfileobj(source, target, 1 << 20)
        path.chmod(member.mode & 0o755 | 0o600)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif path.is_symlink() or path.exists():
        path.unlink()


@dataclass(frozen=True)
class Runnable:
    root: str
    config: dict[str, list[str] | str | None]
    needs: str


@dataclass
class ImageTable:
    runnable: dict[str, Runnable] = field(default_factory=dict)
    simulated: list[str] = field(default_factory=list)
    stack_namespaces: list[str] = field(default_factory=list)
    """In these namespaces, an image in neither list fails to pull. Elsewhere its pod is simulated."""
    tools: list[str] = field(default_factory=list)  # folders with kubectl and openssl, for images that run scripts

    def write(self, folder: Path) -> None:
        draft = folder / "images.draft"
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(folder / "images.json")

    @classmethod
    def read(cls, folder: Path) -> "ImageTable":
        if not (folder / "images.json").exists():
            return cls()
        fields = json.loads((folder / "images.json").read_text())
        return cls(**fields | {"runnable": {name: Runnable(**entry) for name, entry in fields["runnable"].items()}})
