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
    ],
)
def test_workers_follow_cores_memory_and_cases(target, cases, machine, workers):
    assert load(target, cases).workers(machine) == workers


@pytest.mark.parametrize(
    ("own_pools", "stand_in_cases", "machine", "workers", "nodes"),
    [
        (0, 0, Machine("amd64", 16, 64, RAISED), 3, 10),
        (1, 0, Machine("amd64", 16, 64, RAISED), 2, 10),
        (0, 200, Machine("amd64", 2, 20, RAISED), 4, 7),
        (1, 200, Machine("amd64", 4, 16, RAISED), 8, 10),
        (0, 200, Machine("amd64", 2, 20, UBUNTU), 3, 4),
        (0, 200, Machine("amd64", 2, 20, RAISED, disk=8), 3, 4),
        (0, 200, Machine("amd64", 2, 4, RAISED), 3, 4),
    ],
)
def test_a_kind_cluster_fits_the_machine_and_has_at_most_ten_nodes(own_pools, stand_in_cases, machine, workers, nodes):
    run = Load("kind", Settings(), own_pools, 400, stand_in_cases)

    assert (run.workers(machine), run.nodes(workers)) == (workers, nodes)
    assert run.warnings(machine, workers) == []


def test_workers_that_the_user_asks_for_get_more_nodes():
    assert replace(load("kind"), stand_in_cases=200, is_size_given=True).nodes(6) == 13


@pytest.mark.parametrize(
    ("machine", "remedy"),
    [
        (Machine("amd64", 4, 16, UBUNTU), "too low for 10 nodes; where Docker runs: sudo sysctl fs.inotify"),
        (Machine("amd64", 4, 16, RAISED, disk=9), "10 nodes need about 12 GiB .* run `docker system prune`"),
        (Machine("amd64", 4, 2, RAISED), "use fewer workers with -n, or give Docker more"),
    ],
)
def test_a_cluster_that_cannot_start_is_refused_with_the_remedy_unless_one_is_kept(machine, remedy):
    with pytest.raises(Unavailable, match=remedy):
        load("kind").warnings(machine, 2)
    (warning,) = load("kind").warnings(machine, 2, may_reuse=True)

    assert re.search(remedy, warning)


def test_a_shortage_that_may_do_no_harm_is_a_warning(free_disk):
    free_disk(4)

    memory, disk, *_ = load("kind").warnings(Machine("amd64", 4, 4, RAISED), 2)

    assert "about 6 GiB of memory, and 4.0 are free" in memory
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
        probed = f"128\n8192\nMemAvailable:  {5 * 2**20} kB\n{30 * 2**18} 4096\n"
        image = [{"Id": "sha256:1", "Architecture": architectures.get(command[-1], "arm64")}]
        answers = {"docker info": json.dumps(info), "docker image": json.dumps(image), "docker run": probed}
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
    assert KindTarget.machine(Settings()) == Machine("arm64", 6, 5, UBUNTU, disk=30)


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
