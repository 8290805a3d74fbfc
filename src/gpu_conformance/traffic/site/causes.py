"""Likely causes of a failure that the real component has already shown. They do not affect the result."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.model.site import Site, SiteQueue
from gpu_conformance.text import nearest

_ATTEMPTS = re.compile(r" (no new claims to deallocate, )?preemption: \d+/\d+ nodes are available: .*")


def quoted(component: str, refusal: str) -> str:
    """kube-scheduler ends every refusal with its attempts at DRA and preemption, which say nothing of the cause."""
    return f"{component} says: {_ATTEMPTS.sub('', refusal).rstrip('. ')}"


def of_pod(pod: Obj, nodes: Sequence[Obj], *, is_released: bool) -> Iterator[str]:
    """Yields the first thing that keeps the pod off every node of the pool.

    Admission and a queue can add tolerations, so only a pod that `is_released` to the scheduler shows a lack of one.
    """
    selector, every = objects.dig(pod, "spec", "nodeSelector", default={}), nodes
    if not (nodes := [node for node in nodes if selector.items() <= objects.labels(node).items()]):
        present = {label for node in every for label in objects.labels(node).items()}
        lacking = {key: value for key, value in selector.items() if (key, value) not in present} or selector
        yield f"no node of the pool has the labels {_labels(lacking)}{_nearest_label(selector, every)}"
        return
    tolerations = objects.dig(pod, "spec", "tolerations", default=())
    if is_released and all(taints := [objects.untolerated(node, tolerations) for node in nodes]):
        yield f"it lacks a toleration for the nodes' taint {objects.taint_text(taints[0][0])}"
        return
    for resource, asked in sorted(objects.requests(pod).items()):
        most = max(objects.allocatable(node, resource) for node in nodes)
        if resource in ("cpu", "memory") or asked <= most:
            continue
        too_many = f"a pod asks for {asked:g} of {resource}, and no node offers more than {most}"
        yield of_resource(resource, nodes) or too_many


def of_resource(resource: str, nodes: Sequence[Obj]) -> str:
    """Returns the empty string if a node offers it."""
    offered = {name for node in nodes for name in objects.dig(node, "status", "allocatable", default={})}
    return "" if resource in offered else f"a pod asks for {resource}, which no node offers{_close(resource, offered)}"


def of_scheduler_name(pods: Iterable[Obj], own: str) -> Iterator[str]:
    """A scheduler gives a condition to each of its pods that waits."""
    names = {objects.text(pod, "spec", "schedulerName") for pod in pods if not objects.dig(pod, "status", "conditions")}
    for name in sorted(names - {own, "default-scheduler"}):
        yield f"no scheduler named {name} has looked at its pods{_close(name, [own])}"


def _nearest_label(selector: Obj, nodes: Sequence[Obj]) -> str:
    present = {f"{key}={value}" for node in nodes for key, value in objects.labels(node).items()}
    return "".join(
        [_close(label, present) for key in selector if (label := f"{key}={selector[key]}") not in present][:1]
    )


def _close(name: str, known: Collection[str]) -> str:
    return f"; {suggestion}" if (suggestion := nearest(name, known)).endswith("?") else ""


def of_links(links: Iterable[tuple[Kind, str]], site: Site) -> Iterator[str]:
    for kind, name in links:
        if name and name not in (known := [item.name for item in site.objects if item.kind == kind.name]):
            yield f"the site has no {kind.name} {name}" + (f"; {nearest(name, known)}" if known else "")


def of_queue(queue: SiteQueue, site: Site) -> Iterator[str]:
    top = site.lineage(queue)[-1]
    if top.parent in site.by_name:
        yield f"queue {top.name} is its own ancestor"
    elif top.parent:
        yield f"the site has no queue {top.parent}, the parent of {top.name}; {nearest(top.parent, site.by_name)}"
    for item in site.lineage(queue):
        if item.limit is not None and item.limit < queue.guarantee:
            yield f"the limit of {item.name} is {item.limit:g} GPUs, and {queue.name} is guaranteed {queue.guarantee}"


def of_guarantees(queues: Sequence[SiteQueue], nodes: Sequence[Obj], resource: str) -> Iterator[str]:
    shares = [share for queue in queues for share in queue.shares]
    for selector in {_labels(item): item for item in [{}, *(dict(share.selector) for share in shares)]}.values():
        wanted = sum(int(share.gpus) for share in shares if selector.items() <= share.selector.items())
        own = [node for node in nodes if selector.items() <= objects.labels(node).items()]
        if wanted > (offered := sum(objects.allocatable(node, resource) for node in own)):
            where = f"the nodes with {_labels(selector)} have" if selector else "the pool has"
            sources = [share.source for share in shares if selector and share.selector == selector and share.source]
            origin = f" (from {sources[0]}{_nearest_label(selector, nodes)})" if sources and not own else ""
            yield f"the guarantees come to {wanted} GPUs, and {where} {offered}{origin}"
            return


def of_queue_name(name: str, site: Site, namespace: str) -> Iterator[str]:
    has_namespaces = any(queue.namespace for queue in site.queues)
    known = {queue.entry for queue in site.leaves if queue.namespace in ("", namespace)}
    if has_namespaces:
        local = {item.name for item in site.objects if item.namespace == namespace and item.kind.endswith("Queue")}
        known |= local - site.by_name.keys()
    if name in site.by_name and not has_namespaces and name not in known:
        yield f"it names queue {name}, which is a parent and takes no work"
    elif name and name not in known:
        where = f" in namespace {namespace}" if has_namespaces else ""
        yield f"the site has no queue {name}{where}" + (f"; {nearest(name, known)}" if known else "")


def _labels(selector: Obj) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(selector.items()))
