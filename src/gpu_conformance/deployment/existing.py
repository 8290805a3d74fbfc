"""Prepares a run on a cluster that is already there."""

import base64
import contextlib
import functools
import secrets
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.component import Component
from gpu_conformance.adapter.registry import adapters, controllers
from gpu_conformance.checks import Check, catalogue
from gpu_conformance.deployment import earlier_run
from gpu_conformance.deployment.earlier_run import EarlierRun
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.fake_nodes import pools_of
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.deployment.node_choice import Access, NodeReservation, print_probe_plan, reserve, unprobed
from gpu_conformance.deployment.plan import Request
from gpu_conformance.devices import dra
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.reader import Devices
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.errors import BadInput, CannotRun, ConformanceError, Unavailable
from gpu_conformance.fakenode.inventory import hardware_of
from gpu_conformance.kube import objects, starts
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.api_health import ApiHealth
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.connect import connect_named, kubeconfig_path
from gpu_conformance.kube.handle import Cluster, PodOptions, namespace_prefix
from gpu_conformance.kube.kinds import JOB, NODE, POD, Kind, Obj
from gpu_conformance.model.features import Ability
from gpu_conformance.model.results import NOT_INSTALLED, NodeResult
from gpu_conformance.profiles import HARDWARE
from gpu_conformance.progress import say, step
from gpu_conformance.settings import STOCK, Settings
from gpu_conformance.sources.registry import mirrored
from gpu_conformance.targets.existing import discovery, nodes, permissions
from gpu_conformance.targets.existing.discovery import identify
from gpu_conformance.targets.existing.nodes import GpuNode
from gpu_conformance.targets.existing.target import ExistingTarget
from gpu_conformance.targets.existing.tenancy import SharedTenancy
from gpu_conformance.traffic.holders import Holders
from gpu_conformance.traffic.nodes import rehearsal
from gpu_conformance.traffic.nodes.waves import ProbeScope
from gpu_conformance.versions import is_release_of

_SCALED_TO_ZERO = (
    ". If an autoscaler has scaled to zero, start the nodes first, because the run buys none: raise the node group's "
    "minimum, or run a GPU pod of your own and give its node the annotation karpenter.sh/do-not-disrupt=true"
)
_OF_DRA = ("deviceclasses", "resourceclaims", "resourceclaimtemplates")


def images(settings: Settings) -> dict[str, str]:
    """Returns the images that the cluster's nodes pull. The mirror applies only to the default images."""
    given, hardware = settings.images, settings.hardware
    named = {"test": given.test, "cuda": given.cuda}
    named |= {"dcgm": given.dcgm} if hardware.dcgm_level else {}
    named |= {"nccl": given.nccl} if hardware.nccl else {}
    return {
        key: image if key in given.model_fields_set else mirrored(image, settings.mirror)
        for key, image in named.items()
    }


def devices_found(request: Request, kubeconfig: Path | None, context: str | None) -> frozenset[str]:
    """Returns the default of `--devices`. If the cluster does not answer, `attach` reports that later."""
    try:
        api = connect_named(kubeconfig, context)
        others = nodes.other_schemes(nodes.resource_slices(api), api.items(NODE), request.schemes.values())
    except ConformanceError:
        return frozenset()
    return frozenset({WHOLE.name, *(scheme.name for scheme, _ in others.values())} if others else ())


