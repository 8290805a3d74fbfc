"""Container images: how the cache keeps them, how they are assembled without Docker, and `docker save` archives."""

import gzip
import hashlib
import io
import json
import shutil
import tarfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

from gpu_conformance.errors import BadInput
from gpu_conformance.sources import store

MAX_JSON_BYTES = 4 << 20
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Image:
    references: tuple[str, ...]  # the names under which the chart asks for it
    config: dict[str, Any]
    layers: tuple[Path, ...]
    needs: str = ""  # the base layers that the target must add: none, `libraries` or `shell`
    runs_on_gpu_nodes: bool = False

    @property
    def config_bytes(self) -> bytes:
        return json.dumps(self.config, sort_keys=True).encode()

    @property
    def digest(self) -> str:
        return "sha256:" + hashlib.sha256(self.config_bytes).hexdigest()

    @property
    def tags(self) -> list[str]:
        """The references without their digests, which an image archive cannot carry."""
        return [reference.partition("@")[0] for reference in self.references]

    def built_for(self, architecture: str, origin: object) -> "Image":
        """Checks the image's platform. A registry serves a single-platform image whichever platform was requested."""
        system, processor = self.config.get("os") or "linux", self.config.get("architecture") or architecture
        if (system, processor) != ("linux", architecture):
            found = f"{processor} ({system})"
            raise BadInput(f"{origin} holds an image for {found}, and the cluster runs {architecture} (linux)")
        return self

    def on_top_of(self, base: "Image") -> "Image":
        layer_ids = [*base.config["rootfs"]["diff_ids"], *self.config["rootfs"]["diff_ids"]]
        config = self.config | {"rootfs": {"type": "layers", "diff_ids": layer_ids}}
        return replace(self, config=config, layers=base.layers + self.layers, needs="")


def load(folder: Path, *references: str) -> Image:
    config = json.loads((folder / "config.json").read_text())
    layers = tuple(folder / f"layer-{index}" for index in range(len(config["rootfs"]["diff_ids"])))
    return Image(references, config, layers)


def unpack(archive: Path, folder: Path) -> None:
    """Splits an archive of one image, from `docker save` or in the OCI layout, into its config and layers."""
    try:
        with tarfile.open(archive) as tar:
            members = {member.name.removeprefix("./"): member for member in tar}

            def opened(name: str) -> IO[bytes]:
                if not (file := tar.extractfile(members[name])):
                    raise KeyError(name)
                return file

            def document(name: str) -> Any:
                return json.loads(opened(name).read(MAX_JSON_BYTES))

            def blob(descriptor: dict[str, str]) -> str:
                return "blobs/" + descriptor["digest"].replace(":", "/")

            listed = document("manifest.json") if "manifest.json" in members else document("index.json")["manifests"]
            if len(listed) != 1:
                raise BadInput(f"{archive} holds {len(listed)} images; save one image in each archive")
            if "Config" in listed[0]:
                config, layers = listed[0]["Config"], listed[0]["Layers"]
            else:
                manifest = document(blob(listed[0]))
                config, layers = blob(manifest["config"]), [blob(layer) for layer in manifest["layers"]]
            if len(layers) != len(document(config)["rootfs"]["diff_ids"]):
                raise ValueError("its layers are not those of its config")
            (folder / "config.json").write_text(json.dumps(document(config)))
            for index, layer in enumerate(layers):
                with opened(layer) as source, (folder / f"layer-{index}").open("wb") as target:
                    shutil.copyfileobj(source, target, 1 << 20)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())[:120]
        raise BadInput(f"{archive} is not a whole image archive, as `docker save` writes one ({cause})") from None


def from_archive(archive: Path, reference: str, architecture: str) -> Image:
    if not archive.is_file():
        raise BadInput(f"the image archive {archive} does not exist")
    folder = store.entry("images", archive.name, store.fingerprint(archive), lambda folder: unpack(archive, folder))
    return load(folder, reference).built_for(architecture, archive)


def write_archive(images: Iterable[Image], path: Path) -> None:
    """Writes several images to one archive, with each shared layer stored once."""
    manifest, written, documents = [], set(), {}
    with tarfile.open(path, "w", copybufsize=1 << 20) as tar:  # type: ignore[call-overload]
        for image in images:
            names = [f"{layer_id.partition(':')[2]}.tar" for layer_id in image.config["rootfs"]["diff_ids"]]
            for name, layer in zip(names, image.layers, strict=True):
                if name not in written:
                    written.add(name)
                    tar.add(layer, name)
            config = f"{image.digest.partition(':')[2]}.json"
            documents[config] = image.config_bytes
            manifest.append({"Config": config, "RepoTags": image.tags, "Layers": names})
        for name, data in (documents | {"manifest.json": json.dumps(manifest).encode()}).items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))


def assemble(names: list[str], files: dict[str, Path], links: dict[str, str], architecture: str, **given: Any) -> Image:
    """Builds a one-layer image. Its digest depends on the files' contents, and not on their source or timestamps."""
    settings = {"Entrypoint": [], "Cmd": [], "User": ""} | given | {"Env": [f"PATH={PATH}", *given.get("Env", ())]}

    def fill(folder: Path) -> None:
        _write_layer(folder / "layer-0", files, links)
        rootfs = {"type": "layers", "diff_ids": [store.sha256(folder / "layer-0")]}
        config = {"architecture": architecture, "os": "linux", "config": settings, "rootfs": rootfs}
        (folder / "config.json").write_text(json.dumps(config))

    key = (architecture, settings, links, [(path, store.fingerprint(source)) for path, source in files.items()])
    return load(store.entry("images", names[0], key, fill), *names)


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
