"""The embedded cluster's container runtime: it runs the stack's own programs in sandboxes, and serves their logs."""

import functools
import ssl
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from gpu_conformance.fakenode import probes
from gpu_conformance.fakenode.inventory import hardware_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import CONFIG_MAP, NODE, POD, SECRET, Obj
from gpu_conformance.model.script import PEER, PROBE
from gpu_conformance.targets.embedded.controlplane import BRIDGE, KUBELET_PORT
from gpu_conformance.targets.embedded.realpod import RealPod, log_path, node_root
from gpu_conformance.targets.embedded.rootfs import ImageTable
from gpu_conformance.targets.standin.kubelet import Runtime

if TYPE_CHECKING:
    from gpu_conformance.targets.standin.host import GpuHost


class Sandboxes(Runtime):
    address, log_port = BRIDGE, KUBELET_PORT

    def __init__(self, cache: Cache, folder: Path, bwrap: Path) -> None:
        self._cache, self._folder, self._bwrap = cache, folder, bwrap
        self._read_images = functools.lru_cache(1)(lambda _: ImageTable.read(folder))
        cache.watch(CONFIG_MAP)
        cache.watch(SECRET, fieldSelector="type!=helm.sh/release.v1")
        serve_logs(cache, folder)

    def run(self, pod: Obj) -> RealPod | None:
        """A real pod may have simulated init containers."""
        table = self._images()
        is_runnable = all(container["image"] in table.runnable for container in pod["spec"]["containers"])
        is_runnable &= all(item["image"] in [*table.runnable, *table.simulated] for item in objects.containers(pod))
        return RealPod(self._cache, pod, table, self._folder, self._bwrap) if is_runnable else None

    def host(self, node: str, on_change: Callable[[], object]) -> "GpuHost":
        from gpu_conformance.targets.standin.host import GpuHost  # gRPC is slow to import, and starts threads

        return GpuHost(node_root(self._folder, node), on_change)

    def show_environment(self, pod: Obj, container: str, env: dict[str, str]) -> None:
        """Writes what the command `SHOW_CARDS` prints where no container toolkit mounts the cards."""
        (log := log_path(self._folder, pod, container)).parent.mkdir(parents=True, exist_ok=True)
        log.write_text(f"variable: {env.get('NVIDIA_VISIBLE_DEVICES', '')}\ncards:\n")

    def is_hook(self, pod: Obj) -> bool:
        return objects.namespace(pod) in self._images().stack_namespaces and pod["spec"]["restartPolicy"] != "Always"

    def missing_image(self, pod: Obj) -> str:
        table = self._images()
        if objects.namespace(pod) not in table.stack_namespaces:
            return ""
        images = [container["image"] for container in objects.containers(pod)]
        return next((image for image in images if image not in [*table.simulated, *table.runnable]), "")

    def _images(self) -> ImageTable:
        try:
            stat = (self._folder / "images.json").stat()
        except FileNotFoundError:
            return self._read_images(None)
        return self._read_images((stat.st_ino, stat.st_mtime_ns))


def serve_logs(cache: Cache, cluster: Path) -> None:
    """Starts the kubelet's log endpoint, which `kubectl logs` reaches through the API server."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            url = urlsplit(self.path)
            query, parts = dict(parse_qsl(url.query)), url.path.split("/")[1:]
            pod = cache.get(POD, parts[2], parts[1]) if len(parts) == 4 and parts[0] == "containerLogs" else None
            if pod is None:
                self.send_error(404, "the stand-in kubelet serves only logs")
                return
            path = log_path(cluster, pod, parts[3], previous=query.get("previous") == "true")
            body = _tail(path, int(query["tailLines"]) if "tailLines" in query else None) if path.exists() else b""
            body = body or _probe_output(cache, pod).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cluster / "pki" / "ca.crt")
    context.load_cert_chain(cluster / "pki" / "server.crt", cluster / "pki" / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED
    server = ThreadingHTTPServer((BRIDGE, KUBELET_PORT), Handler, bind_and_activate=False)
    server.socket.bind((BRIDGE, KUBELET_PORT))  # the server's own bind would look its name up in DNS
    server.server_activate()
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def _probe_output(cache: Cache, pod: Obj) -> str:
    annotations = objects.annotations(pod)
    nodes = [cache.get(NODE, name) for name in (objects.node_of(pod), annotations.get(PEER, ""))]
    own, peer = (hardware_of(node) if node else None for node in nodes)
    return probes.output(annotations.get(PROBE, ""), own, peer) if own else ""


def _tail(path: Path, lines: int | None) -> bytes:
    if lines is None:
        return path.read_bytes()
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - lines * 2000))
        return b"".join(file.readlines()[-lines:]) if lines else b""
