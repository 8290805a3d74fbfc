"""Reads pods and nodes under every known device scheme. An unknown device is an error, and never counts as zero."""

import re
from collections.abc import Collection

from gpu_conformance.devices.dra import DRA, GPUS
from gpu_conformance.devices.scheme import Holding, Offer, Scheme
from gpu_conformance.devices.selectable import REQUESTABLE
from gpu_conformance.devices.whole import WholeCards
from gpu_conformance.errors import HarnessError
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj

A_CLAIM = "a ResourceClaim"
_ACCELERATOR = re.compile(
    r"^(nvidia\.com|amd\.com|habana\.ai)/|^(?=.*/).*(gpu|[/-]mig|neuron|fpga|accelerator|ascend|\b([tnx]pu|dcu|mlu|gcu))",
    re.I,
)


class UnknownDevice(HarnessError):
    pass


class Devices:
    def __init__(self, schemes: Collection[Scheme] = ()) -> None:
        """Whole cards are tried last. If two schemes use one resource, the first that recognizes a pod counts it."""
        self._schemes = tuple(schemes)
        self._special = [scheme for scheme in dict.fromkeys([*schemes, DRA]) if not isinstance(scheme, WholeCards)]
        self._counted: dict[str, Scheme] = {}
        self._known = {name for scheme in self._special for name in (scheme.resource, *scheme.more_resources)}
        for scheme in [*REQUESTABLE.values(), *schemes]:
            if isinstance(scheme, WholeCards):
                self._counted.setdefault(scheme.resource, scheme)
                self._known.add(scheme.resource)

    def including(self, scheme: Scheme) -> "Devices":
        """Returns a reader that also knows this scheme, such as one that the settings define."""
        return self if scheme.resource in self._known else Devices([*self._schemes, scheme])

    def offer(self, node: Obj) -> Offer:
        """Prefers a node's list of cards, because a node that has one advertises a multiple of its cards."""
        offers = [scheme.offer(node) for scheme in (*self._special, *self._counted.values())]
        return max(offers, key=lambda offer: (offer.cards is not None, offer.gpus, offer.memory))

    def unknown(self, pod: Obj) -> list[str]:
        """Returns the pod's requests that look like accelerators, and that no scheme knows."""
        names = sorted(filter(_ACCELERATOR.search, objects.resources_of(pod) - self._known))
        is_counted = objects.amount(objects.annotations(pod).get(GPUS)) is not None
        claims = [A_CLAIM] if objects.dig(pod, "spec", "resourceClaims") and not is_counted else []
        return [name for name in names if objects.pod_request(pod, name)] + claims

    def holdings(self, pod: Obj, node: Obj | None = None) -> list[Holding]:
        if unknown := self.unknown(pod):
            raise UnknownDevice(f"{objects.title(pod)} asks for {unknown[0]}, which no device scheme can count")
        return self.known_holdings(pod, node)

    def known_holdings(self, pod: Obj, node: Obj | None = None) -> list[Holding]:
        found: dict[str, Holding] = {}
        asked = sorted(objects.resources_of(pod) & self._counted.keys())
        for scheme in (*self._special, *map(self._counted.__getitem__, asked)):
            if scheme.resource not in found and (holding := scheme.holding(pod, node)):
                found[scheme.resource] = holding
        return list(found.values())

    def gpus(self, pod: Obj, node: Obj | None = None) -> float:
        return sum(holding.gpus for holding in self.holdings(pod, node))

    def uses_gpus(self, pod: Obj) -> bool:
        """Whether the pod is on a node and has a device there, known or not."""
        if not objects.occupies_node(pod):
            return False
        return bool(self.unknown(pod)) or any(not holding.is_placeholder for holding in self.known_holdings(pod))
