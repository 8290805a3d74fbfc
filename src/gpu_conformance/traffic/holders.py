"""Pods with no GPU that keep autoscalers from a run's nodes. They also show whether a test pod can start at all."""

import contextlib
import time
from collections.abc import Mapping, Sequence

from gpu_conformance.adapter import registry
from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.errors import Unavailable
from gpu_conformance.jobkinds import podspec
from gpu_conformance.jobkinds.builtin import LIFETIME_SECONDS
from gpu_conformance.kube import describe, objects, starts
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import HOSTNAME, NODE, POD, Obj
from gpu_conformance.kube.scope import Scope
from gpu_conformance.kube.waits import eventually, no_errors
from gpu_conformance.model.violations import Violated
from gpu_conformance.model.work import Priority, Work
from gpu_conformance.traffic import admission

STAY = {"karpenter.sh/do-not-disrupt": "true", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}


def holder(scope: Scope, node: Obj, seconds: int = LIFETIME_SECONDS, tolerations: tuple[Obj, ...] = ()) -> Obj:
    """It has the default priority, because Cluster Autoscaler ignores pods with the test pods' low one."""
    work = Work(gpus=0, annotations=STAY, tolerations=tolerations)
    template = podspec.template(work, scope.cluster, {}, [objects.labels(node)[HOSTNAME]], seconds)
    template["spec"]["nodeName"] = objects.name(node)
    return podspec.pod(scope, "holder", template)


class Holders:
    def __init__(self, cluster: Cluster, namespace_labels: Mapping[str, str]) -> None:
        self._cluster, self._made_at = cluster, 0.0
        self._scope = Scope(cluster, "holders", registry.opt_out_labels() | dict(namespace_labels))
        self._pods: dict[str, Obj] = {}

    def start(self, nodes: Sequence[str]) -> dict[str, str]:
        """Returns the cause for each node that cannot start a pod. Raises if the cluster refuses test pods."""
        try:
            template = podspec.template(Work(), self._cluster, {}, ["none"])
            WHOLE.ask(template, Work(), 0)
            self._scope.create(podspec.pod(self._scope, "holder", template), dry_run=True)
            admission.priority_class(self._scope, Priority.HARMLESS, template)
            self._replace(nodes)
        except ApiError as error:
            raise Unavailable(
                f"the cluster refuses test pods, so no component was judged: {error.message}\n"
                "The setting `pods` gives them labels, CPU, memory and a RuntimeClass."
            ) from None
        limits, failing_since = self._cluster.limits, dict[str, float]()

        def unsettled() -> list[str]:
            waiting, now = self._waiting(), time.monotonic()
            failing_since.update({node: now for node, pod in waiting.items() if starts.failure(pod)} | failing_since)
            unfinished = [node for node, pod in waiting.items() if not objects.is_finished(pod)]
            return [node for node in unfinished if now - failing_since.get(node, now) <= limits.start_failure]

        with contextlib.suppress(Violated):
            eventually(no_errors("a test pod starts", self._cluster.cache, unsettled, polls=True), limits.timer / 2)
        api, waiting = self._cluster.api, self._waiting()
        return {node: starts.failure_with_events(api, pod) or describe.pod_line(pod) for node, pod in waiting.items()}

    def keep(self, nodes: Sequence[str]) -> None:
        for node in self._pods.keys() - nodes:
            self._scope.delete(self._pods.pop(node))

    def renew(self) -> None:
        """Replaces the pods in time. They have a deadline, in case the run is killed."""
        if time.monotonic() - self._made_at > LIFETIME_SECONDS / 3:
            self._replace(list(self._pods))

    def _replace(self, names: Sequence[str]) -> None:
        old, self._pods, self._made_at = self._pods, {}, time.monotonic()
        for name in names:
            if node := self._cluster.cache.get(NODE, name):
                self._pods[name] = self._scope.create(holder(self._scope, node))
        for pod in old.values():
            self._scope.delete(pod)

    def _waiting(self) -> dict[str, Obj]:
        cache, space = self._cluster.cache, self._scope.namespace
        now = {node: cache.get(POD, objects.name(pod), space) or pod for node, pod in self._pods.items()}
        return {node: pod for node, pod in now.items() if objects.phase(pod) != "Running" and cache.get(NODE, node)}
