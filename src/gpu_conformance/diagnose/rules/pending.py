"""Why GPU work waits for a node. The first reason that applies is reported, and permanent reasons come first."""

import functools
import itertools
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from gpu_conformance.adapter import registry
from gpu_conformance.devices import dra, mig
from gpu_conformance.devices.selectable import RESOURCES
from gpu_conformance.devices.whole import NVIDIA, PRODUCT_LABEL
from gpu_conformance.diagnose import signatures, types
from gpu_conformance.diagnose.capacity import Room, capacity_of, card_scheme, claim_names, holding
from gpu_conformance.diagnose.finding import Symptom, gpus, some
from gpu_conformance.diagnose.gpu_nodes import Supply, required_facts, slices_of
from gpu_conformance.diagnose.placement import NodeSets, affinity_terms
from gpu_conformance.diagnose.rules import queues
from gpu_conformance.diagnose.view import SCHEDULING_SECONDS, SETTLING_SECONDS, View, created
from gpu_conformance.diagnose.waiting import Waiting, is_unplaced, scheduler_says, waiting_work
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import SELECTED_NODE, Obj
from gpu_conformance.kube.objects import condition, dig, requests

_ANYWHERE: Obj = {"metadata": {}, "spec": {"tolerations": [{"operator": "Exists"}]}}
_OTHERS = RESOURCES - {NVIDIA, dra.DRIVER}
_INSTANCES = {mig.resource(name): name for name in mig.PROFILES}


def for_gpus(view: View) -> Iterator[Symptom]:
    capacity = capacity_of(view)
    parents = queues.parents(view)
    for work in waiting_work(view):
        # A group with no pods has no selectors to go by, so any GPU node may do.
        pod = max(work.pods, key=lambda pod: requests(pod).get(NVIDIA, 0), default=_ANYWHERE)
        room = capacity.room(pod) if capacity.can_judge(pod) else None
        seen = (
            queues.unusable_queue(view, work, parents)
            or (room and _never_fits(view, work, pod, room))
            or _volume_problem(view, work)
            or queues.over_quota(view, work)
            or (room and _does_not_fit_now(view, work, pod, room))
            or _unexplained(view, work, pod, room)
        )
        scheduler = dig(pod, "spec", "schedulerName", default="default-scheduler") if work.pods else work.scheduler
        yield replace(seen, component=scheduler.removesuffix("-scheduler"))


def _is_uniform(work: Waiting) -> bool:
    shapes = [(requests(pod).get(NVIDIA), dig(pod, "spec", "nodeSelector")) for pod in work.pods]
    return bool(shapes) and shapes.count(shapes[0]) == len(shapes)


def _never_fits(view: View, work: Waiting, pod: Obj, room: Room) -> Symptom | None:
    wanted, said = requests(pod), scheduler_says(view, work)
    per_pod = wanted.get(NVIDIA, 0)
    if not room.nodes:
        reasons = [f"{reason} ({count} of the GPU nodes)" for reason, count in room.obstacles.most_common()]
        evidence = f"it is kept off the nodes by {some(reasons)}" if reasons else "no node advertises a GPU"
        return Symptom("no-eligible-node", work.subject, evidence + said)
    if scheme := card_scheme(pod):
        containers = dig(pod, "spec", "containers", default=())
        # Per-card amounts of several containers do not add up.
        if sum(bool(objects.container_request(container, NVIDIA)) for container in containers) > 1:
            return None
        if (memory := wanted.get(scheme.memory_resource, 0)) > room.largest_card:
            evidence = f"it asks for {memory:.0f} MiB of a card, and the largest has {room.largest_card:.0f} MiB"
            return Symptom("request-impossible", work.subject, evidence + said)
    if per_pod > room.largest:
        evidence = f"a pod asks for {gpus(per_pod)}, and the largest node that it may use has {room.largest:g}"
        return Symptom("request-impossible", work.subject, evidence + said)
    is_fraction = (held := holding(pod)) and not held.count
    if work.needed > 1 and not is_fraction and (short := _shortfall(work, per_pod, room.total, room.ever)):
        evidence = f"it needs {gpus(work.gpus)} for {work.needed} pods; even empty, its nodes are {gpus(short)} short"
        return Symptom("gang-too-large", work.subject, evidence + said)
    return None


def _shortfall(work: Waiting, per_pod: float, available: float, slots: int) -> float:
    """Returns how many GPUs the gang lacks. Leftover GPUs on a node do not count if they are too few for a pod."""
    return max(work.gpus - (slots * per_pod if _is_uniform(work) else available), 0)


def _does_not_fit_now(view: View, work: Waiting, pod: Obj, room: Room) -> Symptom | None:
    per_pod, said = requests(pod).get(NVIDIA, 0) or 1, scheduler_says(view, work)
    if room.now >= work.needed or (work.pods and len(work.pods) < work.needed):
        return None
    if room.short_of and room.free >= work.gpus and room.most_free >= per_pod:
        evidence = f"the nodes with free GPUs have too little {some(sorted(room.short_of))}"
        return Symptom("work-waiting", work.subject, evidence + said)
    if work.needed > 1 and (short := _shortfall(work, per_pod, room.free, room.now)):
        evidence = f"it needs {gpus(work.gpus)} at once for {work.needed} pods, and is {gpus(short)} short"
        return Symptom("gang-does-not-fit", work.subject, f"{evidence}, with {room.free:g} free{said}")
    if room.now:
        return None
    if room.free >= per_pod > room.most_free:
        evidence = f"it needs {gpus(per_pod)} on one node; {room.free:g} are free, at most {room.most_free:g} on a node"
        return Symptom("gpus-fragmented", work.subject, evidence + said)
    evidence = f"{room.free:g} of the {gpus(room.total)} that it may use can take it, and it needs {work.gpus or 1:g}"
    return Symptom("gpus-in-use", work.subject, evidence + said)


