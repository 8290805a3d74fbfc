"""Finds the components by entry point, and checks that each has the base classes that its features need."""

import functools
import inspect
import re
from collections.abc import Iterable
from dataclasses import replace

from gpu_conformance.adapter.agents import DraDriver, RealAgents
from gpu_conformance.adapter.autoscaling import Autoscaler
from gpu_conformance.adapter.chart import Chart, Operands
from gpu_conformance.adapter.component import Component
from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.adapter.queues import Admission, Domains, Queues, ReportsUsage, Shards, TopologyAdmission
from gpu_conformance.adapter.scheduling import Gangs, NamespaceQuotas, Scheduling, Sharing, Webhook
from gpu_conformance.adapter.sites import Sites
from gpu_conformance.devices.reader import Devices
from gpu_conformance.disclosure import Disclosure
from gpu_conformance.errors import BadInput
from gpu_conformance.fakenode.node_agents import NodeAgents
from gpu_conformance.model.defects import Defect
from gpu_conformance.model.features import WITH_STOCK_SCHEDULER, Feature

GROUP = "gpu_conformance.components"
PROTOCOLS: dict[Feature, type[Component]] = dict.fromkeys(Feature, Scheduling) | {
    Feature.CHART: Chart,
    Feature.OPERANDS: Operands,
    Feature.NODE_AGENTS: RealAgents,
    Feature.DRA_DRIVER: DraDriver,
    Feature.AUTOSCALING: Autoscaler,
    Feature.JOBS: JobController,
    Feature.DOMAINS: Domains,
    Feature.ADMISSION: Admission,
    Feature.TOPOLOGY: TopologyAdmission,
    Feature.CARD_METRICS: ReportsUsage,
    Feature.WEBHOOK: Webhook,
    Feature.SITE: Sites,
    Feature.SHARDS: Shards,
    **dict.fromkeys((Feature.RECLAIM, Feature.QUEUE_WEIGHTS, Feature.NESTED_WEIGHTS), Queues),
    **dict.fromkeys((Feature.GANG, Feature.GANG_MINIMUM, Feature.JOB_KINDS), Gangs),
    Feature.NAMESPACE_QUOTA: NamespaceQuotas,
    **dict.fromkeys((Feature.QUOTA, Feature.QUEUE_TREES, Feature.QUEUE_PRIORITY, Feature.RESERVED_QUOTA), Queues),
    **dict.fromkeys((Feature.SHARING, Feature.FRACTIONS, Feature.CORE_SHARING, Feature.MIXED_SHARING), Sharing),
}


@functools.cache
def adapters() -> dict[str, type[Component]]:
    from importlib.metadata import entry_points  # slow to import

    found: dict[str, type[Component]] = {}
    for entry in entry_points(group=GROUP):
        try:
            adapter = entry.load()
            problem = "another package has that name" if entry.name in found else adapter_error(entry.name, adapter)
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
        if problem:
            raise BadInput(f"the component {entry.name} ({entry.value}) cannot be used: {problem}")
        found[entry.name] = adapter
    return dict(sorted(found.items(), key=lambda item: (item[1].rank, item[0])))


def adapter_error(name: str, adapter: type) -> str:
    """Returns why the class cannot be the component of this name, or the empty string."""
    if not issubclass(adapter, Component):
        return "it is not a subclass of Chart or Scheduling"
    declared = {key for base in adapter.__mro__ for key in inspect.get_annotations(base)}
    if missing := sorted({key for key in declared if not hasattr(adapter, key)} | adapter.__abstractmethods__):
        return f"it lacks {', '.join(missing)}"
    if adapter.name != name or not re.fullmatch(r"[a-z][a-z0-9-]{0,28}[a-z0-9]", name):
        return f"its name, {adapter.name!r}, must be that of its entry point, and a DNS label of 30 characters at most"
    is_installable = adapter.features & {Feature.CHART, *WITH_STOCK_SCHEDULER} and adapter.versions
    if Feature.DEFAULT_SCHEDULER not in adapter.features and not is_installable:
        return "it needs the feature CHART, and `versions`"
    for feature in sorted(adapter.features, key=lambda feature: feature.name):
        if not issubclass(adapter, PROTOCOLS[feature]):
            return f"it lists {feature.name}, and is not a subclass of {PROTOCOLS[feature].__name__}"
    return ""


