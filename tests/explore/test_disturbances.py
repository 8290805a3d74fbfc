"""Each disturbance reaches a real program in a pod's network, and heals."""

import json
import subprocess
import sys

import pytest

from gpu_conformance.sources import tools

pytestmark = pytest.mark.slow
CLIENT = """
import socket
socket.create_connection(("10.200.0.1", 6443)).recv(1)
"""
SCENE = """
import json, socket, sys, time
from pathlib import Path
from types import SimpleNamespace

from gpu_conformance.targets.embedded import disturbances, network
from gpu_conformance.targets.embedded.sandbox import Sandbox

how, bwrap, client, log = sys.argv[1:]
network.create_bridge()
server, pod = socket.create_server(("10.200.0.1", 6443)), network.PodNetwork()
with pod.entered():
    program = Sandbox(Path(bwrap), ["--dev-bind", "/", "/", sys.executable, "-c", client], Path(log))
connection, _ = server.accept()
states = []

def look(_=None):
    time.sleep(1)
    with pod.entered(), socket.socket() as probe:
        is_refused = probe.connect_ex(("10.200.0.1", 6443)) != 0
    is_cut = program.exit_code is not None
    is_paused = not is_cut and "(stopped)" in Path(f"/proc/{program._program}/status").read_text()
    states.append([name for name, holds in dict(cut=is_cut, refused=is_refused, paused=is_paused).items() if holds])

disturbances.time = SimpleNamespace(sleep=look)
disturbances.disturb(how, [program], pod)
look()
print(json.dumps(states))
"""


@pytest.mark.parametrize(
    ("how", "states"),
    [
        ("pause", [["paused"], []]),
        ("cut", [["cut"]]),
        ("delay", [["refused"], []]),
        ("refuse", [["cut", "refused"], ["cut"]]),
    ],
)
def test_during_and_after(embedded_only, tmp_path, how, states):
    bwrap = tools.control_plane() / "bwrap"
    own = "--unshare-user --uid 0 --gid 0 --unshare-net --unshare-pid --as-pid-1 --cap-add ALL"
    own += " --dev-bind / / --proc /proc"
    command = [bwrap, *own.split(), sys.executable, "-c", SCENE, how, bwrap, CLIENT, tmp_path / "log"]

    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120)

    assert json.loads(done.stdout) == states
