"""The rules of DRA: a device is in one claim, and a claim gets what it asks for on its pod's node."""

from collections import Counter
from collections.abc import Iterator, Mapping

from gpu_conformance.devices import dra
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.history import ClaimSeen
from gpu_conformance.model.violations import Violation


class Claims:
    """Claims and pods have separate watches, so a rule about both is applied when either changes."""

    def __init__(self, pods: Mapping[str, Obj]) -> None:
        self._pods = pods  # by uid
        self._claims: dict[str, Obj] = {}
        self._holders: dict[str, str] = {}  # the claim's name, by device
        self._reserved: dict[str, set[str]] = {}  # the claims' uids, by the pod's uid

    def claim_changed(self, seen: ClaimSeen) -> list[Violation]:
        claim, name, uid = seen.claim, objects.name(seen.claim), objects.uid(seen.claim)
        old = self._claims.pop(uid, {})
        for device in [device for device in _devices(old) if self._holders.get(device) == name]:
            del self._holders[device]
        if seen.is_gone:
            return []
        self._claims[uid], found = claim, []
        for device in _devices(claim):
            if (first := self._holders.setdefault(device, name)) != name and device not in _devices(old):
                found.append(Violation("device-claimed", (device,), f"device {device} is in claims {first} and {name}"))
        found += [] if dra.allocated(old) else _miscounted(claim)
        for pod in [pod for pod in dra.consumers(claim) if pod not in dra.consumers(old)]:
            self._reserved.setdefault(pod, set()).add(uid)
            found += _elsewhere(claim, self._pods.get(pod, {}))
        return found

    def pod_bound(self, pod: Obj) -> list[Violation]:
        own = [self._claims.get(uid, {}) for uid in self._reserved.get(objects.uid(pod), ())]
        return [error for claim in own if objects.uid(pod) in dra.consumers(claim) for error in _elsewhere(claim, pod)]


def _devices(claim: Obj) -> list[str]:
    return [f"{result['pool']}/{result['device']}" for result in dra.allocated(claim)]


def _miscounted(claim: Obj) -> Iterator[Violation]:
    given = Counter(result["request"] for result in dra.allocated(claim))
    for request in objects.dig(claim, "spec", "devices", "requests", default=()) if given else ():
        choices = {f"{request['name']}/{option['name']}": option for option in request.get("firstAvailable", ())}
        choices = choices or {request["name"]: request["exactly"]}
        if not any(given[key] and given[key] == choice.get("count", given[key]) for key, choice in choices.items()):
            message = f"claim {objects.name(claim)} got {dict(given)}, which is not the number that it asks for"
            yield Violation("claim-count", (objects.name(claim),), message)


def _elsewhere(claim: Obj, pod: Obj) -> list[Violation]:
    """NVIDIA's driver names each pool after its node."""
    node = objects.node_of(pod)
    if not node or all(result["pool"] == node for result in dra.allocated(claim)):
        return []
    message = f"pod {objects.name(pod)} is on {node}, and its claim has {', '.join(_devices(claim))}"
    return [Violation("claim-node", (objects.name(pod),), message)]
