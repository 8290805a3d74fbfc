"""Annotations in which schedulers record their decisions. Checks, invariants and diagnosis all read them."""

SELECTED_NODE = "volume.kubernetes.io/selected-node"
HAMI_NODE = "hami.io/vgpu-node"
HAMI_ALLOCATED = "hami.io/vgpu-devices-allocated"
VGPU_NODE = "volcano.sh/vgpu-node"
