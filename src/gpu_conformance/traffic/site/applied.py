"""Applies a site's objects, and shapes the nodes like the user's. `remove` restores what was there."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from gpu_conformance.adapter.sites import Sites
from gpu_conformance.fakenode.inventory import own_taints
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import ApiError, path_of
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import NAMESPACE, SERVICE_ACCOUNT, Kind, Obj, define, kind_of
from gpu_conformance.kube.scope import RUN
from gpu_conformance.kube.waits import POLL_SECONDS, eventually, no_errors, step
from gpu_conformance.model.site import MADE, Manifest, Site
from gpu_conformance.traffic.admission import create_if_absent

T = TypeVar("T")
_STRICT = "Strict"  # as with kubectl, an unknown field is an error


class NotServed(Exception):
    """The cluster has no such kind in that version."""


def refusal_of(request: Callable[[T], object], subject: T) -> str:
    """Returns why the API server rejects a user's object. We are cluster admin, so even a 403 is about the object."""
    try:
        request(subject)
    except ApiError as error:
        if error.status >= 500 and "webhook" not in error.message:
            raise
        return error.message
    except NotServed as error:
        return str(error)
    return ""


class AppliedSite:
    def __init__(self, plan: Site, cluster: Cluster, component: Sites, nodes: Sequence[str]) -> None:
        self.plan, self.component = plan, component
        self.rejected: dict[Manifest, str] = {}
        self._cluster, self._api, self._nodes = cluster, cluster.api, nodes
        self._kinds: dict[str, list[Obj]] = {}
        self._namespaces: set[str] = set()
        self._created: list[Obj] = []
        self._replaced: list[Obj] = []
        self._restored: list[tuple[Obj, Obj]] = []  # each object, and the patch that restores it

    def apply(self) -> None:
        """Retries what a webhook refuses, so that the order of the objects does not matter."""
        with step("apply the site"):
            self._shape_nodes()
            left, since = sorted(self.plan.objects, key=lambda item: item.kind != NAMESPACE.name), time.monotonic()
            while left and time.monotonic() - since < 3 * self._cluster.limits.hold:
                self.rejected = {item: reason for item in left if (reason := refusal_of(self._send, item))}
                since = time.monotonic() if len(self.rejected) < len(left) else since
                left = list(self.rejected)
                time.sleep(POLL_SECONDS)
            self.rejected |= {item: reason for item in self.plan.existing if (reason := refusal_of(self._supply, item))}

    def addressed(self, manifest: Manifest) -> Obj:
        """Returns the object with a namespace that exists, or with none if its kind is cluster-scoped."""
        metadata = {key: value for key, value in manifest.obj["metadata"].items() if key != "namespace"}
        if self._kind(manifest).namespaced:
            metadata["namespace"] = manifest.namespace
            self._ensure_namespace(manifest.namespace)
        return manifest.obj | {"metadata": metadata}

    def validate(self, manifest: Manifest) -> None:
        obj = self.addressed(manifest)
        self._api.call("POST", kind_of(obj).path(objects.namespace(obj)), obj, dryRun="All", fieldValidation=_STRICT)

    def remove(self) -> None:
        """The namespaces stay until the run ends, because it takes seconds to delete one."""

        def left() -> list[str]:
            for obj in reversed(self._created):
                if not objects.is_deleting(obj):
                    refusal_of(self._api.delete, obj)
            now = [self._api.get(kind_of(obj), objects.name(obj), objects.namespace(obj)) for obj in self._created]
            self._created = list(filter(None, now))
            return [f"{objects.title(obj)} remains" for obj in self._created]

        with step("remove the site"), contextlib.ExitStack() as last:
            for obj, change in self._restored:
                last.callback(self._api.patch, obj, change)
            for old in self._replaced:
                last.callback(self._replace, old)
            gone = no_errors("the site's objects are gone", self._cluster.cache, left, polls=True)
            eventually(gone, self._cluster.limits.clean_up)

    def _shape_nodes(self) -> None:
        """Gives the pool only the user's taints, and cordons the other GPU nodes."""
        for node in self._cluster.gpu_nodes():
            change: Obj = {"taints": own_taints(node)} if objects.name(node) in self._nodes else {"unschedulable": True}
            self._restored.append((node, {"spec": {key: objects.dig(node, "spec", key) for key in change}}))
            self._api.patch(node, {"spec": change})

    def _send(self, manifest: Manifest) -> None:
        obj = self.addressed(manifest)
        if old := self._api.get(kind_of(obj), manifest.name, objects.namespace(obj)):  # such as a default queue
            self._replace(obj, fieldValidation=_STRICT)
            self._replaced += [] if manifest.kind == NAMESPACE.name else [old]
            return
        obj["metadata"]["labels"] = objects.labels(obj) | {RUN: self._cluster.run_id}
        made = self._api.call("POST", kind_of(obj).path(objects.namespace(obj)), obj, fieldValidation=_STRICT)
        self._created += [] if manifest.kind == NAMESPACE.name else [made]

    def _replace(self, obj: Obj, **query: str) -> None:
        """Uses a JSON patch, which needs no resource version. Labels are merged, because Helm has its own there."""
        fields = [key for key in obj if key not in ("apiVersion", "kind", "metadata", "status")]
        if obj["kind"] != NAMESPACE.name:
            steps = [{"op": "add", "path": f"/{key}", "value": obj[key]} for key in fields]
            self._api.call("PATCH", path_of(obj), steps, "application/json-patch+json", **query)
        self._api.patch(obj, {"metadata": {"labels": objects.labels(obj), "annotations": objects.annotations(obj)}})

    def _supply(self, stand_in: Manifest) -> None:
        """Creates a stand-in for an object of the user's cluster, unless the files or a chart have made one."""
        namespaces = sorted({item.namespace for job in self.plan.jobs for item in job.manifests})
        is_placed = objects.namespace(stand_in.obj) or not kind_of(stand_in.obj).namespaced
        for namespace in [stand_in.namespace] if is_placed else namespaces:
            metadata = stand_in.obj["metadata"] | {"namespace": namespace}
            obj = self.addressed(replace(stand_in, obj=stand_in.obj | {"metadata": metadata}))
            self._created += filter(None, [create_if_absent(self._api, obj)])

    def _ensure_namespace(self, name: str) -> None:
        """A namespace that has a queue, and no manifest to say otherwise, is taken to be one that is managed."""
        if name in self._namespaces:
            return
        create_if_absent(self._api, NAMESPACE.new(name, labels={RUN: self._cluster.run_id}))
        create_if_absent(self._api, SERVICE_ACCOUNT.new("default", name))
        self._namespaces.add(name)
        labels = self.component.config.namespace_labels
        is_described = any(
            (item.kind, item.name) == (NAMESPACE.name, name) and MADE not in item.place for item in self.plan.objects
        )
        if labels and not is_described and any(queue.namespace == name for queue in self.plan.queues):
            self._api.patch(NAMESPACE.new(name), {"metadata": {"labels": labels}})
            self._restored.append((NAMESPACE.new(name), {"metadata": {"labels": dict.fromkeys(labels)}}))

    def _kind(self, manifest: Manifest) -> Kind:
        version = manifest.obj["apiVersion"]
        if not self._kinds.get(version):
            try:
                path = f"/apis/{version}" if manifest.group else f"/api/{version}"
                self._kinds[version] = self._api.call("GET", path)["resources"]
            except ApiError as error:
                if error.status != 404:
                    raise
        for resource in self._kinds.get(version, ()):
            if resource["kind"] == manifest.kind and "/" not in resource["name"]:
                return define(version, manifest.kind, resource["name"], namespaced=resource["namespaced"])
        raise NotServed(f"the cluster serves no {manifest.kind} in {version}")
