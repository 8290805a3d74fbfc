"""Parses the output of `nvidia-smi`, and finds errors in a node's cards."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from xml.etree import ElementTree

from gpu_conformance.devices import whole
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.instance_types import NVLINKS
from gpu_conformance.rules.hardware import Broken, Unreadable, card_health, ending
from gpu_conformance.rules.hardware.nodes import instance_type

COMMAND = "grep -Hs . /sys/bus/pci/devices/*/numa_node; nvidia-smi nvlink -s; nvidia-smi -q -x"
"""The XML comes last, so that a complete document shows that no output was cut off."""
_ERROR = re.compile(
    r"Failed to initialize NVML|NVIDIA-SMI has failed|No devices were found|Unable to determine the device handle"
    r"|nvidia-smi: (command )?not found"
)
_PCIE, _NUMA, _LINK = "PCIe link", "NUMA layout", "pci/pci_gpu_link_info"
_WIDTH, _MOST_WIDTH = "link_widths/current_link_width", "link_widths/max_link_width"
_FIRMWARE = {"VBIOS": "vbios_version", "GSP firmware": "gsp_firmware_version"}


@dataclass(frozen=True)
class Smi:
    node: Obj
    xml: str
    links: tuple[int, ...]  # how many NVLinks of each card are up; empty if they are not listed
    usual: Mapping[str, Counter[str]] = field(default_factory=dict)
    """How many nodes of this kind have each version of the driver, and of each firmware."""
    most_links: int = 0  # on any card of a node of this kind
    numa: tuple[str, ...] = ()  # the NUMA node of each card, if the kernel shows it
    claimed: int = 0  # the cards that the node hands out through DRA

    @cached_property
    def answer(self) -> ElementTree.Element:
        return ElementTree.fromstring(self.xml)

    @property
    def cards(self) -> list[ElementTree.Element]:
        return self.answer.findall("gpu")

    @property
    def kind(self) -> str:
        return instance_type(self.node) or self.answer.findtext("gpu/product_name", "").replace(" ", "-")

    @property
    def readings(self) -> dict[str, str]:
        """The values by which nodes of one kind are compared."""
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
        found = firmware | {_PCIE: set(map(_pcie_link, self.cards)), _NUMA: {",".join(self.numa)}}
        joined = {title: " and ".join(sorted(values)) for title, values in found.items()}
        return {"driver": self.driver} | {title: text for title, text in joined.items() if text}

    @property
    def has_mig(self) -> bool:
        return any(card.findtext("mig_mode/current_mig") == "Enabled" for card in self.cards)

    def disagreements(self) -> list[str]:
        """Compares the cards with the node's capacity and labels. A missing label is not a mismatch."""
        cards, labels = self.cards, objects.labels(self.node)
        seen = {
            whole.COUNT_LABEL: {str(len(cards))},
            whole.PRODUCT_LABEL: {card.findtext("product_name", "").replace(" ", "-") for card in cards},
            whole.MEMORY_LABEL: {card.findtext("fb_memory_usage/total", "").removesuffix(" MiB") for card in cards},
            whole.DRIVER_LABEL: {self.driver},
        }
        if self.has_mig:  # the other labels, and the capacity, describe its instances
            seen = {whole.DRIVER_LABEL: seen[whole.DRIVER_LABEL]}
        errors = [
            f"has {key}={labels[key]}, and nvidia-smi says {', '.join(sorted(values))}"
            for key, values in seen.items()
            if key in labels and values != {labels[key]}
        ]
        capacity = self.claimed or objects.capacity(self.node, whole.NVIDIA)
        if capacity != len(cards) and not self.has_mig:
            errors.append(f"has a capacity of {capacity}, and nvidia-smi shows {len(cards)} GPUs")
        return errors

    def card_errors(self) -> list[str]:
        return self._by_card(map(_card_errors, self.cards))

    def fabric_errors(self) -> list[str]:
        return self._by_card(map(_fabric_errors, self.cards))

    def link_errors(self) -> list[str]:
        if self.has_mig:
            raise CannotRun("MIG turns NVLink off")
        if not (expected := NVLINKS.get(self.kind, self.most_links)):
            raise CannotRun("no node of its kind has NVLink")
        if len(self.links) != len(self.cards):
            raise Unreadable("nvidia-smi nvlink -s", f"it lists {len(self.links)} of {len(self.cards)} GPUs")
        return self._by_card([f"{up} of {expected} NVLinks up"] if up < expected else [] for up in self.links)

    def pcie_errors(self) -> list[str]:
        """Many g instances give a card half its lanes, so only an NVSwitch type must have them all."""
        if _PCIE not in self.versions:
            raise CannotRun("nvidia-smi does not show its PCIe links")
        if self.kind not in NVLINKS:
            return self._unusual(_PCIE)
        errors = self._by_card(map(_narrow_link, self.cards))
        has_peers = self.usual.get(_PCIE, Counter()).total() > 1
        return errors or (self._unusual(_PCIE) if has_peers or " and " in self.versions[_PCIE] else [])

    def unusual_numa_layout(self) -> list[str]:
        if not self.numa:
            raise CannotRun("its kernel does not show its cards' NUMA nodes")
        layouts = self.usual.get(_NUMA, Counter())  # a lost card is another check's failure
        alike = Counter({text: count for text, count in layouts.items() if len(text.split(",")) == len(self.numa)})
        return replace(self, usual={_NUMA: alike})._unusual(_NUMA)

    def persistence_errors(self) -> list[str]:
        modes = [card.findtext("persistence_mode") for card in self.cards]
        if not {*modes} <= {"Enabled", "Disabled"}:
            raise CannotRun("nvidia-smi does not show its persistence mode")
        return self._by_card(["persistence mode off"] if mode == "Disabled" else [] for mode in modes)

    def unusual_driver(self) -> list[str]:
        return self._unusual("driver")

    def unusual_firmware(self) -> list[str]:
        """The GSP firmware comes with the driver, so it is compared only if the node has the usual driver."""
        vbios = self._unusual("VBIOS")
        has_usual_driver = not _others_as_common(self.driver, self.usual.get("driver", Counter()))
        has_peers = self.usual.get("GSP firmware", Counter()).total() > 1
        return vbios + self._unusual("GSP firmware") if has_usual_driver and has_peers else vbios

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

    def _by_card(self, per_card: Iterable[Iterable[str]]) -> list[str]:
        errors = {card.get("id", ""): found for card, found in zip(self.cards, per_card, strict=True)}
        cards = defaultdict(list)
        for card, found in errors.items():
            for error in dict.fromkeys(found):
                cards[error].append(card)
        return [
            f"has {error} on {'every GPU' if len(where) == len(errors) else 'GPU ' + ', '.join(where)}"
            for error, where in cards.items()
        ]


