"""A simulated fleet of 200 nodes, under the published roles."""

import contextlib
import csv
import re
from dataclasses import replace

import pytest

from gpu_conformance.fakenode.inventory import HARDWARE, hardware_of
from gpu_conformance.kube import kinds, objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.cache import Cache
from gpu_conformance.report import ctrf
from gpu_conformance.rules.hardware.nodes import EFA

PROFILE = ("--stack=kubernetes", "--profile=hardware")
WIDE = {"gpu_budget": 400}
STRESS = {"dcgm_level": 1, "nccl": True}
POLICY = kinds.define("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies")
BINDING = kinds.define(POLICY.api_version, f"{POLICY.name}Binding", "validatingadmissionpolicybindings")
COUNTER = """
import pathlib
from gpu_conformance.kube.api import Api

send = Api._send

def counted(self, method, url, *more):
    if "/readyz" not in url and "continue=" not in url:
        with pathlib.Path("requests").open("a") as file:
            print(method, url.partition("?")[0], file=file)
    return send(self, method, url, *more)

Api._send = counted
"""


@pytest.fixture
def eks(fleet):
    return fleet


@pytest.fixture
def change(fleet, accept, until):
    """What the test does to the cluster is undone before `accept` compares it."""

    class Changes(contextlib.ExitStack):
        def hardware(self, name, cards=8, **fields):
            before = hardware_of(fleet.api.get(kinds.NODE, name))
            self.callback(self._give, before)
            self._give(replace(before, **fields).with_cards(cards))

        def neighbours(self, *names):
            pods = [fleet.their_pod(f"on-{name}", name) for name in names]
            self.callback(lambda: [fleet.api.delete(pod, grace_seconds=0) for pod in pods])
            return pods

        def patch(self, name, change, back):
            how = {"subresource": "status", "strategic": True} if "status" in change else {}
            self.callback(fleet.api.patch, kinds.NODE.new(name), back, **how)
            fleet.api.patch(kinds.NODE.new(name), change, **how)

        def _give(self, hardware):
            node = kinds.NODE.new(hardware.node)
            fleet.api.patch(node, {"metadata": {"annotations": {HARDWARE: hardware.to_json()}}})
            until("it shows", lambda: shown(hardware.node) == (str(len(hardware.cards)), hardware.driver))

    def shown(name):
        labels = objects.labels(fleet.api.get(kinds.NODE, name))
        return labels["nvidia.com/gpu.count"], labels["nvidia.com/cuda.driver-version.full"]

    with Changes() as changes:
        yield changes


def grid(outcome):
    with (outcome.report_dir / "node-grid.csv").open(newline="") as file:
        return {row["node"]: row for row in csv.DictReader(file)}


def extra(outcome):
    return outcome.report["results"]["extra"]


def test_a_healthy_fleet_is_probed_in_waves_and_accepted_once_a_later_run_has_taken_the_rest(accept, change, fleet):
    theirs, most, cache = change.neighbours(*fleet.nodes[:12]), [0], Cache(fleet.api)

    def count(_):
        ours = [pod for pod in cache.items(kinds.POD) if objects.namespace(pod) != "other-team"]
        most[0] = max(most[0], sum(objects.pod_request(pod, "nvidia.com/gpu") for pod in ours))

    cache.watch(kinds.POD)
    with contextlib.closing(cache), cache.listening(count):
        first = accept(*PROFILE, pool={"gpu_budget": 160}).finish()
    kept = [objects.uid(pod) for pod in fleet.api.items(kinds.POD, "other-team") if objects.phase(pod) == "Running"]
    change.close()
    second = accept(*PROFILE, "--remaining", first.report_dir).finish()

    assert (first.code, first.result, extra(first)["accepted"], most[0]) == (1, "incomplete", False, 160)
    assert "NOT ACCEPTED (fake GPUs): 188 of 200 nodes probed: 12 busy" in first.output
    assert "run by system:serviceaccount:default:as-read-only-run" in first.output
    assert sorted(kept) == sorted(map(objects.uid, theirs))
    assert grid(first)["gpu-1"]["evidence"] == "Pod other-team/on-gpu-1 uses it"
    assert [grid(first)["gpu-200"][key] for key in ("result", "zone", "driver")] == [
        "passed",
        "us-east-1b",
        "580.126.20",
    ]
    assert ctrf.read(first.report_dir / "report.json").cluster.name == "prod"
    assert (second.code, extra(second)["coverage"]) == (0, "12 of 200 nodes probed: 188 probed earlier")


