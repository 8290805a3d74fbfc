"""Each input reads alike however it was saved or pasted, and damage is named and never mistaken for a fault."""

import copy
import json
import re

import pytest
from diagnose_objects import (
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
    node,
    pod,
    volcano_queue,
    workload,
)
from diagnose_texts import MISMATCH, PASTES, POD_TABLE, SAVES, as_json, as_yaml, files, lspci, query, table, xid, xml
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.diagnose import findings_for, saved
from gpu_conformance.diagnose.readers.files import read_sources
from gpu_conformance.diagnose.readers.sources import Source

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)

ITEMS = [node(), node("n2", 7), pod(gpus=9), pod("other", 1, "n1", namespace="default")]
DESCRIBED = """\
Name:               n1
Roles:              <none>
Labels:             kubernetes.io/hostname=n1
                    nvidia.com/gpu.present=true
Taints:             dedicated=training:NoExecute
                    nvidia.com/gpu:NoSchedule
Unschedulable:      false
Conditions:
  Type    Status  LastHeartbeatTime
  ----    ------  -----------------
  Ready   True    Thu, 01 Jan 2026 10:00:00 +0000
Capacity:
  cpu:             64
  nvidia.com/gpu:  8
Allocatable:
  cpu:             64
  nvidia.com/gpu:  7
System Info:
  Machine ID:  0
"""
METRICS = 'hami_gpu_memory_allocated_bytes{device_uuid="h1-0",node="h1"} 8.589934592e+09\n'
INPUTS = {
    "json": as_json(ITEMS),
    "yaml": as_yaml(ITEMS),
    "snapshot": saved.dumps(cluster(ITEMS)),
    "pod table": POD_TABLE,
    "described": DESCRIBED,
    "query": query([2], fabric="In Progress"),
    "table": table([2]),
    "xml": xml([2], fabric="In Progress"),
    "logs": xid(79) + MISMATCH + lspci(2),
    "metrics": METRICS,
}
for_every_input = pytest.mark.parametrize("text", INPUTS.values(), ids=INPUTS)


@for_every_input
def test_every_way_of_pasting_reads_like_the_clean_file(text):
    clean = files(n1=text)
    assert clean.size()
    assert not clean.gaps
    assert [name for name, paste in PASTES.items() if files(n1=paste(text)) != clean] == []


@for_every_input
@seeded
@given(pastes=st.lists(st.sampled_from(list(PASTES)[:6]), max_size=2, unique=True), save=st.sampled_from(list(SAVES)))
def test_pastes_and_encodings_combine(text, pastes, save):
    pasted = text
    for name in pastes:
        pasted = PASTES[name](pasted)
    assert files(n1=SAVES[save](pasted)) == files(n1=text)


@for_every_input
@seeded
@given(data=st.data())
def test_any_damage_leaves_a_snapshot_that_can_be_judged_and_saved(text, data):
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, min(start + 200, len(text))) | st.just(len(text)))
    snapshot = files(n1=text[:start].encode() + data.draw(st.binary(max_size=20)) + text[end:].encode())

    assert snapshot.size() or snapshot.gaps
    if snapshot.size():
        assert findings_for(files(copy=saved.dumps(snapshot))) == findings_for(snapshot)


