"""Kueue's objects for a queue, and how work asks for a place in its topology."""

from gpu_conformance.components.kueue.kinds import CLUSTER_QUEUE, COHORT, FLAVOR, LOCAL_QUEUE, PREFIX, TOPOLOGY
from gpu_conformance.jobkinds.known import kind_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import HOSTNAME, Obj
from gpu_conformance.model.work import CaseContext, Queue, Work

_PLENTY = {"memory": "1P"}


def is_only_local(queue: Queue) -> bool:
    return bool(queue.parent and not queue.parent.is_parent and not queue.is_parent)


def manifests(queue: Queue, context: CaseContext, *, admits_by_usage: bool = False) -> list[Obj]:
    weighted = {} if queue.weight is None else {"fairSharing": {"weight": queue.weight}}
    if queue.parent and is_only_local(queue):
        return [LOCAL_QUEUE.new(queue.name, context.namespace, spec={"clusterQueue": queue.parent.name, **weighted})]
    flavors = _flavors(queue, context)
    parent = queue.parent.name if queue.parent else context.prefix
    # A Cohort's quota is that of its children: anything of its own would come on top.
    own = 0 if queue.is_parent else int(queue.quota)
    quota = {"name": context.resource, "nominalQuota": own, "borrowingLimit": int(queue.limit - queue.quota)}
    quota |= {"lendingLimit": int(queue.quota - queue.reserved)} if queue.reserved else {}
    others = [name for name in context.other_resources if name not in queue.resources]
    resources: list[Obj] = [quota, *({"name": name, "nominalQuota": _PLENTY.get(name, 1000)} for name in others)]
    resources += [{"name": name, "nominalQuota": limit, "borrowingLimit": 0} for name, limit in queue.resources.items()]
    quotas = [{"name": objects.name(obj), "resources": resources} for obj in flavors if obj["kind"] == FLAVOR.name]
    groups = [{"coveredResources": [entry["name"] for entry in resources], "flavors": quotas}]
    common: Obj = {"resourceGroups": groups, **weighted}
    if queue.is_parent:
        return [*flavors, COHORT.new(queue.name, spec=common | {"parentName": parent})]
    spec = common | {
        "cohortName": parent,
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": context.namespace}},
        "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
    }
    spec |= {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}} if admits_by_usage else {}
    local = LOCAL_QUEUE.new(queue.name, context.namespace, spec={"clusterQueue": queue.name})
    return [*flavors, CLUSTER_QUEUE.new(queue.name, spec=spec), local]


def topology_request(work: Work) -> dict[str, str]:
    """Returns annotations for a pod template. A leader and its workers are two pod sets, placed as a group."""
    if work.subgroups > 1:
        asked = {"slice-required-topology": work.same_domain, "slice-size": str(work.pods // work.subgroups)}
    else:
        asked = {"required-topology": work.same_domain, "preferred-topology": work.preferred_domain}
        is_split = kind_of(work).controller and (work.kind != "jobset" or work.leader_gpus is not None)
        asked |= {"group-name": "all"} if is_split and work.pods > 1 and any(asked.values()) else {}
    return {f"{PREFIX}podset-{key}": value for key, value in asked.items() if value}


def _flavors(queue: Queue, context: CaseContext) -> list[Obj]:
    """Queues that borrow from each other must share a flavor, so the plain ones are named after the case."""
    spec: Obj = {"nodeLabels": dict(context.node_labels)}
    spec |= {"tolerations": list(queue.tolerations)} if queue.tolerations else {}
    topology = []
    if has_topology := queue.topology or queue.levels:
        levels = [{"nodeLabel": label} for label in (*queue.levels, HOSTNAME)]
        topology = [TOPOLOGY.new(context.prefix, spec={"levels": levels})]
        spec["topologyName"] = context.prefix
    if not queue.flavors:
        return [*topology, FLAVOR.new(f"{context.prefix}-{'topology' if has_topology else 'plain'}", spec=spec)]
    specs = [spec | {"nodeLabels": dict(labels)} for labels in queue.flavors]
    return [*topology, *(FLAVOR.new(f"{queue.name}-{index}", spec=own) for index, own in enumerate(specs))]
