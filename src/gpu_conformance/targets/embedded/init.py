"""PID 1 of the cluster's namespaces. When it exits, the kernel kills everything in them.

    init FOLDER PROGRAMS RELAY_FD keep|follow

It exits when its stdin closes, which happens however the run ends. With `keep`, it keeps running for as long as
FOLDER/cluster.json exists and marks the cluster as kept.
"""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import tenacity
import urllib3

from gpu_conformance.errors import HarnessError
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.cache import Cache
from gpu_conformance.targets.embedded import controlplane, network
from gpu_conformance.targets.embedded.controlplane import API_PORT, BRIDGE
from gpu_conformance.targets.embedded.runtime import Sandboxes
from gpu_conformance.targets.standin.kubelet import Kubelet


def _end_with_owner(folder: Path, *, may_stay: bool) -> None:
    sys.stdin.buffer.read()
    with contextlib.suppress(FileNotFoundError):
        while may_stay and json.loads((folder / "cluster.json").read_text()).get("kept"):
            threading.Event().wait(1)
    os._exit(0)


@tenacity.retry(retry=tenacity.retry_if_exception_type(HarnessError), wait=tenacity.wait_fixed(0.1))
def _await_api(api: Api) -> None:
    api.text("/readyz")


def main(folder: Path, programs: Path, relay: int, lifetime: str) -> None:
    fcntl.flock(os.open(folder / "alive", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
    threading.Thread(target=lambda: _end_with_owner(folder, may_stay=lifetime == "keep"), daemon=True).start()
    servers = controlplane.servers(folder, programs)
    signal.signal(signal.SIGUSR1, lambda *_: servers["kube-apiserver"].restart())
    signal.signal(signal.SIGUSR2, lambda *_: servers["kube-controller-manager"].restart())
    signal.signal(signal.SIGHUP, lambda *_: servers["kube-scheduler"].restart())
    urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)  # from HTTPS readiness probes
    network.create_bridge()
    servers["etcd"].start()
    servers["kube-apiserver"].start()
    relay_command = [sys.executable, "-Pm", f"{__package__}.relay", str(relay)]
    subprocess.Popen(relay_command, pass_fds=[relay], stdin=subprocess.DEVNULL)
    pki = folder / "pki"
    pool = urllib3.PoolManager(ca_certs=f"{pki}/ca.crt", maxsize=32)
    credential = f"Bearer {(pki / 'token').read_text()}"
    api = Api(f"https://{BRIDGE}:{API_PORT}", pool, lambda _: credential, patience=120)
    _await_api(api)
    servers["kube-controller-manager"].start()
    servers["kube-scheduler"].start()
    cache = Cache(api)
    Kubelet(cache, Sandboxes(cache, folder, programs / "bwrap")).start()
    while True:
        signal.pause()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
