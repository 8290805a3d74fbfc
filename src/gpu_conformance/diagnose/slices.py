"""The devices that DRA drivers publish, and which of them a request may get."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from gpu_conformance.devices import dra
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

_EQUALITY = re.compile(
    r"""device\.(?:driver|attributes\[(['"])(?P<domain>[^'"]+)\1\]\.(?P<name>\w+))"""
    r"""\s*==\s*(['"])(?P<value>[^'"]*)\4"""
)
_DRIVER = "driver"
Facts = frozenset[tuple[str, str]]
"""A device's driver, and each of its string attributes under its full name."""


@dataclass
class Supply:
    """Device counts by node. Devices that are not tied to one node are under the empty string."""

    total: Counter[str] = field(default_factory=Counter)
    free: Counter[str] = field(default_factory=Counter)


def required_facts(selectors: Iterable[Obj]) -> tuple[Facts, bool]:
    """Returns what a device must have, and whether that is complete. Only CEL equalities joined by `&&` are read."""
    facts, is_all = set(), True
    for expression in (dig(selector, "cel", "expression", default="") for selector in selectors):
        clauses = [""] if re.search(r"[|?(]", expression) else expression.split("&&")
        for match in (_EQUALITY.fullmatch(clause.strip()) for clause in clauses):
            if match:
                facts.add((f"{match['domain']}/{match['name']}" if match["name"] else _DRIVER, match["value"]))
            is_all = is_all and bool(match)
    return frozenset(facts), is_all


class Slices:
    def __init__(self, view: View) -> None:
        claims = view.all(types.RESOURCE_CLAIM)
        taken = {
            tuple(map(result.get, ("driver", "pool", "device"))) for claim in claims for result in dra.allocated(claim)
        }
        self._devices: list[tuple[Facts, str, bool]] = []
        self._supplies: dict[Facts, Supply] = defaultdict(Supply)
        self.gpu_nodes: set[str] = set()
        for spec in (resource_slice.get("spec", {}) for resource_slice in view.all(types.RESOURCE_SLICE)):
            driver, node = spec.get("driver", ""), spec.get("nodeName", "")
            for device in spec.get("devices", ()):
                is_free = (driver, dig(spec, "pool", "name"), device.get("name")) not in taken
                self._devices.append((_facts(driver, device), node, is_free))
                self.gpu_nodes.update([node] if driver == dra.DRIVER else [])

    def supply(self, wanted: Facts) -> Supply:
        if wanted not in self._supplies:
            for facts, node, is_free in self._devices:
                if wanted <= facts:
                    self._supplies[wanted].total[node] += 1
                    self._supplies[wanted].free[node] += is_free
        return self._supplies[wanted]


@functools.lru_cache(maxsize=1)
def slices_of(view: View) -> Slices:
    return Slices(view)


def _facts(driver: str, device: Obj) -> Facts:
    named = {
        key if "/" in key else f"{driver}/{key}": attribute for key, attribute in device.get("attributes", {}).items()
    }
    return frozenset(
        {(_DRIVER, driver), *((key, attribute["string"]) for key, attribute in named.items() if "string" in attribute)}
    )
