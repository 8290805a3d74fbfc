"""Sabotage of a job's life, of CPU and memory, of topology and of fair shares."""

import functools

from gpu_conformance.components.kueue.kinds import CLUSTER_QUEUE
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import path_of
from gpu_conformance.kube.kinds import Obj
from proof.sabotage import Sabotage, Scene, altering, altering_pods, sabotage


@sabotage("a deleted job's pods stay")
def pods_orphaned(scene: Scene) -> None:
    def orphan() -> None:
        scene.api.call("DELETE", path_of(scene.run.scheduler().workloads[0].objects[-1]), propagationPolicy="Orphan")

    def remove_orphans() -> None:
        for pod in scene.pods():
            for owner in objects.owners(pod):
                scene.api.delete(
                    {
                        "apiVersion": owner["apiVersion"],
                        "kind": owner["kind"],
                        "metadata": pod["metadata"] | {"name": owner["name"], "uid": owner["uid"]},
                    }
                )

    scene.on_step("^delete", orphan)
    scene.undo.callback(remove_orphans)


@altering("JobSet", what="all stages start at once")
def stages_ignored(job: Obj) -> None:
    for stage in job["spec"]["replicatedJobs"]:
        stage.pop("dependsOn", None)


@altering("JobSet", what="a leader's GPUs are not counted")
def leader_is_free(job: Obj) -> None:
    job["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]["containers"][0]["resources"] = {}


def _set_quota(scene: Scene, gpus: int) -> None:
    queue = scene.api.get(CLUSTER_QUEUE, next(iter(scene.run.scheduler().queues))) or {}
    queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = gpus
    scene.api.patch(queue, {"spec": queue["spec"]})


def quota_kept(cue: str) -> Sabotage:
    return Sabotage(
        "a job's quota is not returned", lambda scene: scene.on_step(cue, functools.partial(_set_quota, scene, 1))
    )


@sabotage("a job is no longer charged once its label has changed")
def uncharged_when_relabelled(scene: Scene) -> None:
    scene.in_window(lambda: _set_quota(scene, 3) if len(scene.run.scheduler().workloads) > 2 else None)


@altering("Job", what="a gang's members are evicted one by one")
def gang_forgotten(job: Obj) -> None:
    job["metadata"]["annotations"]["kai.scheduler/batch-min-member"] = "1"


@altering("PodGroup", what="a gang needs all its pods, whatever its minimum")
def minimum_ignored(group: Obj) -> None:
    group["spec"]["minMember"] = 3


def _patches_ignored(*kinds: str, what: str) -> Sabotage:
    return altering(*kinds, what=what)(lambda change: None if "kind" in change else change.clear())


suspension_ignored = _patches_ignored("Workload", what="a job cannot be suspended")
label_ignored = _patches_ignored("Job", what="a changed queue label is ignored")


@altering("LeaderWorkerSet", what="a job that is scaled down keeps its pods")
def only_scaled_up(change: Obj) -> None:
    if "kind" not in change and change["spec"]["replicas"] < 2:
        change["spec"]["replicas"] += 1


@altering("LeaderWorkerSet", "RayCluster", what="a changed template or worker group is ignored")
def update_ignored(change: Obj) -> None:
    for field in () if "kind" in change else ("leaderWorkerTemplate", "workerGroupSpecs"):
        change["spec"].pop(field, None)


@altering_pods("only GPUs count against a node")
def only_gpus_counted(pod: Obj) -> None:
    resources = pod["spec"]["containers"][0]["resources"]
    resources["limits"] = {NVIDIA: resources["limits"][NVIDIA]}
    pod["spec"].pop("runtimeClassName", None)


@altering("Queue", what="a queue limits only GPUs")
def only_gpus_limited(queue: Obj) -> None:
    for name in ("cpu", "memory"):
        queue["spec"]["resources"][name] |= {"quota": -1, "limit": -1}


@altering("Job", what="a required domain is ignored")
def domains_ignored(job: Obj) -> None:
    for metadata in (job["metadata"], job["spec"]["template"]["metadata"]):
        notes = metadata["annotations"]
        metadata["annotations"] = {
            key: text for key, text in notes.items() if "topology" not in key and "slice" not in key
        }


@altering_pods("a preferred domain is treated as a required one")
def preference_hardened(pod: Obj) -> None:
    pod["metadata"]["annotations"] = {
        key.replace("preferred", "required"): text for key, text in pod["metadata"]["annotations"].items()
    }


@altering("Queue", what="every queue has the same weight")
def weights_ignored(queue: Obj) -> None:
    queue["spec"]["resources"]["gpu"]["overQuotaWeight"] = 1


@sabotage("a pod of a queue within its share is evicted for the newcomer")
def needless_eviction(scene: Scene) -> None:
    def evict() -> None:
        if len(scene.run.scheduler().workloads) == 9:
            scene.api.delete(scene.pods()[0])

    scene.on_step("^submit", evict)


@altering("LocalQueue", what="every team has the same weight")
def local_weights_ignored(queue: Obj) -> None:
    queue["spec"].pop("fairSharing", None)
