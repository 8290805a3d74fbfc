"""Takes a snapshot of a live cluster. It sends only GET requests, and never asks for a Secret."""

import contextlib
import itertools
import operator
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.codes import CODES
from gpu_conformance.diagnose.error_lines import read_errors
from gpu_conformance.diagnose.extension import extensions, read_from_pod
from gpu_conformance.diagnose.gpu_nodes import advertised, gpu_evidence
from gpu_conformance.diagnose.readers.api_objects import add_objects
from gpu_conformance.diagnose.readers.logs import read_failures
from gpu_conformance.diagnose.readers.machines import UnnamedReport, add_readings, read_machines
from gpu_conformance.diagnose.rules import observations
from gpu_conformance.diagnose.rules.stack import is_of_stack, pod_state
from gpu_conformance.diagnose.shapes import all_shapes
from gpu_conformance.diagnose.snapshot import Gap, NodeReport, Snapshot
from gpu_conformance.diagnose.view import View
from gpu_conformance.fakenode import inventory, smi
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError, path_of
from gpu_conformance.kube.describe import container_statuses
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.kube.objects import dig
from gpu_conformance.text import printable

STATUS_LAG_SECONDS = 3.0
METRIC_LAG_SECONDS = 16.0

_EVENT_QUERIES = [{"fieldSelector": "type=Warning"}, {"fieldSelector": "type=Normal,reason=Unschedulable"}]
# EndpointSlices say the same as Endpoints, and a list of all CRDs with their schemas is tens of megabytes.
_NOT_LISTED = (types.ENDPOINTS, types.CRD)
LOGGED_NODES, LOGS_ON_A_NODE = 10, 6
LOG_LINES = 2000


def take(api: Api, namespace: str = "") -> Snapshot:
    """A forbidden list becomes a gap, and is retried in `namespace`. Raises if the API server does not answer."""
    snapshot = Snapshot()
    versions = _served_versions(api)
    wanted = [name for name in all_shapes() if name not in _NOT_LISTED and name.partition(".")[2] in versions]

    def list_type(name: str) -> tuple[Snapshot, list[Obj]]:
        part, nodes = _list(api, name, versions[name.partition(".")[2]], "")
        if namespace and not part.listed and part.gaps:
            own = _list(api, name, versions[name.partition(".")[2]], namespace)[0]
            part.objects, part.listed = own.objects, own.listed
        return part, nodes

    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(list_type, wanted))
    for part, _ in parts:
        snapshot.objects += part.objects
        snapshot.listed |= part.listed
        snapshot.gaps += part.gaps
    snapshot.taken_at = _server_time(api)
    for extension in extensions():
        if extension.fetch:
            extension.fetch(api, snapshot)
    _add_machines(api, snapshot, [node for _, nodes in parts for node in nodes])
    return snapshot


def take_confirmed(api: Api, pause: Callable[[float], None] = time.sleep, namespace: str = "") -> Snapshot:
    """Status and metrics lag behind the pods. If they disagree, a second snapshot shows whether that persists."""
    first = take(api, namespace)
    mismatches = [seen for seen in observations(View(first)) if CODES[seen.code].lags and seen.severity != "info"]
    if not mismatches:
        return first
    pause(METRIC_LAG_SECONDS if any(seen.code == "metric-wrong" for seen in mismatches) else STATUS_LAG_SECONDS)
    second = take(api, namespace)
    second.seen_before = sorted({seen.identity for seen in mismatches})
    return second


def _served_versions(api: Api) -> dict[str, list[str]]:
    """Returns the versions of each API group, with the preferred version first."""
    groups = api.call("GET", "/apis").get("groups", ())
    served = {group["name"]: [version["groupVersion"] for version in group["versions"]] for group in groups}
    return {"": ["v1"]} | served


def _server_time(api: Api) -> float:
    """Ages are measured on the cluster's clock, which this machine's may not match."""
    response = api.open("GET", "/version")
    response.drain_conn()
    date = response.headers.get("Date")
    return parsedate_to_datetime(date).timestamp() if date else time.time()


