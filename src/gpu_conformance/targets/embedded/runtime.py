"""The embedded cluster's container runtime: it runs the stack's own programs in sandboxes."""

import functools
from pathlib import Path

from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import CONFIG_MAP, SECRET, Obj
from gpu_conformance.targets.embedded.addresses import BRIDGE, KUBELET_PORT
from gpu_conformance.targets.embedded.imagetable import ImageTable
from gpu_conformance.targets.embedded.logserver import serve_logs
from gpu_conformance.targets.embedded.realpod import RealPod
from gpu_conformance.targets.standin.node import Runtime


class Sandboxes(Runtime):
    address, log_port = BRIDGE, KUBELET_PORT

    def __init__(self, cache: Cache, folder: Path, bwrap: Path) -> None:
        self._cache, self._folder, self._bwrap = cache, folder, bwrap
        self._read_images = functools.lru_cache(1)(lambda _: ImageTable.read(folder))
        cache.watch(CONFIG_MAP)
        cache.watch(SECRET, fieldSelector="type!=helm.sh/release.v1")
        serve_logs(cache, folder)

    def run(self, pod: Obj) -> RealPod | None:
        table = self._images()
        is_runnable = all(image in table.runnable for image in _images_of(pod))
        return RealPod(self._cache, pod, table, self._folder, self._bwrap) if is_runnable else None

    def is_hook(self, pod: Obj) -> bool:
        return objects.namespace(pod) in self._images().stack_namespaces and pod["spec"]["restartPolicy"] != "Always"

    def missing_image(self, pod: Obj) -> str:
        table = self._images()
        if objects.namespace(pod) not in table.stack_namespaces:
            return ""
        return next((image for image in _images_of(pod) if image not in [*table.simulated, *table.runnable]), "")

    def _images(self) -> ImageTable:
        try:
            stat = (self._folder / "images.json").stat()
        except FileNotFoundError:
            return self._read_images(None)
        return self._read_images((stat.st_ino, stat.st_mtime_ns))


def _images_of(pod: Obj) -> list[str]:
    return [container["image"] for container in objects.containers(pod)]
