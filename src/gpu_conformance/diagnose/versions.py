"""The version of each component, from the image tags of its pods and Deployments."""

import functools
import re

from gpu_conformance.adapter import registry
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.view import View
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

_TAG = r"(?::v?(\d+\.\d+\.\d+)|[:@]|$)"


@functools.cache
def _images() -> dict[str, tuple[re.Pattern[str], re.Pattern[str]]]:
    """Returns two patterns per component: for its full image names, and for only their last path segment."""
    patterns = {name: chart.image_pattern for name, chart in registry.charts().items() if chart.image_pattern}
    return {
        name: (re.compile(f"(?:^|/)(?:{text}){_TAG}", re.I), re.compile(f"/(?:{text.rpartition('/')[2]}){_TAG}"))
        for name, text in patterns.items()
    }


@functools.cache
def owner_by_namespace(namespace: str) -> str:
    """Identifies a component by its namespace, if its images and pods have generic names such as `scheduler`."""
    charts = registry.charts().items()
    return next((name for name, chart in charts if chart.namespace == namespace and "/" in chart.image_pattern), "")


def component_of(obj: Obj) -> tuple[str, str]:
    """Returns the component that a pod or a Deployment belongs to, and its version. Either may be empty."""
    spec = dig(obj, "spec", "template", "spec", default=obj.get("spec", {}))
    owner = owner_by_namespace(dig(obj, "metadata", "namespace", default=""))
    for image in (container.get("image", "")[:500] for container in spec.get("containers", ())):
        for name, (in_full, last_part) in _images().items():
            if found := (last_part if name == owner else in_full).search(image):
                return name, f"v{found[1]}" if found[1] else ""
    return "", ""


def versions(view: View) -> dict[str, str]:
    found: dict[str, str] = {}
    deployments = view.all(types.DEPLOYMENT)
    for obj in deployments + ([] if view.knows_all(types.DEPLOYMENT) else view.all(types.POD)):
        component, version = component_of(obj)
        # gpu-operator's operands share its image, and may be at another tag.
        if version and not dig(obj, "metadata", "name").startswith("nvidia-"):
            found.setdefault(component, version)
    return found
