"""HAMi: a kube-scheduler with an extender that shares cards, and a webhook that hands pods to it."""

import base64
import contextlib
import json
import time
from dataclasses import replace
from typing import ClassVar

from gpu_conformance.adapter.chart import Chart
from gpu_conformance.adapter.component import differences
from gpu_conformance.adapter.config import Config, flags
from gpu_conformance.adapter.queues import ReportsUsage, Usage
from gpu_conformance.adapter.scheduling import NamespaceQuotas
from gpu_conformance.components.hami import devices as hami
from gpu_conformance.components.hami import diagnosis
from gpu_conformance.components.hami.agent import HamiAgent
from gpu_conformance.components.hami.devices import ALLOCATED, BIND_PHASE, REGISTER, SHARES, TO_ALLOCATE
from gpu_conformance.components.hami.usage import MEMORY_LIMIT, GaugesSeen
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.helm import merged
from gpu_conformance.kube.kinds import MUTATING_WEBHOOKS, NAMESPACE, NODE, POD, RESOURCE_QUOTA, SECRET, Obj
from gpu_conformance.kube.metrics import NoMetrics, PortClosed, scrape
from gpu_conformance.kube.scope import Scope
from gpu_conformance.kube.waits import Condition, eventually, no_errors
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.operations import Nudge
from gpu_conformance.model.violations import Observation, Violated
from gpu_conformance.model.work import Submission
from gpu_conformance.sources.published import ImageLayout, Packaging, Release
from gpu_conformance.versions import is_before

_CERTIFICATE_HOOK = "kube-webhook-certgen"
_TLS_SECRET = "hami-scheduler-tls"
_SCHEDULER = {"app.kubernetes.io/component": "hami-scheduler"}
_METRICS_PORT = 9395
_POLICIES = {"node-scheduler-policy": "nodeSchedulerPolicy", "gpu-scheduler-policy": "gpuSchedulerPolicy"}
"""Maps the scheduler's flags to their Helm values."""


