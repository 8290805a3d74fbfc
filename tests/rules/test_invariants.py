"""Each invariant fires, and stays quiet on a near miss. Every history is judged after a trip through its file."""

import pytest

from gpu_conformance import Work
from gpu_conformance.adapter.registry import devices
from gpu_conformance.cli.main import main
from gpu_conformance.devices.reader import UnknownDevice
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube.kinds import NODE, POD
from gpu_conformance.model import operations
from gpu_conformance.model.history import ClaimSeen, Event, NodeSeen, PodSeen, Start, Tick
from gpu_conformance.model.operations import AllowPods, CreateQueue, Scale, Submit
from gpu_conformance.model.violations import Violation
from gpu_conformance.model.work import WORK, Queue
from gpu_conformance.rules import history_file, story
from gpu_conformance.rules.checker import judge

GRACE = 15


def dumps(events):
    return history_file.dumps(events, 0)


def node(gpus=8, resource=NVIDIA, **notes):
    return NodeSeen(NODE.new("gpu-1", annotations=notes, status={"allocatable": {resource: str(gpus)}}))


def container(gpus, resource=NVIDIA, **fields):
    return {"name": "main", "resources": {"limits": {resource: str(gpus)}}, **fields}


def pod(name, gpus=1, *, on="gpu-1", phase="Running", leaving=False, init=(), resource=NVIDIA, notes=None, **seen):
    """Its workload is the first letter of its name."""
    spec = {"nodeName": on, "containers": [container(gpus, resource)], "initContainers": list(init)}
    made = POD.new(name, "team", labels={WORK: name[0]}, annotations=notes or {}, spec=spec, status={"phase": phase})
    made["metadata"] |= {"uid": name} | ({"deletionTimestamp": "2026-01-01T00:00:00Z"} if leaving else {})
    return PodSeen(made, **{"owner": "case"} | seen)


def unbound(name, gpus=1):
    return pod(name, gpus, on="", phase="Pending")


def events(*happenings):
    """A number lets that many seconds pass, and a pair is the end of an operation."""
    found, at = [Event(0, Start("any", {"gpu-1": 8}, GRACE)), Event(0, node())], 0
    for happening in happenings:
        if isinstance(happening, int):
            at, happening = at + happening, Tick()
        found.append(Event(at, *happening) if isinstance(happening, tuple) else Event(at, happening))
    return found


@pytest.fixture
def violations(tmp_path):
    def run(*happenings):
        (tmp_path / "history.jsonl").write_text(dumps(events(*happenings)))
        read = history_file.read(tmp_path / "history.jsonl")
        assert read == events(*happenings)
        return judge(read, devices())

    return run


@pytest.fixture
def broken(violations):
    return lambda *happenings: [violation.rule for violation in violations(*happenings)]


@pytest.mark.parametrize(
    "resource", [NVIDIA, "amd.com/gpu", "nvidia.com/mig-3g.40gb", "nvidia.com/gpu.shared", "volcano.sh/vgpu-number"]
)
def test_an_overcommitted_node_names_its_holders(violations, resource):
    pods = [pod(name, gpus, resource=resource) for name, gpus in (("a", 5), ("none", 0), ("b", 4))]

    facts = {"resource": resource, "capacity": "8", "held": "9"}
    assert violations(node(8, resource), *pods) == [
        Violation("node-capacity", ("gpu-1",), "node gpu-1 has 8 GPUs, and its pods hold 9 (a: 5, b: 4)", facts)
    ]


@pytest.mark.parametrize(
    ("other", "fires"),
    [
        pytest.param(pod("b", 3), False, id="exact fit"),
        pytest.param(pod("b", 4, phase="Pending"), True, id="bound and not started"),
        pytest.param(pod("b", 4, leaving=True), True, id="terminating"),
        pytest.param(pod("b", 4, owner="other"), True, id="someone else's"),
        pytest.param(pod("b", 4, phase="Succeeded"), False, id="succeeded"),
        pytest.param(pod("b", 4, phase="Failed"), False, id="failed"),
        pytest.param(pod("b", 4, is_gone=True), False, id="gone"),
        pytest.param(pod("b", 3, init=[container(3)]), False, id="init container reuses"),
        pytest.param(pod("b", 1, init=[container(4)]), True, id="init container is larger"),
        pytest.param(pod("b", 3, init=[container(1, restartPolicy="Always")]), True, id="sidecar adds"),
    ],
)
def test_what_counts_against_five_more_of_eight_gpus(broken, other, fires):
    assert broken(other, unbound("a", 5), pod("a", 5)) == (["node-capacity"] if fires else [])


