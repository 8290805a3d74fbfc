"""A fleet that looks like EKS as it is run today, under the published roles."""

import contextlib
import csv
import re
import threading
from dataclasses import replace

import pytest
import yaml

from gpu_conformance.devices import dra
from gpu_conformance.fakenode import layouts
from gpu_conformance.fakenode.inventory import HARDWARE, hardware_of
from gpu_conformance.fakenode.names import node_name
from gpu_conformance.kube import kinds, objects
from gpu_conformance.kube.api import path_of
from gpu_conformance.kube.connect import connect
from gpu_conformance.model.instance_types import EFA
from gpu_conformance.rules.hardware.nodes import NODE_POOL

PROFILE = ("--stack=kubernetes", "--profile=hardware")
STRESS = {"pool": {"gpu_budget": 100}, "hardware": {"dcgm_level": 2, "nccl": True, "min_coverage": 0.5}}
HYPERPOD = "sagemaker.amazonaws.com/node-health-status"
LEAK = ("cards:", "cards: GPU-0 GPU-1")
"""The NVIDIA AMI gives every card to a container with NVIDIA_VISIBLE_DEVICES=all."""
ACCEPTED_LEAK = [{"case": "GPU-013-kubernetes", "node": "*", "reason": "the AMI's default"}]


def shape(instance_type, pool, *, has_efa=True, **more):
    labels = {NODE_POOL: pool, "topology.kubernetes.io/zone": "us-east-1a"} | more.pop("labels", {})
    return {"instance_type": instance_type, "labels": labels, "resources": {} if has_efa else {EFA: "0"}, **more}


FLEET = {
    **{f"training-{at}": shape("p5.48xlarge", "training") for at in range(4)},
    **{f"dranet-{at}": shape("p5en.48xlarge", "dranet", has_efa=False) for at in range(2)},
    "serving": shape("p5.48xlarge", "serving", has_efa=False),
    "t4": shape("g4dn.12xlarge", "small", has_efa=False),
    "claimed": shape("p4d.24xlarge", "claimed"),
    "divided": shape("p5.48xlarge", "divided"),
    "reserved": shape("p5.48xlarge", "training", taints=[{"key": "team", "value": "vision", "effect": "NoSchedule"}]),
    "burning-in": shape("ml.p5.48xlarge", "hyperpod", labels={HYPERPOD: "Unschedulable"}),
}
NAMES = {role: node_name("gpu", at) for at, role in enumerate(FLEET, 1)}


def publish_efa(api, node, count):
    attributes = {"dra.net/pciDevice": {"string": "Elastic Fabric Adapter (EFA)"}}
    devices = [{"name": f"efa-{at}", "attributes": attributes} for at in range(count)]
    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": "dra.net", "nodeName": node, "pool": pool, "devices": devices}
    api.apply(dra.RESOURCE_SLICE.new(f"{node}-efa", spec=spec))


def give(api, hardware):
    api.patch(kinds.NODE.new(hardware.node), {"metadata": {"annotations": {HARDWARE: hardware.to_json()}}})


@pytest.fixture(scope="module")
def eks(new_user, new_eks, embedded_only, until):
    with new_user() as owner:
        admin, settings = owner.folder / "admin", {"pool": {"nodes": list(FLEET.values())}}
        assert owner.command("up", "--stack=kubernetes", "--write-kubeconfig", admin, settings=settings).code == 0
        api = connect(admin)
        api.apply(dra.CLASS_OF_CARDS)
        selectors = [{"cel": {"expression": "device.driver == 'dra.net'"}}]
        api.apply(dra.DEVICE_CLASS.new(dra.EFA_CLASS, spec={"selectors": selectors}))
        for role, name in NAMES.items():
            hardware = replace(hardware_of(api.get(kinds.NODE, name)), edits=(LEAK,))
            if role == "divided":
                hardware = layouts.partitioned(replace(hardware, layout="mig"), [["3g.40gb", "2g.20gb"]] * 8, "h100")
            give(api, replace(hardware, layout="dra") if role == "claimed" else hardware)
            if role.startswith("dranet"):
                publish_efa(api, name, 16)
        for name in (NAMES["claimed"], NAMES["divided"]):
            until("it is split", lambda name=name: not objects.allocatable(api.get(kinds.NODE, name), "nvidia.com/gpu"))
        until("its cards are published", lambda: dra.cards_by_node(api.items(dra.RESOURCE_SLICE)))
        yield new_eks(api, admin, list(NAMES.values()))


