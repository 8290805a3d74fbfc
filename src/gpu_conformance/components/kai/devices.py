"""KAI's GPU fractions. A pod asks for one in annotations, and a reservation pod holds the whole card for it."""

import contextlib
import math
from dataclasses import replace

from gpu_conformance.devices.scheme import Holding, Offer, Scheme, Share
from gpu_conformance.devices.whole import NVIDIA, WHOLE
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.work import Work

FRACTION, MEMORY, DEVICES = "gpu-fraction", "gpu-memory", "gpu-fraction-num-devices"
GPU_GROUP = "runai-gpu-group"
RESERVATION = "kai-resource-reservation"
"""The namespace of the reservation pods, and their label `app`."""
_UNLABELLED_MIB = 100


def gpu_groups(pod: Obj) -> list[str]:
    """Returns the shared cards of a pod, under KAI's names for them."""
    return [value for key, value in objects.labels(pod).items() if key.partition("/")[0] == GPU_GROUP]


def is_reservation(pod: Obj) -> bool:
    return objects.labels(pod).get("app") == RESERVATION


class Fractions(Scheme):
    name, resource, has_fractions = "kai-fractions", NVIDIA, True

    def offer(self, node: Obj) -> Offer:
        whole = WHOLE.offer(node)
        return replace(whole, memory=whole.memory // 100 * 100)

    def ask(self, template: Obj, work: Work, card_memory: int) -> None:
        if work.cores is not None:
            raise CannotRun("KAI does not hand out cores, so Work cannot have them")
        limits = self.ask_for_cards(template, work)
        if work.is_shared:
            del limits[self.resource]
            asked = {FRACTION: work.share, MEMORY: work.memory, DEVICES: work.gpus if work.gpus > 1 else None}
            template["metadata"]["annotations"] |= {key: str(size) for key, size in asked.items() if size is not None}

    def holding(self, pod: Obj, node: Obj | None) -> Holding | None:
        if is_reservation(pod) and (whole := WHOLE.holding(pod, node)):
            return replace(whole, is_placeholder=True)
        notes = objects.annotations(pod)
        if FRACTION not in notes and MEMORY not in notes:
            return None
        part, count = self.part(pod, node), objects.pod_request(pod, self.resource)
        gpus = part * (len(gpu_groups(pod)) or _number(notes.get(DEVICES, "1")))
        shares = dict.fromkeys(gpu_groups(pod), Share(part))
        held = gpus if gpus and math.isfinite(gpus) else count
        return Holding(self.resource, count, held, shares, is_estimate=MEMORY in notes)

    def part(self, pod: Obj, node: Obj | None) -> float:
        """Returns the pod's fraction of each card. A request for memory counts only once the node is known."""
        notes = objects.annotations(pod)
        if FRACTION in notes or node is None:
            return _number(notes.get(FRACTION, "0"))
        return _number(notes.get(MEMORY, "0")) / (self.offer(node).memory or _UNLABELLED_MIB)


FRACTIONS = Fractions()


def _number(text: str) -> float:
    with contextlib.suppress(ValueError):
        return float(text)
    return 0
