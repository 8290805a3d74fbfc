"""Prepares a run on a cluster that is already there."""

import base64
import contextlib
import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

import tenacity

from gpu_conformance.adapter.registry import adapters, controllers
from gpu_conformance.checks import Check
from gpu_conformance.deployment import leftovers
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.fake_nodes import pools_of
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.deployment.plan import Request
from gpu_conformance.devices.dra import DRA
from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.errors import BadInput, ConformanceError, Unavailable
from gpu_conformance.fakenode.inventory import hardware_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.connect import connect_named, kubeconfig_path
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import NODE, POD, Obj
from gpu_conformance.kube.pulse import Pulse
from gpu_conformance.model.features import Ability
from gpu_conformance.model.limits import Limits
from gpu_conformance.progress import say, step
from gpu_conformance.settings import Settings
from gpu_conformance.sources.registry import mirrored
from gpu_conformance.targets.existing import discovery, lease, nodes, permissions
from gpu_conformance.targets.existing.nodes import GpuNode

CLAIM_ATTEMPTS = 4
_OF_DRA = ("deviceclasses", "resourceslices", "resourceclaims", "resourceclaimtemplates")


class _Contested(Unavailable):
    pass


@dataclass(frozen=True)
class Access:
    kubeconfig: Path | None
    context: str | None
    disruptive: bool = False
    dry_run: bool = False
    worker: tuple[int, int] = (0, 1)
    """Which of how many xdist workers this is. Each takes its own part of the nodes and of the budget."""
    agree: Callable[[list[str]], list[str]] = list
    """Gives every worker the nodes that the first one chose: a late one would find the others' pods on them."""


def images(settings: Settings) -> dict[str, str]:
    """What the cluster's nodes pull. The mirror is for the defaults only."""
    given = settings.images
    named = {"test": given.test, "cuda": given.cuda}
    return {
        key: image if key in given.model_fields_set else mirrored(image, settings.mirror)
        for key, image in named.items()
    }


def devices_found(request: Request, kubeconfig: Path | None, context: str | None) -> frozenset[str]:
    """What `--devices` is by default. Trouble with the cluster is left for `attach` to report."""
    try:
        api = connect_named(kubeconfig, context)
        others = nodes.other_schemes(api, api.items(NODE), request.schemes.values())
    except ConformanceError:
        return frozenset()
    return frozenset({WHOLE.name, *(scheme.name for scheme, _ in others.values())} if others else ())


def attach(request: Request, access: Access, cases: Collection[tuple[Check, str, str]]) -> Environment:
    """Prints the plan. Each case is a check, a component and a form. With `dry_run`, it creates nothing."""
    settings, run_id = request.settings, secrets.token_hex(3)
    pull_secret = _pull_secret(settings.images.pull_secret_file)
    api = connect_named(access.kubeconfig, access.context)
    unneeded = [*(() if pull_secret else ("secrets",)), *(() if DRA.name in request.devices else _OF_DRA)]
    unneeded += [each.job_type.plural for each in controllers().values()]  # `_unusable_controllers` asks for these
    permissions.require(api, permissions.READ, unneeded=unneeded)
    found = discovery.discover(api)
    absent = _absent(request, found)
    needed = {name for check, component, form in cases for name in check.controllers_of(component, form)}
    absent |= _unusable_controllers(api, request, found, needed)
    found = {name: each for name, each in found.items() if name in {*request.stack.versions, *needed} - set(absent)}
    all_nodes = api.items(NODE)
    schemes = nodes.other_schemes(api, all_nodes, request.schemes.values())
    surveyed = nodes.gpu_nodes(all_nodes, api.items(POD), settings.pool.selector, schemes)
    if not any(node.cards for node in surveyed):
        silent = f" ({', '.join(node.name for node in surveyed[:5])} should; try `gpu-conformance diagnose`)"
        raise Unavailable(f"no node of {api.host} advertises a GPU{silent if surveyed else ''}")
    abilities = _abilities(all_nodes, access)
    submitting = [name for check, name, _ in cases if check.submits and name in found and check.abilities <= abilities]
    pools = {found[name].component.pool for name in submitting}
    if submitting:
        permissions.require(api, permissions.RUN, unneeded=unneeded)
    with contextlib.ExitStack() as undo:
        chosen = _claim(api, run_id, surveyed, pools, settings, access, undo) if submitting else []
        cluster = Cluster(
            api,
            Cache(api, settings.limits.on_a_real_cluster()),
            kubeconfig_path(access.kubeconfig),
            abilities,
            run_id,
            {pool: tuple(node.name for node in surveyed if node.pool == pool) for pool in pools_of(adapters())},
            images(settings)["test"],
            (*nodes.tolerations(chosen), *settings.pool.tolerations),
            usable=frozenset(node.name for node in chosen),
            cuda_image=images(settings)["cuda"],
            pull_secret=pull_secret,
            schemes={node.name: (node.scheme, schemes[node.name][0].resource) for node in surveyed if node.scheme},
        )
        undo.callback(cluster.cache.close)
        installations = {name: Installation(each.component, cluster, each.info) for name, each in found.items()}
        for each in installations.values():
            each.read_config()
        return Environment(
            "existing",
            "real" if Ability.REAL_GPUS in abilities else "fake",
            cluster,
            installations,
            Pulse(cluster.cache),
            absent,
            close=undo.pop_all().close,
        )


