"""The types of object that a snapshot holds, named as `Kind.group` so that any API version reads alike."""

from dataclasses import dataclass

from gpu_conformance.kube.kinds import Obj

NODE = "Node"
POD = "Pod"
EVENT = "Event"
CLAIM = "PersistentVolumeClaim"
CONFIG_MAP = "ConfigMap"
ENDPOINTS = "Endpoints"
ENDPOINT_SLICE = "EndpointSlice.discovery.k8s.io"
DEPLOYMENT = "Deployment.apps"
DAEMON_SET = "DaemonSet.apps"
STATEFUL_SET = "StatefulSet.apps"
JOB = "Job.batch"
STORAGE_CLASS = "StorageClass.storage.k8s.io"
CRD = "CustomResourceDefinition.apiextensions.k8s.io"
MUTATING_WEBHOOKS = "MutatingWebhookConfiguration.admissionregistration.k8s.io"
VALIDATING_WEBHOOKS = "ValidatingWebhookConfiguration.admissionregistration.k8s.io"
DEVICE_CLASS = "DeviceClass.resource.k8s.io"
RESOURCE_SLICE = "ResourceSlice.resource.k8s.io"
RESOURCE_CLAIM = "ResourceClaim.resource.k8s.io"
CLAIM_TEMPLATE = "ResourceClaimTemplate.resource.k8s.io"
CLUSTER_POLICY = "ClusterPolicy.nvidia.com"
KAI_CONFIG = "Config.kai.scheduler"
KAI_SHARD = "SchedulingShard.kai.scheduler"
KAI_QUEUE = "Queue.scheduling.run.ai"
KAI_GROUP = "PodGroup.scheduling.run.ai"
VOLCANO_QUEUE = "Queue.scheduling.volcano.sh"
VOLCANO_GROUP = "PodGroup.scheduling.volcano.sh"
WORKLOAD = "Workload.kueue.x-k8s.io"
LOCAL_QUEUE = "LocalQueue.kueue.x-k8s.io"
CLUSTER_QUEUE = "ClusterQueue.kueue.x-k8s.io"
FLAVOR = "ResourceFlavor.kueue.x-k8s.io"


@dataclass(frozen=True)
class Integration:
    """A type of job that Kueue can manage: its name in Kueue's configuration, and the API version that Kueue uses."""

    framework: str
    version: str


INTEGRATIONS = {
    JOB: Integration("batch/job", "v1"),
    POD: Integration("pod", "v1"),
    DEPLOYMENT: Integration("deployment", "v1"),
    STATEFUL_SET: Integration("statefulset", "v1"),
    "JobSet.jobset.x-k8s.io": Integration("jobset.x-k8s.io/jobset", "v1alpha2"),
    "MPIJob.kubeflow.org": Integration("kubeflow.org/mpijob", "v2beta1"),
    "PyTorchJob.kubeflow.org": Integration("kubeflow.org/pytorchjob", "v1"),
    "TFJob.kubeflow.org": Integration("kubeflow.org/tfjob", "v1"),
    "RayJob.ray.io": Integration("ray.io/rayjob", "v1"),
    "RayCluster.ray.io": Integration("ray.io/raycluster", "v1"),
}


def type_of(obj: Obj) -> str:
    group = str(obj.get("apiVersion", "")).rpartition("/")[0]
    return f"{obj.get('kind')}.{group}" if group else str(obj.get("kind"))


def plural(type_name: str) -> str:
    kind = type_name.partition(".")[0].lower()
    return kind[:-1] + "ies" if kind.endswith("y") else kind + "es" if kind.endswith("s") else kind + "s"