def read(node: Obj, printed: str, claimed: int = 0) -> Smi:
    """Parses the output of `COMMAND`."""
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
    places = dict(re.findall(r"devices/\w+:([\w:.]+)/numa_node:(-?\d+)", before))
    numa = tuple(places.get(card.get("id", "").lower().partition(":")[2], "") for card in cards)
    xml = ElementTree.tostring(answer, encoding="unicode")
    return Smi(node, xml, links, numa=numa if all(numa) else (), claimed=claimed)


def visible_cards(printed: str, *, counts_variable: bool) -> list[str]:
    """Parses the output of `SHOW_CARDS`. Fake GPUs have no runtime that mounts the NVIDIA_VISIBLE_DEVICES."""
    lines = dict(re.findall(r"^(cards|variable):(.*)$", printed, re.M))
    named = lines.get("cards", "").strip() or (lines.get("variable", "") if counts_variable else "")
    return [card for card in re.findall(r"[^\s,]+", named) if card not in ("void", "none")]


def mounted_cards(printed: str) -> list[str]:
    """Like `visible_cards`, for a probe that passes if there are none. So output that is cut short must not count."""
    if not re.search(r"^cards:.*\n", printed, re.M):
        raise Unreadable("nvidia-smi -L", printed)
    return visible_cards(printed, counts_variable=False)


def labelled_readings(node: Obj) -> dict[str, str]:
    """Returns what the labels say about a node that was never probed."""
    labels = objects.labels(node)
    kind = instance_type(node) or labels.get(whole.PRODUCT_LABEL, "")
    return {"kind": kind} | ({"driver": labels[whole.DRIVER_LABEL]} if whole.DRIVER_LABEL in labels else {})


def with_peers(
    found: Mapping[str, Smi], others: Mapping[str, Mapping[str, str]] | None = None
) -> tuple[dict[str, Smi], list[str]]:
    """Also returns the outliers among `others`, which holds the readings of nodes that were not probed now."""
    usual: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    links = Counter[str]()
    others = others or {}
    for readings in (*(smi.readings for smi in found.values()), *others.values()):
        count = readings.get("NVLinks", "")
        links[readings["kind"]] = max(links[readings["kind"]], int(count) if count.isdecimal() else 0)
        for title in readings.keys() & {"driver", *_FIRMWARE, _PCIE, _NUMA}:
            usual[readings["kind"]][title][readings[title]] += 1

    def is_outlier(readings: Mapping[str, str]) -> bool:
        counts = usual[readings["kind"]]
        titles, most_links = counts.keys() & readings.keys(), str(links[readings["kind"]])
        is_outnumbered = any(counts[title][readings[title]] < max(counts[title].values()) for title in titles)
        return is_outnumbered or readings.get("NVLinks", most_links) != most_links

    compared = {name: replace(smi, usual=usual[smi.kind], most_links=links[smi.kind]) for name, smi in found.items()}
    return compared, [name for name, readings in others.items() if is_outlier(readings)]


def _others_as_common(own: str, counts: Counter[str]) -> list[tuple[int, str]]:
    return sorted((count, version) for version, count in counts.items() if version != own and count >= counts[own])


def _pcie_link(card: ElementTree.Element) -> str:
    """An idle card slows its link down, so the generation is the highest that the card and its slot agree on."""
    generation, width = (card.findtext(f"{_LINK}/{tag}", "") for tag in ("pcie_gen/max_link_gen", _WIDTH))
    return f"gen {generation} x{width[:-1]}" if generation.isdecimal() and width.endswith("x") else ""


def _narrow_link(card: ElementTree.Element) -> list[str]:
    width, most = (card.findtext(f"{_LINK}/{tag}", "").removesuffix("x") for tag in (_WIDTH, _MOST_WIDTH))
    return [f"{width} of {most} PCIe lanes"] if width != most and most.isdecimal() else []


def _card_errors(part: ElementTree.Element, section: str = "") -> Iterator[str]:
    for child in part:
        if len(child):
            yield from _card_errors(child, card_health.section_under(section, child.tag))
        elif fault := card_health.fault_in(section, child.tag, (child.text or "").strip()):
            yield fault.reading


def _fabric_errors(card: ElementTree.Element) -> Iterator[str]:
    state, status = card.findtext("fabric/state", "N/A"), card.findtext("fabric/status", "N/A")
    if card_health.is_fabric_incomplete(state, status):
        yield f"a fabric that is {state!r} (status {status})"
    if card_health.is_fabric_unhealthy(health := card.findtext("fabric/health/summary", "N/A")):
        yield f"a fabric whose health is {health!r}"