def _absent(request: Request, found: dict[str, discovery.Found]) -> dict[str, str]:
    absent = {}
    for name, version in request.stack.versions.items():
        if name not in found:
            absent[name] = f"{name} was not found in the cluster; install it, or leave it out of --stack"
            if request.stack.named:
                raise Unavailable(absent[name])
        elif version and version != found[name].info.version:
            raise Unavailable(f"--stack names {name} {version}, and the cluster runs {found[name].info.version}")
        else:
            place = f" in namespace {found[name].component.namespace}" if found[name].component.namespace else ""
            off = "".join(f"; {reason}" for reason in dict.fromkeys(found[name].component.config.turned_off.values()))
            say(f"plan: {name} {found[name].info.version}{place}{off}")
    return absent


def _unusable_controllers(
    api: Api, request: Request, found: dict[str, discovery.Found], needed: Collection[str]
) -> dict[str, str]:
    """Where one is missing, or the user may not submit its jobs, only its own cases are lost."""
    reasons = {}
    for name, controller in controllers().items():
        if name not in found:
            reasons[name] = f"{name} was not found in the cluster, so its kind of job is not tested"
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


def _claim(
    api: Api,
    run_id: str,
    surveyed: list[GpuNode],
    pools: set[str],
    settings: Settings,
    access: Access,
    undo: contextlib.ExitStack,
) -> list[GpuNode]:
    """Takes nodes that no other run has. Two runs that pick the same at once both step back and try again."""
    index, workers = access.worker
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_Contested),
        stop=tenacity.stop_after_attempt(CLAIM_ATTEMPTS),
        wait=tenacity.wait_random(0, 3),
        reraise=True,
    )
    for attempt in retrying:
        with attempt, contextlib.ExitStack() as held:
            claimed = lease.claimed_nodes(api, run_id)
            seen = [
                replace(node, unusable=f"run {claimed[node.name]} uses it") if node.name in claimed else node
                for node in surveyed
            ]
            chosen = nodes.within_budget(seen if workers == 1 else surveyed, settings.pool.gpu_budget, pools)
            by_name = {node.name: node for node in surveyed}
            chosen = [by_name[name] for name in access.agree([node.name for node in chosen]) if name in by_name]
            if attempt.retry_state.attempt_number == 1 and index == 0:
                _print_nodes(seen, chosen, settings)
            chosen = [node for pool in pools for node in [each for each in chosen if each.pool == pool][index::workers]]
            if not chosen:
                reasons = "; ".join(f"{node.name}: {_why_not(node)}" for node in seen[:5])
                where = " in each worker" * (workers > 1)
                raise Unavailable(f"no whole GPU node is free for the run{where} ({reasons})")
            if not access.dry_run:
                held.callback(_remove, api, run_id, settings.limits)
                held.callback(lease.Lease(api, run_id, [node.name for node in chosen]).stop)
                if {node.name for node in chosen} & set(lease.claimed_nodes(api, run_id)):
                    raise _Contested("other runs keep taking the free GPU nodes; give each run its own pool.selector")
                undo.push(held.pop_all())
    return chosen


def _why_not(node: GpuNode) -> str:
    return node.unusable or "it is not needed, or beyond pool.gpu_budget"


def _print_nodes(seen: list[GpuNode], chosen: list[GpuNode], settings: Settings) -> None:
    names = {node.name for node in chosen}
    for node in sorted(seen, key=lambda node: node.name not in names)[: len(chosen) + 20]:
        taints = "".join(f", taint {objects.taint_text(taint)}" for taint in node.taints)
        use = "will be used" if node.name in names else f"left alone: {_why_not(node)}"
        say(f"plan: node {node.name} ({node.cards} GPUs{node.scheme and f' as {node.scheme}'}{taints}) {use}")
    say(f"plan: at most {sum(node.cards for node in chosen)} GPUs on {len(chosen)} of {len(seen)} GPU nodes")
    say(f"plan: test pods run {' and '.join(images(settings).values())}, at the lowest priority")


def _remove(api: Api, run_id: str, limits: Limits) -> None:
    with step(f"removing what run {run_id} created"):
        leftovers.remove_run(api, run_id, limits)


def _pull_secret(file: Path | None) -> str:
    try:
        return base64.b64encode(file.expanduser().read_bytes()).decode() if file else ""
    except OSError as error:
        raise BadInput(f"images.pull_secret_file: {file}: {error.strerror}") from None
