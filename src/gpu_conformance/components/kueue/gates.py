"""Kueue's feature gates."""

from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

ON_BY_DEFAULT = {
    "TopologyAwareScheduling": "v0.14.0",
    "PartialAdmission": "v0.5.0",
    "ElasticJobsViaWorkloadSlices": "v0.18.0",
    "AssignQueueLabelsForPods": "v0.17.0",
}
"""From which release."""


def flagged_gates(managers: list[Obj]) -> dict[str, bool]:
    specs = [dig(each, "spec", "template", "spec", default=each.get("spec", {})) for each in managers]
    flags = [
        flag.partition("=")
        for spec in specs
        for container in spec.get("containers", ())
        for flag in container.get("args", ())
    ]
    pairs = [pair.partition("=") for name, _, given in flags if name == "--feature-gates" for pair in given.split(",")]
    return {gate: on.lower() == "true" for gate, _, on in pairs}
