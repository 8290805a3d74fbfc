"""Whole cards, under any resource name."""

import math
from dataclasses import KW_ONLY, dataclass

from gpu_conformance.devices.scheme import Holding, Offer, Scheme, cards_by_container
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import INSTANCE_TYPE, Obj
from gpu_conformance.model.instance_types import gpus_of
from gpu_conformance.model.work import Work

NVIDIA = "nvidia.com/gpu"
COUNT_LABEL, MEMORY_LABEL = f"{NVIDIA}.count", f"{NVIDIA}.memory"
PRODUCT_LABEL, PRESENT_LABEL = f"{NVIDIA}.product", f"{NVIDIA}.present"
DRIVER_LABEL = "nvidia.com/cuda.driver-version.full"
REPLICAS_LABEL, MIG_CONFIG_LABEL = _SPLIT_LABELS = (f"{NVIDIA}.replicas", "nvidia.com/mig.config")
SHARING_LABEL = f"{NVIDIA}.sharing-strategy"
OTHER_VENDORS = "other-vendors"


@dataclass(eq=False)
class WholeCards(Scheme):
    """Whole cards, or parts of cards that a device plugin counts as if they were whole."""

    name: str
    resource: str
    _: KW_ONLY
    memory_label: str = ""
    fake_plugin: str = ""
    layout: str = ""
    profile: str = ""
    most: float = math.inf

    def offer(self, node: Obj) -> Offer:
        memory = objects.labels(node).get(self.memory_label, "")
        return Offer(objects.allocatable(node, self.resource), int(memory) if memory.isdecimal() else 0)

    def ask(self, template: Obj, work: Work, card_memory: int) -> None:
        if work.is_shared:
            raise CannotRun(f"{self.resource} counts whole cards, so Work cannot have share, memory or cores")
        if max(cards_by_container(work).values()) > self.most:
            raise CannotRun(f"with {self.name}, the device plugin gives a container at most {self.most:g}")
        self.ask_for_cards(template, work)

    def holding(self, pod: Obj, node: Obj | None) -> Holding | None:
        count = objects.pod_request(pod, self.resource)
        return Holding(self.resource, count, count) if count else None


WHOLE = WholeCards("whole", NVIDIA, memory_label=MEMORY_LABEL)
AMD = WholeCards("amd", "amd.com/gpu", fake_plugin="amd", profile=OTHER_VENDORS)


def is_unsplit(node: Obj) -> bool:
    """Whether `nvidia.com/gpu` counts the node's cards: no time slicing, no MIG."""
    return all(objects.labels(node).get(key) in (None, "1", "all-disabled") for key in _SPLIT_LABELS)


def installed_cards(node: Obj, scheme: Scheme) -> int:
    """Returns the highest card count among the node's list of cards, capacity, label and instance type."""
    labels, listed = objects.labels(node), scheme.offer(node).cards
    present = objects.capacity(node, scheme.resource) if listed is None else len(listed)
    if scheme.resource != NVIDIA or not is_unsplit(node):
        return present
    labelled = labels.get(COUNT_LABEL, "")
    return max(present, int(labelled) if labelled.isdecimal() else 0, gpus_of(labels.get(INSTANCE_TYPE, "")) or 0)
