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
from gpu_conformance.devices.selectable import SELECTABLE, find
from gpu_conformance.errors import BadInput
from gpu_conformance.jobkinds import known
from gpu_conformance.layout import DATA
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.results import Level
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.profiles import CUSTOM, EXPLORE, OF_SUBJECT, OF_WHOLE_CARDS, PROFILES
from gpu_conformance.text import nearest

Need = Feature | Ability
SUITES = DATA / "suites"
BY_MEMORY = "memory"
REGRESSIONS = "regressions"
SITE_FIXTURES = ("site_job", "guaranteed_queue", "guaranteed_queues", "limited_queue", "lenders", "site")


_SPELLINGS = {
    spelling.lower(): spelling
    for spelling in (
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
    )
}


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
    """Whether it creates work."""
    with_components: tuple[str, ...]
    """Other components that must be in the stack."""
    hardware_only: bool
    """It looks at the nodes alone, so with fake GPUs it observes only our own fakes."""
    runs_if_install_fails: bool
    """It runs even where the component did not come up, to say why."""
    supports: str
    is_benchmark: bool
    profile: str
    also_by_memory: bool
    """Whether it has a second case, in which each share is asked for as memory."""
    configurations: tuple[str, ...] = ()
    """The only ones in which it runs, if it is about an optional feature."""
    site: str = ""
    """Which of `SITE_FIXTURES` it takes, if it is about the user's site."""
    devices: str = ""
    """The only scheme that it runs with, if it is written for one."""
    kinds: tuple[str, ...] = ()
    """The job kinds, of each of which it has a case."""
    controllers: tuple[str, ...] = ()
    """The job controllers that all its cases need."""
    probes: bool = False
    """Whether its pods go through all idle nodes, and not to the pool."""
    title: str = ""
    """The name of its function, in words."""
    source: str = ""
    """The URL of the document that states the requirement."""
    prefers_real_nodes: bool = False
    group: str = CUSTOM
    """Its folder under `suites/`: `conformance`, `components` or `regressions`."""

    @property
    def is_built_in(self) -> bool:
        return self.group != CUSTOM

    @property
    def cases(self) -> list[tuple[str, str]]:
        """Each one's component, and its form: a job kind, `BY_MEMORY`, or the empty string."""
        return (
            [] if self.site or self.configurations or self.profile == EXPLORE else self.forms
        )  # `--profile all` alone has none of those

    @property
    def forms(self) -> list[tuple[str, str]]:
        if self.kinds:
            return [(name, kind) for name in self.components for kind in self.kinds]
        sharers = [name for name in self.components if self.also_by_memory and _has_fractions(adapters()[name])]
        return [*((name, "") for name in self.components), *((name, BY_MEMORY) for name in sharers)]

    def controllers_of(self, component: str, form: str) -> frozenset[str]:
        of_kind = known.KINDS[form].controller if form in self.kinds else ""
        return frozenset({*self.controllers, component, of_kind} & registry.controllers().keys())

    def runs_on_all_device_schemes(self, component: str) -> bool:
        """Whether it means anything with other devices than whole NVIDIA cards."""
        looks_at_nvidia = self.hardware_only or {Ability.REAL_KUBELET, Ability.STAND_IN_NODES} & self.abilities
        has_common_nodes = adapters()[component].pool == COMMON_POOL
        has_its_own = self.devices or any(self.profile == each.profile for each in SELECTABLE.values())
        has_its_own = bool(has_its_own or self.kinds or self.controllers or self.profile in OF_WHOLE_CARDS)
        is_general = self.submits and not has_its_own and not self.features & {Feature.SHARING, Feature.DOMAINS}
        return is_general and has_common_nodes and not looks_at_nvidia

    @property
    def runs_alone(self) -> bool:
        """On a cluster that workers share: it looks at all the nodes, or could disturb another component's work.

        Short of a restart or Helm, what a built-in check could evict or wedge belongs to the component under test. But
        a change to any node wakes work that waits for a topology, so a neighbour could hide a missed wake-up.
        """
        is_confined = self.is_built_in and not self.features & {Feature.CHART, Feature.TOPOLOGY, Feature.DOMAINS}
        disturbs = Ability.RESTART in self.abilities or (Ability.OWN_CLUSTER in self.abilities and not is_confined)
        return disturbs or not self.submits or self.probes or bool(self.site)

    def counts(self, abilities: frozenset[Ability]) -> bool:
        """Whether it counts towards the verdict, on a target with these abilities."""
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
    **unknown: Any,
) -> Check:
    """The arguments after `function` are those of the marker `check`."""
    if not re.fullmatch(r"[A-Z][A-Z0-9]*(-[A-Z0-9]+)+", id) or level not in ("MUST", "SHOULD") or not function.__doc__:
        raise BadInput(
            f"{function.__name__}: a check needs an ID like GANG-002, the level MUST or SHOULD, and a docstring"
        )
    if unknown:
        raise BadInput(f"{function.__name__}: the marker `check` has no argument {next(iter(unknown))!r}")
    if profile and profile not in PROFILES:
        raise BadInput(f"{function.__name__}: unknown profile {profile!r}; {nearest(profile, PROFILES)}")
    wanted = set(needs) if isinstance(needs, Iterable) and not isinstance(needs, str) else {needs}
    if strays := [need for need in wanted if not isinstance(need, Feature | Ability)]:
        raise BadInput(f"{function.__name__}: `needs` takes members of Feature and Ability, not {strays[0]!r}")
    features = {need for need in wanted if isinstance(need, Feature)}
    fixtures = set(inspect.signature(function).parameters)
    site = next((name for name in SITE_FIXTURES if name in fixtures and Feature.SITE in features), "")
    probes = "probes" in fixtures and hardware_only
    submits = bool({"scheduler", "volumes"} & fixtures or site or probes)
    features |= {Feature.SCHEDULING} if submits and Feature.JOBS not in features else set()
    file = Path(inspect.getfile(function))
    usual = [name for name in adapters() if Feature.JOBS in features or name not in registry.controllers()]
    named, others = _names(usual if components is None else components), _names(with_components)
    if "foreign_jobs" in fixtures and SUITES not in file.parents:  # it may install either
        others += ("jobset", "mpi-operator")
    job_kinds = (kinds,) if isinstance(kinds, str) else tuple(kinds)
    of_kinds = {known.find(kind, function.__name__).controller for kind in job_kinds}
    if Feature.JOBS in features and job_kinds:  # a controller has one kind, so these choose the components
        named, job_kinds = tuple(name for name in named if name in of_kinds), ()
    only = (configurations,) if isinstance(configurations, str) else tuple(configurations)
    if strange := [name for name in only if name not in registry.configurations()]:
        hint = nearest(strange[0], registry.configurations())
        raise BadInput(f"{function.__name__}: unknown configuration {strange[0]!r}; {hint}")
    if only:
        named = tuple(name for name in named if name in charts() and set(only) & set(charts()[name].configurations()))
    if devices:
        profile = profile or find(devices, SELECTABLE, function.__name__).profile
        named = tuple(name for name in named if adapters()[name].pool == COMMON_POOL)
        wanted.add(Ability.FAKE_NODES)
    is_built_in = SUITES in file.parents
    return Check(
        id=id,
        level=level,
        title=_title_of(function.__name__),
        requirement=" ".join(inspect.cleandoc(function.__doc__).partition("\n\n")[0].split()),
        source=source,
        group=file.parents[1].name if is_built_in else CUSTOM,
        subject=file.parent.name,
        profile=profile or (OF_SUBJECT[file.parent.name] if is_built_in else CUSTOM),
        supports=supports,
        components=tuple(name for name in adapters() if name in named and features <= adapters()[name].features),
        with_components=tuple(name for name in others if name not in registry.controllers()),
        controllers=tuple(name for name in others if name in registry.controllers()),
        features=frozenset(features),
        abilities=frozenset(need for need in wanted if isinstance(need, Ability)),
        submits=submits,
        probes=probes,
        site=site,
        hardware_only=hardware_only,
        runs_if_install_fails=runs_if_install_fails,
        prefers_real_nodes=prefers_real_nodes,
        also_by_memory=also_by_memory,
        configurations=only,
        devices=devices,
        kinds=job_kinds,
        is_benchmark=any(mark.name == "scale" for mark in getattr(function, "pytestmark", ())),
    )


def _title_of(function: str) -> str:
    words = function.removeprefix("test_").split("_")
    title = " ".join(_SPELLINGS.get(word, word) for word in words)
    return title[:1].upper() + title[1:]


def _has_fractions(adapter: type[Component]) -> bool:
    return issubclass(adapter, Sharing) and adapter.sharing.has_fractions


def _names(given: str | Iterable[str]) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(given)
    for name in names:
        if name not in adapters():
            raise BadInput(f"a check names the unknown component {name!r}; {nearest(name, adapters())}")
    return names


@functools.cache
def catalogue() -> tuple[Check, ...]:
    """Every check that ships, whichever of them a run has selected."""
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
