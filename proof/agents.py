"""Sabotages of the real node agents."""

import re
from dataclasses import replace

from gpu_conformance.fakenode.inventory import HARDWARE, parse
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import NODE, Obj
from proof.sabotage import Scene, altering, sabotage

_FATAL_XID = 79


@sabotage("the plugin misses a card")
def card_missed(scene: Scene) -> None:
    def hide_a_card() -> None:
        for node in scene.run.pool.nodes:
            hardware = scene.run.pool.hardware(node)
            fewer = hardware.with_cards(len(hardware.cards) - 1)
            scene.api.patch(NODE.new(node), {"metadata": {"annotations": {HARDWARE: fewer.to_json()}}})

    scene.on_step("^eventually the agents' old pods have gone", hide_a_card)


@sabotage("every container is given the same device")
def same_device(scene: Scene) -> None:
    first: list[str] = []

    def alter(log: str) -> str:
        first.extend(re.findall(r"^variable: ([^,\n]*)", log, re.M))
        return re.sub(r"^variable: .*", lambda _: f"variable: {first[0]}", log, flags=re.M)

    scene.on_read(alter)


@altering(NODE.name, what="a harmless Xid is taken for a fatal one")
def every_xid_fatal(change: Obj) -> None:
    if text := objects.annotations(change).get(HARDWARE):
        hardware = parse(text)
        xids = tuple((card, _FATAL_XID) for card, _ in hardware.xids)
        change["metadata"]["annotations"][HARDWARE] = replace(hardware, xids=xids).to_json()
