"""Karpenter's real controllers. Its KWOK provider creates Node objects, which the stand-in kubelet then runs."""

import json
from collections.abc import Mapping, Sequence
from typing import ClassVar

from gpu_conformance.adapter.autoscaling import NODE_SIZES, Autoscaler
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import CONFIG_MAP, NAMESPACE, ZONE, Obj, define
from gpu_conformance.sources.published import GoModule, ImageLayout, Packaging, Release

NODE_POOL = define("karpenter.sh/v1", "NodePool", "nodepools", namespaced=False)
NODE_CLAIM = define("karpenter.sh/v1", "NodeClaim", "nodeclaims", namespaced=False)
NODE_CLASS = define("karpenter.kwok.sh/v1alpha1", "KWOKNodeClass", "kwoknodeclasses", namespaced=False)
_IMAGE = ImageLayout("karpenter.invalid/kwok", {"/kwok": "kwok"}, entrypoint=("/kwok",))
# In the repository, the chart has a link to this CRD. A Go module has no links.
_MODULE = GoModule("sigs.k8s.io/karpenter", "kwok/charts", main="kwok", more_crds="kwok/apis/crds")


class Karpenter(Autoscaler):
    name, rank, versions = "karpenter", 55, ("v1.14.1",)
    namespace = "karpenter"
    kinds = (NODE_POOL, NODE_CLAIM)
    api_groups = ("karpenter.sh", "karpenter.kwok.sh", "autoscaling.x-k8s.io")
    simulated = ("the cloud",)
    pool_label, purchase_type = "karpenter.sh/nodepool", NODE_CLAIM
    do_not_disrupt: ClassVar[Mapping[str, str]] = {"karpenter.sh/do-not-disrupt": "true"}
    limit_message = "exceed(s|ed)? limits"

    def packaging(self, version: str) -> Packaging:
        return Packaging(_MODULE, images=(_IMAGE,), module=_MODULE, is_published=False)

    def values(self, release: Release) -> Obj:
        image = {"repository": _IMAGE.repository, "tag": release.version}
        return merged(super().values(release), {"controller": {"image": image}})

    def before_install(self, cluster: Cluster, release: Release) -> None:
        types = json.dumps([*map(_instance_type, NODE_SIZES)])
        cluster.api.apply(NAMESPACE.new(self.namespace))
        cluster.api.apply(CONFIG_MAP.new("instance-types", self.namespace, data={"types.json": types}))

    def node_pool(self, name: str, labels: Mapping[str, str], taints: Sequence[Obj], most_gpus: int) -> list[Obj]:
        reference = {"group": NODE_CLASS.group, "kind": NODE_CLASS.name, "name": name}
        node = {"nodeClassRef": reference, "requirements": [], "taints": list(taints), "expireAfter": "Never"}
        spec = {
            "template": {"metadata": {"labels": dict(labels)}, "spec": node},
            "limits": {NVIDIA: most_gpus},
            "disruption": {"consolidateAfter": "Never", "budgets": [{"nodes": "100%"}]},
        }
        return [NODE_CLASS.new(name), NODE_POOL.new(name, spec=spec)]

    def consolidating(self) -> Obj:
        return {"spec": {"disruption": {"consolidationPolicy": "WhenEmptyOrUnderutilized", "consolidateAfter": "0s"}}}


def _instance_type(gpus: int) -> Obj:
    terms = {ZONE: "fake-1a", "karpenter.sh/capacity-type": "on-demand"}
    requirements = [{"key": key, "operator": "In", "values": [value]} for key, value in terms.items()]
    return {
        "name": f"gpu-{gpus}x",
        "architecture": "amd64",
        "operatingSystems": ["linux"],
        "resources": {"cpu": "192", "memory": "2Ti", "ephemeral-storage": "1Ti", NVIDIA: str(gpus)},
        "offerings": [{"Price": 1 + gpus, "Requirements": requirements}],
    }
