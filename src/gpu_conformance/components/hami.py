"""HAMi: a kube-scheduler with an extender that shares cards, and a webhook that hands pods to it."""

import base64
import json
import time
from collections import Counter
from typing import ClassVar

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.cache import Cache
from gpu_conformance.cluster.handle import Cluster
from gpu_conformance.cluster.helm import merged
from gpu_conformance.cluster.keys import HAMI_ALLOCATED, HAMI_NODE
from gpu_conformance.cluster.kinds import MUTATING_WEBHOOKS, NAMESPACE, NODE, POD, SECRET, Obj
from gpu_conformance.cluster.metrics import NoMetrics, scrape
from gpu_conformance.cluster.objects import GPU
from gpu_conformance.cluster.scope import Scope
from gpu_conformance.cluster.waits import Condition, no_faults
from gpu_conformance.components.base import Ledger, Scheduling, differences
from gpu_conformance.fakegpu.hami import BIND_PHASE, HANDSHAKE, REGISTER, TO_ALLOCATE
from gpu_conformance.sources.published import ImageLayout, Packaging, Release
from gpu_conformance.workloads import podspec
from gpu_conformance.workloads.work import Feature, Share, Submission

_CERTIFICATE_HOOK = "docker.io/liangjw/kube-webhook-certgen:v1.1.1"
_TLS_SECRET = "hami-scheduler-tls"
_SCHEDULER = {"app.kubernetes.io/component": "hami-scheduler"}
_METRICS_PORT = 9395
_GAUGES = {
    "hami_gpu_memory_limit_bytes": "MiB in all",
    "hami_gpu_memory_allocated_bytes": "MiB in use",
    "hami_gpu_core_allocated_ratio": "percent of cores in use",
    "hami_gpu_shared_count": "sharers",
}
Grant = tuple[str, int, int]
"""A card, with the MiB and the percent of cores given of it."""


def registered(node: Obj) -> dict[str, Obj]:
    return {card["id"]: card for card in json.loads(objects.annotations(node).get(REGISTER) or "[]")}


def grants(pod: Obj) -> list[list[Grant]]:
    """What each container was given, init containers first."""
    entries = objects.annotations(pod).get(HAMI_ALLOCATED, "").split(";")[:-1]
    fields = [[device.split(",") for device in entry.split(":") if device] for entry in entries]
    return [[(card, int(memory), int(cores)) for card, _, memory, cores, *_ in entry if card] for entry in fields]


def usage(pod: Obj) -> dict[str, tuple[int, int, int]]:
    """MiB, cores and sharers by card, of the containers that run side by side."""
    init = objects.dig(pod, "spec", "initContainers", default=[])
    entries = grants(pod)
    if len(entries) == len(init) + len(pod["spec"]["containers"]):
        lasting = [each.get("restartPolicy") == "Always" for each in init]
        entries = [entry for index, entry in enumerate(entries) if index >= len(init) or lasting[index]]
    used: dict[str, tuple[int, int, int]] = {}
    for card, memory, cores in (grant for entry in entries for grant in entry):
        before = used.get(card, (0, 0, 0))
        used[card] = (before[0] + memory, before[1] + cores, before[2] + 1)
    return used


def gauge_faults(metrics: str, nodes: list[Obj], pods: list[Obj]) -> list[str]:
    """Compares the scheduler's gauges with the nodes' cards and the pods' annotations."""
    from prometheus_client.parser import text_string_to_metric_families

    names = set(map(objects.name, nodes))
    shown = {
        (sample.labels["device_uuid"], sample.name): sample.value / (2**20 if sample.name.endswith("bytes") else 1)
        for family in text_string_to_metric_families(metrics)
        for sample in family.samples
        if sample.name in _GAUGES and sample.labels.get("node") in names
    }
    true: Counter[tuple[str, str]] = Counter()
    limit, *in_use = _GAUGES
    homes = {card: objects.name(node) for node in nodes for card in registered(node)}
    for node in nodes:
        true.update({(card, limit): facts.get("devmem", 0) for card, facts in registered(node).items()})
    for pod in pods:
        for card, amounts in usage(pod).items():
            if card in homes and not objects.is_finished(pod):
                true.update({(card, gauge): amount for gauge, amount in zip(in_use, amounts, strict=True)})
    return [
        f"card {card} of {homes.get(card, 'no node')}: the metrics say {shown.get((card, gauge), 0):g} "
        f"{_GAUGES[gauge]}; the annotations say {true[card, gauge]}"
        for card, gauge in sorted({*shown, *true})
        if shown.get((card, gauge), 0) != true[card, gauge]
    ]


