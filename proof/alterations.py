"""Sabotage by altering objects on their way into the cluster, so that the real component does the wrong thing."""

import itertools
import json

from gpu_conformance.components.kueue.kinds import PREFIX
from gpu_conformance.components.volcano import devices as vgpu
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.fakenode.inventory import HARDWARE
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from proof.sabotage import Sabotage, Scene, altering, altering_pods, main_limits, sabotage


@altering_pods("every request is counted as 100 GPUs more")
def overcounted(pod: Obj) -> None:
    main_limits(pod)[NVIDIA] = str(int(main_limits(pod).get(NVIDIA, 0)) + 100)


@altering_pods("a pod that asks for no GPU is counted as one")
def zero_counted(pod: Obj) -> None:
    main_limits(pod).setdefault(NVIDIA, "1")


@altering_pods("a pod's second container is not counted")
def first_container_only(pod: Obj) -> None:
    for container in pod["spec"]["containers"][1:]:
        container["resources"] = {}


@altering_pods("init containers and sidecars are not counted")
def init_ignored(pod: Obj) -> None:
    for container in pod["spec"]["initContainers"]:
        container["resources"] = {}


@altering_pods("a request beyond the node is cut down to fit")
def request_clamped(pod: Obj) -> None:
    if int(main_limits(pod).get(NVIDIA, 0)) > 8:
        main_limits(pod)[NVIDIA] = "1"


@altering_pods("a small pod's node affinity is ignored")
def affinity_ignored(pod: Obj) -> None:
    if main_limits(pod).get(NVIDIA) == "1":
        del pod["spec"]["affinity"]["nodeAffinity"]


@altering_pods("an init container's GPUs are added to the others")
def init_added(pod: Obj) -> None:
    for container in pod["spec"]["initContainers"]:
        container["restartPolicy"] = "Always"


@altering_pods("node selectors are ignored")
def selector_ignored(pod: Obj) -> None:
    pod["spec"]["nodeSelector"] = {}


@altering_pods("taints and cordons are ignored")
def taints_ignored(pod: Obj) -> None:
    pod["spec"]["tolerations"] = [{"operator": "Exists"}]


@altering_pods("anti-affinity is ignored")
def anti_affinity_ignored(pod: Obj) -> None:
    pod["spec"]["affinity"].pop("podAntiAffinity", None)


@altering_pods("priorities are ignored")
def priority_ignored(pod: Obj) -> None:
    pod["spec"].pop("priorityClassName", None)


