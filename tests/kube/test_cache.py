"""The watch cache against a real API server."""

import contextlib
import json
import re
import threading
import types

import pytest

from gpu_conformance.errors import HarnessError
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import CONFIG_MAP, SECRET, Kind
from gpu_conformance.settings import Settings
from gpu_conformance.targets.embedded.target import Embedded

MINE = ("changed", "deleted", "added", "fleeting")


@pytest.fixture
def cache(bare_cluster):
    with contextlib.closing(Cache(bare_cluster.api)) as cache:
        yield cache


@pytest.fixture
def values(cache, namespace):
    def read():
        found = cache.items(CONFIG_MAP, namespace)
        return {objects.name(obj): obj["data"]["value"] for obj in found if objects.name(obj) in MINE}

    return read


@pytest.fixture
def heard(cache, namespace):
    """Each change as a name, the old value and the new."""
    changes = []

    def hear(change):
        if objects.namespace(change.obj) == namespace and objects.name(change.obj) in MINE:
            changes.append((objects.name(change.obj), *(x and x["data"]["value"] for x in (change.old, change.new))))

    cache.listen(hear)
    cache.watch(CONFIG_MAP)
    return changes


@pytest.fixture
def restart_api_server(embedded_only, bare_cluster, until):
    def started():
        with contextlib.suppress(HarnessError):
            bare_cluster.api.text("/readyz")
            return re.search(r"^process_start_time_seconds (.*)", bare_cluster.api.text("/metrics/slis"), re.M)[1]

    def restart():
        before = until("the API server is ready", started)
        Embedded(bare_cluster.kubeconfig.parent, Settings()).restart_api_server()
        until("the API server is back", lambda: started() not in (None, before))

    return restart


def test_listener_hears_every_change_in_order(bare_cluster, put, heard, until):
    for value in "123":
        last = put("changed", value)
    bare_cluster.api.delete(last)

    until("all is heard", lambda: len(heard) >= 4)
    assert [change[1:] for change in heard] == [(None, "1"), ("1", "2"), ("2", "3"), ("3", None)]


def test_kind_that_the_cluster_lacks_is_empty(cache):
    assert cache.items(Kind("absent.test/v1", "Thing", "things")) == []


def test_cache_follows_on_after_a_restart(put, heard, values, restart_api_server, until):
    put("changed", "before")
    until("it is cached", values)

    restart_api_server()
    put("changed", "after")

    until("the change arrives", lambda: len(heard) >= 2)
    assert heard == [("changed", None, "before"), ("changed", "before", "after")]
    assert values() == {"changed": "after"}


def test_cache_catches_up_after_its_version_has_expired(
    bare_cluster, namespace, cache, put, heard, values, restart_api_server, until, monkeypatch
):
    api, stalled, go_on = bare_cluster.api, threading.Event(), threading.Event()
    doomed = put("deleted", "1")
    until("it is cached", values)
    cache.listen(lambda change: objects.name(change.obj) == "changed" and (stalled.set(), go_on.wait()))
    version = put("changed", "before")["metadata"]["resourceVersion"]
    try:
        until("the cache is stalled", stalled.is_set)
        # A server that starts knows no history from before the latest write.
        api.create(SECRET.new("later", namespace))
        restart_api_server()
        api.delete(doomed)
        api.delete(put("fleeting", "1"))
        put("changed", "after")
        put("added", "1")
        answer = api.text(CONFIG_MAP.path(), watch=1, resourceVersion=version, timeoutSeconds=5)
        assert json.loads(answer.splitlines()[0])["object"].get("code") == 410
        # The broken stream may still hold a bookmark, or another object's event, with a version that has not expired.
        open_request = api.open

        def resume_from_the_stall(method, path, query, **more):
            monkeypatch.undo()
            return open_request(method, path, query | {"resourceVersion": version}, **more)

        monkeypatch.setattr(cache, "api", types.SimpleNamespace(open=resume_from_the_stall))
    finally:
        go_on.set()

    until("it has caught up", lambda: "added" in values())
    assert values() == {"changed": "after", "added": "1"}
    assert sorted(heard[2:], key=str) == [("added", None, "1"), ("changed", "before", "after"), ("deleted", "1", None)]
