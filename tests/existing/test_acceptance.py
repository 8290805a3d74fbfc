import re
import signal
from dataclasses import replace

import pytest

from gpu_conformance.components.kai.adapter import Kai
from gpu_conformance.devices.dra import CLASS_OF_CARDS, DRIVER, RESOURCE_CLAIM
from gpu_conformance.devices.selectable import REQUESTABLE
from gpu_conformance.fakenode.inventory import HARDWARE, hardware_of
from gpu_conformance.fakenode.layouts import with_devices
from gpu_conformance.kube import kinds, objects
from gpu_conformance.settings import Settings
from gpu_conformance.targets.embedded.target import Embedded
from gpu_conformance.targets.existing.nodes import other_schemes, resource_slices

ONE_NODE = {"gpu_budget": 8}
SLOW_CASES = ("-k", "kubernetes] and (ALLOC-002 or ALLOC-007 or ALLOC-019)")


def clean(eks, user):
    options = ("--kubeconfig", eks.kubeconfig("read-only", "run"), "--context", "prod")
    return user.spawn("-m", "gpu_conformance", "clean", *options, reports=False).finish()


@pytest.mark.on_kind
def test_a_run_under_the_published_roles_passes_beside_another_team(accept, eks):
    wanted = ["READY-001", "READY-003", "ALLOC-002", "GANG-002", "QUOTA-001", "ANNOT-001"]
    kept_off = ["RECLAIM-001", "PREEMPT-002", "LIFE-002", "RECOVER-001"]

    outcome = accept("-k", " or ".join([*wanted, *kept_off, "NODE-003", "GPU-005"])).finish()

    assert outcome.code == 0
    assert "ACCEPTED" not in outcome.output
    for component in ("kueue", "kai"):
        assert {outcome.statuses[f"{check}-{component}"] for check in wanted} == {"passed"}
        assert {outcome.statuses[f"{check}-{component}"] for check in kept_off} == {"skipped"}
    assert "--disruptive" in outcome.case("RECOVER-001-kai")["message"]
    assert not outcome.case("RECOVER-001-kai")["extra"]["counts"]
    assert "could evict" in outcome.case("RECLAIM-001-kai")["message"]
    assert "needs a real GPU" in outcome.case("GPU-005-kubernetes")["message"]
    assert outcome.statuses["NODE-003-kubernetes"] == "passed"
    assert (outcome.components["kueue"]["version"], outcome.components["kai"]["source"]) == ("v0.19.2", "cluster")
    assert outcome.report["results"]["extra"]["gpus"] == "fake"
    assert (
        f"{eks.nodes[-1]} (8 GPUs, taint nvidia.com/gpu=whole:NoSchedule) left alone: Pod other-team/" in outcome.output
    )


@pytest.fixture
def split_nodes(eks, until):
    """The two free nodes hand out MIG instances and DRA devices."""
    before = {name: hardware_of(eks.api.get(kinds.NODE, name)) for name in eks.nodes[:2]}

    def give(hardware):
        eks.api.patch(kinds.NODE.new(hardware.node), {"metadata": {"annotations": {HARDWARE: hardware.to_json()}}})

    def found():
        schemes = other_schemes(resource_slices(eks.api), eks.api.items(kinds.NODE), REQUESTABLE.values())
        return {name: (scheme.name, count) for name, (scheme, count) in schemes.items()}

    eks.api.apply(CLASS_OF_CARDS)
    wanted = dict(zip(before, [("mig", 8), ("dra", 8)], strict=True))
    for name, (layout, count) in wanted.items():
        give(with_devices(replace(before[name], layout=layout), count))
    until("the nodes have their schemes", lambda: found() == wanted)
    yield list(before)
    for hardware in before.values():
        give(hardware)
    until("the nodes have whole cards", lambda: not found())


