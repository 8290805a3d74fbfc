"""What each probe runs, and the objects that give it a node's devices."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from gpu_conformance.devices import dra
from gpu_conformance.devices.selectable import MIG
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.jobkinds import podspec
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import HOSTNAME, Obj
from gpu_conformance.kube.scope import Scope
from gpu_conformance.model.instance_types import EFA, HUGE_PAGES
from gpu_conformance.model.script import PEER, PROBE
from gpu_conformance.model.work import SHOW_CARDS, Priority, Work
from gpu_conformance.rules.hardware import dcgm, nccl, nvidia_smi
from gpu_conformance.settings import HardwareSettings
from gpu_conformance.traffic import admission
from gpu_conformance.traffic.holders import STAY

SSH_SECRET = "probe-ssh"
_CORDON = {"key": "node.kubernetes.io/unschedulable", "operator": "Exists", "effect": "NoSchedule"}


def is_mig(scheme: str) -> bool:
    """Under the strategy `mixed`, a node's scheme is named after its most plentiful profile."""
    return scheme.startswith(MIG.name)


def can_probe(scheme: str) -> bool:
    return scheme in ("", dra.DRA.name) or is_mig(scheme)


@dataclass(frozen=True)
class Probe:
    name: str
    image_setting: str  # its key under `images`
    command: Callable[[int, str], str]  # takes the number of GPUs and the address of the second pod
    seconds: float  # the time to pull the image and run
    gpus: int | None = None  # by default, all of the node's
    is_heavy: bool = False  # runs as root, with CPU, memory and the node's network cards
    env: Mapping[str, str] = field(default_factory=dict)


def enabled(settings: HardwareSettings, timer: float) -> dict[str, Probe]:
    """Returns the probes that the settings allow, by title."""
    level, as_cuda_images_do = settings.dcgm_level, {"NVIDIA_VISIBLE_DEVICES": "all"}
    found = [
        Probe("nvidia-smi", "test", lambda *_: nvidia_smi.COMMAND, 2 * timer),
        Probe("one-gpu", "test", lambda *_: SHOW_CARDS, 2 * timer, gpus=1),
        Probe("no-gpu", "test", lambda *_: SHOW_CARDS, 2 * timer, gpus=0, env=as_cuda_images_do),
        Probe("cuda", "cuda", lambda *_: "/cuda-samples/vectorAdd", 4 * timer, gpus=1),
    ]
    if level:
        seconds = (40 if level == 3 else 13) * timer
        found.append(Probe("dcgm", "dcgm", lambda *_: dcgm.command(level), seconds, is_heavy=True))
    if settings.nccl:
        found.append(Probe("nccl", "nccl", lambda gpus, _: nccl.within_a_node(gpus), 13 * timer, is_heavy=True))
        found.append(Probe("nccl-pair", "nccl", nccl.with_a_peer, 13 * timer, is_heavy=True))
    return {probe.name: probe for probe in found}


@dataclass(frozen=True)
class Target:
    """A node, with the way in which it hands out its devices."""

    node: Obj
    cards: int
    scheme: str = ""  # empty for whole NVIDIA cards
    claimable_efa: int = 0
    is_on_trial: bool = False

    @property
    def efa(self) -> int:
        return objects.allocatable(self.node, EFA) + self.claimable_efa

    @property
    def tolerations(self) -> tuple[Obj, ...]:
        """Those beyond the run's own. Only a node that the user named is entered against its taints."""
        return (*objects.tolerations_of(self.node), _CORDON) if self.is_on_trial else ()

    def gpu_resources(self, count: int | None) -> dict[str, str]:
        names = [
            name for name in self.node["status"]["allocatable"] if name == NVIDIA or name.startswith("nvidia.com/mig-")
        ]
        offered = {name: own for name in sorted(names) if (own := objects.allocatable(self.node, name))}
        wanted = offered if count is None else dict.fromkeys([*offered][:1], count)
        return {name: str(amount) for name, amount in wanted.items() if amount}


def manifests(
    scope: Scope, probe: Probe, image: str, target: Target, peer: Obj | None = None, *, serves: bool = False
) -> list[Obj]:
    """Returns any claim template, and then the pod. If bound directly, it could take GPUs that another is about to get.

    With `serves`, the pod waits for the pod that has it as its `peer`.
    """
    gpus, node = target.cards if probe.gpus is None else probe.gpus, target.node
    work = Work(
        gpus=0,
        image=image,
        command=nccl.SERVER if serves else probe.command(gpus, objects.text(peer, "status", "podIP")),
        exit_code=None if serves else 0,
        env=probe.env,
        tolerations=target.tolerations,
        resources=target.gpu_resources(probe.gpus) | (_heavy_resources(probe, target) if probe.is_heavy else {}),
        annotations={PROBE: probe.name, **STAY} | ({PEER: objects.node_of(peer)} if peer else {}),
    )
    template = podspec.template(work, scope.cluster, {}, [objects.labels(node)[HOSTNAME]], int(2 * probe.seconds))
    spec = template["spec"]
    spec["priorityClassName"] = admission.priority_class_name(scope, Priority.HARMLESS)
    if probe.is_heavy:
        _as_root(spec, has_ssh=serves or bool(peer))
    if serves:
        spec["containers"][0]["readinessProbe"] = {"tcpSocket": {"port": nccl.SSH_PORT}, "periodSeconds": 2}
    counts = {dra.DRIVER: gpus if target.scheme == dra.DRA.name else 0}
    counts[dra.EFA_CLASS] = target.claimable_efa if probe.image_setting == "nccl" else 0
    if any(counts.values()):
        template["metadata"]["annotations"][dra.GPUS] = str(counts[dra.DRIVER])
    return [*_claims(scope, spec, counts), podspec.pod(scope, probe.name, template)]


def _heavy_resources(probe: Probe, target: Target) -> dict[str, str]:
    resources = {"cpu": str(2 * target.cards), "memory": f"{4 * target.cards}Gi"}
    for_efa = (EFA, HUGE_PAGES) if probe.image_setting == "nccl" and target.efa else ()
    offered = target.node["status"]["allocatable"]
    return resources | {name: offered[name] for name in for_efa if objects.allocatable(target.node, name)}


def _claims(scope: Scope, spec: Obj, counts: Mapping[str, int]) -> list[Obj]:
    """Adds a claim to the pod for each DeviceClass with a count, and returns their templates."""
    made = []
    for device_class in filter(counts.get, counts):
        request = {"name": "devices", "exactly": {"deviceClassName": device_class, "count": counts[device_class]}}
        name, short = scope.name("claim"), device_class.partition(".")[0]
        made.append(dra.CLAIM_TEMPLATE.new(name, scope.namespace, spec={"spec": {"devices": {"requests": [request]}}}))
        spec.setdefault("resourceClaims", []).append({"name": short, "resourceClaimTemplateName": name})
        spec["containers"][0]["resources"].setdefault("claims", []).append({"name": short})
    return made


def _as_root(spec: Obj, *, has_ssh: bool) -> None:
    """Stays within the baseline Pod Security Standard."""
    volumes: dict[str, Obj] = {"/dev/shm": {"name": "shm", "emptyDir": {"medium": "Memory"}}}
    if has_ssh:
        volumes[nccl.KEYS] = {"name": "ssh", "secret": {"secretName": SSH_SECRET, "defaultMode": 0o400}}
    spec |= {"securityContext": {"runAsUser": 0}, "volumes": list(volumes.values())}
    mounts = [{"name": volume["name"], "mountPath": path} for path, volume in volumes.items()]
    spec["containers"][0] |= {"securityContext": {}, "volumeMounts": mounts}
