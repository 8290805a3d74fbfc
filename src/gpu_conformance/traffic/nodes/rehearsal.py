"""The probes' manifests, for `--dry-run`."""

import math
from collections.abc import Sequence

import yaml

from gpu_conformance.kube.handle import Cluster
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.rules.hardware.nodes import instance_type
from gpu_conformance.settings import HardwareSettings
from gpu_conformance.text import printable
from gpu_conformance.traffic.nodes import probe_pod
from gpu_conformance.traffic.nodes.waves import ProbeScope, Waves

_PEER = {"spec": {"nodeName": "THE-SECOND-NODE"}, "status": {"podIP": "THE-SECOND-POD"}}


def manifests(cluster: Cluster, limits: ProbeScope, settings: HardwareSettings, nodes: Sequence[str]) -> str:
    """Nodes of one kind get the same objects, so they are shown for the first node of each kind."""
    texts = []
    for probe in probe_pod.enabled(settings, cluster.limits.timer).values():
        waves, kinds = Waves(cluster, limits, probe), dict[object, str]()
        for name in [name for name in nodes if name not in limits.passed_earlier and not waves.obstacle((name,))]:
            it = limits.target(cluster, name)
            kinds.setdefault(
                (instance_type(it.node), it.cards, it.scheme, it.efa, it.claimable_efa, it.is_on_trial), name
            )
        for name in kinds.values():
            scope = waves.scope()
            arguments = (scope, probe, limits.images[probe.image_setting], limits.target(cluster, name))
            is_pair = probe.name == "nccl-pair"
            made = probe_pod.manifests(*arguments, serves=True) if is_pair else []
            made += probe_pod.manifests(*arguments, _PEER if is_pair else None)
            body = yaml.safe_dump_all(
                scrubbed([*map(scope.labelled, made)]), explicit_start=True, sort_keys=False, width=math.inf
            )
            texts.append(f"# The probe {probe.name}, on {name} and the nodes like it\n{body}")
    return printable("".join(texts))