@pytest.mark.by_hand
def test_ten_faults_name_exactly_their_nodes_and_causes(accept, change, fleet):
    def condition(status):
        return {"status": {"conditions": [{"type": "AcceleratedHardwareReady", "status": status, "reason": "Xid79"}]}}

    layer = "topology.k8s.aws/network-node-layer-1"
    change.hardware("gpu-11", cards=7)
    change.patch("gpu-22", condition("False"), condition("True"))
    change.patch("gpu-33", {"status": {"allocatable": {EFA: "31"}}}, {"status": {"allocatable": {EFA: "32"}}})
    change.patch("gpu-44", {"metadata": {"labels": {layer: None}}}, {"metadata": {"labels": {layer: "nn-1"}}})
    change.hardware("gpu-55", edits=(("action>None", "action>Drain P2P"),))
    change.hardware("gpu-66", edits=(("26.562 GB/s", "<inactive>"),))
    change.hardware("gpu-77", fabric="In Progress")
    change.hardware("gpu-88", driver="570.86.15")
    change.hardware("gpu-99", edits=(('"Pass"', '"Fail"'),))
    change.hardware("gpu-110", edits=(("400.00", "290.00"),))

    outcome = accept(*PROFILE, pool=WIDE, hardware=STRESS).finish()

    causes = {
        "gpu-11": "NODE-001: .* has 7 GPUs.*\nNODE-003: .* a p5.48xlarge has 8",
        "gpu-22": r"NODE-004: .* AcceleratedHardwareReady=False \(Xid79\)",
        "gpu-33": "NODE-005: .* has 31 EFA devices.*",
        "gpu-44": f"NODE-006: .* lacks {layer}.*",
        "gpu-55": "GPU-004: .* gpu_recovery_action Drain P2P on GPU 00000000:18:00.0",
        "gpu-66": "GPU-009: .* 17 of 18 NVLinks up on GPU 00000000:18:00.0",
        "gpu-77": "NODE-002: .* 'In Progress' .* on every GPU",
        "gpu-88": "GPU-003: .* the driver 570.86.15, against 580.126.20 on 199 .*",
        "gpu-99": "GPU-010: .* fails DCGM's test memory",
        "gpu-110": "GPU-012: .* reaches 290 GB/s with .*, and its peers reach 400",
    }
    bad = {name: row for name, row in grid(outcome).items() if row["result"] != "passed"}
    assert bad.keys() == causes.keys()
    assert [name for name, row in bad.items() if not re.fullmatch(causes[name], row["evidence"])] == []
    assert all(row["next step"] for row in bad.values())
    assert (outcome.code, extra(outcome)["accepted"]) == (1, False)
    assert extra(outcome)["coverage"] == "199 of 200 nodes probed: 10 failed"


@pytest.mark.by_hand
def test_a_broken_or_cut_short_nvidia_smi_is_no_pass_and_stays_so_while_the_node_is_busy(accept, change):
    change.hardware("gpu-1", edits=(("<nvidia_smi_log>", "Failed to initialize NVML: Unknown Error"),))
    change.hardware("gpu-2", edits=(("</nvidia_smi_log>", ""),))

    first = accept(*PROFILE, "--nodes=gpu-1,gpu-2,gpu-3").finish()
    change.neighbours("gpu-1")
    second = accept(*PROFILE, "--nodes=gpu-1,gpu-2,gpu-3", "--remaining", first.report_dir).finish()

    assert extra(first)["coverage"] == "3 of 3 nodes probed: 1 failed, 1 unreadable"
    assert [grid(second)[f"gpu-{at}"]["result"] for at in (1, 2, 3)] == ["failed", "unreadable", "probed earlier"]