@pytest.mark.parametrize("form", [query, table, xml])
@settings(seeded, max_examples=60)
@given(share=st.integers(0, 1000))
def test_healthy_output_cut_anywhere_is_never_an_error(form, share):
    whole = form()
    findings = findings_for(files(n1=whole, n2=whole[: len(whole) * share // 1000]))
    assert [finding.code for finding in findings if finding.severity == "error"] == []


@pytest.mark.parametrize("form", [query, table, xml])
@seeded
@given(lost=st.sets(st.integers(0, 7), min_size=1, max_size=3))
def test_each_form_of_nvidia_smi_names_the_lost_addresses(form, lost):
    (finding,) = findings_for(files(n1=query(), n2=form(lost)))
    addresses = ", ".join(f"0000:{0x18 + 3 * slot:02x}:00.0" for slot in sorted(lost))
    assert finding.evidence[0].endswith(f"missing: {addresses}")


def _paths(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from _paths(child, (*path, key))


MIXED = json.loads(
    json.dumps(
        [
            *(node(taints=[RESERVED]), node("n2"), hami_node(lock="x,team,p"), hami_pod(cards=["h1-0"]), hami_pod("w")),
            *(*gang(KAI, "k", 2), *gang(VOLCANO, "v", 2), kai_queue(), volcano_queue(), daemon("nfd-worker")),
            *(*kueue_queues(), workload(), pod("job-0", owner=("Job", "job"))),
        ]
    )
)


@settings(seeded, max_examples=200)
@given(path=st.sampled_from(list(_paths(MIXED))), value=st.sampled_from([None, "", "x", -1, 1e300, True, [], {}, [[]]]))
def test_a_field_of_any_type_is_read_or_named(path, value):
    items = parent = copy.deepcopy(MIXED)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    snapshot = files(dump=as_json(items))

    assert len(snapshot.objects) >= len(MIXED) - 1
    assert bool(snapshot.gaps) == ("input-incomplete" in codes(snapshot))


@pytest.mark.parametrize("form", [as_json, as_yaml])
def test_a_list_cut_short_keeps_its_whole_items(form):
    text = form(ITEMS)
    snapshot = files(dump=text[: text.index("other")])

    assert [obj["metadata"]["name"] for obj in snapshot.objects] == ["n1", "n2", "p"]
    assert "input-incomplete" in codes(snapshot)
    assert not snapshot.listed


@pytest.mark.parametrize("form", [as_json, as_yaml])
def test_a_list_garbled_in_the_middle_keeps_the_items_around(form):
    snapshot = files(dump=form(ITEMS).replace("n2", 'n2"\n}{ @@: : garbage\n', 1))
    assert [obj["metadata"]["name"] for obj in snapshot.objects] == ["n1", "p", "other"]
    assert len(snapshot.gaps) == 1


def test_several_commands_in_one_file():
    text = f"$ kubectl get nodes -o yaml\n{INPUTS['yaml']}$ kubectl get po\n{POD_TABLE}$ nvidia-smi -q\n{query()}"
    snapshot = files(n1=text)
    assert (len(snapshot.objects), len(snapshot.pod_rows), snapshot.machines[0].gpu_count) == (4, 4, 8)


def test_outputs_appended_to_one_file_without_prompts():
    snapshot = files(n1=as_yaml(ITEMS[:2]) + as_yaml(ITEMS[2:]) + POD_TABLE + query())
    assert (len(snapshot.objects), len(snapshot.pod_rows), snapshot.machines[0].gpu_count) == (4, 4, 8)
    assert not snapshot.gaps


def test_prompts_tell_the_nodes_of_one_paste_apart():
    snapshot = files(ticket=f"root@n1:~# nvidia-smi\n{table()}\n[root@n2 ~]# nvidia-smi\n{table([1])}")
    assert findings_for(snapshot)[0].subjects == ("Node n2",)


def test_cluster_info_dump():
    def typed(kind):
        items = [
            {k: v for k, v in obj.items() if k not in ("kind", "apiVersion")} for obj in ITEMS if obj["kind"] == kind
        ]
        return json.dumps({"kind": f"{kind}List", "apiVersion": "v1", "items": items}, indent=4)

    logs = "==== START logs for container main of pod default/other ====\n{}\n==== END logs for container main ===="
    snapshot = files(dump="\n".join([typed("Node"), typed("Pod"), logs.format(xid(79) + json.dumps(node("logged")))]))

    assert snapshot.objects == files(dump=as_json(ITEMS)).objects
    assert findings_for(snapshot)[0].subjects == ("Node n1",)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("all_namespaces", [True, False])
@pytest.mark.parametrize("wide", [True, False])
def test_pod_table_forms(header, all_namespaces, wide):
    lines = [line if wide else re.sub(r" +(IP|10\.0).*", "", line) for line in POD_TABLE.splitlines()]
    if all_namespaces:
        lines = [f"{'ops' if index else 'NAMESPACE':12}{line}" for index, line in enumerate(lines)]
    row = files(pods="\n".join(lines[not header :])).pod_rows[2]

    assert (row.name, row.status, row.age_seconds) == ("nvidia-operator-validator-q9z5m", "Init:Error", 273600)
    assert (row.namespace, row.node) == ("ops" if all_namespaces else "", "n2" if wide else "")


def test_only_the_fabric_blocks():
    block = "    Fabric\n        State      : {}\n        Status     : N/A\n--\n"
    finding = findings_for(files(n1=block.format("In Progress") * 2 + block.format("Completed")))[0]
    assert finding.evidence == ("Fabric State is In Progress, Status N/A, on 2 GPUs",)


@pytest.mark.parametrize(
    "path",
    [
        "gpu-07.txt",
        "nvidia-smi-q-gpu-07.txt",
        "gpu-07_nvidia-smi.log",
        "gpu-07/nvidia-smi.txt",
        "gather/gpu_device_usage_gpu-07.log",
        "gather/nvidia-bug-report_gpu-07.log.gz",
    ],
)
def test_the_path_names_the_node(path):
    assert read_sources([Source(path, query().encode(), True)]).machines[0].name == "gpu-07"


def test_described_node():
    (found,) = files(nodes=DESCRIBED).objects
    assert found["spec"]["taints"][0] == RESERVED
    assert found["status"]["allocatable"]["nvidia.com/gpu"] == "7"
    assert found["status"]["conditions"] == [{"type": "Ready", "status": "True"}]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"kind": "List", "items": ' + "[" * 100_000, "nested deeper"),
        ("kind: Pod\nspec: " + "[" * 500 + "]" * 500, "nested deeper"),
        ("kind: Pod\na0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "aliases"),
        (b"\x89PNG" + bytes(range(256)) + b"\0\0\0\0" * 99, "not text"),
        ("", "empty"),
    ],
    ids=["deep json", "deep yaml", "aliases", "binary", "empty"],
)
def test_what_cannot_be_read_is_named_with_the_reason(text, reason):
    (gap,) = files(bad=text).gaps
    assert gap.source == "bad.txt"
    assert reason in gap.reason
