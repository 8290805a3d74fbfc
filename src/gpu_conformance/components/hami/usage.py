"""The rule `reported-usage` for HAMi: its gauges agree with the nodes' cards and the pods' annotations."""

from collections import defaultdict
from dataclasses import astuple, dataclass

from gpu_conformance.components.hami.devices import amounts, cards_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.violations import Observation, Violation, as_facts
from gpu_conformance.rules.usage import RULE

MEMORY_LIMIT = "hami_gpu_memory_limit_bytes"
_GAUGES = {
    MEMORY_LIMIT: "MiB in all",
    "hami_gpu_memory_allocated_bytes": "MiB in use",
    "hami_gpu_core_allocated_ratio": "percent of cores in use",
    "hami_gpu_shared_count": "sharers",
}


@dataclass(frozen=True)
class GaugesSeen(Observation):
    metrics: str
    nodes: list[Obj]
    pods: list[Obj]
    scrape_error: str = ""

    def violations(self) -> list[Violation]:
        from prometheus_client.parser import text_string_to_metric_families

        if self.scrape_error:
            return [Violation(RULE, ("hami",), f"no metrics: {self.scrape_error}")]
        names = set(map(objects.name, self.nodes))
        shown = {
            (sample.labels["device_uuid"], sample.name): sample.value / (2**20 if sample.name.endswith("bytes") else 1)
            for family in text_string_to_metric_families(self.metrics)
            for sample in family.samples
            if sample.name in _GAUGES and sample.labels.get("node") in names
        }
        cards = [(card, objects.name(node)) for node in self.nodes for card in cards_of(node)]
        node_of = {card.uuid: node for card, node in cards}
        held = defaultdict(float, {(card.uuid, MEMORY_LIMIT): card.size.memory for card, _ in cards})
        for pod in self.pods:
            for card, amount in amounts(pod).items():
                for gauge, value in zip(list(_GAUGES)[1:], astuple(amount), strict=True):
                    if card in node_of and not objects.is_finished(pod):
                        held[card, gauge] += value
        return [
            Violation(
                RULE,
                (card,),
                f"card {card} of {node_of.get(card, 'no node')}: the metrics say {reported:g} {_GAUGES[gauge]}; "
                f"the annotations say {held[card, gauge]:g}",
                as_facts({"gauge": f"{gauge} reported={reported:g} held={held[card, gauge]:g}"}),
            )
            for card, gauge in sorted({*shown, *held})
            if (reported := shown.get((card, gauge), 0)) != held[card, gauge]
        ]
