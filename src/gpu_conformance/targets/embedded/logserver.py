"""The kubelet's log endpoint, which `kubectl logs` reaches through the API server."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from gpu_conformance.fakenode import probes
from gpu_conformance.fakenode.inventory import hardware_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import NODE, POD, Obj
from gpu_conformance.model.script import PEER, PROBE
from gpu_conformance.targets.embedded.addresses import BRIDGE, KUBELET_PORT
from gpu_conformance.targets.embedded.realpod import log_path


def serve_logs(cache: Cache, cluster: Path) -> None:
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
