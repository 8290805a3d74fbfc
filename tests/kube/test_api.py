"""Requests to an API server that is starting. It is a fake on loopback, because a real one's timing varies."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import urllib3

from gpu_conformance.devices.dra import RESOURCE_SLICE
from gpu_conformance.errors import Unavailable
from gpu_conformance.kube import api
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.kinds import POD, SECRET
from gpu_conformance.targets.existing.nodes import resource_slices

AWAY = 0
LISTED = {"metadata": {}, "items": [{"metadata": {"name": "w1", "uid": "stored"}}]}


@pytest.fixture
def answering(monkeypatch):
    """`answering(path=[statuses])` gives a client. The last status of a path stands for all later requests."""
    monkeypatch.setattr(api, "STARTING_SECONDS", 0.2)
    statuses = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.partition("?")[0].removeprefix("/api/v1/namespaces/ours").lstrip("/")
            left = statuses[f"POST {path}" if self.command == "POST" else path]
            if (status := left.pop(0) if len(left) > 1 else left[0]) != AWAY:
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(LISTED if "fieldSelector" in self.path else {}).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    def client(**given):
        statuses.update(given)
        return Api(f"http://127.0.0.1:{http.server_port}", urllib3.PoolManager())

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        yield client
        http.shutdown()


def test_a_server_that_was_away_may_refuse_for_as_long_as_it_is_not_ready(answering):
    assert answering(pods=[AWAY, 403, 403, 200], readyz=[403, 200]).call("GET", "/pods") == {}


def test_a_refusal_is_raised_once_the_server_is_ready_again(answering):
    with pytest.raises(ApiError, match="403"):
        answering(pods=[AWAY, 403, 403, 200], readyz=[200]).call("GET", "/pods")


def test_the_first_refusal_of_a_server_that_was_never_down_is_raised(answering):
    with pytest.raises(ApiError, match="403"):
        answering(pods=[403, 200]).call("GET", "/pods")


def test_a_role_that_cannot_list_resource_slices_is_an_error(answering):
    client = answering(**{RESOURCE_SLICE.path().lstrip("/"): [403]})

    with pytest.raises(Unavailable, match=r"list resourceslices.*read-only\.yaml"):
        resource_slices(client)


def test_an_object_is_read_with_only_the_permission_to_list(answering):
    assert answering(**{"pods/w1": [403], "pods": [200]}).get(POD, "w1", "ours")["metadata"]["uid"] == "stored"


@pytest.mark.parametrize(("kind", "listing", "uid"), [(POD, 200, "stored"), (SECRET, 403, None)])
def test_a_creation_whose_answer_was_lost_needs_no_further_permission(answering, kind, listing, uid):
    statuses = {f"POST {kind.plural}": [AWAY, 409], f"{kind.plural}/w1": [403], kind.plural: [listing]}

    created = answering(readyz=[200], **statuses).create(kind.new("w1", "ours"))

    assert (created["metadata"]["name"], created["metadata"].get("uid")) == ("w1", uid)
