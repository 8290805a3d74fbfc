"""What a check declares, and the catalogue of those in `suites/`."""

import functools
import importlib.util
import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.component import Component
from gpu_conformance.adapter.registry import adapters, charts
from gpu_conformance.adapter.scheduling import Sharing
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.selectable import SELECTABLE, find
from gpu_conformance.errors import BadInput
from gpu_conformance.jobkinds import known
from gpu_conformance.layout import DATA
from gpu_conformance.model.features import WITH_STOCK_SCHEDULER, Ability, Feature
from gpu_conformance.model.results import Level
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.profiles import AUTOSCALING, CUSTOM, EXPLORE, OF_SUBJECT, OF_WHOLE_CARDS, PROFILES
from gpu_conformance.settings import STOCK
from gpu_conformance.text import nearest

Need = Feature | Ability
SUITES = DATA / "suites"
BY_MEMORY = "memory"
REGRESSIONS = "regressions"
_SITE_FIXTURES = ("site_job", "guaranteed_queue", "guaranteed_queues", "limited_queue", "lenders")
MEASURING_FIXTURES = ("measured_queue", "rival_queues")
"""Only `qualify` runs the checks that take these."""
AGENTS_AS_GIVEN = "agents_as_given"
_ACRONYMS = (
    "GPU",
    "GPUs",
    "CPU",
    "CUDA",
    "DCGM",
    "DRA",
    "ECC",
    "EFA",
    "MIG",
    "NCCL",
    "NVLink",
    "NVLinks",
    "Xid",
    "NUMA",
    "PCIe",
)


@dataclass(frozen=True, kw_only=True)
class Check:
    id: str
    level: Level
    requirement: str
    subject: str
    components: tuple[str, ...]
    features: frozenset[Feature]
    abilities: frozenset[Ability]
    submits: bool
    """Whether the check creates workloads."""
    with_components: tuple[str, ...]
    hardware_only: bool
    """The check looks only at the nodes, so with fake GPUs it observes only the suite's own fakes."""
    runs_if_install_fails: bool
    supports: str
    is_benchmark: bool
    profile: str
    also_by_memory: bool
    """Whether the check has a second case, which requests each share of a GPU as memory."""
    configurations: tuple[str, ...] = ()
    """If set, the check runs only in these configurations."""
    site: str = ""
    """The site fixture that the check takes, if it tests the user's site."""
    agents: str = ""
    """The fixture through which the check gets real node agents, if it does."""
    devices: str = ""
    """If set, the check runs only with this device scheme."""
    kinds: tuple[str, ...] = ()
    """The check has one case for each of these job kinds."""
    controllers: tuple[str, ...] = ()
    probes: bool = False
    """Whether its pods run on every idle node, and not only on the pool."""
    title: str = ""
    source: str = ""
    """The URL of the document that states the requirement."""
    prefers_real_nodes: bool = False
    group: str = CUSTOM
    """The check's folder under `suites/`: `conformance`, `components` or `regressions`."""

    @property
    def is_built_in(self) -> bool:
        return self.group != CUSTOM

    @property
    def cases(self) -> list[tuple[str, str]]:
        """The `forms` that `--profile all` runs with no other option."""
        return [] if self.site or self.configurations or self.profile == EXPLORE else self.forms

    @property
    def forms(self) -> list[tuple[str, str]]:
        """The component and the form of each case. A form is a job kind, `BY_MEMORY`, or the empty string."""
        if self.kinds:
            return [(name, kind) for name in self.components for kind in self.kinds]
        sharers = [name for name in self.components if self.also_by_memory and _has_fractions(adapters()[name])]
        return [*((name, "") for name in self.components), *((name, BY_MEMORY) for name in sharers)]

    def controllers_of(self, component: str, form: str) -> frozenset[str]:
        of_kind = known.KINDS[form].controller if form in self.kinds else ""
        return registry.with_prerequisites({*self.controllers, component, of_kind})

    def runs_on_all_device_schemes(self, component: str) -> bool:
        """Whether the check is meaningful with devices other than whole NVIDIA GPUs."""
        looks_at_nvidia = self.hardware_only or {Ability.REAL_KUBELET, Ability.STAND_IN_NODES} & self.abilities
        has_common_nodes = adapters()[component].pool == COMMON_POOL
        has_its_own = self.devices or any(self.profile == scheme.profile for scheme in SELECTABLE.values())
        has_its_own = bool(
            has_its_own
            or self.agents
            or self.kinds
            or self.controllers
            or self.profile in (*OF_WHOLE_CARDS, AUTOSCALING)
        )
        is_general = self.submits and not has_its_own and not self.features & {Feature.SHARING, Feature.DOMAINS}
        return is_general and has_common_nodes and not looks_at_nvidia

    @property
    def runs_alone(self) -> bool:
        """Whether the check looks at all nodes, or could disturb another worker's case on a shared cluster."""
        # Without a restart or Helm, a built-in check affects only the component under test. But a change to any node
        # wakes work that waits for a topology, so another case could hide a missed wake-up.
        is_confined = self.is_built_in and not self.features & {Feature.CHART, Feature.TOPOLOGY, Feature.DOMAINS}
        disturbs = Ability.RESTART in self.abilities or (Ability.OWN_CLUSTER in self.abilities and not is_confined)
        return (
            disturbs or not self.submits or self.probes or bool(self.site or self.agents) or self.profile == AUTOSCALING
        )

    def counts(self, abilities: frozenset[Ability]) -> bool:
        """Whether the check counts towards the verdict, on a target with these abilities."""
        if self.group == REGRESSIONS or self.is_benchmark or self.profile == EXPLORE:
            return False
        return self.abilities <= abilities and not (self.hardware_only and Ability.REAL_GPUS not in abilities)


