"""Likely causes of a failure that the real component has already shown. They do not affect the result."""

from collections.abc import Iterator, Sequence

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.site import Site, SiteQueue
from gpu_conformance.text import nearest


def of_pod(pod: Obj, nodes: Sequence[Obj]) -> Iterator[str]:
    """Yields the first thing that keeps the pod off every node of the pool."""
    selector = objects.dig(pod, "spec", "nodeSelector", default={})
    if not (nodes := [node for node in nodes if selector.items() <= objects.labels(node).items()]):
        yield f"no node of the pool has the labels {_labels(selector)}"
        return
    tolerations = objects.dig(pod, "spec", "tolerations", default=())
    if all(taints := [objects.untolerated(node, tolerations) for node in nodes]):
        yield f"it lacks a toleration for the nodes' taint {objects.taint_text(taints[0][0])}"
        return
    for resource in sorted(objects.resources_of(pod) - {"cpu", "memory"}):  # their limits are not requests
        most = max(objects.allocatable(node, resource) for node in nodes)
        if (asked := objects.pod_request(pod, resource)) > most:
            yield f"a pod asks for {asked:g} of {resource}, and no node offers more than {most}"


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
            yield f"the guarantees come to {wanted} GPUs, and {where} {offered}"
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
