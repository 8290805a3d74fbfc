"""What people paste: descriptions, events and logs, alone and together."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from diagnose_objects import cluster, cond, daemon_pod, node, pod
from diagnose_texts import PASTES, SAVES, files, query, table
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.cli.main import main
from gpu_conformance.diagnose import findings_for, saved
from gpu_conformance.diagnose.readers.files import read_sources
from gpu_conformance.diagnose.readers.sources import Source

REPORTS = yaml.safe_load(Path(__file__).with_name("reports.yaml").read_text())
NO_HANDLER = 'failed to get sandbox runtime: no runtime for "nvidia" is configured'
NO_HEADERS = "Resolving Linux kernel version...\nCould not resolve Linux kernel version\n"
SANDBOX = f"  Warning  FailedCreatePodSandBox  9m (x8 over 12m)  kubelet  {NO_HANDLER}\n"
UNPLACED = (
    "  Warning  FailedScheduling  9m  default-scheduler  0/2 nodes are available: 2 Insufficient nvidia.com/gpu.\n"
)
STARTED = "  Normal   Started  8m  kubelet  Started container main\n"
POD = """\
Name:         train-0
Namespace:    team
Node:         {node}
Status:       {phase}
Containers:
  main:
    State:          {state}
    Last State:     Terminated
      Reason:       StartError
      Message:      error running hook
nvidia-container-cli: initialization error: nvml error: driver/library version mismatch
      Exit Code:    128
    Ready:          {ready}
    Limits:
      nvidia.com/gpu:  1
    Environment:
      HF_TOKEN:  s3cr3t-value
Events:
"""
RUNNING = POD.format(node="n1/192.0.2.1", phase="Running", state="Running", ready=True)
CRASHING = POD.format(node="n1/192.0.2.1", phase="Running", state="Waiting", ready=False)
WORKLOAD = """\
Name:         job-train-1a2b3
Namespace:    team
API Version:  kueue.x-k8s.io/v1beta2
Kind:         Workload
Spec:
  Active:      true
  Queue Name:  lq
Status:
  Conditions:
    Message:  {message}
    Reason:   Pending
    Status:   {admitted}
    Type:     QuotaReserved
    Message:  The workload is admitted
    Status:   {admitted}
    Type:     Admitted
Events:
  Warning  Pending  5m  kueue-admission  resource memory unavailable in ClusterQueue
"""
DAEMON_SET = """\
Name:           nvidia-driver-daemonset
Node-Selector:  nvidia.com/gpu.deploy.driver=true
Desired Number of Nodes Scheduled: 2
Number of Nodes Scheduled with Available Pods: {ready}
Events:
  Warning  FailedCreate  2m  daemonset-controller  Error creating: forbidden: violates PodSecurity "baseline"
"""
GROUP = """\
Name:         train
API Version:  scheduling.volcano.sh/v1beta1
Kind:         PodGroup
Status:
  Phase:  {phase}
Events:
  Warning  Unschedulable  9s  volcano  2/2 tasks in gang unschedulable: pod group is not ready
