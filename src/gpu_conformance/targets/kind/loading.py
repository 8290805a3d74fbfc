"""Loads into each of kind's nodes the images that it lacks."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpu_conformance import commands
from gpu_conformance.model.limits import USUAL
from gpu_conformance.progress import step
from gpu_conformance.sources.image import Image, write_archive
from gpu_conformance.targets.kind.provider import Provider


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
    command = ["docker", "exec", node, "ctr", "--namespace=k8s.io", "images", "list"]
    return commands.run(command, seconds=USUAL.timer)


def load_missing(provider: Provider, wanted: Mapping[str, Sequence[Image]], folder: Path) -> None:
    """Nodes that lack the same images get one archive, in one call."""
    batches: list[tuple[list[Image], list[str]]] = []
    with ThreadPoolExecutor() as threads:
        for node, present in zip(wanted, threads.map(listing, wanted), strict=True):
            lacking = missing(wanted[node], present)
            if same := [nodes for images, nodes in batches if images == lacking]:
                same[0].append(node)
            elif lacking:
                batches.append((lacking, [node]))
    archive = folder / "images.tar"
    for images, nodes in batches:
        with step(f"loading {images[0].references[0]}" + (f" and {len(images) - 1} more" if images[1:] else "")):
            write_archive(images, archive)
            provider.load_image(str(archive), ",".join(nodes))
        archive.unlink()