@functools.cache
def charts() -> dict[str, type[Chart]]:
    return {name: cls for name, cls in adapters().items() if issubclass(cls, Chart)}


@functools.cache
def controllers() -> dict[str, type[JobController]]:
    return {name: cls for name, cls in adapters().items() if issubclass(cls, JobController)}


@functools.cache
def real_agents() -> dict[str, type[RealAgents]]:
    return {name: cls for name, cls in adapters().items() if issubclass(cls, RealAgents)}


def add_ons() -> dict[str, str]:
    """Returns the profile of each component that only one profile needs."""
    return {name: cls.own_profile for name, cls in charts().items() if cls.own_profile}


def dra_drivers() -> list[str]:
    return [name for name, cls in adapters().items() if issubclass(cls, DraDriver)]


def with_prerequisites(names: Iterable[str]) -> frozenset[str]:
    """Returns the job controllers among these names, and those that they need."""
    own = {name for name in names if name in controllers()}
    return frozenset(own.union(*(controllers()[name].after for name in own)))


def configurations() -> list[str]:
    return list(dict.fromkeys(name for chart in charts().values() for name in chart.configurations()))


@functools.cache
def devices() -> Devices:
    """Includes components that are not in the stack, because their pods may be on the nodes."""
    sharing = [cls.sharing for cls in adapters().values() if issubclass(cls, Sharing)]
    return Devices([*sharing, *(cls.devices for cls in adapters().values())])


@functools.cache
def node_agents() -> NodeAgents:
    return NodeAgents([cls.node_agent for cls in adapters().values() if cls.node_agent])


def opt_out_labels(but: str = "") -> dict[str, str]:
    """Returns the labels that keep the webhooks of all other components away."""
    others = [adapter for adapter in adapters().values() if adapter.name != but]
    return {key: value for adapter in others for key, value in adapter.opt_out_labels.items()}


@functools.cache
def public_annotations() -> str:
    """Returns a regular expression for the paths of annotations that Kubernetes, a component or the suite defines."""
    of_the_platform = r"(?!kubectl\.|kubernetes\.io/(change-cause|description))([\w-]+\.)*(kubernetes|k8s)\.io/"
    of_components = filter(None, (cls.annotation_pattern for cls in adapters().values()))
    return rf"(^|\.)annotations\.({'|'.join([of_the_platform, 'gpu-conformance[.]io/|nvidia[.]com/', *of_components])})"


def is_foreign_policy(rejection: str) -> bool:
    """Whether an object was refused by a webhook, a policy or a quota that belongs to no component."""
    named = re.search(r"""(?:webhook "|ValidatingAdmissionPolicy '|exceeded quota: (?!gc-))([^"',]+)""", rejection)
    patterns = [cls.webhook_pattern for cls in adapters().values() if cls.webhook_pattern]
    return named is not None and not any(re.search(pattern, named[1]) for pattern in patterns)


def known_defects() -> list[Defect]:
    return [defect for adapter in adapters().values() for defect in adapter.defects()]


def explored_defects(component: str, version: str) -> list[Defect]:
    """Returns the defects that an episode may meet, each with the signs that it has there."""
    defects = [defect for defect in adapters()[component].defects() if defect.holds_for(version) and defect.explored]
    return [replace(defect, signs=defect.explored, race=True) for defect in defects]


def listed_defects(check: str, component: str, version: str, form: str = "") -> list[Defect]:
    defects = [defect for defect in adapters()[component].defects() if defect.holds_for(version)]
    of_check = [defect for defect in defects if check in defect.checks]
    return [defect for defect in of_check if not defect.form or f"-{defect.form}-" in f"-{form}-"]


def object_disclosure() -> Disclosure:
    """Returns the rules that say which values of a Kubernetes object are private."""
    return Disclosure(adapters(), public_annotations(), is_typed=True)
