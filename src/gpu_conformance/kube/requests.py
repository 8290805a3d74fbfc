"""A pod's requests for every resource, as the kubelet counts them."""

from collections import defaultdict

from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig, quantity

COMPUTE = ("cpu", "memory")


def requests(pod: Obj) -> dict[str, float]:
    """Returns the peak requests of a pod or template. Unlike GPUs, CPU and memory may be requested below the limit."""
    total: dict[str, float] = defaultdict(float)
    peak: dict[str, float] = defaultdict(float)
    for role in ("initContainers", "containers"):
        for container in dig(pod, "spec", role, default=()):
            for resource, amount in _asked(container).items():
                if role == "containers" or container.get("restartPolicy") == "Always":
                    total[resource] += amount
                else:
                    peak[resource] = max(peak[resource], total[resource] + amount)
    most = {resource: max(total[resource], peak[resource]) for resource in total} | _asked(dig(pod, "spec"))
    for resource, text in dig(pod, "spec", "overhead", default={}).items():
        most[resource] = most.get(resource, 0) + quantity(text)
    return {resource: amount for resource, amount in most.items() if amount > 0}


def _asked(holder: Obj | None) -> dict[str, float]:
    given = dig(holder, "resources", "limits", default={}) | dig(holder, "resources", "requests", default={})
    return {resource: quantity(text) for resource, text in given.items()}
