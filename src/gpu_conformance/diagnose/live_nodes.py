"""The parts of a live snapshot that are not API objects: HAMi's metrics, and what the nodes' own programs say."""

import contextlib
import itertools
import operator
from collections.abc import Iterator

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.extension import read_from_pod
from gpu_conformance.diagnose.gpu_nodes import advertised, gpu_sign
from gpu_conformance.diagnose.readers.log_failures import read_ending, read_failures
from gpu_conformance.diagnose.readers.machines import Reading, add_readings, read_machines
from gpu_conformance.diagnose.rules.stack_pods import is_of_stack, pod_state
from gpu_conformance.diagnose.snapshot import Machine, Snapshot
from gpu_conformance.diagnose.view import View
from gpu_conformance.fakenode import inventory, smi
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, path_of
from gpu_conformance.kube.describe import container_statuses
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig
from gpu_conformance.text import printable

LOGGED_NODES, LOGS_ON_A_NODE = 10, 6
LOG_LINES = 2000


def add_machines(api: Api, snapshot: Snapshot, raw_nodes: list[Obj]) -> None:
    """Running nvidia-smi would take an exec, so on real nodes this reads logs, and only where something is wrong."""
    view = View(snapshot)
    found = [(node, read_machines(text, text, "", [])) for node, text in _fake_smi(raw_nodes)]
    telling = ((node, list(_telling_containers(view, node))) for node in view.all(types.NODE))
    for node, containers in itertools.islice(filter(operator.itemgetter(1), telling), LOGGED_NODES):
        for pod, container, is_previous in containers[:LOGS_ON_A_NODE]:
            query = {"container": container, "tailLines": LOG_LINES, "limitBytes": 1 << 20}
            query |= {"previous": "true"} if is_previous else {}
            source = f"the log of {objects.title(pod)}"
            text = printable(read_from_pod(api, snapshot, source, f"{path_of(pod)}/log", **query))
            sightings = read_failures(text, source) or (read_ending(text, source) if is_previous else [])
            logged = [Machine("", sightings=sightings)] if sightings else []
            found.append((objects.name(node), [*read_machines(text, text, "", []), logged]))
    readings = [Reading(each, "", node, prefer_origin=True) for node, forms in found for form in forms for each in form]
    add_readings(snapshot, readings)


def _fake_smi(raw_nodes: list[Obj]) -> Iterator[tuple[str, str]]:
    """What `nvidia-smi -q` would print on each of the suite's own fake GPU nodes."""
    for node in raw_nodes:
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):  # someone else's annotation
            if hardware := inventory.hardware_of(node):
                yield objects.name(node), smi.query(hardware)


def _telling_containers(view: View, node: Obj) -> Iterator[tuple[Obj, str, bool]]:
    """Of the stack's pods on a node: a pod, a container, and whether its previous run is the one to read."""
    pods = [pod for pod in view.pods_on(objects.name(node)) if is_of_stack(objects.name(pod), objects.namespace(pod))]
    is_unvalidated = any("-validator" in objects.name(pod) and objects.phase(pod) == "Pending" for pod in pods)
    lacks_gpus = gpu_sign(view, node) and advertised(node) < max(advertised(node, "capacity"), 1)
    for pod in pods:
        name, state = objects.name(pod), pod_state(view, pod)
        crashed = [each for each in container_statuses(pod) if each.get("lastState") and not each.get("ready")]
        if state.is_failing and crashed:
            yield pod, crashed[0].get("name", ""), "terminated" not in crashed[0].get("state", {})
        elif state.step and ("-validator" in name or "nvidia-driver" in name or state.is_failing):
            yield pod, state.step, False
        elif is_unvalidated and name.startswith("nvidia-driver-daemonset"):
            yield pod, "nvidia-driver-ctr", False
        elif state.is_failing or (lacks_gpus and not state.step and ("device-plugin" in name or "toolkit" in name)):
            yield pod, next((each.get("name", "") for each in dig(pod, "spec", "containers", default=())), ""), False