def test_a_node_that_loses_a_card_keeps_its_pods_and_takes_no_more(broken):
    assert broken(pod("a", 8), node(7), pod("a", 8, leaving=True)) == []
    assert broken(pod("a", 7), node(7), pod("b", 1)) == ["node-capacity"]


@pytest.mark.parametrize(
    "resource", ["nvidia.com/mig-1g.6gb", "habana.ai/gaudi", "aws.amazon.com/neuron", "google.com/tpu"]
)
def test_an_unknown_device_is_an_error_and_never_zero(broken, resource):
    with pytest.raises(UnknownDevice, match=resource):
        broken(pod("a", resource=resource))
    assert devices().uses_gpus(pod("a", resource=resource).pod)


def test_a_resource_claim_is_an_unknown_device_and_a_network_adapter_is_none(broken):
    claiming = pod("a", 0)
    claiming.pod["spec"]["resourceClaims"] = [{"name": "gpu"}]

    assert broken(pod("b", resource="vpc.amazonaws.com/efa"), pod("c", resource="hugepages-2Mi")) == []
    with pytest.raises(UnknownDevice, match="ResourceClaim"):
        broken(claiming)


CARDS = node(20, **{"hami.io/node-nvidia-register": "x,10,1000,100,T4,0,true:y,10,1000,100,T4,0,true:"})


def sharer(name, card, memory, cores=0, **state):
    return pod(name, notes={"hami.io/vgpu-devices-allocated": f"{card},NVIDIA,{memory},{cores}:;"}, **state)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (sharer("b", "x", 410), "memory, pods hold 1.01 (a: 0.6, b: 0.41)"),
        (sharer("b", "x", 100, 51), "cores, pods hold 1.01 (a: 0.5, b: 0.51)"),
        (sharer("b", "x", 500, leaving=True), "memory, pods hold 1.1 (a: 0.6, b (Terminating): 0.5)"),
        (sharer("b", "x", 400, 50), ""),
        (sharer("b", "y", 1000, 100), ""),
        (sharer("b", "x", 1000, phase="Succeeded"), ""),
    ],
)
def test_the_shares_of_a_card(violations, second, words):
    found = violations(CARDS, sharer("a", "x", 600, 50), second)

    expected = [f"card x of node gpu-1 is over-committed: of its {words}"] if words else []
    assert [violation.message for violation in found] == expected


def test_a_share_that_is_not_a_number_overcommits_its_card(broken):
    fraction = pod("a", 0, notes={"gpu-fraction": "NaN"})
    fraction.pod["metadata"]["labels"]["runai-gpu-group"] = "x"

    assert broken(fraction) == ["card-capacity"]


PARENT = Queue("parent", 3, 3, is_parent=True)
ONE, OTHER = Queue("one", 2, 2, parent=PARENT), Queue("other", 2, 2, parent=PARENT)
QUEUES = (*map(CreateQueue, (PARENT, ONE, OTHER)), Submit("a", Work(pods=9), ONE), Submit("b", Work(pods=9), OTHER))


def test_a_queue_and_its_parent_may_reach_their_limits_and_not_pass_them(violations):
    full = (*QUEUES, pod("a1", 2), pod("a1", 2, leaving=True), pod("a2", 2), pod("b1"))

    assert violations(*full) == []
    assert violations(*full, pod("b2")) == [
        Violation(
            "queue-limit",
            ("parent",),
            "queue parent has a limit of 3 GPUs, and its pods hold 4 (a2: 2, b1: 1, b2: 1)",
            {"resource": "GPUs", "limit": "3", "held": "4"},
        )
    ]


