"""Which images a kind node is sent."""

import os
from dataclasses import replace

import pytest

from gpu_conformance.adapter.registry import node_agents
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import NODE
from gpu_conformance.settings import Settings
from gpu_conformance.sources import node_image
from gpu_conformance.sources.image import Image
from gpu_conformance.targets.kind import docker, provider

OLD = Image(("example.test/app:1",), {"rootfs": {"diff_ids": ["sha256:aa"]}}, ())
REBUILT = replace(OLD, config={"rootfs": {"diff_ids": ["sha256:bb"]}})


def listing(*rows):
    lines = [f"{name} application/vnd.oci.image.manifest.v1+json sha256:{manifest} 2.2 MiB" for name, manifest in rows]
    return "\n".join(["REF TYPE DIGEST SIZE PLATFORMS LABELS", *lines, ""])


def test_an_image_is_there_only_with_its_content_under_each_of_its_names():
    node = listing(("example.test/app:1", "11"), (OLD.digest, "11"))
    renamed = replace(OLD, references=(*OLD.references, "example.test/alias:1"))

    assert provider.missing([OLD, REBUILT, renamed], node) == [REBUILT, renamed]


def test_an_image_whose_tag_has_moved_is_sent_again():
    node = listing(("example.test/app:1", "22"), (OLD.digest, "11"), (REBUILT.digest, "22"))

    assert provider.missing([OLD, REBUILT], node) == [OLD]


@pytest.mark.on_kind
def test_a_real_node_lists_a_loaded_image_under_its_id(kind_api):
    node = objects.name(kind_api.items(NODE, labelSelector="gpu-conformance.io/pool=whole")[0])
    base = os.environ.get("KIND_LAB_BASE_IMAGE", Settings().kind.base_image)
    fake = node_image.build([], docker.architecture(), node_agents().of_components).on_top_of(docker.export(base))

    assert provider.missing([fake, OLD], provider.listing(node)) == [OLD]
