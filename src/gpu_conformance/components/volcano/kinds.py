"""Volcano's API."""

from gpu_conformance.kube.kinds import define

QUEUE = define("scheduling.volcano.sh/v1beta1", "Queue", "queues", namespaced=False)
POD_GROUP = define("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups")
JOB = define("batch.volcano.sh/v1alpha1", "Job", "jobs")
HYPER_NODE = define("topology.volcano.sh/v1alpha1", "HyperNode", "hypernodes", namespaced=False)
GROUP = "scheduling.k8s.io/group-name"
QUEUE_NAME = "scheduling.volcano.sh/queue-name"
