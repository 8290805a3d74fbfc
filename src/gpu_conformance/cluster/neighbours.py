"""Other people's pods."""

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.kinds import Obj


def holds_gpus(pod: Obj) -> bool:
    """Whole or shared, under any scheduler. KAI's reservation pods stand for sharers, who count by themselves."""
    if not objects.occupies_node(pod) or objects.labels(pod).get("app") == "kai-resource-reservation":
        return False
    shares = {"gpu-fraction", "gpu-memory"} & set(objects.annotations(pod))
    return bool(shares or objects.pod_request(pod) or objects.pod_request(pod, "volcano.sh/vgpu-number"))


def is_neighbour(pod: Obj, run_id: str) -> bool:
    """A pod that holds GPUs and is not of this run."""
    return not objects.namespace(pod).startswith(f"gpu-conformance-{run_id}-") and holds_gpus(pod)
