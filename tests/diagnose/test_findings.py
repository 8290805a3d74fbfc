"""Order, grouping and safety of findings."""

import json

from diagnose_objects import (
    JUST_NOW,
    KAI,
    RESERVED,
    VOLCANO,
    cluster,
    codes,
    daemon,
    gang,
    hami_node,
    hami_pod,
    kai_queue,
    kueue_queues,
    make,
    node,
    pod,
    problems,
    volcano_queue,
    workload,
)
from diagnose_texts import MISMATCH, POD_TABLE, PROCESSES, as_json, files, lspci, query, table

from gpu_conformance.diagnose import findings_for, saved


def test_one_taint_on_200_nodes_is_one_finding_ahead_of_its_symptoms():
    nodes = [node(f"n{index:03}", 0, taints=[RESERVED]) for index in range(200)]
    findings = findings_for(cluster(nodes, daemon("nfd-worker"), pod()))

    assert [finding.code for finding in findings] == ["nfd-worker-missing", "gpus-not-advertised", "no-eligible-node"]
    assert findings[0].subject == "Node n000, Node n001, Node n002 and 197 more"
    assert len(findings[0].subjects) == 200
    assert len(findings[0].evidence) == 1


def test_two_taints_are_two_findings():
    nodes = [node("n1", taints=[RESERVED]), node("n2", taints=[RESERVED | {"value": "serving"}])]
    assert codes(cluster(nodes, daemon("nfd-worker"))) == ["nfd-worker-missing"] * 2


def test_lost_gpus_come_before_the_validator_even_when_most_nodes_lost_one():
    snapshot = files(
        n1=query() + lspci(4),
        n2=query([3], fabric="In Progress") + lspci(2) + MISMATCH,
        n3=query([5]) + lspci(4),
        pods=POD_TABLE,
    )
    order = ["gpu-missing", "mlx5-missing", "fabric-manager-mismatch", "fabric-incomplete", "validator-stuck"]

    assert codes(snapshot) == order
    assert findings_for(snapshot)[0].subjects == ("Node n2", "Node n3")


def test_a_table_that_may_be_cut_between_rows_does_not_prove_a_lost_gpu():
    def severity(lost):
        return findings_for(files(n1=table(), n2=table(lost).removesuffix(PROCESSES)))[0].severity

    assert (severity([7]), severity([2])) == ("warning", "error")


def test_work_that_only_waits_its_turn_is_no_problem():
    snapshot = cluster(
        node(),
        gang(VOLCANO, "v", gpus=4, on="n1"),
        gang(VOLCANO, "v2", pods=2, gpus=2),
        volcano_queue(allocated=4),
        gang(KAI, "k", gpus=4, on="n1"),
        gang(KAI, "k2"),
        kai_queue(allocated=4),
        kueue_queues(),
        workload(refused="Pending the preemption of 1 workload(s)"),
    )
    assert codes(snapshot) == ["gang-does-not-fit", "quota-in-use", "gpus-in-use"]
    assert problems(snapshot) == []


def test_a_disagreement_counts_only_if_an_earlier_look_saw_it_too():
    def looked_twice(seen_before):
        return problems(cluster(node(), volcano_queue(allocated=8), seen_before=seen_before))

    assert looked_twice([]) == []
    assert looked_twice(["queue-books-wrong Queue q"]) == ["queue-books-wrong"]


def test_pods_of_one_namespace_do_not_prove_that_gpus_are_free_or_books_wrong():
    items = [node(), volcano_queue(allocated=8), *gang(VOLCANO)]
    others = gang(VOLCANO, "other", gpus=0, on="n1")
    for obj in others:
        obj["metadata"]["namespace"] = "elsewhere"

    assert problems(files(dump=as_json(items))) == []
    assert problems(files(dump=as_json(items + others))) == ["queue-books-wrong", "pending-beside-free-gpus"]


def test_init_containers_that_are_done_hold_nothing_of_a_card():
    running = hami_pod(cards=["h1-0"])
    running["spec"]["initContainers"] = [{"name": "fetch"}]
    running["metadata"]["annotations"]["hami.io/vgpu-devices-allocated"] = "h1-0,NVIDIA,16384,0:;h1-0,NVIDIA,8192,0:;"
    assert problems(cluster(hami_node(), running, hami_pod("other", cards=["h1-0"]))) == []


def test_text_from_the_cluster_cannot_steer_a_terminal_or_leak():
    hostile = "\x1b[2J\x1b]0;title\x07\nerror forged: x \u202e password=hunter2hunter2 more needed"
    (finding,) = findings_for(cluster(node(), kueue_queues(), workload(refused=hostile)))

    assert finding.evidence[0].isprintable()
    assert "hunter2" not in str(finding)


def test_a_snapshot_keeps_no_secret_env_value_or_argument():
    leaky = pod(annotations={"kubectl.kubernetes.io/last-applied-configuration": "s3cr3t"})
    leaky["spec"]["containers"][0] |= {"env": [{"name": "A", "value": "s3cr3t"}], "args": ["--key", "s3cr3t"]}
    held = workload()
    held["spec"]["podSets"][0]["template"]["spec"] = leaky["spec"]
    others = [make("v1", kind, "x", "team", data={"key": "s3cr3t"}) for kind in ("Secret", "ConfigMap")]

    text = saved.dumps(files(dump=as_json([leaky, held, *others])))

    assert [obj["kind"] for obj in json.loads(text)["objects"]] == ["Pod", "Workload"]
    assert "s3cr3t" not in text


def test_a_described_hami_node_is_not_judged_by_its_multiplied_count():
    def described(name, count, annotation):
        amounts = f"Capacity:\n  nvidia.com/gpu: {count}\nAllocatable:\n  nvidia.com/gpu: {count}\nSystem Info:\n"
        return f"Name: {name}\nRoles: x\nLabels: nvidia.com/gpu.product=H100\nAnnotations: {annotation}\n{amounts}\n"

    nodes = described("n1", 8, "<none>") + described("h1", 10, 'hami.io/node-nvidia-register:\n   [{"id": "GPU-...')
    assert codes(files(nodes=nodes, pods=as_json([hami_pod()]))) == ["work-waiting"]


def test_gpus_held_while_a_new_volume_is_provisioned_are_no_problem():
    selected = {"volume.kubernetes.io/selected-node": "n1"}
    claim = make("v1", "PersistentVolumeClaim", "data", "team", annotations=selected, at=JUST_NOW)
    holder = gang(VOLCANO, gpus=8, spec={"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]})
    snapshot = cluster(node(), claim, holder, volcano_queue(allocated=8), pod("next"))

    assert codes(snapshot) == ["volume-not-provisioned", "gpus-in-use"]
    assert problems(snapshot) == []
