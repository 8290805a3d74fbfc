"""One watch cache for a cluster. It survives expired resource versions and restarts of the API server."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import urllib3

from gpu_conformance.errors import HarnessError
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError, Unreachable, tidy
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.model.limits import USUAL, Limits

WATCH_SECONDS = 240
Key = tuple[str, str]


@dataclass(frozen=True)
class Change:
    kind: Kind
    old: Obj | None  # None for a new object
    new: Obj | None  # None for a deleted object

    @property
    def obj(self) -> Obj:
        return self.new or self.old or {}


Listener = Callable[[Change], None]
Index = Callable[[Obj], str]
"""Returns an object's index key. The function itself identifies the index, so do not pass a new lambda each time."""


@dataclass
class _Store:
    query: dict[str, str]
    by_namespace: dict[str, dict[str, Obj]] = field(default_factory=dict)
    indexes: dict[Index, dict[str, dict[Key, Obj]]] = field(default_factory=dict)
    listed: bool = False
    error: Exception | None = None
    stream: urllib3.BaseHTTPResponse | None = None

    def update_indexes(self, key: Key, old: Obj | None, new: Obj | None) -> None:
        for index, groups in self.indexes.items():
            value = index(new) if new else None
            if old and (before := index(old)) != value:
                del groups[before][key]
                if not groups[before]:
                    del groups[before]
            if new and value is not None:
                groups.setdefault(value, {})[key] = new


class Cache:
    """Watches each kind from its first use. Listeners get every change in order, while the cache is locked."""

    def __init__(self, api: Api, limits: Limits = USUAL) -> None:
        self.api = api
        self.limits = limits  # for every wait on this cluster
        self.changed = threading.Condition(threading.RLock())
        self.revision = 0
        self._stores: dict[Kind, _Store] = {}
        self._listeners: list[Listener] = []
        self.closed = threading.Event()

    def watch(self, kind: Kind, **query: str) -> None:
        """Starts watching a kind, if it is not watched yet, and waits for its first list."""
        with self.changed:
            if kind not in self._stores:
                self._stores[kind] = _Store(query)
                threading.Thread(target=self._follow, args=(kind,), name=f"watch {kind.plural}", daemon=True).start()
            store = self._stores[kind]
            self.changed.wait_for(lambda: store.listed or store.error or self.closed.is_set())
            if self.closed.is_set():  # a thread that outlives an interrupted run must not wait for ever
                raise HarnessError("the watch cache is closed")
            if store.error:
                raise HarnessError(f"cannot watch {kind.plural}: {store.error}")

    def items(self, kind: Kind, namespace: str | None = None) -> list[Obj]:
        with self.changed:
            self.watch(kind)
            namespaces = self._stores[kind].by_namespace
            if namespace is not None:
                return list(namespaces.get(namespace, {}).values())
            return [obj for by_name in namespaces.values() for obj in by_name.values()]

    def get(self, kind: Kind, name: str, namespace: str = "") -> Obj | None:
        with self.changed:
            self.watch(kind)
            return self._stores[kind].by_namespace.get(namespace, {}).get(name)

    def lookup(self, kind: Kind, index: Index, value: str) -> list[Obj]:
        """Returns the objects for which `index` returns this value. Only an index's first use reads all objects."""
        with self.changed:
            self.watch(kind)
            indexes = self._stores[kind].indexes
            if index not in indexes:
                groups: dict[str, dict[Key, Obj]] = {}
                for obj in self.items(kind):
                    groups.setdefault(index(obj), {})[objects.namespace(obj), objects.name(obj)] = obj
                indexes[index] = groups
            return list(indexes[index].get(value, {}).values())

    def listen(self, listener: Listener) -> None:
        with self.changed:
            self._listeners = [*self._listeners, listener]

    @contextlib.contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self.listen(listener)
        try:
            yield
        finally:
            with self.changed:
                self._listeners = [other for other in self._listeners if other != listener]

    def close(self) -> None:
        with self.changed:
            self.closed.set()
            self.changed.notify_all()
        for store in list(self._stores.values()):
            if isinstance(stream := store.stream, urllib3.HTTPResponse):
                with contextlib.suppress(OSError, ValueError, RuntimeError):
                    stream.shutdown()

    def _follow(self, kind: Kind) -> None:
        store, version, failures = self._stores[kind], "", 0
        while not self.closed.is_set():
            try:
                version, failures = self._stream(kind, store, version or self._relist(kind, store)), 0
            except ApiError as error:
                version, failures = "", failures + 1
                if error.status == 404:  # a CRD that is not installed, or not yet
                    self._replace(kind, store, [])
                # A restarting server refuses requests until it has loaded its RBAC rules.
                elif failures > 20 or (not store.listed and error.status in (401, 403)):
                    self._report(store, error)
                self.closed.wait(0.5)
            except Exception as error:
                # Readers must learn of anything that stops the watch, or they would judge a stale cluster.
                version = version if isinstance(error, Unreachable) and not store.error else ""
                self._report(store, error)
                self.closed.wait(0.5)

    def _report(self, store: _Store, error: Exception) -> None:
        with self.changed:
            store.error = error
            self.revision += 1
            self.changed.notify_all()

    def _relist(self, kind: Kind, store: _Store) -> str:
        items, version = self.api.listing(kind, None, **store.query)
        self._replace(kind, store, items)
        return version

    def _replace(self, kind: Kind, store: _Store, items: list[Obj]) -> None:
        with self.changed:
            if self.closed.is_set():
                return
            store.listed, store.error = True, None
            alive = {objects.uid(item) for item in items}
            for gone in [obj for obj in self.items(kind) if objects.uid(obj) not in alive]:
                self._record(kind, store, gone, deleted=True)
            for item in items:
                if item != self.get(kind, objects.name(item), objects.namespace(item)):
                    self._record(kind, store, item, deleted=False)
            self.changed.notify_all()

    def _stream(self, kind: Kind, store: _Store, version: str) -> str:
        """Reads one watch to its end. Returns the resource version to resume from, or "" if a new list is needed."""
        query = {"watch": 1, "resourceVersion": version, "allowWatchBookmarks": "true", "timeoutSeconds": WATCH_SECONDS}
        stream = store.stream = self.api.open("GET", kind.path(), query | store.query, read_seconds=WATCH_SECONDS + 15)
        try:
            store.error, rest = None, b""
            for chunk in stream.stream(1 << 20):
                *lines, rest = (rest + chunk).split(b"\n")
                for event in map(json.loads, lines):
                    if event["type"] == "ERROR":
                        self.closed.wait(0.1)
                        return ""
                    version = event["object"]["metadata"]["resourceVersion"]
                    if event["type"] != "BOOKMARK":
                        self._record(kind, store, tidy(event["object"], kind), deleted=event["type"] == "DELETED")
        except urllib3.exceptions.HTTPError:
            self.closed.wait(0.1)
        finally:
            stream.close()
        return version

    def _record(self, kind: Kind, store: _Store, obj: Obj, *, deleted: bool) -> None:
        with self.changed:
            namespace, name = objects.namespace(obj), objects.name(obj)
            by_name = store.by_namespace.setdefault(namespace, {})
            store.update_indexes((namespace, name), by_name.get(name), None if deleted else obj)
            change = Change(kind, obj, None) if deleted else Change(kind, by_name.get(name), obj)
            if deleted:
                by_name.pop(name, None)
            else:
                by_name[name] = obj
            self.revision += 1
            for listener in self._listeners:
                listener(change)
            self.changed.notify_all()
