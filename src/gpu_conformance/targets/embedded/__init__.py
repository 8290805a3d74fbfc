"""A cluster with no Docker and no root: real Kubernetes servers and a stand-in kubelet, in Linux namespaces."""