@pytest.fixture
def plant(eks, accept):
    """`plant(role, usual, faulty)` changes what the node's programs print. `plant.patch` changes its Node."""

    class Faults(contextlib.ExitStack):
        def __call__(self, role, *edit):
            before = hardware_of(eks.api.get(kinds.NODE, NAMES[role]))
            self.callback(give, eks.api, before)
            give(eks.api, replace(before, edits=(*before.edits, edit)))

        def patch(self, role, change, back):
            self.callback(eks.api.patch, kinds.NODE.new(NAMES[role]), back)
            eks.api.patch(kinds.NODE.new(NAMES[role]), change)

    with Faults() as faults:
        yield faults


def by_role(outcome):
    with (outcome.report_dir / "node-grid.csv").open(newline="") as file:
        rows = {row["node"]: row for row in csv.DictReader(file)}
    return {role: rows[name] for role, name in NAMES.items()}


def test_no_false_failure_and_no_pod_on_a_node_that_is_closed(accept, eks):
    used = set()
    with contextlib.closing(cache := eks.cache()), cache.listening(lambda it: used.add(objects.node_of(it.obj))):
        outcome = accept(*PROFILE, **STRESS, waivers=ACCEPTED_LEAK).finish()

    rows = by_role(outcome)
    assert {role: row["result"] for role, row in rows.items() if row["result"] != "waived"} == {
        "serving": "not compared",
        "t4": "not reached",
        "divided": "split",
        "reserved": "unfit",
        "burning-in": "unfit",
    }
    assert (outcome.code, outcome.result) == (0, "passed")
    assert "team=vision" in rows["reserved"]["evidence"] and "images.nccl" in rows["t4"]["evidence"]
    assert "a pair would use TCP" in rows["serving"]["evidence"]
    assert [rows[role]["GPU-012"] for role in ("training-0", "dranet-0")] == ["passed", "passed"]
    assert [rows[role]["GPU-004"] for role in ("claimed", "divided")] == ["passed", "passed"]
    assert used - {""} == {name for role, name in NAMES.items() if role not in ("reserved", "burning-in")}


@pytest.mark.by_hand
def test_each_planted_fault_is_named(accept, plant):
    plant("training-0", "<current_link_width>16x", "<current_link_width>8x")
    plant("training-1", "numa_node:0", "numa_node:1")
    plant("training-2", "Using network Libfabric", "Using network Socket")
    plant("dranet-0", "<persistence_mode>Enabled", "<persistence_mode>Disabled")
    plant("claimed", "480.00", "20.00")
    plant("divided", "action>None", "action>Reset")
    plant("t4", "</nvidia_smi_log>", "a line from the future")
    failed = {"metadata": {"labels": {HYPERPOD: "UnschedulablePendingReplacement"}}}
    plant.patch("burning-in", failed, {"metadata": {"labels": {HYPERPOD: "Unschedulable"}}})

    outcome = accept(*PROFILE, **STRESS, waivers=ACCEPTED_LEAK).finish()

    causes = {
        "training-0": "GPU-014: .* 8 of 16 PCIe lanes on GPU 00000000:18:00.0",
        "training-1": "GPU-015: .* the NUMA layout 1,0,0,0,1,1,1,1, against 0,0,0,0,1,1,1,1 .*",
        "training-2": "GPU-012: .* has EFA, and NCCL did not use it .*Socket.*",
        "dranet-0": "GPU-016: .* persistence mode off on GPU .*",
        "claimed": "GPU-011: .* 20 GB/s; AWS publishes 600 GB/s of NVSwitch .* calls for 150",
        "divided": "GPU-004: .* Reset .*",
        "t4": ".* the output of nvidia-smi is cut short or unknown.*",
        "burning-in": "NODE-004: .*UnschedulablePendingReplacement",
    }
    bad = {role: row["evidence"] for role, row in by_role(outcome).items() if row["result"] in ("failed", "unreadable")}
    assert bad.keys() == causes.keys()
    assert {role: text for role, text in bad.items() if not re.fullmatch(causes[role], text, re.S)} == {}
    saved = (outcome.report_dir / f"evidence/GPU-002-kubernetes/unread-nvidia-smi-{NAMES['t4']}.txt").read_text()
    assert "# instance type: g4dn.12xlarge" in saved and saved.count("<gpu id=") == 4 and "from the future" in saved