"""
QUEUE = "Name:  q\nAPI Version:  scheduling.volcano.sh/v1beta1\nKind:  Queue\nStatus:\n  State:  {state}\n"
WAITING_OPERAND = (
    "Name:  nvidia-dcgm-exporter-a1b2c\nStatus:  Pending\nInit Containers:\n  wait:\n    State:  Running\n"
)
OPERATOR = "gpu-operator-6d5c7f9b8-a1b2c   1/1   Running   0   1h\n"
BROKEN = {
    "sandbox": ("Events:\n" + SANDBOX, "runtime-not-configured"),
    "failed again": ("Events:\n" + STARTED + SANDBOX.replace("9m", "1m"), "runtime-not-configured"),
    "another pod started": (
        f"9m  Warning  FailedCreatePodSandBox  pod/a  {NO_HANDLER}\n1m  Normal  Started  pod/b  Started container main",
        "runtime-not-configured",
    ),
    "last state": (CRASHING, "gpu-error"),
    "workload": (WORKLOAD.format(admitted=False, message="LocalQueue lq doesn't exist"), "queue-missing"),
    "daemon set": (DAEMON_SET.format(ready=0), "pods-forbidden"),
    "paused": ("  nvidia.com/gpu.deploy.device-plugin=paused-for-driver-upgrade\n", "operands-paused"),
    "failed upgrade": (
        "nvidia.com/gpu.present=true\nnvidia.com/gpu-driver-upgrade-state=upgrade-failed",
        "operands-paused",
    ),
    "unhealthy": ("Capacity:\n  nvidia.com/gpu:  4\nAllocatable:\n  nvidia.com/gpu:  3\n", "gpu-unhealthy"),
    "group": (GROUP.format(phase="Inqueue"), "gang-does-not-fit"),
    "queue": (QUEUE.format(state="Closed"), "queue-closed"),
    "802, though nvidia-smi works": ("Error 802: system not yet initialized\n" + table(), "fabric-incomplete"),
    "in use, though nvidia-smi works": (
        "Could not unload NVIDIA driver kernel modules\n" + table(),
        "driver-not-loaded",
    ),
    "kernel": ("NVIDIA driver version 1 for Linux kernel version 6.1.0\n" + NO_HEADERS, "driver-not-built"),
    "an earlier load": ("Key was rejected by service\n[ 9.1] NVRM: loading NVIDIA UNIX x86_64", "driver-not-loaded"),
    "operand that waits": (WAITING_OPERAND, "pod-not-running"),
    "a test pod is no operand": ("nvidia-smi   0/1   Error   0   1h\n", "pod-not-running"),
    "no workers": (OPERATOR, "nfd-worker-missing"),
    "waiting row": ("train-0   0/1   Pending   0   1h\n", "pod-not-running"),
    "unknown error": ("E0101 10:00:00.000000  1 main.go:9] the moon is full\n", "unknown-error"),
    "event after a description": (RUNNING + STARTED + "\n" + UNPLACED, "too-few-gpus"),
    "log after a description": (RUNNING + STARTED + "\n" + NO_HEADERS, "driver-not-built"),
    **{report["after"]: (report["paste"], report["code"]) for report in REPORTS},
}
HEALTHY = {
    "sandbox, then started": "Events:\n" + SANDBOX + STARTED,
    "listed out of order": "Events:\n" + STARTED + UNPLACED,
    "running pod with old events": RUNNING + UNPLACED + SANDBOX,
    "running in a table": f"9m  Warning  FailedCreatePodSandBox  pod/a  {NO_HANDLER}\n\na   1/1   Running   0   9m\n",
    "admitted": WORKLOAD.format(admitted=True, message="Quota reserved in ClusterQueue cq"),
    "daemon set": DAEMON_SET.format(ready=2),
    "group": GROUP.format(phase="Running"),
    "queue": QUEUE.format(state="Open"),
    "nouveau unloaded": "[ 9.1] NVRM: nouveau, rivafb, nvidiafb\n[ 60.0] NVRM: loading NVIDIA UNIX\n",
    "node cut short": "Capacity:\n  cpu:  8\n  nvidia.com/gpu:  4\nAllocatable:\n  cpu:  8\n",
    "plugin": "I0101 10:00:00.0 1 factory.go:107] Detected non-Tegra platform: file not found\n"
    "I0101 10:00:01.0 1 server.go:125] Registered device plugin for 'nvidia.com/gpu' with Kubelet\n",
    "driver": "Unable to determine if Secure Boot is enabled: No such file or directory\n"
    "[ 9.1] nvidia: module verification failed: signature and/or required key missing - tainting kernel\n",
    "validator": 'time="2026-01-01T10:00:00Z" level=warning msg="Could not create symlink: /dev/a: file exists"',
    "driver loaded since": "NVIDIA-SMI has failed because it couldn't communicate\n" + query(),
}


def gist(snapshot):
    return [(finding.code, finding.severity, finding.summary, finding.next_step) for finding in findings_for(snapshot)]


@pytest.mark.parametrize(("text", "code"), BROKEN.values(), ids=BROKEN)
def test_the_cause_leads_however_the_paste_is_saved(text, code):
    clean = gist(files(paste=text))

    assert clean[0][0] == code
    assert [name for name, save in SAVES.items() if gist(files(paste=save(text))) != clean] == []
    assert [name for name, paste in PASTES.items() if gist(files(paste=paste(text))) != clean] == []
    assert gist(files(copy=saved.dumps(files(paste=text)))) == clean


@pytest.mark.parametrize("report", REPORTS, ids=lambda report: report["after"])
def test_a_report_gets_its_answer(report):
    first = findings_for(files(paste=report["paste"]))[0]
    assert report["says"] in " ".join([first.summary, *first.evidence, first.next_step])


@pytest.mark.parametrize("text", HEALTHY.values(), ids=HEALTHY)
def test_what_has_passed_is_read_and_is_no_finding(text):
    snapshot = files(paste=text)

    assert snapshot.size()
    assert {finding.code for finding in findings_for(snapshot)} <= {"too-little-evidence", "input-incomplete"}


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([text for text, _ in BROKEN.values()]), min_size=1, max_size=3), st.data())
def test_any_part_of_any_pastes_can_be_judged_and_saved(texts, data):
    text = "\n".join(texts)
    start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(text))] * 2)))
    snapshot = files(paste=data.draw(st.sampled_from([text[start:end], text[:start] + text[end:]])))

    assert snapshot.size() or snapshot.gaps
    if snapshot.size():
        assert findings_for(files(copy=saved.dumps(snapshot))) == findings_for(snapshot)


def test_the_earliest_broken_link_leads_and_has_its_consequences_under_it():
    rows = "nvidia-driver-daemonset-a1b2c  0/1  CrashLoopBackOff  9  1h\n"
    rows += "nvidia-operator-validator-d3f4g  0/1  Init:0/4  0  1h"
    text = f"{rows}\n$ kubectl describe pod a\n{SANDBOX}$ kubectl logs nvidia-driver-daemonset-a1b2c\n{NO_HEADERS}"

    assert [(finding.code, finding.caused_by) for finding in findings_for(files(paste=text))] == [
        ("driver-not-built", ""),
        ("runtime-not-configured", "driver-not-built"),
        ("component-down", "driver-not-built"),
        ("validator-stuck", "driver-not-built"),
    ]


@pytest.mark.parametrize(("on", "cause"), [("n1", "component-down"), ("n2", "")])
def test_a_fault_on_another_node_is_no_cause(on, cause):
    crashing = {"phase": "Running", "containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}
    snapshot = cluster(node(gpus=0), node("n2"), daemon_pod("nvidia-device-plugin-daemonset", on, status=crashing))

    assert {finding.code: finding.caused_by for finding in findings_for(snapshot)}["gpus-not-advertised"] == cause


@pytest.mark.parametrize(
    ("on", "spec", "status"),
    [
        ("n1", {}, {"phase": "Pending"}),
        ("n1", {}, {"phase": "Failed", "reason": "Evicted"}),
        ("n1", {}, {"phase": "Running", "containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}),
        (None, {"schedulingGates": [{"name": "example.com/hold"}]}, {"phase": "Pending"}),
        (None, {}, {"phase": "Pending", "conditions": [cond("PodScheduled", False)]}),
    ],
)
def test_a_gpu_pod_that_does_not_run_always_gets_a_finding(on, spec, status):
    (finding,) = findings_for(cluster(node(), pod("p", 1, on, spec=spec, status=status)))
    assert finding.subject == "Pod team/p"


def test_the_log_lines_in_a_snapshot_of_the_first_release_are_still_explained():
    snapshot = files(n1=query())
    snapshot.machines = [replace(snapshot.machines[0], failures=["NVRM: RmInitAdapter failed!"])]
    stored = saved.dumps(snapshot).replace(', "sightings": []', "")

    assert [(finding.code, finding.subject) for finding in findings_for(files(copy=stored))] == [
        ("gpu-error", "Node n1")
    ]


def test_a_paste_stays_text_and_keeps_no_secret(tmp_path, capsys):
    hostile = "flavor a not found \x1b]0;title\x07\x9b2J\u202e password=s3cr3t-value\n"
    (tmp_path / "paste").write_text(f"{CRASHING}\n$ kubectl logs a\n{hostile}")

    for options in ([], ["--json"]):
        assert main(["diagnose", str(tmp_path / "paste"), "--save", str(tmp_path / "saved"), *options]) == 1
        output = capsys.readouterr().out
        text = "".join(map(str, json.loads(output)["findings"])) if options else output
        assert not {"\x1b", "\x07", "\x9b", "\u202e"} & set(text) and "\\x1b" not in text
        assert "s3cr3t" not in text + (tmp_path / "saved").read_text()


def test_a_pasted_name_stays_one_argument_of_the_next_command():
    first = findings_for(files(paste=WAITING_OPERAND.replace("a1b2c", "$(id)")))[0]
    assert "kubectl describe pod 'nvidia-dcgm-exporter-$(id)'" in first.next_step


@pytest.mark.parametrize(("name", "expected"), [("web", []), ("nvidia-driver-daemonset", ["driver-not-built"])])
def test_of_a_bundle_only_the_logs_of_the_stack_count(name, expected):
    snapshot = read_sources([Source(f"dump/{name}/logs.txt", b"E: Failed to fetch http://example.com/a.deb", False)])
    assert [finding.code for finding in findings_for(snapshot) if finding.severity == "error"] == expected
