"""The read-only part of a sign-off, on 2,000 nodes against 200."""

import os
import subprocess
import time
from pathlib import Path

from benchmarks.ratios import COMMAND, Options, Ratio, embedded_cluster, require_success
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import NAMESPACE, NODE, POD, SERVICE_ACCOUNT
from gpu_conformance.report import ctrf
from gpu_conformance.rules.hardware.nodes import EFA, EKS_CONDITIONS
from gpu_conformance.traffic.threads import for_each

SIZES, ALLOWED = (200, 2000), 12
_LABELS = {"node.kubernetes.io/instance-type": "p5.48xlarge", "topology.k8s.aws/network-node-layer-1": "nn-1"}
_AMOUNTS = {"nvidia.com/gpu": "8", EFA: "32", "cpu": "192", "memory": "2Ti", "pods": "110"}


def add_node(api: Api, number: int) -> None:
    """With one pod of someone else's."""
    conditions = [{"type": each, "status": "True"} for each in ("Ready", *EKS_CONDITIONS)]
    status = {"capacity": _AMOUNTS, "allocatable": _AMOUNTS, "conditions": conditions}
    api.create(NODE.new(name := f"node-{number}", labels=_LABELS, status=status))
    api.create(POD.new(name, "team", spec={"nodeName": name, "containers": [{"name": "main", "image": "trainer"}]}))


def read_only_run(kubeconfig: Path) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    command = [*COMMAND, "run", "--target=existing", f"--kubeconfig={kubeconfig}", "-m", "read_only", "-q"]
    folder, start = kubeconfig.parent, time.monotonic()
    with (folder / "output").open("wb") as output:
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=output, stderr=output).pid, 0)
    # With no probe, a sign-off is never complete. Every case must still have ended well.
    cases = ctrf.read(folder / "reports" / "report.json").cases
    require_success(
        status if not cases or any(case.fails_run for case in cases) else 0, (folder / "output").read_bytes()
    )
    return time.monotonic() - start, usage.ru_maxrss / 1000


def measure(options: Options) -> list[Ratio]:
    figures = []
    with embedded_cluster("kubernetes", options) as environment:
        api = environment.cluster.api
        api.create(NAMESPACE.new("team"))
        api.apply(SERVICE_ACCOUNT.new("default", "team"))
        for start, end in zip((0, *SIZES), SIZES, strict=False):
            for_each(lambda number: add_node(api, number), range(start, end))
            while api.items(POD, "team", fieldSelector="status.phase=Pending"):
                time.sleep(1)
            figures.append(read_only_run(environment.cluster.kubeconfig))
    (small_seconds, small_memory), (seconds, memory) = figures
    return [
        Ratio("-m read_only, 2,000 nodes / 200: time", seconds, small_seconds, "s", ALLOWED),
        Ratio("-m read_only, 2,000 nodes / 200: memory", memory, small_memory, "MB", ALLOWED),
    ]
