"""The fixture `health`, which reads every GPU node without running a pod."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

from gpu_conformance.devices import whole
from gpu_conformance.errors import CannotRun, OutOfReach
from gpu_conformance.fakenode.inventory import hardware_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import POD, Obj
from gpu_conformance.kube.metrics import NoMetrics, PortClosed, scrape
from gpu_conformance.model.results import NodeResult
from gpu_conformance.model.work import COMMON_POOL
from gpu_conformance.rules.hardware import Broken
from gpu_conformance.rules.hardware.nodes import Described, described
from gpu_conformance.rules.hardware.nvidia_smi import Smi
from gpu_conformance.rules.nodes import Exporter, with_error
from gpu_conformance.settings import HardwareSettings
from gpu_conformance.traffic.nodes.readings import Readings, Record

READ_THE_EXPORTER = "Read the log of its DCGM exporter."
_EXPORTERS = {("app", "nvidia-dcgm-exporter"), ("app.kubernetes.io/name", "dcgm-exporter")}
_EXPORTER_PORT = 9400
_TRIES_AT_A_PORT = 2


class Health:
    def __init__(self, cluster: Cluster, settings: HardwareSettings, record: Record) -> None:
        self._cluster, self._settings, self._record = cluster, settings, record
        self._node_of_card: dict[str, str] = {}  # the node whose exporter reports each card
        self._timeouts = 0

    def nodes(self) -> Readings[Described]:
        own_pools = (names for pool, names in self._cluster.pools.items() if pool != COMMON_POOL)
        split = set(self._cluster.schemes).union(*own_pools)
        values = described(self._cluster.gpu_nodes(), split, self._settings.efa, self._cluster.claimable_efa)
        return Readings(values, self._record, {name: NodeResult(name, "passed") for name in values})

    def exporters(self) -> Readings[Exporter]:
        """Also reads the nodes that are split by MIG or time slices."""
        self.require_exporters()
        nodes = {objects.name(node): node for node in self._cluster.gpu_nodes(COMMON_POOL)}
        sample = self._cluster.tenancy.sample_size or len(nodes) or 1
        asked = set(list(nodes)[:: max(1, len(nodes) // sample)][:sample])

        def read(name: str) -> Exporter:
            if name not in asked and any(objects.is_true(pod, "Ready") for pod in self._exporters.get(name, ())):
                raise CannotRun(f"its exporter is ready; only {sample} are asked here, and GPU-007 asks the others")
            node, hardware = nodes[name], hardware_of(nodes[name])
            known = frozenset(card.uuid for card in hardware.cards) if hardware else None
            at_least = max(1, whole.WHOLE.offer(node).gpus) if whole.is_unsplit(node) else 1
            return Exporter(self._exported_cards(name), known, at_least)

        others = [name for node in self._cluster.gpu_nodes() if (name := objects.name(node)) not in nodes]
        skipped = [NodeResult(name, "skipped", "another device plugin than NVIDIA's serves it") for name in others]
        return self._read_all(read, {name: NodeResult(name, "passed") for name in nodes}, skipped)

    def exporters_beside(self, smi: Readings[Smi]) -> Readings[Exporter]:

        def read(name: str) -> Exporter:
            return Exporter(self._exported_cards(name), frozenset(smi.values[name].uuids))

        return self._read_all(read, smi.passes, list(smi.settled))

    def require_exporters(self) -> None:
        if not self._exporters:
            raise OutOfReach("DCGM exporter is not installed")

    def _read_all(
        self, read: Callable[[str], Exporter], passes: Mapping[str, NodeResult], settled: list[NodeResult]
    ) -> Readings[Exporter]:
        values = {}
        for name, passed in passes.items():
            try:
                values[name] = read(name)
            except CannotRun as reason:
                settled.append(replace(passed, status="skipped", message=str(reason)))
            except Broken as error:
                settled.append(with_error(passed, error, READ_THE_EXPORTER))
        return Readings(values, self._record, passes, tuple(settled))

    def _exported_cards(self, node: str) -> frozenset[str]:
        from prometheus_client.parser import text_string_to_metric_families

        try:
            if self._timeouts >= _TRIES_AT_A_PORT and not self._node_of_card:
                raise PortClosed(_EXPORTER_PORT)
            text = scrape(self._cluster, self._exporters.get(node, []), {}, _EXPORTER_PORT)
        except PortClosed as reason:
            self._timeouts += 1
            raise CannotRun(str(reason)) from None
        except NoMetrics as reason:
            raise Broken(f"has no DCGM exporter that answers: {reason}") from None
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        cards = frozenset(sample.labels["UUID"] for sample in samples if "UUID" in sample.labels)
        if elsewhere := sorted(card for card in cards if self._node_of_card.setdefault(card, node) != node):
            raise Broken(f"has metrics for {elsewhere[0]}, and so has {self._node_of_card[elsewhere[0]]}")
        return cards

    @cached_property
    def _exporters(self) -> dict[str, list[Obj]]:
        found = defaultdict(list)
        for pod in self._cluster.cache.items(POD):
            if _EXPORTERS & objects.labels(pod).items():
                found[objects.node_of(pod)].append(pod)
        return dict(found)