@pytest.mark.by_hand
def test_each_node_is_tested_with_the_scheme_that_it_has(split_nodes, accept):
    outcome = accept("--stack", "kueue,kai", "-k", "READY-002-kai or QUOTA-001").finish()

    assert outcome.code == 0
    assert f"{split_nodes[0]} (8 GPUs as mig" in outcome.output
    assert outcome.statuses == {
        "READY-002-kai": "passed",
        **{f"QUOTA-001-{name}-{devices}": "passed" for name in ("kueue", "kai") for devices in ("mig", "dra")},
        **{f"QUOTA-001-{name}": "skipped" for name in ("kueue", "kai")},
    }


def test_diagnose_explains_a_claim_and_an_instance_that_cannot_be_had(split_nodes, eks, user, until):
    request = {"name": "gpus", "exactly": {"deviceClassName": DRIVER, "count": 9}}
    claim = RESOURCE_CLAIM.new("nine", "other-team", spec={"devices": {"requests": [request]}})
    asks = {
        "claimant": ({"claims": [{"name": "gpus"}]}, [{"name": "gpus", "resourceClaimName": "nine"}]),
        "instance": ({"limits": {"nvidia.com/mig-3g.40gb": "1"}}, []),
    }
    made = [eks.api.create(claim)]
    for name, (resources, claims) in asks.items():
        spec = {"containers": [{"name": "main", "image": "none", "resources": resources}], "resourceClaims": claims}
        made.append(
            eks.api.create(kinds.POD.new(name, "other-team", spec=spec | {"tolerations": [{"operator": "Exists"}]}))
        )
        until("it is refused", lambda: objects.condition(eks.api.get(kinds.POD, name, "other-team"), "PodScheduled"))  # noqa: B023
    options = ("--kubeconfig", eks.kubeconfig("read-only"), "--context", "prod")

    output = user.spawn("-m", "gpu_conformance", "diagnose", *options, reports=False).finish().output

    for each in reversed(made):
        eks.api.delete(each, grace_seconds=0)
    said = " ".join(output.split())
    assert "it asks for 9 of the class gpu.nvidia.com on one node, and the largest that it may use has 8" in said
    assert "it asks for nvidia.com/mig-3g.40gb, and the nodes offer nvidia.com/mig-1g.10gb" in said


def test_dry_run_prints_the_plan_and_stops(accept):
    outcome = accept("--dry-run", "--stack", "kai", pool=ONE_NODE).finish()

    assert (outcome.code, outcome.report) == (0, None)
    assert f"plan: kai {Kai.versions[0]} in namespace kai-scheduler" in outcome.output
    assert "at most 8 GPUs on 1 of" in outcome.output
    announced = re.search(r"plan: (\d+) cases;", outcome.output)[1]
    assert int(announced) == sum(map(int, re.findall(r"plan: (\d+) cases? of ", outcome.output)))
    assert "_pytest" not in outcome.output


def test_the_read_only_role_is_enough_for_readiness(accept, eks):
    outcome = accept("-m", "read_only", kubeconfig=eks.kubeconfig("read-only")).finish()

    assert (outcome.result, list(outcome.not_shown)) == ("incomplete", ["the nodes"])
    assert outcome.statuses["READY-001-kai"] == outcome.statuses["READY-002-kueue"] == "passed"


def test_a_missing_permission_is_named_first(accept, eks):
    outcome = accept("-k", "ALLOC-001", kubeconfig=eks.kubeconfig("read-only")).finish()

    assert outcome.code != 0
    assert "create, patch, delete namespaces" in outcome.output
    assert outcome.cases == {}


@pytest.mark.on_kind
@pytest.mark.usefixtures("ctrl_c_works")
def test_ctrl_c_leaves_nothing(accept, eks, until):
    running = accept(*SLOW_CASES)
    until("a test pod exists", eks.our_pods)

    running.process.send_signal(signal.SIGINT)

    assert running.finish().problems == ["the run was interrupted"]


