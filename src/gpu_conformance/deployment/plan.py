"""What a run will deploy, and where. Nothing here starts a cluster."""

import fnmatch
import functools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gpu_conformance import commands
from gpu_conformance.adapter import registry
from gpu_conformance.adapter.agents import RealAgents
from gpu_conformance.adapter.chart import TUNED
from gpu_conformance.adapter.registry import adapters, charts
from gpu_conformance.deployment.sites import sites_of, tolerating_the_pool
from gpu_conformance.deployment.values import Values, learn_named_secrets
from gpu_conformance.devices import selectable
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.errors import BadInput, Unavailable
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.features import Feature
from gpu_conformance.model.results import NOT_SELECTED, Waiver
from gpu_conformance.model.site import Site
from gpu_conformance.profiles import GATE, HARDWARE, NODE_AGENTS, PROFILES, SITE
from gpu_conformance.progress import say
from gpu_conformance.report.overview import first_of
from gpu_conformance.repository.site import SiteFiles, read_site_files
from gpu_conformance.settings import STOCK, VERSION_PATTERN, FakeNode, Settings
from gpu_conformance.settings_file import Stack, parse_stack, read_settings
from gpu_conformance.sources import chart_contents
from gpu_conformance.sources.published import Release
from gpu_conformance.sources.resolve import compiled, is_ci, resolve
from gpu_conformance.text import chosen
from gpu_conformance.versions import with_v

if TYPE_CHECKING:
    from gpu_conformance.targets.base import LocalTarget


