"""What a capture keeps of a large cluster."""

import errno
from pathlib import Path

import pytest

from gpu_conformance.capture import folder, nodes, site
from gpu_conformance.components.kueue import configuration
from gpu_conformance.errors import BadInput
from gpu_conformance.kube.kinds import NODE
from gpu_conformance.settings import FakeNode


def node(number, gpus, pool):
    labels = {
        "pool": pool,
        "kubernetes.io/hostname": f"n{number}",
        "k8s.aws/id": str(number),
        "kubernetes.io/arch": "a",
    }
    taints = [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}, {"key": "a", "effect": "NoSchedule"}]
    offered = {"nvidia.com/gpu": str(gpus), "cpu": "191450m", "memory": "2097000000Ki", "vpc.amazonaws.com/efa": "32"}
    return NODE.new(f"n{number}", labels=labels, spec={"taints": taints}, status={"allocatable": offered})


def test_each_shape_stays_and_the_nodes_shrink_in_proportion():
    fleet = [*(node(n, 8, "train") for n in range(90)), *(node(n, 4, "serve") for n in range(90, 99)), node(99, 1, "x")]

    shapes, share, notes = nodes.shapes(
        [*fleet, node(100, 0, "cpu")], {"kubernetes.io/arch", "vpc.amazonaws.com/efa"}, 12
    )

    assert [shape["gpus"] for shape in shapes] == [8] * 10 + [4, 1]
    assert share == 85 / 757
    assert FakeNode(**shapes[0]).labels == {"kubernetes.io/arch": "a", "pool": "train"}
    assert (shapes[0]["taints"], shapes[0]["resources"]) == (
        [{"key": "a", "effect": "NoSchedule"}],
        {"vpc.amazonaws.com/efa": "32"},
    )
    assert "100 GPU nodes are scaled down to 12" in notes[-1]


def test_quotas_shrink_and_other_numbers_do_not():
    queue = {"priority": 100, "gpu": {"quota": 25, "limit": -1, "overQuotaWeight": 10}, "deserved": {"memory": "10Ki"}}

    assert site.scale(queue, ("quota", "limit", "deserved"), 0.1) == {
        "priority": 100,
        "gpu": {"quota": 2, "limit": -1, "overQuotaWeight": 10},
        "deserved": {"memory": 1024},
    }


def test_kueue_makes_its_own_certificates_and_spares_its_local_namespace():
    settings = {
        "internalCertManagement": {"enable": False},
        "managedJobsNamespaceSelector": {"matchLabels": {"a": "b"}},
    }

    assert len(configuration.make_portable(settings, "kueue-system", "batch")) == 2
    assert list(settings) == ["managedJobsNamespaceSelector"]
    assert settings["managedJobsNamespaceSelector"]["matchExpressions"][0]["values"] == ["kueue-system"]


def test_a_capture_onto_a_full_disk_leaves_no_settings(tmp_path, monkeypatch):
    write_text = Path.write_text

    def fill_up(path, text, **options):
        write_text(path, "" if "settings" in path.name else text, **options)
        if "settings" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fill_up)

    with pytest.raises(BadInput, match="No space left"):
        folder.write(folder.Capture({"pool": {}}, {"values/kueue.yaml": [{}]}), tmp_path)

    assert list(tmp_path.iterdir()) == []
