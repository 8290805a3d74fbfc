"""The gate for a generated site on Kueue: ten queues and ten jobs of mixed kinds, and ten times as many."""

import itertools
from dataclasses import replace
from pathlib import Path

import yaml

from benchmarks.bare_kind import seconds_for_bare_kind
from benchmarks.catalogue import timed_run
from benchmarks.ratios import Options, Ratio, scratch
from gpu_conformance.deployment.plan import Request
from gpu_conformance.jobkinds.controlled import JOB_SET, LEADER_WORKER_SET, MPI_JOB, PYTORCH_JOB, RAY_CLUSTER
from gpu_conformance.kube.kinds import JOB, Kind, Obj

_API, _GPU = "kueue.x-k8s.io/v1beta2", "nvidia.com/gpu"
QUOTA = 4


def job_specs() -> list[tuple[Kind, Obj]]:
    """A job of two pods, of each kind."""
    container = {"name": "pytorch", "image": "trainer", "resources": {"limits": {_GPU: QUOTA // 2}}}
    pod = {"spec": {"containers": [container]}}
    job = {"parallelism": 2, "completions": 2, "template": {"spec": pod["spec"] | {"restartPolicy": "Never"}}}
    one = {"replicas": 1, "template": pod}
    head = {"template": pod, "rayStartParams": {}}
    workers = one | head | {"groupName": "workers", "minReplicas": 1, "maxReplicas": 1}
    return [
        (JOB, job),
        (JOB_SET, {"replicatedJobs": [{"name": "workers", "template": {"spec": job}}]}),
        (PYTORCH_JOB, {"pytorchReplicaSpecs": {"Master": one, "Worker": one}}),
        (MPI_JOB, {"mpiReplicaSpecs": {"Launcher": one, "Worker": one}}),
        (RAY_CLUSTER, {"headGroupSpec": head, "workerGroupSpecs": [workers]}),
        (LEADER_WORKER_SET, {"leaderWorkerTemplate": {"size": 2, "workerTemplate": pod}}),
    ]


def team(name: str, kind: Kind, job: Obj) -> list[Obj]:
    """Its queues, and a job that takes its whole quota."""
    quota = {"name": "gpus", "resources": [{"name": _GPU, "nominalQuota": QUOTA, "borrowingLimit": QUOTA}]}
    spec = {
        "cohortName": "all",
        "namespaceSelector": {},
        "preemption": {"reclaimWithinCohort": "Any"},
        "resourceGroups": [{"coveredResources": [_GPU], "flavors": [quota]}],
    }
    local = {"metadata": {"name": "gpus", "namespace": name}, "spec": {"clusterQueue": name}}
    return [
        {"apiVersion": _API, "kind": "ClusterQueue", "metadata": {"name": name}, "spec": spec},
        {"apiVersion": _API, "kind": "LocalQueue", **local},
        kind.new("train", name, labels={"kueue.x-k8s.io/queue-name": "gpus"}, spec=job),
    ]


def write(folder: Path, teams: int, options: Options) -> Path:
    flavor = {"apiVersion": _API, "kind": "ResourceFlavor", "metadata": {"name": "gpus"}}
    jobs = zip(range(teams), itertools.cycle(job_specs()))
    manifests = [flavor, *(obj for number, job in jobs for obj in team(f"team-{number}", *job))]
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
            "A site of 10 queues and jobs / bare kind", seconds_for(10, options), seconds_for_bare_kind(options), "s", 6
        )
    ]


def measure_growth(options: Options) -> list[Ratio]:
    return [
        Ratio("A site of 100 queues and jobs / one of 10", seconds_for(100, options), seconds_for(10, options), "s", 12)
    ]
