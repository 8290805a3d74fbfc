"""What Node objects show, to the checks and to `diagnose`."""

import json

import pytest

from gpu_conformance.diagnose import findings_for
from gpu_conformance.diagnose.readers.files import read_paths
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube.kinds import NODE
from gpu_conformance.model.instance_types import gpus_of
from gpu_conformance.rules.hardware.nodes import EFA, MIG_STATE, described, why_unfit


def p5(name="a", gpus=8, efa=32, healthy="True", labels=None):
    amounts = {"nvidia.com/gpu": str(gpus), EFA: str(efa)}
    conditions = [{"type": "Ready", "status": "True"}, {"type": "AcceleratedHardwareReady", "status": healthy}]
    status = {"capacity": amounts, "allocatable": amounts, "conditions": conditions}
    return NODE.new(name, labels={"node.kubernetes.io/instance-type": "p5.48xlarge", **(labels or {})}, status=status)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({}, None),
        ({"gpus": 7}, "gpu-missing"),
        ({"efa": 0}, "efa-missing"),
        ({"healthy": "False"}, "node-condition"),
        ({"labels": {MIG_STATE: "failed"}}, "mig-unfinished"),
    ],
)
def test_diagnose_judges_a_lone_node(tmp_path, change, code):
    (file := tmp_path / "node.json").write_text(json.dumps(p5(**change)))

    errors = [finding.code for finding in findings_for(read_paths([file])) if finding.severity == "error"]

    assert errors == [code] * bool(code)


def test_no_test_pod_goes_to_an_unhealthy_node():
    nodes = [p5(), p5(healthy="False"), p5(labels={MIG_STATE: "pending"})]

    assert [bool(why_unfit(node)) for node in nodes] == [False, True, True]


def test_fewer_efa_devices_than_the_type_can_have_are_no_pass_until_the_settings_say_so():
    nodes = [p5("a", efa=4), p5("b", efa=4)]

    with pytest.raises(CannotRun, match=r"set hardware\.efa"):
        described(nodes, (), {}, {})["a"].missing_efa()
    assert described(nodes, (), {"p5.48xlarge": 4}, {})["a"].missing_efa() == []
    assert described(nodes, (), {"p5.48xlarge": 32}, {})["a"].missing_efa()


def test_a_split_node_is_neither_judged_by_its_count_nor_a_measure_for_others():
    found = described([p5("a"), p5("b"), p5("sliced", gpus=32, labels={"nvidia.com/gpu.replicas": "4"})], (), {}, {})

    assert found["a"].fewer_gpus_than_its_peers() == []
    with pytest.raises(CannotRun):
        found["sliced"].other_gpus_than_its_type()


def test_a_node_with_no_peer_is_not_judged_by_its_count():
    with pytest.raises(CannotRun, match="no other node of its kind"):
        described([p5("a", gpus=7)], (), {}, {})["a"].fewer_gpus_than_its_peers()


def test_new_instance_types():
    kinds = ("g7e.8xlarge", "g7.12xlarge", "g7e.24xlarge", "g6f.large", "p6e-gb300.36xlarge")

    assert list(map(gpus_of, kinds)) == [1, 2, 4, 1, 4]


def test_karpenter_gives_efa_only_to_some_nodes_of_a_pool():
    pool = {"karpenter.sh/nodepool": "gpu"}
    nodes = [p5("training", labels=pool), p5("serving", efa=0, labels=pool), p5("short", efa=31, labels=pool)]
    found = described([*nodes, p5("claimed", efa=0, labels=pool)], (), {}, {"claimed": 32})

    assert [bool(found[name].missing_efa()) for name in ("training", "claimed", "short")] == [False, False, True]
    with pytest.raises(CannotRun, match="Karpenter"):
        found["serving"].missing_efa()
