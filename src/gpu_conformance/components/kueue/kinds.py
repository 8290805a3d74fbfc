"""Kueue's API."""

from gpu_conformance.components.kueue.jobs import PREFIX
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import Obj, define
from gpu_conformance.model.work import WORK

_API = f"{PREFIX}v1beta2"
QUEUE_LABEL = f"{PREFIX}queue-name"
WORKLOAD = define(_API, "Workload", "workloads")
LOCAL_QUEUE = define(_API, "LocalQueue", "localqueues")
CLUSTER_QUEUE = define(_API, "ClusterQueue", "clusterqueues", namespaced=False)
COHORT = define(_API, "Cohort", "cohorts", namespaced=False)
FLAVOR = define(_API, "ResourceFlavor", "resourceflavors", namespaced=False)
PRIORITY = define(_API, "WorkloadPriorityClass", "workloadpriorityclasses", namespaced=False)
ADMISSION_CHECK = define(_API, "AdmissionCheck", "admissionchecks", namespaced=False)
TOPOLOGY = define(_API, "Topology", "topologies", namespaced=False)


def workloads_of(cache: Cache, namespace: str, name: str) -> list[Obj]:
    """The Workloads that stand for a job, or for its pods. An elastic job's earlier slices no longer do."""
    return [
        workload
        for workload in cache.items(WORKLOAD, namespace)
        if any(f"{owner['name']}-".startswith(f"{name}-") for owner in objects.owners(workload))
        and objects.condition(workload, "Finished").get("reason") != "WorkloadSliceReplaced"
    ]


def stands_for(workload: Obj, pod: Obj) -> bool:
    """Between a JobSet or an MPIJob and some of its pods, there are Jobs."""
    own, job = {objects.uid(pod), *(owner["uid"] for owner in objects.owners(pod))}, objects.labels(pod).get(WORK)
    return any(
        owner["uid"] in own or (owner["kind"] in ("JobSet", "MPIJob") and owner["name"] == job)
        for owner in objects.owners(workload)
    )