@dataclass(frozen=True)
class Request:
    target: str
    stack: Stack
    settings: Settings
    profiles: frozenset[str] = frozenset(PROFILES)
    devices: frozenset[str] = frozenset()
    real_nodes: bool = False
    configurations: tuple[str, ...] = (TUNED,)
    values: Mapping[str, Values] = field(default_factory=dict)
    sites: Mapping[str, Site] = field(default_factory=dict)
    site_files: SiteFiles = field(default_factory=SiteFiles)

    @classmethod
    def read(
        cls,
        target: str,
        stack: str | None,
        settings: Path | None,
        profiles: str | None = None,
        devices: str | None = None,
        configurations: str | None = None,
    ) -> "Request":
        named, given = parse_stack(stack, adapters()), read_settings(settings, adapters())
        given = given.with_kubernetes(named.versions[STOCK])
        for component in given.components.values():
            learn_named_secrets(component.values)
        learn_named_secrets(given.site.variables)
        _require_nodes_in_hardware_waivers(given)
        names = {name for chart in charts().values() for name in chart.chart_names()}
        files = read_site_files(given.site, lambda release: release.of_chart(names) is not None)
        if (given.site.queues or given.site.jobs) and not files.manifests:
            unread = [f"{place} holds none" for place in files.empty] + [*map(": ".join, files.unresolved.items())]
            raise BadInput(f"the site has no object: {'; '.join(unread[:5]) or 'its files only install components'}")
        values = {name: Values.read(name, given) for name in adapters()}
        given = _with_pinned_versions(given, values)
        sites = sites_of(files.manifests, given, values, named.versions if named.named else ())
        own = [name for name in charts() if name in sites or given.component(name).values_files]
        if set(own) - set(registry.controllers()) and not named.named:  # they describe the user's stack
            named = parse_stack(",".join(own), adapters())
        named = _with_real_agents(named, target)
        is_all = profiles in (None, "all")
        wanted = frozenset(PROFILES) if is_all else chosen("--profile", "profile", profiles or "", PROFILES)
        known = _schemes(given)
        schemes = known if devices == "all" else chosen("--devices", "scheme", devices, known) if devices else ()
        request = cls(target, named, tolerating_the_pool(given) if sites else given, wanted, frozenset(schemes))
        request = replace(request, configurations=_configurations(configurations, named), sites=sites, site_files=files)
        values = {name: own for name, own in values.items() if name in named.versions or own.are_given}
        if wanted == {SITE} and not sites:
            raise BadInput("--profile site needs `site.queues` or `site.jobs` in the settings")
        return replace(request, values=values)

    @property
    def schemes(self) -> dict[str, Scheme]:
        return _schemes(self.settings) | selectable.REQUESTABLE

    @property
    def gate(self) -> frozenset[str]:
        """The profiles of a run that selects no cases. Real agents are slow, so only those who need them get them."""
        named, profiles = self.stack.by_name, {*GATE}
        for name, agents in registry.real_agents().items():
            is_configured = agents.is_configured(self.values_of(agents.provider).as_given, self.settings.pool.nodes)
            profiles |= {NODE_AGENTS} if name in named or (is_configured and name in self.stack.versions) else set()
        return frozenset(profiles | {profile for name, profile in registry.add_ons().items() if name in named})

    def configurations_of(self, component: str) -> list[str]:
        own = charts()[component].configurations() if component in charts() else [TUNED]
        return [name for name in self.configurations if name in own]

    def first_configuration(self, component: str) -> str:
        """A component that provides GPUs keeps this configuration in all cases but its own."""
        return next(iter(self.configurations_of(component)), TUNED)

    def values_of(self, component: str) -> Values:
        return self.values.get(component) or Values()

    def helm_values(self, component: str, release: Release) -> list[Obj]:
        names = self.configurations_of(component) or [TUNED]
        return [self.values_of(component).for_helm(charts()[component](), release, name) for name in names]

    def release_of(
        self, component: str, architecture: str, *, may_defer: bool = False, others: Mapping[str, Release] | None = None
    ) -> Release:
        """`others` has the releases that are already known."""
        chart, version = charts()[component](), self.stack.versions.get(component)
        values = functools.partial(self.helm_values, component)
        if not isinstance(chart, RealAgents):
            return resolve(chart, version, self.settings, architecture, values, may_defer=may_defer)
        others = others or {chart.provider: self.release_of(chart.provider, architecture, may_defer=True)}
        shipped = shipped_version(component, others)
        release = resolve(chart, version, self.settings, architecture, values, may_defer=may_defer, default=shipped)
        notes = [f"real: {', '.join(map(' '.join, chart.programs(release).items()))}"]
        if shipped not in ("", release.version):
            notes.append(f"{chart.provider} {others[chart.provider].version} ships with {shipped}")
        return replace(release, notes=(*notes, *release.notes))

    def compiled(self, component: str, pending: Release, architecture: str) -> Release:
        values = functools.partial(self.helm_values, component)
        return compiled(charts()[component](), pending, self.settings, architecture, values)

    def unresolved(self) -> dict[str, str]:
        """Returns what the files refer to and could not be read offline: the reason, by the place."""
        found = dict(self.site_files.unresolved)
        for name in self.stack.versions:
            values = self.values_of(name)
            reasons = {release.place: list(release.unresolved) for release in values.releases}
            if values.pinned and not (self.stack.versions[name] or self.settings.component(name).version):
                remedy = f"name one in components.{name}.version"
                reasons[values.pinned.place].append(f"its version {values.pinned.version} is not one release; {remedy}")
            found |= {place: "; ".join(own) for place, own in reasons.items() if own}
        return found

    def notes(self) -> list[str]:
        """Says what of the site's files is not tested as it is written."""
        notes = [note for site in self.sites.values() for note in site.notes]
        if ignored := self.site_files.ignored:
            notes.append(f"not read as manifests, because of their names: {first_of(ignored, 3)}")
        for release in self.site_files.releases:
            name = next(name for name, chart in charts().items() if release.of_chart(chart.chart_names()))
            if not self.values_of(name).files:
                notes.append(f"{release.place} installs {name}; to test its values, name it in `values_files`")
        return list(dict.fromkeys(notes))

    @property
    def switches_configuration(self) -> bool:
        return any(len(self.configurations_of(name)) > 1 for name in self.stack.versions)

    @property
    def waivers(self) -> list[Waiver]:
        return [Waiver(given.case, given.reason, given.until, given.node or "") for given in self.settings.waivers]

    def with_providers(self, components: Collection[str]) -> frozenset[str]:
        """Adds the components that provide GPUs, so that selecting cases does not change the cluster they run on."""
        providers = [name for name in self.stack.versions if Feature.OPERANDS in adapters()[name].features]
        return frozenset({*components, *providers})

    def with_nodes(self, nodes: Sequence[FakeNode]) -> "Request":
        pool = self.settings.pool.model_copy(update={"nodes": nodes})
        return replace(self, settings=self.settings.model_copy(update={"pool": pool}))


def shipped_version(component: str, others: Mapping[str, Release]) -> str:
    """Returns the release of real agents that their provider's chart installs. Other components have none."""
    agents = registry.real_agents().get(component)
    return agents.version_in(chart_contents.default_values(others[agents.provider].chart)) if agents else ""


def _with_real_agents(stack: Stack, target: str) -> Stack:
    """Real agents and their provider come together. An existing cluster has its own agents."""
    names, implied = set(stack.versions), set()
    if target == "existing":
        on_fake_cards = {*registry.real_agents(), *registry.add_ons()}
        if wrong := sorted(stack.by_name & on_fake_cards):
            raise BadInput(f"--stack: {wrong[0]} runs only on a local cluster; leave it out")
        names -= on_fake_cards
    for name, agents in registry.real_agents().items() if target != "existing" else ():
        if names & {name, agents.provider}:
            names |= {name, agents.provider}
            implied |= {name} - stack.by_name
    versions = {name: stack.versions.get(name) for name in adapters() if name in names}
    return Stack(versions, stack.named, frozenset(implied))


def _with_pinned_versions(settings: Settings, values: Mapping[str, Values]) -> Settings:
    """A version in the user's files applies unless the settings or `--stack` name another."""
    versions = {name: own.pinned.version for name, own in values.items() if own.pinned}
    versions |= {name: it.version_in(values[it.provider].as_given) for name, it in registry.real_agents().items()}
    pinned = {
        name: settings.component(name).model_copy(update={"version": with_v(version)})
        for name, version in versions.items()
        if re.fullmatch(VERSION_PATTERN, version) and not settings.component(name).version
    }
    return settings.model_copy(update={"components": settings.components | pinned})


