"""The gate for a generated site on Kueue: ten queues and ten jobs, and ten times as many."""

from dataclasses import replace
from pathlib import Path

import yaml

from benchmarks.bare_kind import seconds_for_bare_kind
from benchmarks.catalogue import timed_run
from benchmarks.ratios import Options, Ratio, scratch
from gpu_conformance.deployment.plan import Request
from gpu_conformance.kube.kinds import JOB, Obj

_API, _GPU = "kueue.x-k8s.io/v1beta2", "nvidia.com/gpu"
QUOTA = 4


def team(name: str) -> list[Obj]:
    """Its queues, and a job that takes its whole quota."""
    quota = {"name": "gpus", "resources": [{"name": _GPU, "nominalQuota": QUOTA, "borrowingLimit": QUOTA}]}
    spec = {
        "cohortName": "all",
        "namespaceSelector": {},
        "preemption": {"reclaimWithinCohort": "Any"},
        "resourceGroups": [{"coveredResources": [_GPU], "flavors": [quota]}],
    }
    container = {"name": "main", "image": "trainer", "resources": {"limits": {_GPU: QUOTA // 2}}}
    job = {"parallelism": 2, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    local = {"metadata": {"name": "gpus", "namespace": name}, "spec": {"clusterQueue": name}}
    return [
        {"apiVersion": _API, "kind": "ClusterQueue", "metadata": {"name": name}, "spec": spec},
        {"apiVersion": _API, "kind": "LocalQueue", **local},
        JOB.new("train", name, labels={"kueue.x-k8s.io/queue-name": "gpus"}, spec=job),
    ]


def write(folder: Path, teams: int, options: Options) -> Path:
    flavor = {"apiVersion": _API, "kind": "ResourceFlavor", "metadata": {"name": "gpus"}}
    manifests = [flavor, *(each for number in range(teams) for each in team(f"team-{number}"))]
    (folder / "site.yaml").write_text(yaml.safe_dump_all(manifests))
    given = Request.read("embedded", "kueue", options.settings).settings.model_dump(mode="json", exclude_defaults=True)
    own = {"pool": {"nodes": [{"gpus": 2 * QUOTA}] * (teams // 2)}, "site": {"queues": ["site.yaml"]}}
    (folder / "settings.yaml").write_text(yaml.safe_dump(given | own))
    return folder / "settings.yaml"


def seconds_for(teams: int, options: Options) -> float:
    with scratch() as folder:
        own = replace(options, stack="kueue", settings=write(folder, teams, options))
        return timed_run(own, f"site-{teams}", "embedded", "--profile=site")


def measure(options: Options) -> list[Ratio]:
    return [
        Ratio(
            "A site of 10 queues and jobs / bare kind", seconds_for(10, options), seconds_for_bare_kind(options), "s", 5
        )
    ]


def measure_growth(options: Options) -> list[Ratio]:
    return [
        Ratio("A site of 100 queues and jobs / one of 10", seconds_for(100, options), seconds_for(10, options), "s", 12)
    ]