def _unexplained(view: View, work: Waiting, pod: Obj, room: Room | None) -> Symptom:
    said = scheduler_says(view, work)
    if not (room and view.knows_all(types.POD)) and (known := signatures.explain(work.subject, f"it is Pending{said}")):
        return known
    if work.pods and len(work.pods) < work.needed:
        evidence = f"the gang needs {work.needed} more pods placed, and only {len(work.pods)} exist"
        return Symptom("work-waiting", work.subject, evidence + said)
    if not room or not view.knows_all(types.POD) or not _is_uniform(work) or _has_other_needs(view, work, pod, room):
        return Symptom("work-waiting", work.subject, f"it is Pending{said}")
    since = condition(pod, "PodScheduled").get("lastTransitionTime") or created(pod)
    # A pod that no scheduler has answered may simply be new, which files can only show by the times in them.
    is_new = not condition(pod, "PodScheduled") and (view.age(since) or 0) < SCHEDULING_SECONDS
    evidence = f"it needs {gpus(work.gpus or 1)}, and there is room on {some(itertools.islice(room.open_nodes(), 3))}"
    scheduler = dig(pod, "spec", "schedulerName", default="default-scheduler")
    evidence += said or f"; no scheduler named {scheduler} has answered"
    severity = "info" if is_new else view.severity_by_age(since, SCHEDULING_SECONDS)
    return Symptom("pending-beside-free-gpus", work.subject, evidence, severity=severity)


def _has_other_needs(view: View, work: Waiting, pod: Obj, room: Room) -> bool:
    """Whether something that is not modelled here may legitimately hold the pod back."""
    spec, scheme = pod.get("spec", {}), card_scheme(pod)
    return bool(
        spec.get("topologySpreadConstraints")
        or dig(spec, "affinity", "podAffinity")
        or dig(spec, "affinity", "podAntiAffinity")
        or dig(pod, "status", "nominatedNodeName")
        or claim_names(pod)
        or spec.get("resourceClaims")
        or "free ports" in scheduler_says(view, work)
        or all(scheme and scheme.is_locked(view.get(types.NODE, name) or _ANYWHERE) for name in room.open_nodes())
    )


def _volume_problem(view: View, work: Waiting) -> Symptom | None:
    for pod in work.pods:
        for name in claim_names(pod):
            claim = view.get(types.CLAIM, name, objects.namespace(pod))
            if view.lacks(types.CLAIM, name, objects.namespace(pod)) or (claim and objects.is_deleting(claim)):
                state = "is being deleted" if claim else "does not exist"
                evidence = f"the PersistentVolumeClaim {name} {state}{scheduler_says(view, work)}"
                return Symptom("volume-missing", work.subject, evidence)
            if claim and objects.phase(claim) == "Pending" and (seen := _unprovisioned(view, work, claim)):
                return seen
    return None


def _unprovisioned(view: View, work: Waiting, claim: Obj) -> Symptom | None:
    annotations, class_name = objects.annotations(claim), dig(claim, "spec", "storageClassName", default="")
    storage = view.get(types.STORAGE_CLASS, class_name) or {}
    provisioner = annotations.get("volume.kubernetes.io/storage-provisioner")
    failures = [event.get("message") for event in view.events(claim) if event.get("type") == "Warning"]
    evidence = f"{objects.title(claim)} is Pending"
    if class_name and view.lacks(types.STORAGE_CLASS, class_name):
        evidence += f", and its StorageClass {class_name} does not exist"
        return Symptom("volume-not-provisioned", work.subject, evidence, class_name)
    if node := annotations.get(SELECTED_NODE):
        evidence += f", with selected-node {node}, and {provisioner or 'its provisioner'} has made no volume"
    elif provisioner:
        evidence += f", and {provisioner} has made no volume"
        if storage.get("volumeBindingMode") != "Immediate":
            evidence += "; a provisioner removes selected-node after a failure, and the scheduler sets it again"
    elif not failures and storage.get("volumeBindingMode") != "Immediate":
        return None  # the claim waits for the pod, not the pod for the claim
    evidence += f"; the last event says: {failures[-1]}" if failures else ""
    if work.group and objects.phase(work.group) == "Running":
        evidence += "; the PodGroup says Running, although the pod is not bound"
    severity = None if failures else view.severity_by_age(created(claim), SETTLING_SECONDS)
    return Symptom("volume-not-provisioned", work.subject, evidence, class_name, severity)


def for_other_devices(view: View) -> Iterator[Symptom]:
    """Explains pods that wait for a MIG instance, a renamed time slice, another vendor's card or a ResourceClaim."""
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
                        busy = (reason for reason in reasons if reason and reason.code == "gpus-in-use")
                        yield next(busy, reasons[0])

    def _of_class(self, pod: Obj, asked: Obj) -> Symptom | None:
        view, name = self._view, asked.get("deviceClassName", "")
        if view.lacks(types.DEVICE_CLASS, name):
            return _reason("claim-missing", f"the DeviceClass {name} does not exist")
        if not view.knows_all(types.RESOURCE_SLICE) or not view.knows_all(types.NODE):
            return None
        of_class = dig(view.get(types.DEVICE_CLASS, name), "spec", "selectors", default=())
        facts, is_exact = required_facts([*of_class, *asked.get("selectors", ())])
        wanted = ", ".join(f"{key} {value!r}" for key, value in sorted(facts))
        if not (supply := slices_of(view).supply(facts)).total:
            return _reason("device-not-published", f"no device has {wanted}" if facts else "there is no device")
        what = f"the class {name}" + (f" with {wanted}" if asked.get("selectors") else "")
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
