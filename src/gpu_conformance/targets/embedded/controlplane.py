"""etcd, the Kubernetes servers, and their addresses on the cluster's private network, which has no route out."""

import os
import subprocess
import threading
import time
from pathlib import Path

from gpu_conformance.commands import GO_TUNING
from gpu_conformance.targets.embedded import audit_log

BRIDGE = "10.200.0.1"
PREFIX_LENGTH = 16
API_PORT = 6443
KUBELET_PORT = 10250
SERVICES = "10.96.0.0/16"
RESTARTS = "restarts"
"""A file in the cluster's folder, with a line for each unexpected exit of a server."""
PROGRAMS = "kubernetes"
"""A link in the cluster's folder, to the programs of the Kubernetes servers. An upgrade replaces it."""
PLUGINS = "admission-plugins"
"""A file in the cluster's folder, with the admission plugins to turn on."""
_ETCD = "http://127.0.0.1:2379"


class RestartingServer:
    def __init__(self, program: Path, flags: list[str], logs: Path) -> None:
        self._command = [str(program), *flags]
        self._log = logs / f"{program.name}.log"
        self._process: subprocess.Popen[bytes] | None = None
        self._killed_on_purpose: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        threading.Thread(target=self._keep_running, daemon=True).start()

    def restart(self) -> None:
        if self._process:
            self._killed_on_purpose = self._process
            self._process.kill()

    def _keep_running(self) -> None:
        while True:
            with self._log.open("ab") as log:
                self._process = subprocess.Popen(
                    self._command, env=os.environ | GO_TUNING, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                )
            code = self._process.wait()
            if self._process is not self._killed_on_purpose:
                with (self._log.parent.parent / RESTARTS).open("a") as restarts:
                    restarts.write(f"{self._log.stem}\n")
            if code >= 0:
                time.sleep(1)


def servers(folder: Path, programs: Path) -> dict[str, RestartingServer]:
    pki = folder / "pki"
    client = [f"--kubeconfig={pki}/inside.conf", "--leader-elect=false", "--secure-port=0"]
    client += ["--kube-api-qps=1000", "--kube-api-burst=2000"]
    flags = {
        "etcd": [
            f"--data-dir={folder}/etcd",
            f"--listen-client-urls={_ETCD}",
            f"--advertise-client-urls={_ETCD}",
            "--unsafe-no-fsync",
            "--backend-batch-interval=2s",
        ],
        "kube-apiserver": [
            f"--etcd-servers={_ETCD}",
            f"--advertise-address={BRIDGE}",
            f"--secure-port={API_PORT}",
            f"--service-cluster-ip-range={SERVICES}",
            f"--tls-cert-file={pki}/server.crt",
            f"--tls-private-key-file={pki}/server.key",
            f"--client-ca-file={pki}/ca.crt",
            f"--token-auth-file={pki}/tokens.csv",
            f"--kubelet-client-certificate={pki}/admin.crt",
            f"--kubelet-client-key={pki}/admin.key",
            "--kubelet-preferred-address-types=InternalIP",
            f"--service-account-key-file={pki}/accounts.key",
            f"--service-account-signing-key-file={pki}/accounts.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            # With this, webhooks are dialled at their pods, so the cluster needs no kube-proxy.
            "--enable-aggregator-routing",
            f"--requestheader-client-ca-file={pki}/proxy-ca.crt",
            "--requestheader-allowed-names=front-proxy-client",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
            f"--proxy-client-cert-file={pki}/proxy.crt",
            f"--proxy-client-key-file={pki}/proxy.key",
            # Stand-in nodes send no heartbeats, so the node life cycle controller, which lifts this taint, is off.
            "--disable-admission-plugins=TaintNodesByCondition",
            f"--enable-admission-plugins={(folder / PLUGINS).read_text()}",
            "--enable-priority-and-fairness=false",
            *audit_log.flags(folder),
        ],
        "kube-controller-manager": [
            *client,
            "--controllers=*,-nodelifecycle",
            f"--root-ca-file={pki}/ca.crt",
            f"--service-account-private-key-file={pki}/accounts.key",
            f"--flex-volume-plugin-dir={folder}/flex",
        ],
        "kube-scheduler": client,
    }
    paths = {name: (programs if name == "etcd" else folder / PROGRAMS) / name for name in flags}
    return {name: RestartingServer(path, flags[name], folder / "logs") for name, path in paths.items()}
