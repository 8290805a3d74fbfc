"""The version of each component, from the image tags of its pods and Deployments."""

import re

from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.cluster.objects import dig
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.view import View

_IMAGES = {
    "kueue": r"kueue",
    "volcano": r"vc-(?:scheduler|controller-manager|webhook-manager)",
    "hami": r"hami",
    "gpu-operator": r"gpu-operator",
    "kai": r"kai[\w-]*/(?:operator|scheduler|binder|podgrouper|podgroupcontroller|queuecontroller|admission)",
}
_IMAGE = re.compile(
    "(?:^|/)(?:" + "|".join(f"({pattern})" for pattern in _IMAGES.values()) + r")(?::v?(\d+\.\d+\.\d+)|[:@]|$)", re.I
)
_KAI_PROGRAMS = re.compile(r"/(?:operator|scheduler|binder|podgrouper|\w+controller|admission):v?(\d+\.\d+\.\d+)")


def component_of(obj: Obj) -> tuple[str, str]:
    """The component that a pod or a Deployment belongs to, and its version. Either may be empty."""
    spec = dig(obj, "spec", "template", "spec", default=obj.get("spec", {}))
    for image in (container.get("image", "")[:500] for container in spec.get("containers", ())):
        if found := _IMAGE.search(image):
            *names, version = found.groups()
            return next(name for name, hit in zip(_IMAGES, names, strict=True) if hit), f"v{version}" if version else ""
        # KAI's images have everyday names, so under a mirror only the namespace tells them apart.
        if dig(obj, "metadata", "namespace") == "kai-scheduler" and (found := _KAI_PROGRAMS.search(image)):
            return "kai", f"v{found[1]}"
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
