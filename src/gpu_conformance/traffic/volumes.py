"""A stand-in volume provisioner. It acts only when a check tells it to, so it can succeed, fail or stay silent."""

from gpu_conformance.kube import objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.keys import HOSTNAME, SELECTED_NODE
from gpu_conformance.kube.kinds import CLAIM, CSI_NODE, STORAGE_CLASS, VOLUME, Obj
from gpu_conformance.kube.scope import Scope
from gpu_conformance.kube.waits import Condition, Seen, eventually, no_errors
from gpu_conformance.model.operations import DeleteClaim, Provision
from gpu_conformance.traffic.pool import Pool

PROVISIONER = "volumes.gpu-conformance.io"
_SIZE = {"storage": "1Mi"}


class VolumeClaim:
    def __init__(self, scope: Scope, pool: Pool, manifest: Obj) -> None:
        self.name = objects.name(manifest)
        self._scope, self._pool, self._manifest = scope, pool, manifest
        self._cache = scope.cluster.cache

    @property
    def node(self) -> str:
        """The node that the scheduler has selected, or the empty string."""
        claim = self._cache.get(CLAIM, self.name, self._scope.namespace)
        return objects.annotations(claim).get(SELECTED_NODE, "") if claim else ""

    @property
    def has_selected_node(self) -> Condition:
        expectation = f"claim {self.name} names a selected node"
        return Condition(expectation, self._cache, lambda: Seen(bool(self.node), f"it has no {SELECTED_NODE}")).named(
            "has_selected_node", self.name
        )

    def fail(self) -> None:
        """Gives up as a real provisioner does: by removing the selected node, which asks for another try."""
        with self._scope.cluster.performing(Provision(self.name, succeeds=False)):
            patched = self._scope.cluster.api.patch(
                self._manifest, {"metadata": {"annotations": {SELECTED_NODE: None}}}
            )

            def stale() -> list[str]:
                seen = self._cache.get(CLAIM, self.name, self._scope.namespace)
                versions = [
                    int(objects.dig(each, "metadata", "resourceVersion", default=0)) for each in (seen, patched)
                ]
                return ["the watch is behind"] if versions[0] < versions[1] else []

            eventually(no_errors("the failure shows", self._cache, stale))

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
        with self._scope.cluster.performing(Provision(self.name, succeeds=True)):
            self._scope.create(VOLUME.new(self.name, spec=spec))

    def delete(self) -> None:
        with self._scope.cluster.performing(DeleteClaim(self.name)):
            self._scope.delete(self._manifest)


class Volumes:
    def __init__(self, scope: Scope, pool: Pool) -> None:
        self._scope, self._pool = scope, pool
        self._class = scope.name("class")
        scope.create(STORAGE_CLASS.new(self._class, provisioner=PROVISIONER, volumeBindingMode="WaitForFirstConsumer"))
        for node in pool.nodes:
            self._register(node)

    def claim(self) -> VolumeClaim:
        spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": self._class, "resources": {"requests": _SIZE}}
        made = self._scope.create(CLAIM.new(self._scope.name("claim"), self._scope.namespace, spec=spec))
        return VolumeClaim(self._scope, self._pool, made)

    def _register(self, node: str) -> None:
        """Some schedulers place no pod with a claim unless a CSINode lists the provisioner."""
        api, spec = self._scope.cluster.api, {"drivers": [{"name": PROVISIONER, "nodeID": node}]}
        try:
            api.create(CSI_NODE.new(node, spec=spec))
        except ApiError as error:
            if error.status != 409:
                raise
            api.patch(CSI_NODE.new(node), {"spec": spec})