def attach(request: Request, access: Access, cases: Collection[tuple[Check, str, str]]) -> Environment:
    """Prints the plan. Each case is a check, a component and a form. With `dry_run`, it creates nothing."""
    settings, run_id = request.settings, secrets.token_hex(3)
    pull_secret = _pull_secret(settings.images.pull_secret_file)
    api = connect_named(access.kubeconfig, access.context)
    unneeded = [] if pull_secret or settings.hardware.nccl else ["secrets"]
    unneeded += () if DRA.name in request.devices else _OF_DRA
    unneeded += [kind.job_type.plural for kind in controllers().values()]  # `_unusable_controllers` asks for these
    _require_role(api, permissions.READ, unneeded, access)
    present = discovery.discover(api)
    absent = _absent(request, present)
    needed = {name for check, component, form in cases for name in check.controllers_of(component, form)}
    absent |= _unusable_controllers(api, request, present, needed)
    found = {name: item for name, item in present.items() if name in {*request.stack.versions, *needed} - set(absent)}
    all_nodes, slices = api.items(NODE), nodes.resource_slices(api)
    schemes, claimable_efa = nodes.other_schemes(slices, all_nodes, request.schemes.values()), dra.efa_by_node(slices)
    tolerations = (*nodes.tolerations(schemes), *settings.pool.tolerations)
    surveyed = _survey(api, all_nodes, schemes, tolerations, settings, access)
    if any(scheme is DRA for scheme, _ in schemes.values()) or (claimable_efa and settings.hardware.nccl):
        unneeded = [resource for resource in unneeded if resource not in _OF_DRA]  # the probes make claims
    abilities = _abilities(all_nodes, access)
    runnable = [(check, name) for check, name, _ in cases if name in found and check.abilities <= abilities]
    submitting = [(check, name) for check, name in runnable if check.submits]
    if submitting:
        _require_role(api, permissions.RUN, unneeded, access)
    names = {node.name for node in surveyed}
    checks = [check.id for check in catalogue() if check.profile == HARDWARE]
    info = identify(api, found[STOCK].info.version, [node for node in all_nodes if objects.name(node) in names], checks)
    hardware, named_nodes = earlier_run.probe_settings(settings.hardware), tuple(sorted(access.named_nodes))
    info = replace(info, named_nodes=named_nodes, min_coverage=settings.hardware.min_coverage, hardware=hardware)
    on_trial = frozenset(node.name for node in surveyed if node.is_on_trial)
    earlier = earlier_run.read(access.remaining, info, request.waivers, on_trial) if access.remaining else EarlierRun()
    info = replace(info, earlier=earlier.results)
    with contextlib.ExitStack() as undo:
        pools = {found[name].component.pool for _, name in submitting}
        taken = reserve(api, run_id, surveyed, pools, settings, access, undo) if submitting else NodeReservation()
        cache = Cache(api, settings.limits.on_a_real_cluster())
        devices = functools.reduce(Devices.including, request.schemes.values(), registry.devices())
        tenancy = SharedTenancy(cache, devices, namespace_prefix(run_id), tolerations)
        cluster = Cluster(
            api,
            cache,
            kubeconfig_path(access.kubeconfig),
            abilities,
            run_id,
            {pool: tuple(node.name for node in surveyed if node.pool == pool) for pool in pools_of(adapters())},
            images(settings)["test"],
            tolerations,
            usable=frozenset(node.name for node in taken.chosen),
            cuda_image=images(settings)["cuda"],
            pull_secret=pull_secret,
            schemes={node.name: (node.scheme, schemes[node.name][0].resource) for node in surveyed if node.scheme},
            claimable_efa=claimable_efa,
            pod_options=PodOptions(settings.pods.labels, settings.pods.resources, settings.pods.runtime_class or ""),
            tenancy=tenancy,
        )
        undo.callback(cluster.cache.close)
        components = [item.component for item in present.values()]
        labels, obstacle = _exemption(components, cluster, POD, {})
        left_out = unprobed(surveyed, obstacle)
        if submitting:
            say(f"plan: test pods run {' and '.join(images(settings).values())}, at the lowest priority")
        cards = {node.name: node.cards for node in surveyed if node.scheme}
        budget = settings.pool.gpu_budget
        scope = ProbeScope(images(settings), budget, left_out, earlier.passed, labels, taken.extend, on_trial, cards)
        if any(check.probes for check, _ in submitting):
            print_probe_plan(surveyed, left_out | earlier.passed, budget, in_full=access.dry_run)
            if access.dry_run:
                print(rehearsal.manifests(cluster, scope, settings.hardware, [node.name for node in surveyed]))
        holders, unstarted = Holders(cluster, labels), dict[str, NodeResult]()
        tenancy.renew_reservation = holders.renew
        if taken.chosen and not obstacle and not access.dry_run:
            unstarted = _hold(holders, taken.chosen, surveyed)
        cluster = replace(cluster, usable=frozenset(node.name for node in taken.chosen if node.name not in unstarted))
        installations = {name: Installation(item.component, cluster, item.info) for name, item in found.items()}
        for installation in installations.values():
            _adapt_to_neighbours(installation, components)
        scope, api_health = replace(scope, left_out=left_out | unstarted), ApiHealth(cluster.cache)
        problems = tuple(f"{result.message}. {result.next_step}" for result in unstarted.values())
        environment = Environment(ExistingTarget(), cluster, installations, api_health, undo.pop_all().close, absent)
        return replace(environment, info=info, probe_scope=scope, problems=problems)


def _exemption(
    components: list[Component], cluster: Cluster, kind: Kind, labels: Mapping[str, str]
) -> tuple[dict[str, str], str]:
    """Returns the labels that keep these components out of a test namespace, or else the reason that none can."""
    given = {**cluster.pod_options.labels, **labels}
    try:
        return {key: value for component in components for key, value in component.exemption(given, kind).items()}, ""
    except CannotRun as reason:
        return {}, str(reason)


def _adapt_to_neighbours(installation: Installation, components: list[Component]) -> None:
    """Keeps the cluster's other components, whether tested or not, away from this component's cases."""
    installation.read_config()
    own, others = installation.component, [other for other in components if other is not installation.component]
    own.config = own.config_on_shared_cluster(installation.cluster)
    for kind in (POD, JOB):
        labels, reason = _exemption(others, installation.cluster, kind, own.config.namespace_labels)
        harm = own.config.harm_to_others or reason
        own.config = replace(own.config, namespace_labels=own.config.namespace_labels | labels, harm_to_others=harm)


