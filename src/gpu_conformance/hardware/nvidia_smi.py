"""What `nvidia-smi` says of a node's cards."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from xml.etree import ElementTree

from gpu_conformance.devices import whole
from gpu_conformance.devices.instance_types import NVLINKS
from gpu_conformance.errors import CannotRun
from gpu_conformance.hardware import Broken, Unreadable, ending
from gpu_conformance.hardware.nodes import instance_type
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj

COMMAND = "nvidia-smi nvlink -s; nvidia-smi -q -x"
"""In this order, so that a whole XML document shows that nothing is cut off."""
_ERROR = re.compile(
    r"Failed to initialize NVML|NVIDIA-SMI has failed|No devices were found|Unable to determine the device handle"
    r"|nvidia-smi: (command )?not found"
)
_IS_BAD_IF_SET = {
    *("reset_required", "drain_and_reset_recommended", "pending_retirement", "sram_threshold_exceeded"),
    *("remapped_row_pending", "remapped_row_failure", "channel_repair_pending", "tpc_repair_pending"),
    "unrepairable_memory",
}
_SLOWDOWN = re.compile(r"clocks_(event|throttle)_reason_hw_\w*slowdown")
_LOST = ("gpu requires reset", "gpu is lost", "unknown error", "err!")
_ABSENT = ("N/A", "Not Supported")
_FIRMWARE = {"VBIOS": "vbios_version", "GSP firmware": "gsp_firmware_version"}


@dataclass(frozen=True)
class Smi:
    node: Obj
    answer: ElementTree.Element
    links: tuple[int, ...]
    """How many NVLinks of each card are up. Empty where they are not listed."""
    usual: Mapping[str, Counter[str]] = field(default_factory=dict)
    """For the driver and each firmware: how many like nodes have each version."""
    most_links: int = 0
    """Of any card of a like node."""

    @property
    def name(self) -> str:
        return objects.name(self.node)

    @property
    def cards(self) -> list[ElementTree.Element]:
        return self.answer.findall("gpu")

    @property
    def kind(self) -> str:
        """The node's instance type, or else its cards' product."""
        return instance_type(self.node) or self.answer.findtext("gpu/product_name", "")

    @property
    def driver(self) -> str:
        return self.answer.findtext("driver_version", "")

    @property
    def uuids(self) -> set[str]:
        return {card.findtext("uuid", "") for card in self.cards}

    @property
    def versions(self) -> dict[str, str]:
        firmware = {title: {card.findtext(tag, "N/A") for card in self.cards} for title, tag in _FIRMWARE.items()}
        return {"driver": self.driver} | {title: " and ".join(sorted(each)) for title, each in firmware.items()}

    def disagreements(self) -> list[str]:
        """With the node's capacity and labels. A missing label is none."""
        cards, labels = self.cards, objects.labels(self.node)
        seen = {
            whole.COUNT_LABEL: {str(len(cards))},
            whole.PRODUCT_LABEL: {card.findtext("product_name", "").replace(" ", "-") for card in cards},
            whole.MEMORY_LABEL: {card.findtext("fb_memory_usage/total", "").removesuffix(" MiB") for card in cards},
            whole.DRIVER_LABEL: {self.driver},
        }
        faults = [
            f"has {key}={labels[key]}, and nvidia-smi says {', '.join(sorted(values))}"
            for key, values in seen.items()
            if key in labels and values != {labels[key]}
        ]
        if (capacity := objects.capacity(self.node, whole.NVIDIA)) != len(cards):
            faults.append(f"has a capacity of {capacity}, and nvidia-smi shows {len(cards)} GPUs")
        return faults

    def card_faults(self) -> list[str]:
        """Uncorrected errors since the last reset, whatever waits for a reset or a repair, and slowdowns."""
        return self._by_card({card.get("id", ""): list(_card_faults(card)) for card in self.cards})

    def fabric_faults(self) -> list[str]:
        return self._by_card({card.get("id", ""): list(_fabric_faults(card)) for card in self.cards})

    def link_faults(self) -> list[str]:
        if not (expected := NVLINKS.get(self.kind, self.most_links)):
            raise CannotRun("no node of its kind has NVLink")
        if len(self.links) != len(self.cards):
            raise Unreadable("nvidia-smi nvlink -s", f"it lists {len(self.links)} of {len(self.cards)} GPUs")
        counts = zip(self.cards, self.links, strict=True)
        return self._by_card(
            {card.get("id", ""): [f"{up} of {expected} NVLinks up"] * (up < expected) for card, up in counts}
        )

    def unusual_driver(self) -> list[str]:
        return self._unusual("driver")

    def unusual_firmware(self) -> list[str]:
        """The GSP's comes with the driver, so it counts only where that is the usual one."""
        return self._unusual("VBIOS") + (self._unusual("GSP firmware") if not self.unusual_driver() else [])

    def _unusual(self, title: str) -> list[str]:
        """Where two versions are equally common, neither can be trusted."""
        own, counts = self.versions[title], self.usual[title]
        if " and " in own:
            return [f"has cards with the {title} {own}"]
        others = [(count, version) for version, count in counts.items() if version != own and count >= counts[own]]
        return [
            f"has the {title} {own}, against {version} on {count} of the other {self.kind} nodes"
            for count, version in sorted(others)[-1:]
        ]

    def _by_card(self, faults: Mapping[str, list[str]]) -> list[str]:
        cards = defaultdict(list)
        for card, found in faults.items():
            for fault in dict.fromkeys(found):
                cards[fault].append(card)
        return [
            f"has {fault} on {'every GPU' if len(where) == len(faults) else 'GPU ' + ', '.join(where)}"
            for fault, where in cards.items()
        ]


