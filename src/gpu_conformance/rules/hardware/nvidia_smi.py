"""What `nvidia-smi` says of a node's cards."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from xml.etree import ElementTree

from gpu_conformance.devices import whole
from gpu_conformance.devices.instance_types import NVLINKS
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.rules.hardware import Broken, Unreadable, card_health, ending
from gpu_conformance.rules.hardware.nodes import instance_type

COMMAND = "nvidia-smi nvlink -s; nvidia-smi -q -x"
"""In this order, so that a whole XML document shows that nothing is cut off."""
_ERROR = re.compile(
    r"Failed to initialize NVML|NVIDIA-SMI has failed|No devices were found|Unable to determine the device handle"
    r"|nvidia-smi: (command )?not found"
)
_FIRMWARE = {"VBIOS": "vbios_version", "GSP firmware": "gsp_firmware_version"}


@dataclass(frozen=True)
class Smi:
    node: Obj
    xml: str
    links: tuple[int, ...]
    """How many NVLinks of each card are up. Empty where they are not listed."""
    usual: Mapping[str, Counter[str]] = field(default_factory=dict)
    """For the driver and each firmware: how many like nodes have each version."""
    most_links: int = 0
    """Of any card of a like node."""

    @cached_property
    def answer(self) -> ElementTree.Element:
        return ElementTree.fromstring(self.xml)

    @property
    def name(self) -> str:
        return objects.name(self.node)

    @property
    def cards(self) -> list[ElementTree.Element]:
        return self.answer.findall("gpu")

    @property
    def kind(self) -> str:
        """The node's instance type, or else its cards' product."""
        return instance_type(self.node) or self.answer.findtext("gpu/product_name", "").replace(" ", "-")

    @property
    def readings(self) -> dict[str, str]:
        """All that like nodes are compared by."""
        return {"kind": self.kind, "NVLinks": str(max(self.links, default=0))} | self.versions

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
        vbios = self._unusual("VBIOS")
        has_usual_driver = not _others_as_common(self.driver, self.usual.get("driver", Counter()))
        return vbios + (
            self._unusual("GSP firmware")
            if has_usual_driver and self.usual.get("GSP firmware", Counter()).total() > 1
            else []
        )

    def _unusual(self, title: str) -> list[str]:
        """Where two versions are equally common, neither can be trusted."""
        own, counts = self.versions[title], self.usual.get(title, Counter())
        if " and " in own:
            return [f"has cards with the {title} {own}"]
        if counts.total() < 2:
            raise CannotRun(f"no like node has a known {title} to compare with")
        return [
            f"has the {title} {own}, against {version} on {count} of the other {self.kind} nodes"
            for count, version in _others_as_common(own, counts)[-1:]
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
    if (declared := answer.findtext("attached_gpus", str(len(cards))).strip()) != str(len(cards)):
        raise Unreadable("nvidia-smi", f"it declares {declared} GPUs, and holds {len(cards)}")
    for card in cards:
        for bulky in card.findall("supported_clocks"):
            card.remove(bulky)
    sections = re.split(r"^GPU \d+: ", before, flags=re.M)[1:]
    links = tuple(len(re.findall(r"Link \d+: [1-9][\d.]* GB/s", section)) for section in sections)
    return Smi(node, ElementTree.tostring(answer, encoding="unicode"), links)


def visible_cards(printed: str, *, counts_variable: bool) -> list[str]:
    """The output of `SHOW_CARDS`. Fake GPUs have no runtime that hands out those in NVIDIA_VISIBLE_DEVICES."""
    lines = dict(re.findall(r"^(cards|variable):(.*)$", printed, re.M))
    named = lines.get("cards", "").strip() or lines.get("variable", "") * counts_variable
    return [card for card in re.findall(r"[^\s,]+", named) if card not in ("void", "none")]


def labelled_readings(node: Obj) -> dict[str, str]:
    """What is known of a node that was never probed."""
    labels = objects.labels(node)
    kind = instance_type(node) or labels.get(whole.PRODUCT_LABEL, "")
    return {"kind": kind} | ({"driver": labels[whole.DRIVER_LABEL]} if whole.DRIVER_LABEL in labels else {})


def with_peers(
    found: Mapping[str, Smi], others: Mapping[str, Mapping[str, str]] | None = None
) -> tuple[dict[str, Smi], list[str]]:
    """`others` has the readings of nodes that were not probed now. Also returns those of them that stand out."""
    usual: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    links = Counter[str]()
    others = others or {}
    for readings in (*(smi.readings for smi in found.values()), *others.values()):
        count = readings.get("NVLinks", "")
        links[readings["kind"]] = max(links[readings["kind"]], int(count) if count.isdecimal() else 0)
        for title in readings.keys() & {"driver", *_FIRMWARE}:
            usual[readings["kind"]][title][readings[title]] += 1

    def stands_out(readings: Mapping[str, str]) -> bool:
        counts = usual[readings["kind"]]
        is_outnumbered = any(
            counts[title][readings[title]] < max(counts[title].values()) for title in counts if title in readings
        )
        return is_outnumbered or readings.get("NVLinks", str(links[readings["kind"]])) != str(links[readings["kind"]])

    compared = {name: replace(smi, usual=usual[smi.kind], most_links=links[smi.kind]) for name, smi in found.items()}
    return compared, [name for name, readings in others.items() if stands_out(readings)]


def _others_as_common(own: str, counts: Counter[str]) -> list[tuple[int, str]]:
    return sorted((count, version) for version, count in counts.items() if version != own and count >= counts[own])


def _card_faults(part: ElementTree.Element, section: str = "") -> Iterator[str]:
    for child in part:
        if len(child):
            yield from _card_faults(child, card_health.section_under(section, child.tag))
        elif fault := card_health.fault_in(section, child.tag, (child.text or "").strip()):
            yield fault.reading


def _fabric_faults(card: ElementTree.Element) -> Iterator[str]:
    state, status = card.findtext("fabric/state", "N/A"), card.findtext("fabric/status", "N/A")
    if card_health.is_fabric_incomplete(state, status):
        yield f"a fabric that is {state!r} (status {status})"
    if card_health.is_fabric_unhealthy(health := card.findtext("fabric/health/summary", "N/A")):
        yield f"a fabric whose health is {health!r}"
