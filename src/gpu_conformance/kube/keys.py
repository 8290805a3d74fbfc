"""Well-known labels and annotations of Kubernetes."""

HOSTNAME = "kubernetes.io/hostname"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ZONE = "topology.kubernetes.io/zone"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
NAMESPACE_NAME = "kubernetes.io/metadata.name"
DISTURBANCE = "gpu-conformance.io/disturbance"
"""On `embedded`, setting this annotation to pause, cut, delay or refuse (with any suffix) injects that fault."""
