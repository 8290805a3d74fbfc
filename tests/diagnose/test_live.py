"""What `take` asks a cluster for, and what it makes of refusals. The server here is a stand-in on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import urllib3
from diagnose_objects import VOLCANO, codes, cond, daemon_pod, hami_node, node, pod, problems, volcano_queue
from diagnose_texts import MISMATCH, hardware

from gpu_conformance.diagnose import live
from gpu_conformance.fakenode.inventory import HARDWARE
from gpu_conformance.kube.api import Api, ApiError

QUEUES = f"/apis/{VOLCANO}/queues"


@pytest.fixture
def server():
    """`answers` maps a path to a list of objects, a text or a status. Any other list is empty."""
    answers, asked = {"/api/v1/nodes": [node()]}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            asked.append(path)
            answer = answers.get(path, [])
            groups = [{"name": VOLCANO.partition("/")[0], "versions": [{"groupVersion": VOLCANO}]}]
            body = (
                answer if isinstance(answer, str) else json.dumps({"items": answer, "metadata": {}, "groups": groups})
            )
            self.send_response(answer if isinstance(answer, int) else 200)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        api = Api(f"http://127.0.0.1:{http.server_port}", urllib3.PoolManager(maxsize=4), patience=0)
        yield SimpleNamespace(api=api, answers=answers, asked=asked)
        http.shutdown()


def test_it_asks_for_no_secret_and_for_no_group_that_is_not_served(server):
    assert codes(live.take(server.api)) == []
    assert QUEUES in server.asked
    assert [path for path in server.asked if "secret" in path or "kueue" in path] == []


def test_a_refused_list_is_a_gap_and_proves_no_absence(server):
    server.answers |= {"/api/v1/pods": 403, QUEUES: [volcano_queue(allocated=8)]}
    assert codes(live.take(server.api)) == ["input-incomplete", "too-little-evidence"]


def test_bad_credentials_are_an_error(server):
    server.answers["/api/v1/pods"] = 401
    with pytest.raises(ApiError, match="401"):
        live.take(server.api)


def test_a_fake_node_gives_its_nvidia_smi(server):
    server.answers["/api/v1/nodes"] = [node(annotations={HARDWARE: hardware(fabric="In Progress").to_json()})]
    assert codes(live.take(server.api)) == ["fabric-incomplete"]


def test_the_driver_log_is_read_where_the_validator_is_stuck(server):
    failed = [{"name": "cuda-validation", "state": {"terminated": {"exitCode": 1}}}]
    validator = daemon_pod("nvidia-operator-validator", status={"phase": "Pending", "initContainerStatuses": failed})
    server.answers["/api/v1/pods"] = [validator, daemon_pod("nvidia-driver-daemonset")]
    server.answers["/api/v1/namespaces/gpu-operator/pods/nvidia-driver-daemonset-abcde/log"] = MISMATCH
    assert problems(live.take(server.api)) == ["fabric-manager-mismatch", "validator-stuck"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [('GPUDeviceSharedNum{deviceuuid="h1-0",nodeid="h1"} 1\n', "metric-wrong"), (403, "input-skipped")],
)
def test_hami_metrics_come_through_the_pod_proxy_where_allowed(server, answer, expected):
    labels = {"app.kubernetes.io/component": "hami-scheduler"}
    scheduler = pod("hami", 0, "h1", labels=labels, status={"phase": "Running", "conditions": [cond("Ready", True)]})
    server.answers |= {"/api/v1/nodes": [hami_node()], "/api/v1/pods": [scheduler]}
    server.answers["/api/v1/namespaces/team/pods/hami:9395/proxy/metrics"] = answer
    assert codes(live.take(server.api)) == [expected]


@pytest.mark.parametrize(("later", "expected"), [(0, []), (8, ["queue-books-wrong"])])
def test_a_second_look_separates_a_lag_from_a_wrong_status(server, later, expected):
    server.answers[QUEUES] = [volcano_queue(allocated=8)]
    snapshot = live.take_confirmed(
        server.api, lambda _: server.answers.update({QUEUES: [volcano_queue(allocated=later)]})
    )
    assert problems(snapshot) == expected


def test_the_log_of_a_crashing_operand_is_read(server):
    state = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"exitCode": 1}}}
    status = {"phase": "Running", "containerStatuses": [{"name": "main"} | state]}
    server.answers["/api/v1/pods"] = [daemon_pod("nvidia-device-plugin-daemonset", status=status)]
    path = "/api/v1/namespaces/gpu-operator/pods/nvidia-device-plugin-daemonset-abcde/log"
    server.answers[path] = "could not load NVML library"
    assert problems(live.take(server.api)) == ["plugin-failed", "component-down"]


def test_a_user_of_one_namespace_gets_its_objects(server):
    server.answers |= {"/api/v1/pods": 403, "/api/v1/namespaces/team/pods": [pod(gpus=9)]}
    assert codes(live.take(server.api, "team")) == ["request-impossible", "input-incomplete"]
