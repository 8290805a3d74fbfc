"""What the machine allows. For Macs and arm64, this tests only what is asked for: nothing has been run on them."""

import json
import platform
import re
import shutil
import sys
from collections import namedtuple
from dataclasses import replace
from pathlib import Path

import pytest

from gpu_conformance import commands
from gpu_conformance.deployment.preflight import Load
from gpu_conformance.errors import Unavailable
from gpu_conformance.settings import Settings
from gpu_conformance.sources import store, tools
from gpu_conformance.targets.base import GIB, Machine
from gpu_conformance.targets.embedded.target import Embedded
from gpu_conformance.targets.kind import docker
from gpu_conformance.targets.kind.target import KindTarget

UBUNTU, RAISED = (128, 8192), (1024, 524288)


def load(target, cases=400):
    return Load(target, Settings(), own_pools=1, cases=cases)


@pytest.fixture(autouse=True)
def free_disk(monkeypatch):
    def leave(gib):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("usage", "free")(gib * GIB))

    leave(100)
    return leave


@pytest.mark.parametrize(
    ("target", "cases", "machine", "workers"),
    [
        ("embedded", 400, Machine("amd64", 2, 20), 4),
        ("embedded", 400, Machine("amd64", 64, 200), 8),
        ("embedded", 400, Machine("amd64", 8, 5), 3),
        ("embedded", 400, Machine("amd64", 8, 2), 0),
        ("embedded", 20, Machine("amd64", 8, 20), 0),
        ("kind", 400, Machine("arm64", 8, 16, RAISED), 4),
        ("kind", 400, Machine("amd64", 8, 16, UBUNTU), 0),
    ],
)
def test_workers_follow_cores_memory_and_cases(target, cases, machine, workers):
    assert load(target, cases).workers(machine) == workers


def test_on_kind_stand_in_nodes_bring_more_workers_and_no_more_real_nodes():
    machine, real = Machine("amd64", 2, 20, RAISED), load("kind")
    mixed = replace(real, stand_in_cases=200)

    assert (real.workers(machine), mixed.workers(machine)) == (2, 4)
    assert real.nodes(2) == mixed.nodes(4)


def test_each_shortage_names_its_remedy(free_disk):
    assert load("kind").warnings(Machine("amd64", 4, 16, RAISED), 2) == []
    free_disk(4)

    memory, inotify, disk, *_ = load("kind").warnings(Machine("amd64", 4, 2, UBUNTU), 2)

    assert "use fewer workers with -n, or give Docker more" in memory
    assert "low for 10 nodes" in inotify and "sudo sysctl fs.inotify.max_user_instances=" in inotify
    assert "4.0 GiB of disk free" in disk and "GPU_CONFORMANCE_CACHE" in disk


def test_a_full_disk_or_an_unknown_processor_stops_the_run(free_disk):
    with pytest.raises(Unavailable, match="no images for s390x"):
        load("kind").warnings(Machine("s390x", 4, 16), 0)
    free_disk(0.2)
    with pytest.raises(Unavailable, match="make room"):
        load("embedded").warnings(Machine("amd64", 4, 16), 0)


@pytest.fixture
def apple_silicon(monkeypatch, tmp_path):
    """Python under Rosetta, and Docker's virtual machine. Gives the commands that are run."""
    ran, architectures = [], {}

    def run(command, **_):
        ran.append(line := " ".join(map(str, command)))
        for folder in re.findall(r"--target=(\S+)", line):  # as pip would
            Path(folder).mkdir()
        info = {"Architecture": "aarch64", "KernelVersion": "6.10-linuxkit", "NCPU": 6, "MemTotal": 8 * GIB}
        image = [{"Id": "sha256:1", "Architecture": architectures.get(command[-1], "arm64")}]
        answers = {"docker info": json.dumps(info), "docker image": json.dumps(image), "docker run": "128\n8192\n"}
        return answers.get(" ".join(line.split()[:2]), "")

    architectures["amd64-only"] = "amd64"
    monkeypatch.setenv("GPU_CONFORMANCE_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(commands, "run", run)
    docker._info.cache_clear()
    yield ran
    docker._info.cache_clear()


def test_on_a_mac_kind_asks_only_for_what_is_built_for_it(apple_silicon):
    KindTarget.pull(Settings())

    asked = "\n".join(apple_silicon)
    assert all(package in asked for package in (*tools.CLIENTS, *tools.KIND, "manylinux2014_aarch64"))
    assert not any(package in asked for package in (*tools.KUBECTL, *tools.CONTROL_PLANE, "x86_64"))


def test_on_a_mac_the_machine_is_that_of_docker(apple_silicon):
    assert KindTarget.machine(Settings()) == Machine("arm64", 6, 8, UBUNTU)


def test_a_base_image_for_another_processor_is_refused(apple_silicon):
    with pytest.raises(Unavailable, match="is an image for amd64, and Docker runs arm64"):
        docker.ensure("amd64-only")


def test_on_arm64_embedded_points_to_kind_before_any_download(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(store, "entry", None)

    assert "needs x86-64" in Embedded.obstacle()
    with pytest.raises(Unavailable, match="--target kind"):
        Embedded.pull(Settings())


def test_the_default_node_image_is_pinned_except_on_a_mirror():
    assert KindTarget.images(Settings())[0].startswith("kindest/node:v1.34.3@sha256:")
    assert KindTarget.images(Settings(mirror="m.test"))[0] == "m.test/kindest/node:v1.34.3"