def test_clean_removes_a_killed_run_and_spares_a_live_one(accept, eks, user, until):
    killed = accept("-k", "ALLOC-007-kai", pool=ONE_NODE)
    (pod, *_) = until("a test pod exists", eks.our_pods)
    killed.process.kill()
    assert pod["spec"]["activeDeadlineSeconds"]
    live = accept("-k", "kueue] and (ALLOC-002 or ALLOC-007 or ALLOC-019 or QUOTA-001)", pool=ONE_NODE)
    live.wait_for("will be used")
    until("it has work", lambda: {objects.namespace(each) for each in eks.our_pods()} - {objects.namespace(pod)})

    cleaned = clean(eks, user)

    assert f"Removed what run {objects.labels(pod)['gpu-conformance.io/run']} left" in cleaned.output
    assert set(live.finish().statuses.values()) == {"passed"}


def test_two_runs_at_once_take_different_nodes(accept):
    runs = [accept("-k", "ALLOC-002-kubernetes or QUOTA-001-kai", pool=ONE_NODE) for _ in range(2)]

    for running in runs:
        assert running.finish().statuses == {"ALLOC-002-kubernetes": "passed", "QUOTA-001-kai": "passed"}


@pytest.mark.by_hand
def test_two_workers_divide_the_free_nodes_and_give_one_report(accept):
    names = [f"{check}-{component}" for check in ("ALLOC-002", "QUOTA-001") for component in ("kueue", "kai")]

    outcome = accept("-n", "2", "-v", "-k", " or ".join(names)).finish()

    assert (outcome.code, outcome.statuses) == (0, dict.fromkeys(names, "passed"))
    assert "[gw0]" in outcome.output
    assert "[gw1]" in outcome.output


def test_a_neighbour_that_takes_the_gpus_is_named(accept, eks, until):
    running = accept("-k", "ALLOC-019-kubernetes", pool=ONE_NODE)
    (pod, *_) = until("a test pod is bound", lambda: list(filter(objects.node_of, eks.our_pods())))

    neighbour = eks.their_pod("latecomer", objects.node_of(pod))
    case = running.finish().case("ALLOC-019-kubernetes")
    eks.api.delete(neighbour)
    until("it has gone", lambda: not eks.api.get(kinds.POD, "latecomer", "other-team"))

    assert case["status"] == "skipped"
    assert "Pod other-team/latecomer, which is not ours, took GPUs" in case["message"]


def test_tokens_that_last_seconds_are_renewed(accept, eks):
    user, calls = eks.short_lived_user()

    outcome = accept(*SLOW_CASES, kubeconfig=eks.kubeconfig(user=user)).finish()

    assert set(outcome.statuses.values()) == {"passed"}
    assert len(calls.read_text().split()) > 3


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ({"server": "https://127.0.0.1:1"}, (), "cannot reach the API server at https://127.0.0.1:1"),
        (
            {"user": {"exec": {"command": "sh", "args": ["-c", "echo SSO expired >&2; exit 1"]}}},
            (),
            "sh failed: SSO expired",
        ),
        ({}, ("--stack", "kai=v0.15.2"), f"the cluster runs {Kai.versions[0]}"),
        ({}, ("--context", "prd"), "did you mean 'prod'"),
    ],
)
def test_trouble_before_the_start_is_one_message_and_no_pass(accept, eks, change, arguments, message):
    outcome = accept(*arguments, kubeconfig=eks.kubeconfig("read-only", "run", **change)).finish()

    assert outcome.code != 0
    assert message in outcome.output
    assert outcome.cases == {}


def test_a_run_survives_a_restart_of_the_api_server(accept, eks, until, local_target):
    if local_target != "embedded" or not eks.cluster_folder:
        pytest.skip("only an embedded cluster of our own can be restarted from here")
    running = accept(*SLOW_CASES)
    until("a test pod exists", eks.our_pods)

    Embedded(eks.cluster_folder, Settings()).restart_api_server()

    assert set(running.finish().statuses.values()) == {"passed"}
