"""Takes a snapshot of a live cluster. It sends only GET requests, and never asks for a Secret."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.codes import CODES
from gpu_conformance.diagnose.extension import extensions
from gpu_conformance.diagnose.live_nodes import add_machines
from gpu_conformance.diagnose.readers.api_objects import add_objects
from gpu_conformance.diagnose.rules import observations
from gpu_conformance.diagnose.shapes import all_shapes
from gpu_conformance.diagnose.snapshot import Gap, Snapshot
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.kinds import Kind, Obj

STATUS_LAG_SECONDS = 3.0
METRIC_LAG_SECONDS = 16.0

_EVENT_QUERIES = [{"fieldSelector": "type=Warning"}, {"fieldSelector": "type=Normal,reason=Unschedulable"}]
# EndpointSlices say the same as Endpoints, and a list of all CRDs with their schemas is tens of megabytes.
_NOT_LISTED = (types.ENDPOINTS, types.CRD)


def take(api: Api, namespace: str = "") -> Snapshot:
    """A list that the user may not read becomes a gap, and is tried in `namespace`. Raises where nothing answers."""
    snapshot = Snapshot()
    versions = _served_versions(api)
    wanted = [name for name in all_shapes() if name not in _NOT_LISTED and name.partition(".")[2] in versions]
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda name: _list(api, name, versions[name.partition(".")[2]], namespace), wanted))
    for part in (part for part, _ in parts):
        snapshot.objects += part.objects
        snapshot.listed |= part.listed
        snapshot.gaps += part.gaps
    snapshot.taken_at = _server_time(api)
    for extension in extensions():
        if extension.fetch:
            extension.fetch(api, snapshot)
    add_machines(api, snapshot, [node for _, nodes in parts for node in nodes])
    return snapshot


def take_steady(api: Api, pause: Callable[[float], None] = time.sleep, namespace: str = "") -> Snapshot:
    """Books trail the pods by a moment. Where they disagree, looks again, to tell a lag from a fault."""
    first = take(api, namespace)
    doubts = [seen for seen in observations(View(first)) if CODES[seen.code].lags and seen.severity != "info"]
    if not doubts:
        return first
    pause(METRIC_LAG_SECONDS if any(seen.code == "metric-wrong" for seen in doubts) else STATUS_LAG_SECONDS)
    second = take(api, namespace)
    second.seen_before = sorted({seen.identity for seen in doubts})
    return second


def _served_versions(api: Api) -> dict[str, list[str]]:
    """For each API group, the preferred first."""
    groups = api.call("GET", "/apis").get("groups", ())
    return {"": ["v1"]} | {group["name"]: [each["groupVersion"] for each in group["versions"]] for group in groups}


def _server_time(api: Api) -> float:
    """Ages are measured on the cluster's clock, which this machine's may not match."""
    response = api.open("GET", "/version")
    response.drain_conn()
    date = response.headers.get("Date")
    return parsedate_to_datetime(date).timestamp() if date else time.time()


def _list(api: Api, type_name: str, versions: list[str], fallback: str) -> tuple[Snapshot, list[Obj]]:
    """The objects of one type, and for nodes also their raw form."""
    part, nodes = _list_in(api, type_name, versions, "")
    if fallback and not part.listed and part.gaps:
        own = _list_in(api, type_name, versions, fallback)[0]
        part.objects, part.listed = own.objects, own.listed
    return part, nodes


def _list_in(api: Api, type_name: str, versions: list[str], namespace: str) -> tuple[Snapshot, list[Obj]]:
    part = Snapshot()
    damage: list[str] = []
    for version in versions:
        kind = Kind(version, type_name.partition(".")[0], types.plural(type_name))
        try:
            items = [item for query in _queries(type_name) for item in api.listing(kind, namespace or None, **query)[0]]
        except ApiError as error:
            if error.status == 401:
                raise
            if error.status == 404:  # the kinds of one group need not share a version
                continue
            return Snapshot(gaps=[Gap(type_name, f"{error.status}: {error.message}")]), []
        add_objects(part, items, damage)
        part.gaps += [Gap(type_name, reason) for reason in damage]
        if not damage:
            part.mark_listed(type_name, namespace or "*")
        return part, items if type_name == types.NODE else []
    return part, []


def _queries(type_name: str) -> list[dict[str, str]]:
    if type_name == types.EVENT:
        return _EVENT_QUERIES
    selectors = filter(None, (extension.label_selectors.get(type_name) for extension in extensions()))
    return [{"labelSelector": selector} for selector in selectors] or [{}]
