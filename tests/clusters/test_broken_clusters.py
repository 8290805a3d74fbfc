"""Clusters that are broken as in two field reports: NVIDIA/aicr#165 and NVIDIA/gpu-operator#2511."""

from gpu_conformance.fakenode.names import node_name
from gpu_conformance.targets.embedded.target import Embedded

READINESS = ("--stack", "gpu-operator", "-k", "READY-001 or NODE-001 or NODE-002")


def test_a_taint_that_nfd_does_not_tolerate_is_named(run_suite):
    tainted = {"taints": [{"key": "dedicated", "value": "gpu-workload", "effect": "NoExecute"}]}

    outcome = run_suite("--stack", "gpu-operator", "-k", "READY-001", settings={"pool": {"nodes": [tainted, tainted]}})

    case = outcome.case("READY-001-gpu-operator")
    assert (outcome.code, case["status"]) == (1, "failed")
    assert "says state 'ready'" in case["message"]
    assert (
        case["message"].count(
            "has no nfd-worker pod, which does not tolerate its taint dedicated=gpu-workload:NoExecute"
        )
        == 2
    )
    assert outcome.components["gpu-operator"]["verdict"] == "not-conformant"


def test_both_short_nodes_are_named_and_the_fabric_is_blamed_on_one(run_suite, local_target):
    nodes = [{"gpus": 8}, {"gpus": 7, "fabric": "In Progress"}, {"gpus": 7}]
    whole, stuck, short = (
        (f"{node_name('gpu', 1)} ", node_name("gpu", 2), node_name("gpu", 3))
        if local_target == "embedded"
        else ("worker ", "worker2", "worker3")
    )

    outcome = run_suite(*READINESS, settings={"pool": {"nodes": [each | {"profile": "b200"} for each in nodes]}})

    names = ("READY-001-gpu-operator", "NODE-001-kubernetes", "NODE-002-kubernetes")
    assert {outcome.statuses[name] for name in names} == {"failed"}
    validator, counts, fabric = (outcome.case(name)["message"] for name in names)
    assert f"{stuck} has 7 GPUs" in counts and f"{short} has 7 GPUs" in counts and whole not in counts
    assert f"{stuck} has a fabric that is 'In Progress'" in fabric and short not in fabric and whole not in fabric
    assert stuck in validator and "cuda-validation" in validator and short not in validator


def test_the_blame_for_missing_gpus_goes_to_the_operator_whatever_is_selected(run_suite):
    nodes = [{}, {"taints": [{"key": "dedicated", "effect": "NoExecute"}]}]

    outcome = run_suite("--stack", "gpu-operator", "-k", "READY-002", settings={"pool": {"nodes": nodes}})

    assert (outcome.code, outcome.statuses) == (1, {"READY-002-kubernetes": "skipped"})
    reason = next(reason for subject, reason in outcome.not_shown.items() if subject in outcome.cases)
    assert reason.startswith("gpu-operator withholds GPUs")
    assert "does not tolerate its taint dedicated:NoExecute" in reason
    assert "v25.3.2 was tested in place of v26.7.0" in outcome.output


def test_a_kernel_that_lacks_what_an_older_operator_mounts_is_named_and_the_others_go_on(user, embedded_only):
    user.write("kernel.py", f"import {Embedded.__module__} as target\ntarget.Embedded.lacks = lambda *_: True")

    outcome = user.run("--stack", "gpu-operator=v25.3.2", "-p", "kernel", "-k", "READY-001 or READY-002 or ALLOC-001")

    assert [name for name, status in outcome.statuses.items() if status != "passed"] == ["READY-001-gpu-operator"]
    assert "CONFIG_MEMORY_HOTPLUG" in outcome.case("READY-001-gpu-operator")["message"]
