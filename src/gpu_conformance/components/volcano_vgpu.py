"""Volcano's shared cards. A node offers either these or whole GPUs, depending on its device plugin."""

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.keys import VGPU_NODE
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.cluster.objects import GPU
from gpu_conformance.components.base import differences
from gpu_conformance.fakegpu.duties import VGPU_REGISTER, VGPU_RESOURCES
from gpu_conformance.workloads import podspec
from gpu_conformance.workloads.work import Share, Submission

NUMBER, MEMORY, CORES = VGPU_RESOURCES
ASSIGNED = "volcano.sh/vgpu-ids-new"


def registered(node: Obj) -> dict[str, tuple[int, bool]]:
    """Each card's MiB and health."""
    cards = [each.split(",") for each in objects.annotations(node).get(VGPU_REGISTER, "").split(":") if each]
    return {card: (int(memory), healthy == "true") for card, _, memory, _, healthy, *_ in cards}


def card_memory(node: Obj) -> int:
    return min((memory for memory, _ in registered(node).values()), default=0)


def grants(pod: Obj) -> list[tuple[str, int, int]]:
    """The cards of all its containers, each with the MiB and the percent of cores given."""
    entries = objects.annotations(pod).get(ASSIGNED, "").replace(";", ":").split(":")
    return [(card, int(memory), int(cores)) for card, _, memory, cores in (each.split(",") for each in entries if each)]


def shares(pod: Obj, node: Obj) -> dict[str, Share]:
    cards, held = registered(node), dict[str, Share]()
    for card, memory, cores in grants(pod):
        if card in cards:
            before = held.get(card, Share(0))
            held[card] = Share(before.memory + memory / cards[card][0], before.cores + cores / 100)
    return held


def dress(submission: Submission) -> None:
    """A whole card is one with all its memory."""
    work, limits = submission.work, podspec.main_limits(submission.template)
    if limits.pop(GPU, None):
        share = 1.0 if work.share is None else work.share
        memory = share if isinstance(share, str) else int(share * submission.site.vgpu_memory)
        limits |= {NUMBER: str(work.gpus), MEMORY: str(memory if work.memory is None else work.memory)}
        limits |= {CORES: str(work.cores)} if work.cores else {}


def misstatements(pod: Obj, node: Obj) -> list[str]:
    asked = {key: int(objects.container_request(pod["spec"]["containers"][0], key)) for key in VGPU_RESOURCES}
    if not asked[NUMBER]:
        return differences(ASSIGNED, objects.annotations(pod).get(ASSIGNED), None)
    given = {card: (memory, cores) for card, memory, cores in grants(pod) if card in registered(node)}
    return [
        *differences(VGPU_NODE, objects.annotations(pod).get(VGPU_NODE), objects.name(node)),
        *differences(
            f"the MiB and cores of its node's cards in {ASSIGNED}",
            list(given.values()),
            [(asked[MEMORY], asked[CORES])] * asked[NUMBER],
        ),
    ]
