"""KAI's API."""

from gpu_conformance.kube.kinds import define

CONFIG = define("kai.scheduler/v1", "Config", "configs", namespaced=False)
SHARD = define("kai.scheduler/v1", "SchedulingShard", "schedulingshards", namespaced=False)
QUEUE = define("scheduling.run.ai/v2", "Queue", "queues", namespaced=False)
POD_GROUP = define("scheduling.run.ai/v2alpha2", "PodGroup", "podgroups")
TOPOLOGY = define("kai.scheduler/v1alpha1", "Topology", "topologies", namespaced=False)
BIND_REQUEST = define("scheduling.run.ai/v1alpha2", "BindRequest", "bindrequests")
QUEUE_LABEL = "kai.scheduler/queue"
GROUP = "pod-group-name"