def test_a_lowered_limit_holds_for_new_pods_once_the_edit_has_ended(broken):
    edit = operations.EditQueue(Queue("one", 1, 1, parent=PARENT))

    assert broken(*QUEUES, pod("a1"), edit, pod("a2"), (edit, "done"), pod("a2", phase="Pending")) == []
    assert broken(*QUEUES, pod("a1"), edit, (edit, "done"), pod("a2")) == ["queue-limit"]
    assert broken(*QUEUES, pod("a1"), edit, refused(edit), pod("a2")) == []


def refused(operation):
    return operation, "refused", "admission webhook denied the request"


@pytest.mark.parametrize(
    ("operation", "freed"), [(operations.Delete("a"), 2), (operations.Suspend("a"), 2), (Scale("a", 1), 1)], ids=str
)
def test_pods_that_the_check_has_told_to_go_leave_their_queue_at_once(broken, operation, freed):
    full = (CreateQueue(ONE), Submit("a", Work(pods=2), ONE), Submit("c", Work(pods=3), ONE), pod("a1"), pod("a2"))

    assert broken(*full, operation, pod("c1", freed)) == []
    assert broken(*full, operation, pod("c1", freed + 1)) == ["queue-limit"]
    assert broken(*full, operation, refused(operation), pod("c1")) == ["queue-limit"]


def test_a_workload_that_has_shrunk_is_charged_in_full_again(broken):
    shrunk = (CreateQueue(ONE), Submit("a", Work(pods=2), ONE), pod("a1"), pod("a2"), Scale("a", 1))

    assert broken(*shrunk, pod("a1", is_gone=True), pod("a3"), pod("a4")) == ["queue-limit"]


def test_a_queue_loses_its_limit_only_if_its_deletion_succeeded(broken):
    delete = operations.DeleteQueue("one")

    assert broken(*QUEUES, delete, (delete, "done"), pod("a1", 3)) == []
    assert broken(*QUEUES, delete, refused(delete), pod("a1", 3)) == ["queue-limit"]


def test_work_moves_to_another_queue_only_if_its_relabelling_succeeded(violations):
    small = Queue("small", 1, 1)
    move = operations.Relabel("a", small, moves=True)

    def over(*happenings):
        return [violation.subjects for violation in violations(*QUEUES, CreateQueue(small), move, *happenings)]

    assert over(refused(move), pod("a1", 2)) == []
    assert over(refused(move), pod("a1", 3)) == [("one",)]
    assert over((move, "done"), pod("a1", 2)) == [("small",)]
    assert over(pod("a1"), (move, "done"), pod("a2")) == [("small",)], "a pod was bound before the answer arrived"


GANG = Submit("g", Work(pods=2, gang=True))


@pytest.mark.parametrize(
    ("happenings", "fires"),
    [
        pytest.param([pod("g1"), unbound("g2")], True, id="one waits"),
        pytest.param([pod("g1")], True, id="one is missing"),
        pytest.param([pod("g1"), pod("g2"), pod("g2", leaving=True)], True, id="one was evicted"),
        pytest.param([pod("g1"), GRACE, pod("g2")], False, id="whole in time"),
        pytest.param([pod("g1"), GRACE + 1, pod("g2")], True, id="whole too late"),
        pytest.param([unbound("g1"), unbound("g2")], False, id="none bound"),
        pytest.param([pod("g1"), pod("g2", phase="Succeeded")], False, id="one has ended"),
        pytest.param([pod("g1", phase="Failed"), unbound("g2")], False, id="holds nothing"),
        pytest.param([pod("g1"), operations.Delete("g")], False, id="deleted"),
        pytest.param([operations.Scale("g", 1), pod("g1")], False, id="scaled down"),
    ],
)
def test_a_gang_of_two(broken, happenings, fires):
    assert broken(GANG, *happenings, GRACE + 1) == (["whole-gang"] if fires else [])


