"""A described node, which is the only form in which gpu-operator's must-gather holds the nodes."""

import re

from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.diagnose.readers.outline import Entry
from gpu_conformance.kube.kinds import NODE, Obj

_REGISTERS = re.compile(r"\s([\w.]{1,60}/node-[\w-]{1,40}-register):")
_LABEL = re.compile(r"^[ \t]{0,40}([a-z0-9.-]{1,253}/[\w.-]{1,63})=([\w.-]{0,63})[ \t]*$", re.M)


def described_node(tree: Entry, text: str, name: str, damage: list[str]) -> Obj | None:
    labels = tree["Labels"].labels() or dict(_LABEL.findall(text))
    amounts = {title.lower(): _amounts(tree[title]) for title in ("Capacity", "Allocatable")}
    if not any(amounts.values()) and not tree["Roles"] and not any(key.startswith("nvidia.com/") for key in labels):
        return None
    name = name or labels.get("kubernetes.io/hostname", "(unnamed)")
    if lacking := [title for title in ("Capacity", "Allocatable") if not amounts[title.lower()]]:
        damage.append(f"the description of node {name} lacks {' and '.join(lacking)}")
    rows = [line.split() for line in tree["Conditions"].lines()]
    conditions = [{"type": row[0], "status": row[1]} for row in rows if row[1:2] in (["True"], ["False"], ["Unknown"])]
    return NODE.new(
        name,
        labels=labels,
        # Long values are cut short here, so only the fact that the node registers its cards is kept.
        annotations=dict.fromkeys(_REGISTERS.findall(text), ""),
        spec={
            "taints": [_taint(line) for line in tree["Taints"].lines()],
            "unschedulable": tree["Unschedulable"].value == "true",
        },
        status=amounts | {"conditions": conditions},
    )


def _amounts(entry: Entry) -> dict[str, str]:
    """Empty, where the list was cut before the place of the GPUs."""
    pairs = entry.pairs()
    return pairs if any(key >= NVIDIA for key in pairs) else {}


def _taint(line: str) -> Obj:
    pair, _, effect = line.rpartition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}
