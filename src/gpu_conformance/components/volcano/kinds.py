"""Volcano's API."""

from gpu_conformance.components.volcano.diagnosis import Groups
from gpu_conformance.kube import objects
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.kinds import Obj, define

QUEUE = define("scheduling.volcano.sh/v1beta1", "Queue", "queues", namespaced=False)
POD_GROUP = define("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups")
JOB = define("batch.volcano.sh/v1alpha1", "Job", "jobs")
HYPER_NODE = define("topology.volcano.sh/v1alpha1", "HyperNode", "hypernodes", namespaced=False)
GROUP = Groups.group_annotation
QUEUE_NAME = "scheduling.volcano.sh/queue-name"


def group_of(cache: Cache, pod: Obj) -> Obj | None:
    return cache.get(POD_GROUP, objects.annotations(pod).get(GROUP, ""), objects.namespace(pod))
