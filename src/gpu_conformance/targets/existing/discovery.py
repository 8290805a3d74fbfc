"""Identifies a cluster, and finds its components by their images, whatever their namespace or installer."""

from collections.abc import Iterable
from dataclasses import dataclass

from gpu_conformance.adapter.chart import Chart
from gpu_conformance.adapter.component import Component
from gpu_conformance.adapter.registry import adapters, charts
from gpu_conformance.devices.whole import DRIVER_LABEL
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.kinds import DAEMON_SET, DEPLOYMENT, INSTANCE_TYPE, ZONE, Obj
from gpu_conformance.model.results import ClusterInfo, ComponentInfo, NodeInfo
from gpu_conformance.settings import STOCK
from gpu_conformance.sources.published import image_name
from gpu_conformance.versions import with_v


@dataclass(frozen=True)
class Found:
    component: Component
    info: ComponentInfo
    core: Obj | None = None


def discover(api: Api) -> dict[str, Found]:
    deployments, daemon_sets = api.items(DEPLOYMENT), api.items(DAEMON_SET)
    version = api.call("GET", "/version")["gitVersion"]
    found = {STOCK: Found(adapters()[STOCK](), ComponentInfo(version, "cluster"))}
    for name, kind in charts().items():
        component = kind()
        if not (main := core_of(component, deployments)):
            continue
        core, image = main
        component.namespace = objects.namespace(core)
        own = {layout.name for layout in component.packaging(component.versions[0]).images} or {image_name(image)}
        component.selectors = [
            controller["spec"]["selector"].get("matchLabels") or {}
            for controller in deployments + daemon_sets
            if objects.namespace(controller) == component.namespace and own & set(map(image_name, _images(controller)))
        ]
        info = ComponentInfo(_version(image, core), "cluster", image.partition("@")[2])
        component.config = component.read_config(api, core)
        found[name] = Found(component, info, core)
    return found


def core_of(component: Chart, deployments: list[Obj]) -> tuple[Obj, str] | None:
    """Returns the Deployment that shows that the component is installed, and its image."""
    for deployment in deployments:
        for image in _images(deployment):
            if component.is_core(deployment, image_name(image)):
                return deployment, image
    return None


def _images(controller: Obj) -> list[str]:
    return [container["image"] for container in controller["spec"]["template"]["spec"]["containers"]]


def _version(image: str, controller: Obj) -> str:
    tag = image.partition("@")[0].rpartition("/")[2].partition(":")[2]
    version = tag or objects.labels(controller).get("app.kubernetes.io/version", "unknown")
    return with_v(version) if version[:1].isdigit() else version


def identify(api: Api, version: str, nodes: Iterable[Obj], checks: Iterable[str]) -> ClusterInfo:
    def info(node: Obj) -> NodeInfo:
        facts = (objects.labels(node).get(key, "") for key in (INSTANCE_TYPE, ZONE, DRIVER_LABEL))
        return NodeInfo(objects.name(node), objects.uid(node), *facts)

    return ClusterInfo(api.name, api.host, version, _user(api), tuple(map(info, nodes)), tuple(checks))


def _user(api: Api) -> str:
    try:
        review = api.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    except ApiError:  # before Kubernetes 1.28
        return "an unknown user"
    return objects.text(review, "status", "userInfo", "username")
