"""Objects that the real Volcano v1.15.1 and HAMi v2.10.0 wrote, on the embedded target with fake GPUs.

Volcano and HAMi cannot be compiled from their Go modules, so a machine with no registry cannot run them.
These tests cover them instead. They read each recording as it is, and then copies in which one fact is falsified.

The files in recorded/ are cut down to the fields that matter, with shorter names. The others are the snapshots that the
diagnosis is tested on.
"""

import functools
import json
import tarfile
from pathlib import Path

import pytest

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import NODE, POD

ARCHIVE = Path(__file__).parent.parent / "diagnose" / "recorded.tar.xz"


class Recording:
    """Reads like the watch cache."""

    def __init__(self, saved):
        self.objects, self.metrics = saved["objects"], saved["metrics"]

    def items(self, kind, namespace=None):
        found = [obj for obj in self.objects if (obj["apiVersion"], obj["kind"]) == (kind.api_version, kind.name)]
        return [obj for obj in found if namespace in (None, objects.namespace(obj))]

    def get(self, kind, name, namespace=""):
        return next((obj for obj in self.items(kind, namespace) if objects.name(obj) == name), None)

    def pod(self, name):
        (pod,) = (pod for pod in self.items(POD) if objects.name(pod) == name)
        return pod

    def node_of(self, pod):
        return self.get(NODE, objects.node_of(pod))


@functools.cache
def _files():
    with tarfile.open(ARCHIVE) as archive:
        snapshots = {member.name: archive.extractfile(member).read() for member in archive}
    return snapshots | {file.name: file.read_bytes() for file in Path(__file__).parent.glob("recorded/*.json")}


@pytest.fixture
def recording():
    """`recording(name)` is a fresh copy, which a test may falsify."""
    return lambda name="healthy-busy": Recording(json.loads(_files()[f"{name}.json"]))
