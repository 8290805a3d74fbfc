"""The per-card gauges of HAMi's scheduler, under their present and their older names."""

import math
import re

from gpu_conformance.diagnose.snapshot import CardMetric

_MEASURES = {
    "hami_gpu_memory_allocated_bytes": "memory",
    "GPUDeviceMemoryAllocated": "memory",
    "hami_gpu_core_allocated_ratio": "cores",
    "GPUDeviceCoreAllocated": "cores",
    "hami_gpu_shared_count": "sharers",
    "GPUDeviceSharedNum": "sharers",
}
_LINE = re.compile(rf"^(?:{'|'.join(_MEASURES)})\{{.{{0,2000}}", re.M)


def read_hami_metrics(text: str, damage: list[str]) -> list[CardMetric]:
    metrics = []
    for line in _LINE.findall(text):
        from prometheus_client.parser import text_string_to_metric_families

        try:
            sample = next(iter(text_string_to_metric_families(line))).samples[0]
            card = sample.labels.get("device_uuid") or sample.labels["deviceuuid"]
            measure = _MEASURES[sample.name]
            if not math.isfinite(sample.value):
                raise ValueError
        except (ValueError, LookupError, OverflowError):
            damage.append("a line of HAMi's metrics is garbled")
            continue
        node = sample.labels.get("node") or sample.labels.get("nodeid", "")
        metrics.append(CardMetric(node, card, measure, sample.value / (1 << 20 if measure == "memory" else 1)))
    return metrics