def test_a_gang_that_the_check_has_broken_is_excused_only_until_it_is_whole_again(broken):
    lost = (GANG, pod("g1"), pod("g2"), operations.DeletePod("g2", "g"), pod("g1"), pod("g2", is_gone=True), 60)

    assert broken(*lost, pod("g3"), 60) == []
    assert broken(*lost, pod("g3"), pod("g1", is_gone=True), 60) == ["whole-gang"]


@pytest.mark.parametrize("key", ["hami.io/vgpu-node", "volcano.sh/vgpu-node"])
def test_an_annotation_must_name_the_node_once_the_pod_is_bound(violations, key):
    (found,) = violations(pod("a", notes={key: "gpu-2"}))

    assert found.message == f"pod a is on gpu-1, and its annotation {key} says gpu-2"
    (rewritten,) = violations(pod("a", notes={key: "gpu-1"}), pod("a", notes={key: "gpu-2"}))
    assert rewritten.message.endswith(f"{key} was changed after the binding to gpu-2")
    assert violations(pod("a", notes={key: "gpu-1"}), pod("b", notes={key: "gpu-2"}, on="")) == []


def test_a_few_replacements_are_not_a_loop(broken):
    made = [Submit("j", Work(pods=2)), *(unbound(f"j{number}") for number in range(11))]

    assert (broken(*made[:-1]), broken(*made)) == ([], ["pod-churn"])
    assert broken(made[0], AllowPods("j", 2), *made[1:]) == []


EVICTING_TAINT = operations.Patch("Node gpu-1", {"spec": {"taints": [{"key": "k", "effect": "NoExecute"}]}})


@pytest.mark.parametrize(
    "cause",
    [
        operations.DeletePod("any", "j"),
        operations.EndPod("any", "j", 1),
        operations.ForceDelete("j"),
        operations.Suspend("j"),
        operations.Update("j", Work()),
        Scale("j", 1),
        EVICTING_TAINT,
    ],
    ids=lambda cause: type(cause).__name__,
)
def test_pods_that_the_check_had_replaced_are_no_loop_and_hide_none(broken, cause):
    replaced = [happening for at in range(20) for happening in (pod(f"j{at}"), cause, pod(f"j{at}", is_gone=True))]
    unasked = [unbound(f"j{at}") for at in range(20, 27)]

    assert broken(Submit("j", Work()), *replaced, *unasked[:-1]) == []
    assert broken(Submit("j", Work()), *replaced, *unasked) == ["pod-churn"]


def test_a_gang_that_the_check_has_scaled_up_or_tainted_is_not_the_schedulers_fault(broken):
    whole, grow = (GANG, pod("g1"), pod("g2")), Scale("g", 4)

    assert broken(*whole, grow, unbound("g3"), unbound("g4"), 60) == []
    assert broken(*whole, grow, pod("g3"), unbound("g4"), 60) == ["whole-gang"]
    assert broken(*whole, grow, refused(grow), pod("g1"), 60) == []
    assert broken(*whole, EVICTING_TAINT, pod("g2", is_gone=True), 60) == []


def test_a_pod_that_the_check_binds_is_not_judged_but_counts_against_the_next(broken):
    foreign = Submit("f", Work(), is_foreign=True)

    assert broken(foreign, pod("f", 9)) == []
    assert broken(foreign, pod("f", 8), pod("a")) == ["node-capacity"]


@pytest.mark.parametrize("key", ["containerStatuses", "initContainerStatuses"])
def test_only_a_new_restart_that_nobody_asked_for_counts(broken, key):
    once, twice = (pod("scheduler", 0, owner="component") for _ in range(2))
    for count, items in enumerate((once, twice), start=1):
        items.pod["status"][key] = [{"name": "main", "restartCount": count}]
    restart = operations.Restart("any")

    assert broken(once, once) == broken(once, restart, twice, (restart, "done"), twice) == []
    assert broken(once, twice) == broken(once, restart, (restart, "done"), twice) == ["restart"]