def test_a_run_that_probed_nothing_is_not_accepted(accept, change):
    change.neighbours("gpu-1")

    outcome = accept(*PROFILE, "--nodes=gpu-1").finish()

    assert (outcome.code, extra(outcome)["accepted"]) == (1, False)
    assert outcome.not_shown["gpu-1"] == "busy: Pod other-team/on-gpu-1 uses it"


@pytest.mark.by_hand
def test_remaining_keeps_peers_failures_and_settings_until_the_nodes_are_repaired(accept, change):
    nodes = "--nodes=gpu-1,gpu-2,gpu-3,gpu-4,gpu-5,gpu-6"
    change.hardware("gpu-1", driver="570.86.15")
    change.hardware("gpu-2", edits=(("480.00", "290.00"),))

    def results(outcome):
        return outcome.result, [grid(outcome)[name]["result"] for name in ("gpu-1", "gpu-2", "gpu-3")]

    first = accept(*PROFILE, nodes, pool=WIDE, hardware=STRESS).finish()
    elsewhere = accept(*PROFILE, "--nodes=gpu-7", "--remaining", first.report_dir).finish()
    unrepaired = accept(*PROFILE, nodes, "--remaining", elsewhere.report_dir, pool=WIDE).finish()
    change.close()
    repaired = accept(*PROFILE, nodes, "--remaining", unrepaired.report_dir, pool=WIDE).finish()

    assert results(first) == ("failed", ["failed", "failed", "passed"])
    assert results(elsewhere) == results(unrepaired) == ("failed", ["failed", "failed", "probed earlier"])
    assert "reaches 290 GB/s, and its peers reach 480" in grid(unrepaired)["gpu-2"]["evidence"]
    assert results(repaired) == ("passed", ["passed", "passed", "probed earlier"])
    assert "ACCEPTED (fake GPUs) for gpu-1, gpu-2, gpu-3, gpu-4, gpu-5 and 1 more only" in repaired.output


@pytest.mark.by_hand
def test_an_image_that_no_node_pulls_stops_the_run_and_one_such_node_fails_alone(accept, change):
    options = ("--stack=kubernetes", "-k", "ALLOC-002 or GPU-004")
    for name in ("gpu-1", "gpu-2"):
        change.hardware(name, pulls_images=False)

    nowhere = accept(*options, "--nodes=gpu-1,gpu-2", time_scale=0.2).finish()
    on_one = accept(*options, "--nodes=gpu-1,gpu-3", time_scale=0.2).finish()

    assert (nowhere.code, nowhere.cases) == (4, {})
    assert "ErrImagePull" in nowhere.problems[0] and "set mirror or images.test" in nowhere.problems[0]
    assert on_one.statuses == {"ALLOC-002-kubernetes": "passed", "GPU-004-kubernetes": "failed"}
    assert "node gpu-1 cannot start a test pod: ErrImagePull" in grid(on_one)["gpu-1"]["evidence"]


@pytest.mark.by_hand
def test_a_policy_is_named_before_any_case_and_the_settings_satisfy_it(accept, change, fleet, until):
    rule = "'team' in object.metadata.labels && object.spec.containers.all(c, 'memory' in c.resources.limits)"
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    spec = {"matchConstraints": {"resourceRules": [pods]}, "validations": [{"expression": rule}]}
    binding = BINDING.new("house-rules", spec={"policyName": "house-rules", "validationActions": ["Deny"]})
    plain = kinds.POD.new("plain", "other-team", spec={"containers": [{"name": "main", "image": "none"}]})

    def is_refused():
        try:
            return not fleet.api.create(plain, dry_run=True)
        except ApiError:
            return True

    change.callback(until, "the policy has gone", lambda: not is_refused())
    for each in (POLICY.new("house-rules", spec=spec), binding):
        change.callback(fleet.api.delete, fleet.api.create(each))
    until("the policy holds", is_refused)
    options = ("--stack=kubernetes", "-k", "ALLOC-015 or GPU-004", "--nodes=gpu-1")

    refused = accept(*options).finish()
    allowed = accept(*options, pods={"labels": {"team": "ml"}, "memory": "64Mi"}).finish()

    assert (refused.code, refused.cases) == (4, {})
    assert "ValidatingAdmissionPolicy 'house-rules'" in refused.problems[0]
    assert set(allowed.statuses.values()) == {"passed"}


