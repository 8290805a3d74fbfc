"""Diagnoses clusters and logs of two sizes, one ten times the other, and prints the ratios of time and memory.

Exits 1 where a ratio is above 12.
"""

import gc
import json
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from gpu_conformance.diagnose import findings_for, saved
from gpu_conformance.diagnose.readers.files import read_paths

GPU = "nvidia.com/gpu"
VOLCANO = "scheduling.volcano.sh/v1beta1"
SIZES = (100, 1000)
ROUNDS = 3
ALLOWED_RATIO = 12
Obj = dict[str, Any]


def make(api_version: str, kind: str, metadata: Obj, **fields: Any) -> Obj:
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def cluster(nodes: int) -> Iterator[Obj]:
    """Ten pods a node: six run, and four wait in four ways. One node in twenty has lost a GPU."""
    for queue in range(nodes // 10):
        status = {"state": "Open", "allocated": {GPU: "60"}}
        yield make(VOLCANO, "Queue", {"name": f"queue-{queue}"}, status=status)
    for index in range(nodes):
        name, namespace = f"node-{index:04}", f"team-{index // 10}"
        labels = {"kubernetes.io/hostname": name, f"{GPU}.present": "true", f"{GPU}.product": "NVIDIA-B200"}
        amounts = {GPU: "8" if index % 20 else "7", "cpu": "128", "pods": "110"}
        yield make("v1", "Node", {"name": name, "labels": labels}, status={"capacity": amounts, "allocatable": amounts})
        group = {"queue": f"queue-{index // 10}", "minMember": 6}
        yield make(VOLCANO, "PodGroup", {"name": name, "namespace": namespace}, spec=group, status={"phase": "Running"})
        pinned = {"nodeSelector": {"kubernetes.io/hostname": name}}
        shapes = [(1, {"nodeName": name})] * 6 + [(4, {}), (9, {}), (1, {}), (3, pinned)]
        for number, (gpus, placement) in enumerate(shapes):
            is_bound = "nodeName" in placement
            metadata: Obj = {"name": f"{name}-{number}", "namespace": namespace}
            metadata["annotations"] = {"scheduling.k8s.io/group-name": name} if is_bound else {}
            container = {"name": "main", "image": "trainer:1", "resources": {"limits": {GPU: str(gpus), "cpu": "4"}}}
            conditions = [{"type": "PodScheduled", "status": str(is_bound), "message": "Insufficient nvidia.com/gpu"}]
            status = {"phase": "Running" if is_bound else "Pending", "conditions": conditions}
            yield make("v1", "Pod", metadata, spec={"containers": [container]} | placement, status=status)


def unlike_pods(nodes: int) -> Iterator[Obj]:
    """One waiting pod for each node, and no two pods or nodes alike."""
    for index in range(nodes):
        name, amounts = f"node-{index:04}", {GPU: "8", "cpu": f"{64000 + index}m", "pods": "110"}
        labels = {"kubernetes.io/hostname": name, f"{GPU}.present": "true"}
        yield make("v1", "Node", {"name": name, "labels": labels}, status={"capacity": amounts, "allocatable": amounts})
        choice = {"key": "kubernetes.io/hostname", "operator": ("In", "NotIn")[index % 2], "values": [name]}
        required = {"nodeSelectorTerms": [{"matchExpressions": [choice]}] if index % 3 else []}
        affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
        limits = {GPU: "1", "cpu": f"{63000 + 2 * index}m"}
        spec = {"containers": [{"name": "main", "resources": {"limits": limits}}], "affinity": affinity}
        yield make(
            "v1", "Pod", {"name": name, "namespace": f"team-{index % 9}"}, spec=spec, status={"phase": "Pending"}
        )


def log(lines: int) -> Iterator[str]:
    """One line in ten is a failure."""
    for index in range(lines):
        said = f"XidCriticalError: Xid={index % 99} on Device=GPU-{index}" if index % 10 == 0 else "Processing event"
        yield f"I0101 10:00:00.{index:06}       1 health.go:159] {said}\n"


def events(pods: int) -> Iterator[str]:
    for index in range(pods):
        yield f"team  9m  Warning  FailedScheduling  pod/p-{index}  0/9 nodes are available: 9 Insufficient {GPU}.\n"
        if index % 2:
            yield f"team  8m  Normal  Scheduled  pod/p-{index}  Successfully assigned\n"


def write_inputs(folder: Path, nodes: int) -> dict[str, Path]:
    paths = {form: folder / f"{nodes}-{form}" for form in ("json", "yaml", "snapshot", "unlike", "log", "events")}
    text = json.dumps({"apiVersion": "v1", "items": list(cluster(nodes)), "kind": "List"}, indent=4)
    paths["json"].write_text(text)
    paths["yaml"].write_text(yaml.dump(json.loads(text), Dumper=yaml.CSafeDumper))
    saved.save(read_paths([paths["json"]]), paths["snapshot"])
    paths["unlike"].write_text(json.dumps({"apiVersion": "v1", "items": list(unlike_pods(2 * nodes)), "kind": "List"}))
    paths["log"].write_text("".join(log(200 * nodes)))
    paths["events"].write_text("".join(events(5 * nodes)))
    return paths


def cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    gc.collect()
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def peak_mib(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / (1 << 20)


def diagnosis(path: Path) -> Callable[[], object]:
    return lambda: findings_for(read_paths([path]))


def main() -> int:
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        small, large = (write_inputs(Path(folder), nodes) for nodes in SIZES)
        print(f"{'input':10}{'CPU seconds':>18}{'ratio':>7}{'peak MiB':>18}{'ratio':>7}")
        for form in small:
            works = diagnosis(small[form]), diagnosis(large[form])
            works[0]()  # imports are not part of the figure
            # The sizes take turns, and get equally long turns, so that a busy machine slows both alike.
            rounds = [(cpu_seconds(works[0], 10), cpu_seconds(works[1], 1)) for _ in range(ROUNDS)]
            figures = (
                [statistics.mean(column) for column in zip(*rounds, strict=True)],
                [peak_mib(work) for work in works],
            )
            ratios += [high / low for low, high in figures]
            print(f"{form:10}" + "".join(f"{low:9.2f}{high:9.2f}{high / low:7.1f}" for low, high in figures))
    return int(max(ratios) > ALLOWED_RATIO)


if __name__ == "__main__":
    sys.exit(main())