def test_a_recorded_invariant_is_judged_afresh_and_a_failed_wait_is_kept(violations):
    waited = Violation("is_running", ("a",), "Expected: it runs.")

    assert violations(Violation("node-capacity", ("gpu-1",), "no event shows this"), waited) == [waited]


def test_the_timeline_comes_from_the_history():
    told = events(Submit("a", Work()), 1, pod("a", 2), 1, pod("a", 2, leaving=True), 1, pod("a", 2, is_gone=True))

    timeline = story.timeline(told, devices())

    assert [(hold.gpus, hold.start, hold.terminating, hold.end) for hold in timeline.holds] == [(2, 1, 2, 3)]
    assert [(mark.kind, mark.text) for mark in timeline.marks] == [("step", "submit pod a of 1 x 1 GPUs")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_command_judges_a_file_that_was_saved_on_windows(tmp_path, capsys, encoding):
    (file := tmp_path / "history.jsonl").write_text(dumps(events(pod("a\x1b[2J", 9))), encoding, newline="\r\n")

    assert main(["judge", str(file)]) == 1
    assert capsys.readouterr().out.splitlines() == [
        "node-capacity (gpu-1): node gpu-1 has 8 GPUs, and its pods hold 9 (a: 9)",
        "Violations: 1, in 3 events.",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a history"),
        (dumps(events())[:-9], "history.jsonl:2: this line is not an event"),
        (dumps(events()).replace('"format":2', '"format":3'), "format 3 is newer"),
        (dumps(events(PodSeen({}, "case"))), "damaged history"),
        ("[" * 100_000, "history.jsonl:1: this line is not an event"),
    ],
    ids=["empty", "cut short", "newer", "incomplete pod", "deep"],
)
def test_a_bad_file_is_refused(tmp_path, capsys, text, cause):
    (tmp_path / "history.jsonl").write_text(text)

    assert main(["judge", str(tmp_path / "history.jsonl")]) == 2
    assert cause in capsys.readouterr().err


def claim(name, *devices, count=None, pods=(), is_gone=False):
    """Each device is POOL/NAME."""
    results = [
        dict(zip(("request", "pool", "device"), ("gpus", *device.split("/")), strict=True)) for device in devices
    ]
    request = {"name": "gpus", "exactly": {"count": count or len(devices)}}
    status = {"allocation": {"devices": {"results": results}}, "reservedFor": [{"uid": holder} for holder in pods]}
    made = {"metadata": {"name": name, "uid": name}, "spec": {"devices": {"requests": [request]}}, "status": status}
    return ClaimSeen(made, is_gone)


def test_a_device_is_in_one_claim_at_a_time(broken, violations):
    first, second = claim("a", "gpu-1/gpu-0"), claim("b", "gpu-1/gpu-0")

    assert violations(first, second, second) == [
        Violation("device-claimed", ("gpu-1/gpu-0",), "device gpu-1/gpu-0 is in claims a and b")
    ]
    assert broken(first, first, claim("b", "gpu-2/gpu-0")) == []
    assert broken(first, claim("a"), second) == []
    assert broken(first, claim("a", "gpu-1/gpu-0", is_gone=True), second) == []


def test_a_claim_gets_the_number_that_it_asks_for(broken):
    assert broken(claim("a", count=2), claim("a", "gpu-1/gpu-0", count=2)) == ["claim-count"]


@pytest.mark.parametrize("order", [1, -1], ids=["claim first", "pod first"])
@pytest.mark.parametrize(("pool", "fires"), [("gpu-1", False), ("gpu-2", True)])
def test_a_pod_is_on_the_node_of_its_devices(broken, order, pool, fires):
    assert broken(*[claim("c", f"{pool}/gpu-0", pods=["a"]), pod("a", 0)][::order]) == (["claim-node"] if fires else [])


def asking(name, cpu, where="containers"):
    seen, amounts = pod(name), {"cpu": cpu}
    spec = seen.pod["spec"]
    if where == "overhead":
        spec["overhead"] = amounts
    else:
        (spec if where == "pod" else spec["containers"][0]).setdefault("resources", {})["requests"] = amounts
    return seen


