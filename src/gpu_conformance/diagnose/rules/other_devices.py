"""Why a pod waits for a MIG instance, a renamed time slice, another vendor's card or a ResourceClaim."""

import functools
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from gpu_conformance.adapter import registry
from gpu_conformance.devices import dra, mig
from gpu_conformance.devices.selectable import RESOURCES
from gpu_conformance.devices.whole import NVIDIA, PRODUCT_LABEL
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.capacity import capacity_of
from gpu_conformance.diagnose.finding import Symptom, some
from gpu_conformance.diagnose.placement import NodeSets, affinity_terms
from gpu_conformance.diagnose.slices import Facts, Supply, required_facts, slices_of
from gpu_conformance.diagnose.view import View
from gpu_conformance.diagnose.waiting import Waiting, is_unplaced, scheduler_says
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

_OTHERS = RESOURCES - {NVIDIA, dra.DRIVER}
_INSTANCES = {mig.resource(name): name for name in mig.PROFILES}


def observe(view: View) -> Iterator[Symptom]:
    requests = _Requests(view)
    for pod in filter(is_unplaced, view.all(types.POD)):
        counted = [held for held in registry.devices().known_holdings(pod) if held.resource in _OTHERS]
        if counted or dig(pod, "spec", "resourceClaims"):
            reasons = [requests.of_resource(pod, held.resource, held.count) for held in counted]
            reasons += requests.claims(pod)
            seen = next(filter(None, reasons), _reason("work-waiting", "it is Pending"))
            said = scheduler_says(view, Waiting("", [pod], None, 1))
            yield replace(seen, subject=objects.title(pod), evidence=seen.evidence + said)


def _reason(code: str, evidence: str) -> Symptom:
    return Symptom(code, "", evidence)


class _Requests:
    """Each method returns None if the requested devices do not explain why the pod waits."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._supplies: dict[str, Supply] = {}
        self._nodes: dict[str, NodeSets] = {}
        self._shortages: dict[tuple[object, ...], Symptom | None] = {}

    def of_resource(self, pod: Obj, resource: str, count: float) -> Symptom | None:
        if not self._view.knows_all(types.NODE):
            return None
        if (supply := self._supply(resource)).total:
            return self._shortage(pod, resource, supply, count)
        if resource not in _INSTANCES:
            return _reason("no-eligible-node", f"no node advertises {resource}")
        offered = [instance for instance in _INSTANCES if self._supply(instance).total]
        evidence = f"it asks for {resource}, and the nodes offer {some(offered, 6) or 'no profile by its name'}"
        if nodes := self._nodes_by_single_profile.get(_INSTANCES[resource]):
            evidence += f"; {some(nodes)} has that profile under the strategy single, which calls it {NVIDIA}"
        return _reason("mig-profile-missing", evidence)

    def claims(self, pod: Obj) -> Iterator[Symptom | None]:
        view, namespace = self._view, objects.namespace(pod)
        for entry, name in zip(dig(pod, "spec", "resourceClaims", default=()), dra.claim_names(pod), strict=True):
            template = entry["resourceClaimTemplateName"]
            if name and view.lacks(types.RESOURCE_CLAIM, name, namespace):
                yield _reason("claim-missing", f"the ResourceClaim {name} does not exist")
            elif not name and template and view.lacks(types.CLAIM_TEMPLATE, template, namespace):
                yield _reason("claim-missing", f"the ResourceClaimTemplate {template} does not exist")
            elif (claim := view.get(types.RESOURCE_CLAIM, name, namespace)) and not dra.allocated(claim):
                for request in dig(claim, "spec", "devices", "requests", default=()):
                    choices = request.get("firstAvailable") or [request.get("exactly", request)]
                    reasons = [self._of_class(pod, choice) for choice in choices]
                    if all(reasons):  # prefer a choice that is busy to one that is impossible
                        yield next(
                            (reason for reason in reasons if reason and reason.code == "gpus-in-use"), reasons[0]
                        )

    def _of_class(self, pod: Obj, asked: Obj) -> Symptom | None:
        view, name = self._view, asked.get("deviceClassName", "")
        if view.lacks(types.DEVICE_CLASS, name):
            return _reason("claim-missing", f"the DeviceClass {name} does not exist")
        if not view.knows_all(types.RESOURCE_SLICE) or not view.knows_all(types.NODE):
            return None
        of_class = dig(view.get(types.DEVICE_CLASS, name), "spec", "selectors", default=())
        facts, is_exact = required_facts([*of_class, *asked.get("selectors", ())])
        if not (supply := slices_of(view).supply(facts)).total:
            return _reason("device-not-published", f"no device has {_text(facts)}" if facts else "there is no device")
        what = f"the class {name}" + (f" with {_text(facts)}" if asked.get("selectors") else "")
        if "" in supply.total:
            return None
        if asked.get("allocationMode") == "All":
            return self._shortage(pod, what, supply, None) if is_exact else None
        return self._shortage(pod, what, supply, asked.get("count", 1))

    def _shortage(self, pod: Obj, what: str, supply: Supply, count: float | None) -> Symptom | None:
        """A `count` of None is a request for all of a node's devices."""
        spec = pod["spec"]
        key = what, count, json.dumps([spec.get("nodeSelector"), spec.get("tolerations"), affinity_terms(spec)])
        if key not in self._shortages:
            if what not in self._nodes:
                nodes = (self._view.get(types.NODE, name) for name in supply.total)
                self._nodes[what] = NodeSets(list(filter(None, nodes)))
            self._shortages[key] = _shortage(self._nodes[what], spec, what, supply, count)
        return self._shortages[key]

    def _supply(self, resource: str) -> Supply:
        if resource not in self._supplies:
            sizes = {objects.name(node): objects.allocatable(node, resource) for node in self._view.all(types.NODE)}
            total, used = +Counter(sizes), capacity_of(self._view).used
            self._supplies[resource] = Supply(total, total - Counter({name: used(name)[resource] for name in total}))
        return self._supplies[resource]

    @functools.cached_property
    def _nodes_by_single_profile(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for node in self._view.all(types.NODE):
            profile = objects.labels(node).get(PRODUCT_LABEL, "").partition("-MIG-")[2]
            found.setdefault(profile, []).append(objects.name(node))
        return found


def _shortage(sets: NodeSets, spec: Obj, what: str, supply: Supply, count: float | None) -> Symptom | None:
    asks = f"it asks for {'all' if count is None else format(count, 'g')} of {what} on one node"
    obstacles = Counter[str]()
    if not (nodes := [objects.name(node) for node in sets.members(sets.usable(spec, sets.all, obstacles))]):
        kept = some(reason for reason, _ in obstacles.most_common()) or "their removal from the cluster"
        return _reason("no-eligible-node", f"{asks}, and the nodes that have any are ruled out by {kept}")
    if count and count > (largest := max(supply.total[name] for name in nodes)):
        return _reason("request-impossible", f"{asks}, and the largest that it may use has {largest}")
    if all(supply.free[name] < (count or supply.total[name]) for name in nodes):
        most_free = max(supply.free[name] for name in nodes)
        return _reason("gpus-in-use", f"{asks}, and none has more than {most_free:g} free")
    return None


def _text(facts: Facts) -> str:
    return ", ".join(f"{key} {value!r}" for key, value in sorted(facts))