def read(node: Obj, printed: str) -> Smi:
    """The output of `COMMAND`."""
    before, opening, rest = printed.partition("<nvidia_smi_log>")
    document, closing, _ = rest.partition("</nvidia_smi_log>")
    try:
        answer = ElementTree.fromstring(opening + document + closing)
    except ElementTree.ParseError:
        if _ERROR.search(printed):
            raise Broken(f"cannot run nvidia-smi: {ending(printed)}") from None
        raise Unreadable("nvidia-smi", printed) from None
    cards = answer.findall("gpu")
    is_known = all(card.find(tag) is not None for card in cards for tag in ("uuid", "ecc_errors"))
    if not cards or not is_known or not answer.findtext("driver_version"):
        raise Unreadable("nvidia-smi", printed)
    for card in cards:
        for bulky in card.findall("supported_clocks"):
            card.remove(bulky)
    sections = re.split(r"^GPU \d+: ", before, flags=re.M)[1:]
    return Smi(node, answer, tuple(len(re.findall(r"Link \d+: [1-9][\d.]* GB/s", each)) for each in sections))


def visible_cards(printed: str, *, counts_variable: bool) -> list[str]:
    """The output of `SHOW_CARDS`. Fake GPUs have no runtime that hands out those in NVIDIA_VISIBLE_DEVICES."""
    lines = dict(re.findall(r"^(cards|variable):(.*)$", printed, re.M))
    named = lines.get("cards", "").strip() or lines.get("variable", "") * counts_variable
    return [card for card in re.findall(r"[^\s,]+", named) if card not in ("void", "none")]


def with_peers(found: Mapping[str, Smi]) -> dict[str, Smi]:
    usual: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    links = Counter[str]()
    for smi in found.values():
        links[smi.kind] = max([links[smi.kind], *smi.links])
        for title, version in smi.versions.items():
            usual[smi.kind][title][version] += 1
    return {name: replace(smi, usual=usual[smi.kind], most_links=links[smi.kind]) for name, smi in found.items()}


def _card_faults(card: ElementTree.Element) -> Iterator[str]:
    for each in card.findall("ecc_errors/volatile/*") + card.findall("ecc_errors/volatile/double_bit/total"):
        if ("uncorrectable" in each.tag or each.tag == "total") and re.fullmatch(r"[1-9]\d*", each.text or ""):
            yield f"{each.tag} {each.text}"
    for each in card.iter():
        text = (each.text or "").strip()
        if text.strip("[]").lower() in _LOST:
            yield f"fields that read {text}"
        elif (
            (each.tag in _IS_BAD_IF_SET and text not in ("No", *_ABSENT) and "deprecated" not in text)
            or (each.tag == "gpu_recovery_action" and text not in ("None", *_ABSENT))
            or (text == "Active" and _SLOWDOWN.fullmatch(each.tag))
        ):
            yield f"{each.tag} {text}"


def _fabric_faults(card: ElementTree.Element) -> Iterator[str]:
    state, status = card.findtext("fabric/state", "N/A"), card.findtext("fabric/status", "N/A")
    if state not in _ABSENT and (state, status) != ("Completed", "Success"):
        yield f"a fabric that is {state!r} (status {status})"
    if (health := card.findtext("fabric/health/summary", "N/A")) not in ("Healthy", *_ABSENT):
        yield f"a fabric whose health is {health!r}"