def _require_nodes_in_hardware_waivers(settings: Settings) -> None:
    """A glob that also matches other cases is allowed, and excuses only those."""
    if not (patterns := [waiver.case for waiver in settings.waivers if not waiver.node]):
        return
    from gpu_conformance.checks import catalogue

    profiles = {f"{check.id}-{name}": check.profile for check in catalogue() for name in check.components}
    for pattern in patterns:
        if {profiles[name] for name in fnmatch.filter(profiles, pattern)} == {HARDWARE}:
            raise BadInput(f"the waiver for {pattern} needs `node`: a name, a glob, or '*' for every node")


def _schemes(settings: Settings) -> dict[str, Scheme]:
    if taken := sorted(settings.devices.keys() & {*selectable.REQUESTABLE, "all"}):
        raise BadInput(f"devices.{taken[0]} in the settings: that name is built in; choose another")
    return selectable.SELECTABLE | {name: selectable.named(name, given) for name, given in settings.devices.items()}


def _configurations(text: str | None, stack: Stack) -> tuple[str, ...]:
    if text is None:
        return (TUNED,)
    have = {name for own in stack.versions if own in charts() for name in charts()[own].configurations()} | {TUNED}
    names = have if text == "all" else chosen("--configuration", "configuration", text, registry.configurations())
    if lacking := sorted(names - have):
        raise BadInput(f"--configuration: no component of the stack has {lacking[0]}")
    return tuple(name for name in registry.configurations() if name in names)


@dataclass
class Plan:
    releases: dict[str, Release] = field(default_factory=dict)
    controllers: dict[str, Release] = field(default_factory=dict)
    """The job controllers are installed only when a case needs one."""
    absent: dict[str, str] = field(default_factory=dict)  # why each is left out
    values: dict[str, Values] = field(default_factory=dict)
    configurations: dict[str, str] = field(default_factory=dict)


def local_target(name: str, *, check: bool = True) -> "type[LocalTarget]":
    """`auto` is kind where a Docker engine answers."""
    from gpu_conformance.targets.embedded.target import Embedded
    from gpu_conformance.targets.kind.target import KindTarget

    if name == "auto" and not KindTarget.obstacle():
        return KindTarget
    target: type[LocalTarget] = KindTarget if name == "kind" else Embedded
    if check and (obstacle := target.obstacle()):
        raise Unavailable(obstacle + (", and no Docker engine answers" if name == "auto" else ""))
    return target


def obtain(
    request: Request, target: "type[LocalTarget]", needed: Collection[str] | None = None, *, may_defer: bool = False
) -> Plan:
    """Gets the charts and images side by side. A green run must not hide a missing component, so in CI one is an error.

    A job controller need not be in the stack to be `needed`. With no `needed`, it is obtained only if it was named.
    With `may_defer`, a component that the run could do without is compiled only when a case needs it.
    """
    plan, architecture, stack = Plan(), target.architecture(), request.stack
    named = stack.by_name
    if needed is None:
        optional = {*stack.implied, *registry.controllers(), *registry.add_ons()}
        needed = named if stack.named else {*stack.versions} - optional
        needed = {*needed, *stack.implied} if NODE_AGENTS in request.gate else needed
    required = set(stack.versions) if is_ci() else named
    found: dict[str, Release | str] = {}

    def release_or_reason(name: str) -> Release | str:
        if name not in needed and (name in stack.implied or not stack.named):
            return NOT_SELECTED
        others = {other: release for other, release in found.items() if isinstance(release, Release)}
        if (agents := registry.real_agents().get(name)) and agents.provider not in others:
            return f"it needs {agents.provider}"
        try:
            defers = may_defer and name not in required
            release = request.release_of(name, architecture, may_defer=defers, others=others)
        except Unavailable as error:
            if name in required:
                raise
            say(f"leaving out {name}: {error}")
            return str(error)
        return release if name in needed else NOT_SELECTED

    names = [name for name in charts() if name in stack.versions or name in needed]
    first = [name for name in names if name not in registry.real_agents()]
    with commands.background() as threads:
        found |= zip(first, threads.imap(release_or_reason, first), strict=True)
    found = {name: found.get(name) or release_or_reason(name) for name in names}
    plan.absent = {name: reason for name, reason in found.items() if isinstance(reason, str)}
    releases = {name: release for name, release in found.items() if isinstance(release, Release)}
    for name, release in releases.items():
        plan.values[name] = request.values_of(name)
        plan.configurations[name] = request.first_configuration(name)
        warnings = plan.values[name].unknown_keys(release.chart)
        shelf = plan.controllers if name in registry.controllers() else plan.releases
        shelf[name] = replace(release, notes=(*release.notes, *warnings))
        for warning in warnings:
            say(f"warning: {name}: {warning}")
    return plan