@pytest.mark.parametrize("where", ["containers", "pod", "overhead"])
@pytest.mark.parametrize(("cpu", "fires"), [("1500m", False), ("1501m", True)])
def test_cpu_counts_against_the_node_and_the_queue_however_it_is_asked_for(broken, where, cpu, fires):
    small = NodeSeen(NODE.new("gpu-1", status={"allocatable": {NVIDIA: "8", "cpu": "3"}}))
    large = NodeSeen(NODE.new("gpu-1", status={"allocatable": {NVIDIA: "8", "cpu": "9"}}))
    queue = Queue("q", 8, 8, resources={"cpu": "3"})
    pods = [asking("a0", "1500m"), asking("a1", cpu, where)]

    assert broken(small, *pods) == (["node-capacity"] if fires else [])
    assert broken(large, CreateQueue(queue), Submit("a", Work(pods=2), queue), *pods) == (
        ["queue-limit"] if fires else []
    )


@pytest.mark.parametrize(("bound", "fires"), [(1, True), (2, False)])
def test_a_gang_needs_only_its_minimum(broken, bound, fires):
    pods = [pod(f"a{at}") if at < bound else unbound(f"a{at}") for at in range(3)]

    assert broken(Submit("a", Work(pods=3, gang=True, minimum=2)), *pods, GRACE + 1) == (
        ["whole-gang"] if fires else []
    )


def in_rack(name, rack):
    return NodeSeen(NODE.new(name, labels={"rack": rack} if rack else {}, status={"allocatable": {NVIDIA: "8"}}))


@pytest.mark.parametrize(
    ("racks", "subgroups", "fires"),
    [("aa", 1, False), ("ab", 1, True), ("ab", 2, False), (("a", ""), 2, True)],
)
def test_work_is_bound_within_the_domains_that_it_requires(broken, racks, subgroups, fires):
    nodes = [in_rack(f"gpu-{at}", rack) for at, rack in enumerate(racks)]
    submit = Submit("a", Work(pods=2, same_domain="rack", subgroups=subgroups))

    assert broken(*nodes, submit, pod("a0", on="gpu-0"), pod("a1", on="gpu-1")) == (["one-domain"] if fires else [])


def test_work_that_has_left_its_rack_may_start_again_in_another(broken):
    nodes, submit = [in_rack("gpu-0", "a"), in_rack("gpu-1", "b")], Submit("a", Work(same_domain="rack"))

    assert broken(*nodes, submit, pod("a0", on="gpu-0"), pod("a0", on="gpu-0", leaving=True), pod("a1")) == []


@pytest.mark.parametrize(("rack", "fires"), [("a", False), ("b", False), ("c", True)])
def test_work_on_a_node_that_the_check_has_moved_may_grow_in_either_rack(broken, rack, fires):
    before = [in_rack("gpu-0", "a"), in_rack("gpu-1", rack), Submit("a", Work(pods=2, same_domain="rack"))]

    assert broken(*before, pod("a0", on="gpu-0"), in_rack("gpu-0", "b"), pod("a1")) == (["one-domain"] if fires else [])


@pytest.mark.parametrize(("lines", "is_stated", "code"), [(3, True, 0), (2, True, 1), (3, False, 1)])
def test_only_a_history_that_is_known_to_be_whole_passes(tmp_path, capsys, lines, is_stated, code):
    whole = events(pod("a"))
    text = history_file.dumps(whole, len(whole) if is_stated else 0)
    (file := tmp_path / "history.jsonl").write_text("".join(text.splitlines(keepends=True)[:lines]))

    assert main(["judge", str(file)]) == code
    assert ("INCOMPLETE" in capsys.readouterr().out) == bool(code)


def test_an_operation_whose_outcome_is_unknown_may_have_taken_effect(broken):
    delete = operations.Delete("g")
    whole = (GANG, pod("g1"), pod("g2"), delete)

    assert broken(*whole, (delete, "unknown", "no answer"), pod("g2", is_gone=True), 60) == []
    assert broken(*whole, refused(delete), pod("g2", is_gone=True), 60) == ["whole-gang"]
