"""The parts of Kubernetes' API that checks use and that older versions lack."""

from gpu_conformance.errors import OutOfReach
from gpu_conformance.kube.api import Api
from gpu_conformance.versions import is_before

CLAIMS, POD_LEVEL_RESOURCES = "resource.k8s.io/v1", "a pod's spec.resources"
_ON_BY_DEFAULT = {CLAIMS: "v1.34.0", POD_LEVEL_RESOURCES: "v1.34.0"}


def require(api: Api, feature: str) -> None:
    """Skips the case if Kubernetes is too old. It would drop the field, and the component would seem to fail."""
    if is_before(version := api.call("GET", "/version")["gitVersion"], _ON_BY_DEFAULT[feature]):
        raise OutOfReach(f"not supported: Kubernetes {version} does not have {feature}")