@altering_pods("shares and memory are counted at half")
def shares_halved(pod: Obj) -> None:
    notes = pod["metadata"]["annotations"]
    if "gpu-fraction" in notes:
        notes["gpu-fraction"] = str(float(notes["gpu-fraction"]) / 2)
    if "gpu-memory" in notes:
        notes["gpu-memory"] = str(int(notes["gpu-memory"]) // 2)


@altering_pods("an invalid share is silently made a valid one")
def shares_repaired(pod: Obj) -> None:
    if "gpu-fraction" in pod["metadata"]["annotations"]:
        pod["metadata"]["annotations"]["gpu-fraction"] = "0.5"


@altering_pods("cores are not counted")
def cores_ignored(pod: Obj) -> None:
    main_limits(pod).pop("nvidia.com/gpucores", None)


@altering_pods("the required rack is ignored")
def domain_ignored(pod: Obj) -> None:
    pod["metadata"]["annotations"].pop(f"{PREFIX}podset-required-topology", None)


@altering_pods("HAMi's webhook takes every pod that it sees")
def taken_by_hami(pod: Obj) -> None:
    if objects.namespace(pod).endswith("-hami"):
        pod["spec"]["schedulerName"] = "hami-scheduler"


@altering_pods("vGPU memory is counted at half")
def vgpu_halved(pod: Obj) -> None:
    main_limits(pod)[vgpu.MEMORY] = str(int(main_limits(pod)[vgpu.MEMORY]) // 2)


@altering_pods("a malformed share is admitted, and waits for ever")
def malformed_admitted(pod: Obj) -> None:
    if any(pod["metadata"]["annotations"].pop(key, None) for key in ("gpu-fraction", "gpu-memory")):
        main_limits(pod)[NVIDIA] = "9"


def visible_devices(value: str) -> Sabotage:
    def alter(pod: Obj) -> None:
        pod["spec"]["containers"][0]["env"] = [{"name": "NVIDIA_VISIBLE_DEVICES", "value": value}]

    return altering_pods(f"containers get NVIDIA_VISIBLE_DEVICES={value}")(alter)


@sabotage("DCGM exporter has metrics for other cards")
def other_cards_exported(scene: Scene) -> None:
    scene.on_read(lambda text: text.replace('UUID="GPU-', 'UUID="GPU-0'))


@altering("Node", what="PreferNoSchedule is taken for NoSchedule")
def soft_taint_hardened(node: Obj) -> None:
    for taint in objects.dig(node, "spec", "taints", default=()):
        taint["effect"] = taint["effect"].removeprefix("Prefer")


@sabotage("the validator passes whatever the node's state")
def validator_always_passes(scene: Scene) -> None:
    def heal() -> None:
        for node in scene.run.cluster.gpu_nodes("whole"):
            healed = json.loads(objects.annotations(node)[HARDWARE]) | {"failing_validation": None}
            scene.api.patch(node, {"metadata": {"annotations": {HARDWARE: json.dumps(healed)}}})

    scene.on_step("^delete pod .*validator", heal)


@altering("ClusterPolicy", what="changes of the ClusterPolicy are ignored")
def policy_ignored(change: Obj) -> None:
    change.clear()


@altering("PodGroup", "Job", what="a gang needs only one member")
def gang_of_one(obj: Obj) -> None:
    if obj["kind"] == "PodGroup":
        obj["spec"]["minMember"] = 1
    else:
        obj["metadata"].pop("annotations", None)


@altering("Job", what="a lost member ends the job")
def no_replacement(job: Obj) -> None:
    job["spec"]["backoffLimit"] = 0


def _quotas(queue: Obj) -> list[Obj]:
    groups = objects.dig(queue, "spec", "resourceGroups", default=())
    return [quota for group in groups for flavor in group["flavors"] for quota in flavor["resources"]]


@altering("ClusterQueue", what="every quota is raised by one GPU")
def quota_raised(queue: Obj) -> None:
    for quota in _quotas(queue):
        quota["nominalQuota"] += 1


@altering("Queue", what="every capability is raised by one GPU")
def capability_raised(queue: Obj) -> None:
    for key in ("capability", "deserved"):
        queue["spec"][key] = {name: str(int(amount) + 1) for name, amount in queue["spec"][key].items()}


@altering("Cohort", what="a cycle of queues is taken for a tree")
def cycle_ignored(cohort: Obj) -> None:
    del cohort["spec"]["parentName"]


@altering("ClusterQueue", what="every quota is halved")
def quota_halved(queue: Obj) -> None:
    for quota in _quotas(queue):
        quota["nominalQuota"] //= 2


@altering("ClusterQueue", what="edits of a queue are ignored")
def edits_ignored(queue: Obj) -> None:
    if "kind" not in queue:
        queue.clear()


@altering("ClusterQueue", what="reclaim is off")
def reclaim_off(queue: Obj) -> None:
    queue["spec"]["preemption"]["reclaimWithinCohort"] = "Never"


@altering("ClusterQueue", what="flavors are tried last first")
def flavors_reversed(queue: Obj) -> None:
    queue["spec"]["resourceGroups"][0]["flavors"].reverse()


@altering("ResourceFlavor", what="a flavor's node labels are dropped")
def flavor_labels_dropped(flavor: Obj) -> None:
    flavor["spec"]["nodeLabels"] = {}


@altering("ResourceFlavor", what="topology-aware admission is off")
def topology_off(flavor: Obj) -> None:
    flavor["spec"].pop("topologyName", None)


@altering("Job", "JobSet", what="the integration is off")
def unmanaged(job: Obj) -> None:
    job["metadata"]["labels"].pop(f"{PREFIX}queue-name", None)


@altering("LocalQueue", what="a job waits for another reason than its missing ClusterQueue")
def local_queue_held(queue: Obj) -> None:
    queue["spec"]["stopPolicy"] = "Hold"


@altering("JobSet", "TFJob", what="jobs of every kind are suspended")
def all_suspended(job: Obj) -> None:
    job["spec"]["suspend"] = True


@sabotage("the first queue's quota is ignored")
def owner_quota_ignored(scene: Scene) -> None:
    numbers = itertools.count()

    def alter(kind: str, queue: Obj) -> None:
        if kind == "Queue" and "parentQueue" in queue["spec"] and not next(numbers):
            queue["spec"]["resources"]["gpu"] |= {"quota": 0, "overQuotaWeight": 0}

    scene.on_write(alter)


@altering_pods("a pod's choice of card is ignored")
def card_choice_ignored(pod: Obj) -> None:
    notes = pod["metadata"]["annotations"]
    pod["metadata"]["annotations"] = {key: text for key, text in notes.items() if not key.startswith("nvidia.com/use-")}


@altering("Queue", what="every queue has the same weight")
def weights_ignored(queue: Obj) -> None:
    queue["spec"]["weight"] = 1


@altering("NVIDIADriver", what="a driver's selector matches no node")
def driver_selector_ignored(driver: Obj) -> None:
    if "kind" in driver:
        driver["spec"]["nodeSelector"] = {"no-such": "node"}


@altering("ClusterPolicy", what="DCGM exporter cannot be turned off")
def exporter_stays(change: Obj) -> None:
    change.get("spec", {}).pop("dcgmExporter", None)


def answer_taken_for(given: str, taken: str) -> Sabotage:
    def alter(change: Obj) -> None:
        for answer in objects.dig(change, "status", "admissionChecks", default=()):
            answer["state"] = taken if answer["state"] == given else answer["state"]

    return altering("Workload", what=f"an admission check's {given} is taken for {taken}")(alter)


@altering("Pod", "Queue", what="a shard's work is given to the default scheduler")
def shard_ignored(obj: Obj) -> None:
    obj["metadata"]["labels"].pop("kai.scheduler/node-pool", None)


@altering_pods("only a pod's first card is counted")
def first_card_only(pod: Obj) -> None:
    main_limits(pod)[NVIDIA] = "1"