@pytest.mark.by_hand
def test_the_default_of_the_ami_fails_once_for_each_node_with_the_safe_order_of_steps(accept):
    outcome = accept("--stack=kubernetes", "-k", "GPU-013 or GPU-004", f"--nodes={NAMES['training-0']}").finish()

    assert outcome.statuses == {"GPU-004-kubernetes": "passed", "GPU-013-kubernetes": "failed"}
    assert re.search("first .* cdi-cri, and only then", outcome.case("GPU-013-kubernetes")["message"])


def test_a_cordoned_node_that_is_named_is_compared_with_the_fleet_and_left_as_it_was(accept, plant, eks):
    options, name = {"waivers": ACCEPTED_LEAK}, NAMES["training-3"]
    fleet = accept(*PROFILE, **options).finish()
    taints = eks.api.get(kinds.NODE, name)["spec"]["taints"]
    closed = {"unschedulable": True, "taints": [*taints, {"key": "repair", "effect": "NoExecute"}]}
    plant.patch("training-3", {"spec": closed}, {"spec": {"unschedulable": None, "taints": taints}})

    sound = accept(*PROFILE, f"--nodes={name}", "--remaining", fleet.report_dir, **options).finish()
    plant("training-3", "96.00.BC.00.01", "96.00.00.00.00")
    odd = accept(*PROFILE, f"--nodes={name}", "--remaining", fleet.report_dir, **options).finish()

    assert (sound.code, sound.report["results"]["extra"]["coverage"]) == (0, "1 of 1 node probed: 1 waived")
    assert odd.code == 1 and "VBIOS" in by_role(odd)["training-3"]["evidence"]
    spec = eks.api.get(kinds.NODE, name)["spec"]
    assert spec["unschedulable"] and "repair" in [taint["key"] for taint in spec["taints"]]


@pytest.mark.by_hand
def test_long_probes_keep_autoscalers_from_their_nodes(accept, eks):
    pods = {}
    with (
        contextlib.closing(cache := eks.cache()),
        cache.listening(lambda it: pods.update({objects.uid(it.obj): it.obj})),
    ):
        accept("--stack=kubernetes", "-k", "GPU-010", f"--nodes={NAMES['training-0']}", **STRESS).finish()

    own = [pod for pod in pods.values() if objects.namespace(pod).endswith("stress")]
    assert sorted(pod["spec"]["priority"] for pod in own) == [-100, 0]
    assert {objects.annotations(pod)["karpenter.sh/do-not-disrupt"] for pod in own} == {"true"}
    assert len({pod["spec"]["activeDeadlineSeconds"] for pod in own}) == 1


def test_the_dry_run_prints_manifests_that_the_cluster_accepts(accept, eks):
    outcome = accept(*PROFILE, "--dry-run", **STRESS).finish()

    text = re.search(r"^# The probe .*?(?=^gpu-conformance|\Z)", outcome.output, re.M | re.S)[0]
    made = [obj for obj in yaml.safe_load_all(text) if obj]
    for obj in made:
        obj["spec"].pop("priorityClassName", None)
        eks.api.create(obj | {"metadata": obj["metadata"] | {"namespace": "other-team"}}, dry_run=True)
    commands = " ".join(obj["spec"]["containers"][0]["command"][-1] for obj in made if obj["kind"] == "Pod")
    assert all(word in commands for word in ("nvidia-smi -q -x", "vectorAdd", "dcgmi diag -r 2", "mpirun", "sshd"))
    assert {dra.EFA_CLASS, dra.DRIVER} <= set(re.findall(r"deviceClassName: (\S+)", text))


def test_a_node_that_a_rogue_binder_over_commits_is_the_failure_under_the_roles(accept, eks):
    name, done = NAMES["training-0"], threading.Event()

    def bind_what_was_refused():
        while not done.wait(0.05):
            for pod in eks.our_pods():
                if objects.condition(pod, "PodScheduled").get("status") == "False":
                    binding = {"metadata": {"name": objects.name(pod)}, "target": {"kind": "Node", "name": name}}
                    return eks.api.call("POST", f"{path_of(pod)}/binding", binding)
        return None

    (rogue := threading.Thread(target=bind_what_was_refused)).start()
    try:
        outcome = accept("--stack=kubernetes", "-k", "ALLOC-002-kubernetes]", f"--nodes={name}").finish()
    finally:
        done.set()
        rogue.join()

    case = outcome.case("ALLOC-002-kubernetes")
    assert (case["status"], "node-capacity" in str(case["extra"]["violations"])) == ("failed", True)