def declare(
    function: Callable[..., Any],
    id: str,
    *,
    level: Level = "MUST",
    needs: Need | Iterable[Need] = (),
    components: str | Iterable[str] | None = None,
    with_components: str | Iterable[str] = (),
    hardware_only: bool = False,
    runs_if_install_fails: bool = False,
    supports: str = "",
    profile: str = "",
    also_by_memory: bool = False,
    configurations: str | Iterable[str] = (),
    devices: str = "",
    kinds: str | Iterable[str] = (),
    source: str = "",
    prefers_real_nodes: bool = False,
    has_site: bool = False,
    **unknown: Any,
) -> Check:
    """Builds a check from a test function and the arguments of its `check` marker. `has_site` is about the run."""
    needs, configurations, kinds = _as_tuple(needs), _as_tuple(configurations), _as_tuple(kinds)
    if error := _marker_error(function, id, level, profile, needs, configurations, unknown):
        raise BadInput(f"{function.__name__}: {error}")
    file, fixtures = Path(inspect.getfile(function)), set(inspect.signature(function).parameters)
    is_built_in = SUITES in file.parents

    # The fixtures and the device scheme imply more than the marker lists.
    features = {need for need in needs if isinstance(need, Feature)}
    abilities = {need for need in needs if isinstance(need, Ability)}
    features |= {Feature.SITE} if has_site and "site" in fixtures else set()
    site = next(
        (
            name
            for name in (*_SITE_FIXTURES, *MEASURING_FIXTURES, "site")
            if name in fixtures and Feature.SITE in features
        ),
        "",
    )
    abilities |= {Ability.OWN_CLUSTER, Ability.FAKE_NODES} if site else set()
    probes = "probes" in fixtures and hardware_only
    submits = bool({"scheduler", "volumes"} & fixtures or site or probes)
    if submits and not features & WITH_STOCK_SCHEDULER:
        features.add(Feature.SCHEDULING)
    if devices:
        profile = profile or find(devices, SELECTABLE, function.__name__).profile
        abilities.add(Ability.FAKE_NODES)
    others = _known_components(with_components)
    if "foreign_jobs" in fixtures and not is_built_in:  # the fixture may install either controller
        others += ("jobset", "mpi-operator")
    if "autoscaler" in fixtures:
        others += tuple(name for name, kind in adapters().items() if Feature.AUTOSCALING in kind.features)[:1]
        abilities |= {Ability.OWN_CLUSTER, Ability.FAKE_NODES}
    if agents := next((name for name in ("agents", AGENTS_AS_GIVEN) if name in fixtures), ""):
        others += tuple(name for own, kind in registry.real_agents().items() for name in (kind.provider, own))
        abilities |= {Ability.OWN_CLUSTER, Ability.FAKE_NODES}

    tested = _tested_components(
        components, features, configurations, needs_common_pool=bool(devices) or "autoscaler" in fixtures
    )
    if devices == DRA.name and STOCK in tested and file.parents[1] == SUITES / "conformance":
        tested += registry.dra_drivers()
    controllers_of_kinds = {known.find(kind, function.__name__).controller for kind in kinds}
    if Feature.JOBS in features and kinds:  # a job controller has one kind, so the kinds choose the components
        tested, kinds = [name for name in tested if name in controllers_of_kinds], ()
    return Check(
        id=id,
        level=level,
        title=_title_of(function.__name__),
        requirement=" ".join(inspect.cleandoc(function.__doc__ or "").partition("\n\n")[0].split()),
        source=source,
        group=file.parents[1].name if is_built_in else CUSTOM,
        subject=file.parent.name,
        profile=profile or (OF_SUBJECT[file.parent.name] if is_built_in else CUSTOM),
        supports=supports,
        components=tuple(tested),
        with_components=tuple(name for name in others if name not in registry.controllers()),
        controllers=tuple(name for name in others if name in registry.controllers()),
        features=frozenset(features),
        abilities=frozenset(abilities),
        submits=submits,
        probes=probes,
        site=site,
        agents=agents,
        hardware_only=hardware_only,
        runs_if_install_fails=runs_if_install_fails,
        prefers_real_nodes=prefers_real_nodes,
        also_by_memory=also_by_memory,
        configurations=configurations,
        devices=devices,
        kinds=kinds,
        is_benchmark=any(mark.name == "scale" for mark in getattr(function, "pytestmark", ())),
    )


