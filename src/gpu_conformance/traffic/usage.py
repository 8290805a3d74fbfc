"""Reads a component's own account of the GPUs in use, for the rule `reported-usage`."""

from collections.abc import Sequence

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.queues import ReportsUsage, Usage
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import NODE, Obj
from gpu_conformance.kube.waits import Condition, no_violations
from gpu_conformance.model.violations import Observation
from gpu_conformance.rules.charges import workload_of
from gpu_conformance.rules.usage import RULE
from gpu_conformance.traffic.queues import QueueAdmin
from gpu_conformance.traffic.workload import Workload


def usage_agrees(admin: QueueAdmin, workloads: Sequence[Workload]) -> Condition:
    """Always holds for a component that reports no usage."""
    component, cluster, pool = admin.component, admin.scope.cluster, admin.pool

    def gpus(pod: Obj) -> float:
        node = cluster.cache.get(NODE, objects.node_of(pod) or pool.nodes[0])
        holdings = registry.devices().including(pool.scheme).holdings(pod, node)
        return sum(holding.gpus for holding in holdings if holding.resource == pool.scheme.resource)

    def observe() -> list[Observation]:
        if not isinstance(component, ReportsUsage):
            return []
        submissions = [workload.submission for workload in workloads]
        # A queue may have been given another parent since the work was submitted.
        queues = {item.name: admin.queues.get(item.queue_name, item.queue) for item in submissions}
        with cluster.cache.changed:
            pods = tuple((pod, queues.get(workload_of(pod)), gpus(pod)) for pod in admin.scope.pods())
        return component.observe_usage(cluster, Usage(admin.context, tuple(admin.queues.values()), pods))

    expectation = f"the usage that {component.name} reports agrees with the pods"
    polls = isinstance(component, ReportsUsage) and component.polls_usage
    return no_violations(expectation, cluster.cache, observe, polls=polls).named(RULE)
