"""What a snapshot keeps of gpu-operator's objects."""

from gpu_conformance.components.gpu_operator.policy import POLICY
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.extension import Extension
from gpu_conformance.diagnose.shapes import STATUS

CLUSTER_POLICY = types.of_kind(POLICY)
EXTENSION = Extension(shapes={CLUSTER_POLICY: STATUS})