@pytest.mark.by_hand
def test_nodes_are_held_against_autoscalers_and_a_case_whose_node_goes_is_skipped(accept, change, fleet, until):
    running = accept("--stack=kubernetes", "-k", "ALLOC-019", "--nodes=gpu-1")
    until("a test pod exists", fleet.our_pods)
    (holder,) = fleet.api.items(kinds.POD, labelSelector="gpu-conformance.io/run,!gpu-conformance.io/work")

    taints = fleet.api.get(kinds.NODE, "gpu-1")["spec"]["taints"]
    leaving = [*taints, {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]
    change.patch("gpu-1", {"spec": {"taints": leaving}}, {"spec": {"taints": taints}})

    case = running.finish().case("ALLOC-019-kubernetes")
    assert (case["status"], case["message"]) == ("skipped", "node gpu-1 was removed during the case")
    assert (holder["spec"]["priority"], objects.annotations(holder)["karpenter.sh/do-not-disrupt"]) == (0, "true")


def test_the_dry_run_lists_nodes_cases_images_permissions_and_gaps(accept, change, fleet):
    change.neighbours("gpu-7")

    outcome = accept(
        "--stack=kubernetes", "--dry-run", kubeconfig=fleet.kubeconfig("read-only"), hardware=STRESS
    ).finish()

    assert (outcome.code, outcome.report) == (0, None)
    for text in (
        "199 nodes will be probed, in waves of at most 24 GPUs: gpu-1 gpu-10 ",
        "1 node will not be probed (other pods hold GPUs there): gpu-7",
        "cases of kubernetes: ALLOC-001 ",
        "nccl-tests:",
        "it needs the role read-only, which you have: ",
        "a run would stop: you lack the permissions to ",
        "not covered: GPU-005-kubernetes: it needs a real GPU",
    ):
        assert text in outcome.output


def test_the_read_only_part_asks_no_more_of_a_larger_cluster(accept, change, fleet, user):
    user.write("counter.py", COUNTER)
    env = {"PYTEST_PLUGINS": "counter", "PYTHONPATH": user.folder}
    model = fleet.api.get(kinds.NODE, "gpu-1")

    def requests():
        user.write("requests", "")
        outcome = accept("-m", "read_only", kubeconfig=fleet.kubeconfig("read-only"), env=env).finish()
        assert (outcome.code, extra(outcome)["accepted"]) == (1, False)
        assert "PASSED" not in outcome.output
        return len(grid(outcome)), sorted((user.folder / "requests").read_text().splitlines())

    nodes, small = requests()
    for number in range(100):
        copy = kinds.NODE.new(f"more-{number}", labels=objects.labels(model), status=model["status"])
        change.callback(fleet.api.delete, fleet.api.create(copy))

    assert requests() == (nodes + 100, small)
    assert {line for line in small if not line.startswith("GET") and not line.endswith("reviews")} == set()


@pytest.mark.parametrize("remaining", ["earlier", "earlier/node-grid.csv", "earlier/evidence/x"])
def test_the_report_of_an_earlier_run_is_not_replaced(user, remaining):
    file = user.write("earlier/report.json", "{}")

    outcome = user.spawn(
        *("-m", "gpu_conformance", "run", "--target=existing", "--context=prod"),
        *(f"--remaining={remaining}", "--report-dir=earlier"),
        reports=False,
    ).finish()

    assert (outcome.code, file.read_text()) == (4, "{}")
    assert "give this run another --report-dir" in outcome.output
