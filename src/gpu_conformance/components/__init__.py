"""One module for each component: where it comes from, when it is ready, how it takes work, and what its books say."""

from gpu_conformance.components.base import Component
from gpu_conformance.components.gpu_operator import GpuOperator
from gpu_conformance.components.hami import Hami
from gpu_conformance.components.kai import Kai
from gpu_conformance.components.kubernetes import Kubernetes
from gpu_conformance.components.kueue import Kueue
from gpu_conformance.components.volcano import Volcano

COMPONENTS: dict[str, type[Component]] = {
    each.name: each for each in (Kubernetes, GpuOperator, Kueue, Kai, Volcano, Hami)
}
