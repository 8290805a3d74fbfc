"""Turns a history into lines of text, and into a timeline of which pod held which GPUs."""

from collections.abc import Iterable
from dataclasses import replace

from gpu_conformance.devices.reader import Devices
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.history import Event, History, NodeSeen, PodSeen, Start
from gpu_conformance.model.operations import Operation
from gpu_conformance.model.results import Hold, Mark, Timeline
from gpu_conformance.model.violations import Violation

LINE_CHARS = 300


def lines(events: Iterable[Event]) -> list[str]:
    """Lists the operations, the violations, and each change of a pod that is not the component's."""
    found, last = [], dict[str, str]()
    for event in events:
        if mark := _mark(event):
            found.append(f"{event.at:6.2f} s  {mark.kind}: {mark.text}")
        elif isinstance(seen := event.what, PodSeen) and seen.owner != "component":
            line = f"pod {objects.name(seen.pod)} is gone" if seen.is_gone else describe.pod_line(seen.pod)
            if last.get(objects.uid(seen.pod)) != line and not seen.was_there:
                found.append(f"{event.at:6.2f} s  {line[:LINE_CHARS]}")
            last[objects.uid(seen.pod)] = line
    return found


def timeline(history: History, devices: Devices) -> Timeline:
    sizes, nodes, holds = dict[str, int](), dict[str, Obj](), dict[str, Hold]()
    for event in history:
        match event.what:
            case Start() as start:
                sizes = start.nodes
            case NodeSeen(node):
                nodes[objects.name(node)] = node
            case PodSeen(pod, _, is_gone):
                hold, node_name = holds.get(uid := objects.uid(pod)), objects.node_of(pod)
                if hold is None and not is_gone and objects.occupies_node(pod):
                    if gpus := sum(holding.gpus for holding in devices.known_holdings(pod, nodes.get(node_name))):
                        holds[uid] = Hold(objects.name(pod), node_name, gpus, event.at)
                elif hold and hold.end is None and (is_gone or objects.is_finished(pod)):
                    holds[uid] = replace(hold, end=event.at)
                elif hold and hold.end is None and hold.terminating is None and objects.is_deleting(pod):
                    holds[uid] = replace(hold, terminating=event.at)
    return Timeline(history[-1].at, sizes, tuple(holds.values()), tuple(filter(None, map(_mark, history))))


def _mark(event: Event) -> Mark | None:
    if isinstance(event.what, Violation):
        return Mark(event.at, "violation", event.what.message.partition("\n")[0])
    if event.outcome == "refused":
        return Mark(event.at, "step", f"refused: {event.what}")
    if isinstance(event.what, Operation) and not event.outcome:
        return Mark(event.at, "fault" if event.what.is_fault else "step", str(event.what))
    return None
