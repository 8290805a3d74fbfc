"""A script: `endpoints http|grpc PORT` answers the probes of a simulated operand, and DCGM exporter's metrics."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from gpu_conformance.fakenode.inventory import Hardware, parse

EXPORTER_FILE = Path("/var/lib/kubelet/pod-resources/.hardware.json")
"""A second copy of the hardware, in the one folder of the node that DCGM exporter mounts."""


def metrics(hardware: Hardware) -> str:
    text = "# TYPE DCGM_FI_DEV_GPU_UTIL gauge\n"
    for index, card in enumerate(hardware.cards):
        text += f'DCGM_FI_DEV_GPU_UTIL{{gpu="{index}",UUID="{card.uuid}",modelName="{hardware.product}"}} 0\n'
    return text


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        has_metrics = self.path == "/metrics" and EXPORTER_FILE.exists()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(metrics(parse(EXPORTER_FILE.read_text())).encode() if has_metrics else b"ok\n")

    def log_message(self, format: str, *args: object) -> None:
        pass


def _serve_grpc_health(port: int) -> None:
    import grpc
    from grpc_health.v1 import health, health_pb2_grpc

    server = grpc.server(ThreadPoolExecutor(1))
    health_pb2_grpc.add_HealthServicer_to_server(health.HealthServicer(), server)
    server.add_insecure_port(f"0.0.0.0:{port}")
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    if sys.argv[1] == "grpc":
        _serve_grpc_health(int(sys.argv[2]))
    else:
        ThreadingHTTPServer(("", int(sys.argv[2])), _Handler).serve_forever()