class Hami(Chart, ReportsUsage, NamespaceQuotas):
    name = pool = "hami"
    rank = 50
    versions = ("v2.10.0",)
    image_keys = ("scheduler.extender.image.repository",)
    annotation_pattern = r"hami\.(io|sh)/"
    features = frozenset(
        {Feature.CHART, Feature.SCHEDULING, Feature.PLACEMENT, Feature.NAMESPACE_QUOTA, Feature.CARD_METRICS}
        | {Feature.SHARING, Feature.FRACTIONS, Feature.CORE_SHARING, Feature.MIXED_SHARING, Feature.MIG_ON_DEMAND}
    )
    namespace = "hami-system"
    scheduler_name = "hami-scheduler"
    devices = sharing = SHARES
    node_agent, simulated = HamiAgent(), ("device plugin",)
    opt_out_labels: ClassVar[dict[str, str]] = {"hami.io/webhook": "ignore"}
    harmless_change: ClassVar[Obj] = {"scheduler": {"podAnnotations": {"gpu-conformance.io/round": "2"}}}
    alternatives = ("binpack", "spread")
    polls_usage = True
    image_pattern = webhook_pattern = "hami"
    pod_pattern = "hami-(?:scheduler|device-plugin)"
    diagnosis_rules = (diagnosis.observe,)

    def is_core(self, deployment: Obj, image: str) -> bool:
        return image == "hami"

    def read_config(self, api: Api, core: Obj) -> Config:
        return Config({flag: value for flag, value in flags(core).items() if flag in _POLICIES})

    def config_on_shared_cluster(self, cluster: Cluster) -> Config:
        reason = "before v2.9.0, HAMi's gauges have other names" if is_before(self.version, "v2.9.0") else ""
        try:
            self._metrics(cluster)
        except NoMetrics as error:  # any other cause is for READY-001 to report
            reason = str(error) if isinstance(error, PortClosed) else reason
        off = dict.fromkeys((Feature.CARD_METRICS, Feature.NAMESPACE_QUOTA), reason)
        return replace(self.config, turned_off=off) if reason else self.config

    def values_for(self, config: Config) -> Obj:
        policies = {_POLICIES[flag]: value for flag, value in config.settings.items()}
        return {"scheduler": {"defaultSchedulerPolicy": policies}}

    def packaging(self, version: str) -> Packaging:
        image = ImageLayout("docker.io/projecthami/hami", {"/usr/local/bin/scheduler": "scheduler"}, as_root=True)
        chart = "https://project-hami.github.io/HAMi/hami"
        return Packaging(chart, version.removeprefix("v"), (image,), optional_images=(_CERTIFICATE_HOOK,))

    def values(self, release: Release) -> Obj:
        hook = {"patch": {"enabled": _CERTIFICATE_HOOK not in release.lacking}}
        return merged(super().values(release), {"global": {"imageTag": release.version}, "scheduler": hook})

    def before_install(self, cluster: Cluster, release: Release) -> None:
        # Without the image of the chart's certificate hook, the suite must create the certificate.
        from gpu_conformance.certificates import issue

        if _CERTIFICATE_HOOK not in release.lacking or cluster.api.get(SECRET, _TLS_SECRET, self.namespace):
            return
        authority = issue("hami")
        server = issue("hami-scheduler", authority, hosts=[f"hami-scheduler.{self.namespace}.svc", "127.0.0.1"])
        files = {"ca": authority.certificate_pem, "tls.crt": server.certificate_pem, "tls.key": server.key_pem}
        data = {name: base64.b64encode(content).decode() for name, content in files.items()}
        cluster.api.apply(NAMESPACE.new(self.namespace))
        cluster.api.create(SECRET.new(_TLS_SECRET, self.namespace, data=data))

    def after_install(self, cluster: Cluster, release: Release) -> None:
        configuration = cluster.api.get(MUTATING_WEBHOOKS, "hami-webhook")
        if configuration and _CERTIFICATE_HOOK in release.lacking:
            authority = objects.dig(cluster.api.get(SECRET, _TLS_SECRET, self.namespace), "data", "ca")
            trust = {"clientConfig": {"caBundle": authority}}
            webhooks = [{"name": webhook["name"], **trust} for webhook in configuration["webhooks"]]
            cluster.api.patch(configuration, {"webhooks": webhooks}, strategic=True)

    def is_settled(self, cluster: Cluster) -> Condition:
        return self.knows_nodes(cluster)

    def knows_nodes(self, cluster: Cluster) -> Condition:
        def errors() -> list[str]:
            nodes = {objects.name(node): objects.annotations(node) for node in cluster.gpu_nodes(self.pool)}
            # The gauges do not show health. A fake node's handshake says Reported until the scheduler has read it.
            unread = [name for name, notes in nodes.items() if notes.get(hami.HANDSHAKE, "").startswith("Reported")]
            if unread and cluster.can(Ability.OWN_CLUSTER):
                _nudge(cluster)
                return [f"the scheduler has not read the cards of node {name}" for name in unread]
            return [f"node {name} has no {REGISTER}" for name, notes in nodes.items() if REGISTER not in notes] or [
                violation.message
                for seen in self.observe_usage(cluster)
                for violation in seen.violations()
                if violation.facts.get("gauge", MEMORY_LIMIT).startswith(MEMORY_LIMIT)  # no gauge: no metrics at all
            ]

        return no_errors("hami has registered every card", cluster.cache, errors, polls=True)

    def configure_pod(self, submission: Submission) -> None:
        # The webhook must set the scheduler name, unless the pod asks for no resources.
        if not objects.resources_of(submission.template):
            super().configure_pod(submission)

    def metadata_errors(self, cache: Cache, submission: Submission, pod: Obj) -> list[str]:
        errors = super().metadata_errors(cache, submission, pod)
        node, notes = cache.get(NODE, objects.node_of(pod)), objects.annotations(pod)
        if not objects.pod_request(pod, SHARES.resource) or node is None:
            return errors + differences(ALLOCATED, notes.get(ALLOCATED), None)
        containers, sizes = objects.containers(pod), {card.uuid: card.size for card in hami.cards_of(node)}
        instances = json.loads(notes.get(hami.MIG_INSTANCES, "[]"))
        counts = [len(entry if instances else {card for card, _ in entry}) for entry in hami.grants(pod)]
        counts += [0] * (len(containers) - len(counts))  # the list ends with the last container that has a card
        requested = [int(objects.container_request(container, SHARES.resource)) for container in containers]
        errors += [
            *differences(hami.ASSIGNED_NODE, notes.get(hami.ASSIGNED_NODE), objects.name(node)),
            *differences(BIND_PHASE, notes.get(BIND_PHASE), "success"),
            *differences(f"what is left of {TO_ALLOCATE}", notes.get(TO_ALLOCATE, "").strip(";"), ""),
            *differences("the count of distinct cards by container", counts, requested),
        ]
        for container, entry in zip(containers, hami.grants(pod), strict=False):
            memory, percent, cores = (objects.container_request(container, key) for key in SHARES.more_resources)
            for card, given in entry:
                if card not in sizes:
                    errors.append(f"{ALLOCATED} names {card}, which is not a card of node {objects.name(node)}")
                    continue
                asked = memory or sizes[card].memory * (percent or 100) // 100
                if not instances:
                    errors += differences(f"its MiB of {card}", given.memory, int(asked))
                    errors += differences(f"its cores of {card}", given.cores, int(cores))
                elif given.memory < asked:  # MIG instances come in a few sizes, so a larger one is correct
                    errors.append(f"its instance of {card} has only {given.memory:g} MiB")
        return errors

    def status_errors(self, cache: Cache, submission: Submission, pods: list[Obj]) -> list[str]:
        phases = [(pod, objects.annotations(pod).get(BIND_PHASE)) for pod in pods]
        return super().status_errors(cache, submission, pods) + [
            f"{BIND_PHASE} says {phase}, and {describe.pod_line(pod)}"
            for pod, phase in phases
            if (phase == "success" and not objects.node_of(pod))
            or (phase not in (None, "success") and objects.phase(pod) == "Running")
        ]

    def limit_namespace(self, scope: Scope, memory: int) -> None:
        cluster, hard = scope.cluster, {f"limits.{hami.MEMORY}": str(memory)}
        scope.create(RESOURCE_QUOTA.new(scope.prefix, scope.namespace, spec={"hard": hard}))

        def unknown() -> list[str]:
            lines = self._metrics(cluster).splitlines()
            is_known = any(f'limit="{memory}"' in line and f'"{scope.namespace}"' in line for line in lines)
            return [] if is_known else ["its metrics show no such limit"]

        eventually(no_errors("HAMi knows the ResourceQuota", cluster.cache, unknown, polls=True))

    def trigger_requeue(self, scope: Scope) -> None:
        # Its kube-scheduler can retry a waiting pod before the extender has heard that a card is free, and then not
        # again for five minutes. ALLOC-020 tests that; any change to the pod keeps it out of the other checks.
        touch = {"metadata": {"labels": {"gpu-conformance.io/reminder": str(time.time_ns())}}}
        for pod in scope.pods():
            if not objects.node_of(pod):
                with scope.cluster.performing(Nudge(self.name, f"label the waiting pod {objects.name(pod)}")):
                    scope.cluster.api.patch(pod, touch)

    def await_release(self, scope: Scope) -> None:
        # As in `trigger_requeue`, the next pod must not arrive before the extender knows that these are gone.
        # A pod that it never forgets is a leak, which the refill finds.
        cluster = scope.cluster

        def counted() -> list[str]:
            return [line for line in self._metrics(cluster).splitlines() if f'"{scope.prefix}-' in line]

        if not self.has(Feature.CARD_METRICS):
            return
        with contextlib.suppress(Violated, NoMetrics):
            eventually(no_errors("HAMi forgets the pods", cluster.cache, counted, polls=True), cluster.limits.hold * 5)

    def observe_usage(self, cluster: Cluster, usage: Usage | None = None) -> list[Observation]:
        if not self.has(Feature.CARD_METRICS):
            return []
        try:
            metrics = self._metrics(cluster)
        except NoMetrics as reason:
            return [GaugesSeen("", [], [], str(reason))]
        pods = [pod for pod in cluster.cache.items(POD) if hami.amounts(pod)]
        seen = GaugesSeen(metrics, cluster.gpu_nodes(self.pool), pods)
        if seen.violations():
            _nudge(cluster)
        return [seen]

    def _metrics(self, cluster: Cluster) -> str:
        return scrape(cluster, self.pods(cluster.cache), _SCHEDULER, _METRICS_PORT)


def _nudge(cluster: Cluster) -> None:
    """HAMi reads nodes and refreshes its gauges every 15 s, or when a node comes or goes."""
    if cluster.can(Ability.OWN_CLUSTER):
        with cluster.performing(Nudge(Hami.name, "add and remove a node, so that it reads the nodes again")):
            cluster.api.delete(cluster.api.create(NODE.new(f"gc-{cluster.run_id}-nudge", spec={"unschedulable": True})))
