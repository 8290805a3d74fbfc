"""Components that add nodes for waiting pods."""

import abc
from collections.abc import Mapping, Sequence
from typing import ClassVar

from gpu_conformance.adapter.chart import Chart
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.model.features import Feature
from gpu_conformance.profiles import AUTOSCALING

NODE_SIZES = (1, 4, 8)
"""The numbers of GPUs of the nodes that an autoscaler can buy. A larger node costs more, and less for each GPU."""


class Autoscaler(Chart):
    features, own_profile = frozenset({Feature.AUTOSCALING}), AUTOSCALING
    harmless_change: ClassVar[Obj] = {}
    pool_label: ClassVar[str]
    """The label that names the pool of a node, and of a purchase."""
    purchase_type: ClassVar[Kind]
    """The object that stands for a node from the moment at which it is ordered."""
    do_not_disrupt: ClassVar[Mapping[str, str]]
    """The annotations of a pod that must not be moved."""
    limit_message: ClassVar[str]
    """A regular expression for the event of a pod that waits because its pool has reached its limit."""

    def is_core(self, deployment: Obj, image: str) -> bool:
        return False

    @abc.abstractmethod
    def node_pool(self, name: str, labels: Mapping[str, str], taints: Sequence[Obj], most_gpus: int) -> list[Obj]:
        """Returns the objects of a pool that removes no node until it gets the patch `consolidating`."""

    @abc.abstractmethod
    def consolidating(self) -> Obj:
        """Returns a patch for the last object of a pool."""
