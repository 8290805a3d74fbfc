"""The local clusters of this user. Each has a folder, and whoever uses the cluster holds the folder's lock."""

import contextlib
import json
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gpu_conformance.deployment.plan import local_target
from gpu_conformance.errors import ConformanceError, Unavailable
from gpu_conformance.layout import state_dir
from gpu_conformance.progress import say, step
from gpu_conformance.settings import Settings
from gpu_conformance.targets.base import LocalTarget


class ClusterFolder:
    """The folder is locked from `create` or `claim` until `release` or `remove`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        self.record: dict[str, Any] = {}
        """It has `target` from the start. Once `up` has finished, it also has `kept` and what a later run needs."""

    @classmethod
    def create(cls, target: str) -> "ClusterFolder":
        folder = cls(state_dir() / "clusters" / secrets.token_hex(3))
        try:
            folder.path.parent.mkdir(parents=True, exist_ok=True)
            folder._lock.acquire()
            folder.path.mkdir(mode=0o700)
        except OSError as error:
            raise Unavailable(f"cannot use {state_dir()}: {error.strerror}; set GPU_CONFORMANCE_STATE") from None
        folder.save(target=target)
        return folder

    def claim(self) -> bool:
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            return False
        self.read()
        return True

    def read(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.record = json.loads((self.path / "cluster.json").read_text())

    def save(self, **fields: Any) -> None:
        self.record |= fields
        (self.path / "cluster.draft").write_text(json.dumps(self.record))
        (self.path / "cluster.draft").replace(self.path / "cluster.json")

    def target(self, settings: Settings) -> LocalTarget:
        return local_target(self.record["target"], check=False)(self.path, settings)

    def release(self) -> None:
        self._lock.release()

    def remove(self, target: LocalTarget | None = None) -> None:
        """The folder stays if the cluster cannot be removed, so that a later run tries again."""
        try:
            if self.record:
                (target or self.target(Settings())).stop()
            shutil.rmtree(self.path, ignore_errors=True)
            self.path.with_suffix(".lock").unlink(missing_ok=True)
        finally:
            self.release()


def all_folders() -> list[ClusterFolder]:
    return [ClusterFolder(path) for path in sorted((state_dir() / "clusters").glob("*")) if path.is_dir()]


def idle_folders() -> Iterator[ClusterFolder]:
    """Claims each folder that no run is using. The caller releases or removes it."""
    return (folder for folder in all_folders() if folder.claim())


def is_any_kept(target: str) -> bool:
    folders = all_folders()
    for folder in folders:
        folder.read()
    return any(folder.record.get("kept") and folder.record["target"] == target for folder in folders)


def sweep() -> None:
    for folder in idle_folders():
        is_kind = folder.record.get("target") == "kind"
        if folder.record.get("kept") or (is_kind and local_target("kind", check=False).obstacle()):
            folder.release()
            continue
        try:
            with step(f"removing cluster {folder.path.name}, which a killed run left"):
                folder.remove()
        except ConformanceError as error:
            say(f"cannot remove cluster {folder.path.name}: {error}")
