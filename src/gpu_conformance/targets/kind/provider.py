"""Runs kind: creates and deletes the cluster, and loads into each node the images that it lacks."""

import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytest_kubernetes.providers.base import AClusterManager

from gpu_conformance import commands
from gpu_conformance.kube.connect import connect
from gpu_conformance.model.limits import USUAL
from gpu_conformance.progress import step
from gpu_conformance.report.overview import plural
from gpu_conformance.sources import tools
from gpu_conformance.sources.image import Image, write_archive
from gpu_conformance.versions import number

OLDEST_KIND = (0, 27)  # older releases cannot load images into current node images


def kind_program() -> Path:
    """Returns the kind on PATH if it is new enough, or else a downloaded one."""
    if found := shutil.which("kind"):
        _, version, *_ = [*commands.run([found, "version"], seconds=30).split(), "", ""]
        if number(version) >= OLDEST_KIND:
            return Path(found)
    return tools.install("kind", tools.KIND) / "bin" / "kind"


class Provider(AClusterManager):  # type: ignore[misc]
    """A pytest-kubernetes provider. The built-in one for kind goes through a shell, and edits the user's kubeconfig."""

    def __init__(self, config: Path, kubeconfig: Path, seconds: float) -> None:
        self._config, self._own_kubeconfig, self._seconds = config, kubeconfig, seconds
        self._program = kind_program()
        super().__init__(provider_config=str(config), kubeconfig=kubeconfig)  # its `delete` removes this kubeconfig

    def get_binary_name(self) -> str:
        return str(self._program)

    def _on_create(self, *_: object, **__: object) -> None:
        self._kind("create", "cluster", "--config", self._config, "--kubeconfig", self._own_kubeconfig)

    def _on_delete(self) -> None:
        self._kind("delete", "cluster", "--name", self.cluster_name)

    def load_image(self, image: str, nodes: str = "") -> None:
        self._kind("load", "image-archive", image, "--name", self.cluster_name, f"--nodes={nodes}")

    def ready(self, timeout: int = 20) -> bool:
        # The base class needs kubectl on PATH, and sleeps before it checks.
        return self._own_kubeconfig.exists() and bool(connect(self._own_kubeconfig).call("GET", "/version"))

    def _kind(self, *arguments: str | Path) -> None:
        env = {"KUBECONFIG": str(self._own_kubeconfig), "KIND_EXPERIMENTAL_PROVIDER": "docker"}
        commands.run([self._program, *arguments], seconds=self._seconds, env=env)


def missing(images: Sequence[Image], listing: str) -> list[Image]:
    """Returns the images that are not in `listing`, the output of `ctr images list`.

    A rebuilt image keeps its tag, so each tag must point at the same manifest as the image's id.
    """
    rows = [line.split() for line in listing.splitlines()]
    manifests = {row[0]: row[2] for row in rows if len(row) > 2}
    return [
        image
        for image in images
        if image.digest not in manifests or any(manifests.get(name) != manifests[image.digest] for name in image.tags)
    ]


def listing(node: str) -> str:
    return commands.run(["docker", "exec", node, "ctr", "--namespace=k8s.io", "images", "list"], seconds=USUAL.timer)


def load_missing(provider: Provider, wanted: Mapping[str, Sequence[Image]], folder: Path) -> None:
    """Nodes that lack the same images get one archive, in one call. The calls run side by side."""
    batches: list[tuple[list[Image], list[str]]] = []
    with ThreadPoolExecutor() as threads:
        for node, present in zip(wanted, threads.map(listing, wanted), strict=True):
            lacking = missing(wanted[node], present)
            if same := [nodes for images, nodes in batches if images == lacking]:
                same[0].append(node)
            elif lacking:
                batches.append((lacking, [node]))

    def load(number: int) -> None:
        (images, nodes), archive = batches[number], folder / f"images-{number}.tar"
        with step(f"loading {plural(len(images), 'image')} onto {plural(len(nodes), 'node')}"):
            write_archive(images, archive)
            provider.load_image(str(archive), ",".join(nodes))
        archive.unlink()

    with commands.background() as loaders:
        loaders.map(load, range(len(batches)))
