"""Stand-in nodes in a kind cluster. Run as a script, this module is their kubelet, and exits when stdin closes."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.connect import connect
from gpu_conformance.targets.standin.kubelet import Kubelet, Runtime

PREFIX = "stand-in-"
LOG = "stand-in-kubelet.log"


def start_kubelet(folder: Path) -> subprocess.Popen[bytes]:
    """Starts the kubelet. It inherits a lock on its log, so that any process can check whether it is alive."""
    with (folder / LOG).open("wb") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        command = [sys.executable, "-Pm", __name__, str(folder / "kubeconfig")]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True)


def has_ended(folder: Path) -> bool:
    try:
        with (folder / LOG).open() as log:
            fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, BlockingIOError):
        return False
    return True


if __name__ == "__main__":
    Kubelet(Cache(connect(Path(sys.argv[1]))), Runtime(), PREFIX).start()
    sys.stdin.buffer.read()
    os._exit(0)
