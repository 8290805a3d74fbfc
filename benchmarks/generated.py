"""Reports and clusters of any size, for the row `growth`."""

from dataclasses import replace
from pathlib import Path

from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import CRD, DEPLOYMENT, JOB, NAMESPACE, NODE, Kind
from gpu_conformance.model import results
from gpu_conformance.model.violations import Violation
from gpu_conformance.report import ctrf
from gpu_conformance.report.folder import ReportFolder, replace_file

COMPONENTS = ("kubernetes", "kueue", "kai", "volcano", "hami")
SHARDS = 4
_PROFILES = ("core", "gang", "quota", "preemption")
_API, _GPU = "kueue.x-k8s.io/v1beta2", "nvidia.com/gpu"
_CLUSTER_QUEUE = Kind(_API, "ClusterQueue", "clusterqueues", namespaced=False)
_LOCAL_QUEUE = Kind(_API, "LocalQueue", "localqueues")


def case(number: int, failure_period: int) -> results.Case:
    """A few cases are skipped, and one in `failure_period` shows a known defect, as in a run of the catalogue."""
    check, component = number // len(COMPONENTS), COMPONENTS[number % len(COMPONENTS)]
    requirement = f"A job of shape {check} MUST get the first listed flavor that has room for it."
    made = results.Case(f"MADE-{check:04}", component, "MUST", "admission", requirement, "passed", seconds=2.5)
    made = replace(made, profile=_PROFILES[check % len(_PROFILES)], title=f"Shape {check} fits", nodes="stand-in")
    made = replace(made, rerun=f"gpu-conformance run --target embedded -k {made.name}", configuration="tuned")
    if number % 17 == 0:
        return replace(made, status="skipped", message=f"it lacks feature {check}")
    if number % failure_period:
        return made
    message = f"Expected: pod job-{number}-0 runs. It did not happen.\nSeen after 6.0 s: it is pending beside free GPUs"
    holds = tuple(results.Hold(f"job-{number}-{pod}", f"node-{pod % 3}", 1, pod, pod + 2) for pod in range(6))
    marks = (results.Mark(0, "step", f"submit job-{number}"), results.Mark(7, "violation", message))
    return replace(
        made,
        status="failed",
        message=message,
        excused=True,
        known_defect=results.KnownDefect(f"DEFECT-{check}", "It errs.", component=component, severity="misreports"),
        violations=(Violation("is_running", (f"job-{number}",), message),),
        timeline=results.Timeline(8, {f"node-{node}": 2 for node in range(3)}, holds, marks),
        evidence={name: f"evidence/{made.name}/{name}" for name in ("history.txt", "events.txt", "scheduler.log")},
    )


def run_of(size: int, failure_period: int) -> results.Run:
    cases = tuple(case(number, failure_period) for number in range(size))
    components = {name: results.ComponentInfo("v1.0.0", "official") for name in COMPONENTS}
    plan = results.RunPlan(tuple(case.name for case in cases))
    return results.Run("embedded", "fake", 0, size, components, cases, plan=plan)


def write_reports(folder: Path, size: int) -> None:
    """Writes `old`, `new`, in which half of the failures are fixed, and the shards of `old` under `shards`."""
    old = run_of(size, failure_period=11)
    _write(old, folder / "old")
    _write(run_of(size, failure_period=22), folder / "new")
    musts = {case.name: (case.component, case.profile) for case in old.cases}
    for index in range(SHARDS):
        shard = results.Shard(index + 1, SHARDS, old.plan, "1.0", {}, musts=musts)
        own = old.cases[index::SHARDS]
        plan = shard.own_plan([case.name for case in own])
        _write(replace(old, cases=own, plan=plan, shard=shard), folder / "shards" / str(shard.index))


def _write(run: results.Run, folder: Path) -> None:
    """The evidence is short, so that the page's budget for it cuts neither size."""
    replace_file(folder / "report.json", ctrf.render(run))
    for file in (file for case in run.cases for file in case.evidence.values()):
        ReportFolder(folder).add(file, f"10:00:00 {file}: the pod is pending\n".encode() * 15)


def add_kueue(api: Api) -> None:
    """Adds what `capture` needs to recognise Kueue. No controller runs, because `capture` only reads."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": _API.partition("/")[2], "served": True, "storage": True, "schema": schema}]
    for kind in (_CLUSTER_QUEUE, _LOCAL_QUEUE):
        names, scope = {"kind": kind.name, "plural": kind.plural}, "Namespaced" if kind.namespaced else "Cluster"
        spec = {"group": kind.group, "names": names, "scope": scope, "versions": versions}
        api.create(CRD.new(f"{kind.plural}.{kind.group}", spec=spec))
    api.create(NAMESPACE.new("kueue-system"))
    labels, container = {"app": "kueue"}, {"name": "manager", "image": "registry.invalid/kueue:v0.19.2"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    api.create(DEPLOYMENT.new("kueue", "kueue-system", spec=spec))


def add_team(api: Api, number: int) -> None:
    """Adds a team's queues and suspended job, and two nodes of a shape of their own."""
    name, amounts = f"team-{number}", {_GPU: "8", "cpu": "192", "memory": "2Ti", "pods": "110"}
    for side in "ab":
        status = {"capacity": amounts, "allocatable": amounts}
        api.create(NODE.new(f"{name}-{side}", labels={"example.com/rack": name}, status=status))
    api.create(NAMESPACE.new(name))
    quota = {"name": "gpus", "resources": [{"name": _GPU, "nominalQuota": 16}]}
    groups = [{"coveredResources": [_GPU], "flavors": [quota]}]
    api.call("POST", _CLUSTER_QUEUE.path(), _CLUSTER_QUEUE.new(name, spec={"resourceGroups": groups}))
    api.call("POST", _LOCAL_QUEUE.path(name), _LOCAL_QUEUE.new("gpus", name, spec={"clusterQueue": name}))
    container = {"name": "main", "image": "trainer", "resources": {"limits": {_GPU: 8}}}
    job = {"suspend": True, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    api.create(JOB.new("train", name, labels={"kueue.x-k8s.io/queue-name": "gpus"}, spec=job))