def _marker_error(
    function: Any, id: str, level: str, profile: str, needs: Iterable[Any], configurations: Iterable[str], unknown: Any
) -> str:
    if not re.fullmatch(r"[A-Z][A-Z0-9]*(-[A-Z0-9]+)+", id) or level not in ("MUST", "SHOULD") or not function.__doc__:
        return "a check needs an ID like GANG-002, the level MUST or SHOULD, and a docstring"
    if unknown:
        return f"the marker `check` has no argument {next(iter(unknown))!r}"
    if profile and profile not in PROFILES:
        return f"unknown profile {profile!r}; {nearest(profile, PROFILES)}"
    if wrong := [need for need in needs if not isinstance(need, Need)]:
        return f"`needs` takes members of Feature and Ability, not {wrong[0]!r}"
    if wrong := [name for name in configurations if name not in registry.configurations()]:
        return f"unknown configuration {wrong[0]!r}; {nearest(wrong[0], registry.configurations())}"
    return ""


def _tested_components(
    named: str | Iterable[str] | None,
    features: set[Feature],
    configurations: tuple[str, ...],
    *,
    needs_common_pool: bool,
) -> list[str]:
    usual = [name for name, kind in adapters().items() if kind.features & WITH_STOCK_SCHEDULER <= features]
    named = _known_components(usual if named is None else named)
    names = [name for name, adapter in adapters().items() if name in named and features <= adapter.features]
    if wanted := set(configurations):
        names = [name for name in names if name in charts() and wanted & set(charts()[name].configurations())]
    return [name for name in names if not needs_common_pool or adapters()[name].pool == COMMON_POOL]


def _title_of(function: str) -> str:
    spellings = {acronym.lower(): acronym for acronym in _ACRONYMS}
    title = " ".join(spellings.get(word, word) for word in function.removeprefix("test_").split("_"))
    return title[:1].upper() + title[1:]


def _has_fractions(adapter: type[Component]) -> bool:
    return issubclass(adapter, Sharing) and adapter.sharing.has_fractions


def _as_tuple(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _known_components(given: str | Iterable[str]) -> tuple[str, ...]:
    for name in (names := _as_tuple(given)):
        if name not in adapters():
            raise BadInput(f"a check names the unknown component {name!r}; {nearest(name, adapters())}")
    return names


@functools.cache
def catalogue() -> tuple[Check, ...]:
    """Returns every built-in check, whether or not the run has selected it."""
    checks = []
    for path in sorted(SUITES.rglob("test_*.py")):
        spec = importlib.util.spec_from_file_location(f"gpu_conformance_catalogue_{path.stem}", path)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        for function in filter(inspect.isfunction, vars(module).values()):
            marks = [mark for mark in getattr(function, "pytestmark", ()) if mark.name == "check"]
            checks += [declare(function, *mark.args, **mark.kwargs) for mark in marks]
    return tuple(sorted(checks, key=lambda check: (check.subject, check.id)))