class Hami(Scheduling):
    name = "hami"
    versions = ("v2.10.0",)
    namespace = "hami-system"
    scheduler_name = "hami-scheduler"
    features = frozenset({Feature.CHART, Feature.SCHEDULING, Feature.SHARING})
    pool = "hami"
    simulated = ("device plugin",)
    namespace_labels: ClassVar[dict[str, str]] = {}
    harmless_change: ClassVar[Obj] = {"scheduler": {"podAnnotations": {"gpu-conformance.io/round": "2"}}}
    polls_books = True

    def is_core(self, deployment: Obj, image: str) -> bool:
        return image == "hami"

    def packaging(self, version: str) -> Packaging:
        image = ImageLayout("docker.io/projecthami/hami", {"/usr/local/bin/scheduler": "scheduler"}, as_root=True)
        chart = "https://project-hami.github.io/HAMi/hami"
        return Packaging(chart, version.removeprefix("v"), (image,), other_images=(_CERTIFICATE_HOOK,))

    def values(self, release: Release) -> Obj:
        hook = {"patch": {"enabled": release.has_image(_CERTIFICATE_HOOK)}}
        return merged(super().values(release), {"global": {"imageTag": release.version}, "scheduler": hook})

    def before_install(self, cluster: Cluster, release: Release) -> None:
        # Without the image of the chart's certificate hook, its work falls to us.
        from gpu_conformance.certificates import issue

        if release.has_image(_CERTIFICATE_HOOK) or cluster.api.get(SECRET, _TLS_SECRET, self.namespace):
            return
        authority = issue("hami")
        server = issue("hami-scheduler", authority, hosts=[f"hami-scheduler.{self.namespace}.svc", "127.0.0.1"])
        files = {"ca": authority.certificate_pem, "tls.crt": server.certificate_pem, "tls.key": server.key_pem}
        data = {name: base64.b64encode(content).decode() for name, content in files.items()}
        cluster.api.apply(NAMESPACE.new(self.namespace))
        cluster.api.create(SECRET.new(_TLS_SECRET, self.namespace, data=data))

    def after_install(self, cluster: Cluster, release: Release) -> None:
        configuration = cluster.api.get(MUTATING_WEBHOOKS, "hami-webhook")
        if configuration and not release.has_image(_CERTIFICATE_HOOK):
            authority = objects.dig(cluster.api.get(SECRET, _TLS_SECRET, self.namespace), "data", "ca")
            webhooks = [
                {"name": each["name"], "clientConfig": {"caBundle": authority}} for each in configuration["webhooks"]
            ]
            cluster.api.patch(configuration, {"webhooks": webhooks}, strategic=True)

    def is_settled(self, cluster: Cluster) -> Condition:
        return self.knows_nodes(cluster)

    def knows_nodes(self, cluster: Cluster) -> Condition:
        def faults() -> list[str]:
            nodes = cluster.gpu_nodes(self.pool)
            silent = [
                f"node {objects.name(node)} has no {REGISTER}"
                for node in nodes
                if REGISTER not in objects.annotations(node)
            ]
            # The gauges say nothing of health. Our fake node's last report stands until the scheduler has read it.
            unread = [node for node in nodes if objects.annotations(node).get(HANDSHAKE, "").startswith("Reported")]
            if unread and not cluster.is_shared:
                _nudge(cluster)
                return [f"the scheduler has not read the cards of node {objects.name(node)}" for node in unread]
            return silent or [
                fault for fault in self._gauge_faults(cluster) if "in all" in fault or "no metrics" in fault
            ]

        return no_faults("hami has registered every card", cluster.cache, faults, polls=True)

    def cards(self, node: Obj) -> int:
        return sum(card.get("health", False) for card in registered(node).values()) if objects.allocatable(node) else 0

    def card_memory(self, node: Obj) -> int:
        return min(int(card["devmem"]) for card in registered(node).values())

    def shares(self, pod: Obj, node: Obj) -> dict[str, Share]:
        cards = registered(node)
        return {
            card: Share(memory / cards[card]["devmem"], cores / cards[card]["devcore"])
            for card, (memory, cores, _) in usage(pod).items()
            if card in cards
        }

    def dress(self, submission: Submission) -> None:
        # No scheduler name, because setting it is the webhook's job; unless the pod asks for nothing of HAMi's.
        work = submission.work
        percent = round(work.share * 100) if isinstance(work.share, float) else work.share
        asked = {"gpumem-percentage": percent, "gpumem": work.memory, "gpucores": work.cores}
        podspec.main_limits(submission.template).update(
            {f"nvidia.com/{key}": str(value) for key, value in asked.items() if value is not None}
        )
        if not (work.gpus or work.init_gpus or work.sidecar_gpus):
            super().dress(submission)

    def misstatements(self, cache: Cache, submission: Submission, pod: Obj) -> list[str]:
        faults = super().misstatements(cache, submission, pod)
        node, notes = cache.get(NODE, objects.node_of(pod)), objects.annotations(pod)
        if not objects.pod_request(pod) or node is None:
            return faults + differences(HAMI_ALLOCATED, notes.get(HAMI_ALLOCATED), None)
        containers = [*objects.dig(pod, "spec", "initContainers", default=()), *pod["spec"]["containers"]]
        asked = [int(objects.container_request(each, GPU)) for each in containers]
        faults += [
            *differences(HAMI_NODE, notes.get(HAMI_NODE), objects.name(node)),
            *differences(BIND_PHASE, notes.get(BIND_PHASE), "success"),
            *differences(f"what is left of {TO_ALLOCATE}", notes.get(TO_ALLOCATE, "").strip(";"), ""),
            *differences(
                "the count of distinct cards by container",
                [len({each[0] for each in entry}) for entry in grants(pod)],
                asked,
            ),
        ]
        for container, entry in zip(containers, grants(pod), strict=False):
            wanted = {key: objects.container_request(container, f"nvidia.com/{key}") for key in ("gpumem", "gpucores")}
            percent = objects.container_request(container, "nvidia.com/gpumem-percentage") or 100
            for card, memory, cores in entry:
                if card not in registered(node):
                    faults.append(f"{HAMI_ALLOCATED} names {card}, which is no card of node {objects.name(node)}")
                    continue
                whole = registered(node)[card]["devmem"]
                faults += differences(f"its MiB of {card}", memory, int(wanted["gpumem"] or whole * percent // 100))
                faults += differences(f"its cores of {card}", cores, int(wanted["gpucores"]))
        return faults

    def remind(self, scope: Scope) -> None:
        # Its kube-scheduler can retry a waiting pod before the extender has heard that a card is free, and then not
        # again for five minutes. ALLOC-020 tests that; any change to the pod keeps it out of the other checks.
        for pod in scope.pods():
            if not objects.node_of(pod):
                scope.cluster.api.patch(
                    pod, {"metadata": {"labels": {"gpu-conformance.io/reminder": str(time.time_ns())}}}
                )

    def book_faults(self, cluster: Cluster, ledger: Ledger) -> list[str]:
        return self._gauge_faults(cluster)

    def _gauge_faults(self, cluster: Cluster) -> list[str]:
        try:
            metrics = scrape(cluster, self.pods(cluster.cache), _SCHEDULER, _METRICS_PORT)
        except NoMetrics as reason:
            return [f"no metrics: {reason}"]
        faults = gauge_faults(metrics, cluster.gpu_nodes(self.pool), cluster.cache.items(POD))
        if faults:
            _nudge(cluster)
        return faults


def _nudge(cluster: Cluster) -> None:
    """HAMi reads nodes and refreshes its gauges every 15 s, or when a node comes or goes."""
    if not cluster.is_shared:
        cluster.api.delete(cluster.api.create(NODE.new(f"gc-{cluster.run_id}-nudge", spec={"unschedulable": True})))
