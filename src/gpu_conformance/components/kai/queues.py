"""KAI's objects for a queue, and its rule for fair shares."""

import math
from collections.abc import Sequence

from gpu_conformance.components.kai.kinds import QUEUE, TOPOLOGY
from gpu_conformance.kube.keys import HOSTNAME
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import quantity
from gpu_conformance.model.shares import QueueDemand, divide
from gpu_conformance.model.work import CaseContext, Queue

_UNLIMITED = {"quota": -1, "limit": -1, "overQuotaWeight": 1}
_NO_CLAIM = {"quota": 0, "limit": -1, "overQuotaWeight": 0}
_UNITS = {"cpu": 0.001, "memory": 1e6}


def manifests(queue: Queue, context: CaseContext, labels: dict[str, str]) -> list[Obj]:
    plain = _UNLIMITED if context.may_claim_quota else _NO_CLAIM

    def bounded(quota: float, limit: float) -> Obj:
        return plain | {"limit": limit} | ({"quota": quota} if context.may_claim_quota else {})

    def manifest(name: str, resources: Obj, **spec: object) -> Obj:
        return QUEUE.new(
            name, labels=labels, spec={"resources": dict.fromkeys(("gpu", *_UNITS), plain) | resources, **spec}
        )

    limits = {name: quantity(text) / _UNITS[name] for name, text in queue.resources.items()}
    own = {name: bounded(limit, limit) for name, limit in limits.items()} | {"gpu": bounded(queue.quota, queue.limit)}
    own["gpu"] |= {} if queue.weight is None else {"overQuotaWeight": queue.weight}
    levels = [{"nodeLabel": label} for label in (*queue.levels, HOSTNAME)]
    topology = [TOPOLOGY.new(context.prefix, spec={"levels": levels})] if queue.levels else []
    if queue.is_parentless:
        return [*topology, manifest(queue.name, own, priority=queue.priority)]
    # Before v0.13, work in a queue with no parent never runs.
    root = queue.shard or context.prefix
    parent = queue.parent.name if queue.parent else root
    return [*topology, manifest(root, {}), manifest(queue.name, own, parentQueue=parent, priority=queue.priority)]


def fair_shares(gpus: float, claims: Sequence[QueueDemand]) -> list[range]:
    """Rounded down, and the GPUs that are left go to the largest remainders. Of equal ones, any may get one."""
    shares = divide(gpus, claims)
    remainders = [round(each % 1, 6) for each in shares]
    left = round(sum(remainders))

    def due(share: float, remainder: float) -> range:
        is_sure = remainder and sum(each >= remainder for each in remainders) <= left
        may = remainder and sum(each > remainder for each in remainders) < left
        return range(math.floor(share) + bool(is_sure), math.floor(share) + bool(may) + 1)

    return list(map(due, shares, remainders))
