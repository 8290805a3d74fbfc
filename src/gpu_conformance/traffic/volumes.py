"""A stand-in volume provisioner. It acts only when a check tells it to, so it can succeed, fail or stay silent."""

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import CLAIM, CSI_NODE, HOSTNAME, SELECTED_NODE, STORAGE_CLASS, VOLUME, Obj
from gpu_conformance.kube.scope import Scope
from gpu_conformance.kube.waits import Condition, Seen, await_cached
from gpu_conformance.model.operations import DeleteClaim, Provision
from gpu_conformance.traffic.admission import create_if_absent
from gpu_conformance.traffic.pool import Pool

PROVISIONER = "volumes.gpu-conformance.io"
_SIZE = {"storage": "1Mi"}


class VolumeClaim:
    def __init__(self, scope: Scope, pool: Pool, manifest: Obj) -> None:
        self.name = objects.name(manifest)
        self._scope, self._cluster, self._pool, self._manifest = scope, scope.cluster, pool, manifest

    @property
    def node(self) -> str:
        return objects.text(self._cached(), "metadata", "annotations", SELECTED_NODE)

    @property
    def has_selected_node(self) -> Condition:
        def look() -> Seen:
            return Seen(bool(self.node), f"it has no {SELECTED_NODE}")

        selected = Condition(f"claim {self.name} names a selected node", self._cluster.cache, look)
        return selected.named("has_selected_node", self.name)

    def fail(self) -> None:
        """Gives up as a real provisioner does: it removes the selected node, which asks for another try."""
        change = {"metadata": {"annotations": {SELECTED_NODE: None}}}
        with self._cluster.performing(Provision(self.name, succeeds=False)):
            await_cached(self._cluster.cache, self._cluster.api.patch(self._manifest, change), self._cached)

    def provision(self) -> None:
        here = {"key": HOSTNAME, "operator": "In", "values": [self._pool.hostname(self.node)]}
        spec = {
            "capacity": _SIZE,
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": self._manifest["spec"]["storageClassName"],
            "csi": {"driver": PROVISIONER, "volumeHandle": self.name},
            "claimRef": {"namespace": self._scope.namespace, "name": self.name, "uid": objects.uid(self._manifest)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
        }
        with self._cluster.performing(Provision(self.name, succeeds=True)):
            self._scope.create(VOLUME.new(self.name, spec=spec))

    def delete(self) -> None:
        with self._cluster.performing(DeleteClaim(self.name)):
            self._scope.delete(self._manifest)

    def _cached(self) -> Obj | None:
        return self._cluster.cache.get(CLAIM, self.name, self._scope.namespace)


class Volumes:
    def __init__(self, scope: Scope, pool: Pool) -> None:
        self._scope, self._pool = scope, pool
        self._class = scope.name("class")
        scope.create(STORAGE_CLASS.new(self._class, provisioner=PROVISIONER, volumeBindingMode="WaitForFirstConsumer"))
        for node in pool.nodes:  # some schedulers place no pod with a claim unless a CSINode lists the provisioner
            spec = {"drivers": [{"name": PROVISIONER, "nodeID": node}]}
            if not create_if_absent(scope.cluster.api, CSI_NODE.new(node, spec=spec)):
                scope.cluster.api.patch(CSI_NODE.new(node), {"spec": spec})

    def claim(self) -> VolumeClaim:
        spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": self._class, "resources": {"requests": _SIZE}}
        made = self._scope.create(CLAIM.new(self._scope.name("claim"), self._scope.namespace, spec=spec))
        return VolumeClaim(self._scope, self._pool, made)
