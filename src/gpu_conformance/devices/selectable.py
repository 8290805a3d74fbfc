"""The schemes that `--devices`, a check's `devices` and `Work.devices` can name."""

from gpu_conformance.devices import mig
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.whole import AMD, NVIDIA, OTHER_VENDORS, WHOLE, WholeCards
from gpu_conformance.errors import BadInput
from gpu_conformance.text import nearest

SHARED = f"{NVIDIA}.shared"
MIG = WholeCards("mig", mig.resource(mig.USUAL), layout="mig", profile="mig")
MIG_SINGLE = WholeCards("mig-single", NVIDIA, layout="mig-single", profile="mig")
TIME_SLICED = WholeCards("time-sliced", NVIDIA, layout="time-sliced", profile="time-sliced")
RENAMED = WholeCards("time-sliced-renamed", SHARED, layout="time-sliced-renamed", profile="time-sliced")
MPS = WholeCards("mps", NVIDIA, layout="mps", profile="time-sliced", most=1)
SELECTABLE: dict[str, Scheme] = {
    each.name: each for each in (WHOLE, MIG, MIG_SINGLE, TIME_SLICED, RENAMED, MPS, DRA, AMD)
}
ASKABLE = SELECTABLE | {f"mig-{name}": WholeCards(f"mig-{name}", mig.resource(name)) for name in mig.PROFILES}
"""Work may also name a MIG profile."""
NAMED = "named"
"""The layout of whole cards under a resource name from the settings."""


def named(name: str, resource: str) -> Scheme:
    return WholeCards(name, resource, layout=NAMED, profile=OTHER_VENDORS)


def find(name: str, among: dict[str, Scheme], asker: str) -> Scheme:
    if name not in among:
        raise BadInput(f"{asker}: unknown devices {name!r}; {nearest(name, among)}")
    return among[name]