def _list(api: Api, type_name: str, versions: list[str], namespace: str) -> tuple[Snapshot, list[Obj]]:
    """Returns the objects of one type. Nodes are also returned unfiltered."""
    selectors = filter(None, (extension.label_selectors.get(type_name) for extension in extensions()))
    queries = _EVENT_QUERIES if type_name == types.EVENT else [{"labelSelector": text} for text in selectors] or [{}]
    part = Snapshot()
    damage: list[str] = []
    for version in versions:
        kind = Kind(version, type_name.partition(".")[0], types.plural(type_name))
        try:
            items = [item for query in queries for item in api.listing(kind, namespace or None, **query)[0]]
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


def _add_machines(api: Api, snapshot: Snapshot, raw_nodes: list[Obj]) -> None:
    """Running nvidia-smi would need an exec, so on real nodes this reads logs, and only if something is wrong."""
    view = View(snapshot)
    found = [(node, reports) for node, text in _fake_smi(raw_nodes) for reports in read_machines(text, text, "", [])]
    candidates = ((node, list(_containers_to_read(view, node))) for node in view.all(types.NODE))
    for node, containers in itertools.islice(filter(operator.itemgetter(1), candidates), LOGGED_NODES):
        for pod, container, is_previous in containers[:LOGS_ON_A_NODE]:
            query = {"container": container, "tailLines": LOG_LINES, "limitBytes": 1 << 20}
            query |= {"previous": "true"} if is_previous else {}
            source = f"the log of {objects.title(pod)}"
            text = printable(read_from_pod(api, snapshot, source, f"{path_of(pod)}/log", **query))
            sightings = read_failures(text, source) + (
                read_errors(text, source, only_marked=True) if is_previous else []
            )
            found += [(objects.name(node), reports) for reports in read_machines(text, text, "", [])]
            if sightings:
                found.append((objects.name(node), [NodeReport("", sightings=sightings)]))
    readings = [UnnamedReport(report, "", node, prefer_origin=True) for node, reports in found for report in reports]
    add_readings(snapshot, readings)


def _fake_smi(raw_nodes: list[Obj]) -> Iterator[tuple[str, str]]:
    """Yields what `nvidia-smi -q` would print on each of the suite's own fake GPU nodes."""
    for node in raw_nodes:
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):  # someone else's annotation
            if hardware := inventory.hardware_of(node):
                yield objects.name(node), smi.query(hardware)


def _containers_to_read(view: View, node: Obj) -> Iterator[tuple[Obj, str, bool]]:
    """Yields the stack's pods and containers whose logs may explain a failure, and whether to read the previous run."""
    pods = [pod for pod in view.pods_on(objects.name(node)) if is_of_stack(objects.name(pod), objects.namespace(pod))]
    is_unvalidated = any("-validator" in objects.name(pod) and objects.phase(pod) == "Pending" for pod in pods)
    lacks_gpus = gpu_evidence(view, node) and advertised(node) < max(advertised(node, "capacity"), 1)
    for pod in pods:
        name, state = objects.name(pod), pod_state(view, pod)
        crashed = [status for status in container_statuses(pod) if status.get("lastState") and not status.get("ready")]
        if state.is_failing and crashed:
            yield pod, crashed[0].get("name", ""), "terminated" not in crashed[0].get("state", {})
        elif state.step and ("-validator" in name or "nvidia-driver" in name or state.is_failing):
            yield pod, state.step, False
        elif is_unvalidated and name.startswith("nvidia-driver-daemonset"):
            yield pod, "nvidia-driver-ctr", False
        elif state.is_failing or (lacks_gpus and not state.step and ("device-plugin" in name or "toolkit" in name)):
            containers = dig(pod, "spec", "containers") or [{}]
            yield pod, containers[0].get("name", ""), False