def _require_role(api: Api, role: str, unneeded: Collection[str], access: Access) -> None:
    """A dry run goes on without the right to create."""
    try:
        rights = permissions.require(api, role, unneeded=unneeded)
    except Unavailable as error:
        if not access.dry_run or role == permissions.READ:
            raise
        say(f"plan: a run would stop: {error}")
    else:
        if access.dry_run:
            say(f"plan: it needs the role {role}, which you have: {rights}")


def _survey(
    api: Api,
    all_nodes: list[Obj],
    schemes: Mapping[str, tuple[Scheme, int]],
    tolerations: Collection[Obj],
    settings: Settings,
    access: Access,
) -> list[GpuNode]:
    named = access.named_nodes
    surveyed = nodes.gpu_nodes(all_nodes, api.items(POD), settings.pool.selector, schemes, named, tolerations)
    if not any(node.cards for node in surveyed):
        silent = f" ({', '.join(node.name for node in surveyed[:5])} should; try `gpu-conformance diagnose`)"
        raise Unavailable(f"no node of {api.host} advertises a GPU{silent if surveyed else _SCALED_TO_ZERO}")
    if (unknown := sorted(named - {node.name for node in surveyed})) or (access.nodes is not None and not named):
        raise BadInput(f"--nodes: the cluster has no GPU node {next(iter(unknown), '')!r}")
    return surveyed


def _hold(holders: Holders, chosen: list[GpuNode], surveyed: list[GpuNode]) -> dict[str, NodeResult]:
    """Returns a failure for each node that cannot start a pod. A spare node shows whether the whole cluster is bad."""
    names = [node.name for node in chosen]
    spare = [node.name for node in surveyed if not node.unusable and node.name not in names]
    tried = names + spare[:1] if len(names) < 2 else names
    with step("starting a first test pod"):
        causes = holders.start(tried)
    if len(causes) == len(tried):
        cause = next(iter(causes.values()))
        raise Unavailable(f"no node can start a test pod, so no component was judged: {cause}\n{starts.remedy(cause)}")
    holders.keep([name for name in names if name not in causes])
    return {
        node: NodeResult(node, "failed", f"node {node} cannot start a test pod: {cause}", starts.remedy(cause), "unfit")
        for node, cause in causes.items()
    }


def _absent(request: Request, found: dict[str, discovery.Found]) -> dict[str, str]:
    absent = {}
    for name, version in request.stack.versions.items():
        if name not in found:
            if request.stack.named:
                raise Unavailable(f"{name} was not found in the cluster; install it, or leave it out of --stack")
            absent[name] = f"{name} {NOT_INSTALLED}"
            continue
        component, running = found[name].component, found[name].info.version
        if version and not (is_release_of(version, running) if name == STOCK else version == running):
            raise Unavailable(f"--stack names {name} {version}, and the cluster runs {running}")
        place = f" in namespace {component.namespace}" if component.namespace else ""
        off = "".join(f"; {reason}" for reason in dict.fromkeys(component.config.turned_off.values()))
        say(f"plan: {name} {running}{place}{off}")
    return absent


def _unusable_controllers(
    api: Api, request: Request, found: dict[str, discovery.Found], needed: Collection[str]
) -> dict[str, str]:
    """If a controller is missing, or the user may not submit its jobs, only its own cases are skipped."""
    reasons = {}
    for name, controller in controllers().items():
        if name not in found:
            reasons[name] = f"{name} {NOT_INSTALLED}"
        elif name in needed:
            try:
                permissions.require(api, permissions.RUN, only=[controller.job_type.plural])
            except Unavailable as error:
                if request.stack.named and name in request.stack.versions:
                    raise
                reasons[name] = str(error)
    return {name: reason for name, reason in reasons.items() if name in needed or name in request.stack.versions}


def _abilities(all_nodes: list[Obj], access: Access) -> frozenset[Ability]:
    runtimes = {objects.dig(node, "status", "nodeInfo", "containerRuntimeVersion") for node in all_nodes}
    has = {
        Ability.REAL_KUBELET: "containerd://stand-in" not in runtimes,
        Ability.REAL_GPUS: not any(map(hardware_of, all_nodes)),
        Ability.RESTART: access.disruptive,
    }
    return frozenset(ability for ability, present in has.items() if present)


def _pull_secret(file: Path | None) -> str:
    try:
        return base64.b64encode(file.expanduser().read_bytes()).decode() if file else ""
    except OSError as error:
        raise BadInput(f"images.pull_secret_file: {file}: {error.strerror}") from None
