"""Snapshots that `diagnose --save` wrote on the embedded target, with the real components and fake GPUs.

Kueue v0.17.8, Volcano v1.15.1, KAI v0.16.9 (v0.12.14 where it never settles), HAMi v2.10.0, gpu-operator v26.3.2.
The expected answers are model-labelled, from the fault that was set up in each run.
"""

import functools
import tarfile
from pathlib import Path

import pytest
from diagnose_objects import problems
from diagnose_texts import files

from gpu_conformance.diagnose import findings_for
from gpu_conformance.diagnose.versions import versions
from gpu_conformance.diagnose.view import View

FIRST_FINDINGS = {
    "kai-never-settles": ("not-settled", "Reconciling=True"),
    "tainted-nodes": ("nfd-worker-missing", "dedicated=user-workload:NoExecute"),
    "volume-never-provisioned": ("volume-not-provisioned", "selected-node gpu-1"),
    "volume-deleted": ("volume-missing", "data does not exist"),
    "kueue-no-local-queue": ("queue-missing", "no LocalQueue nope"),
    "kueue-no-cluster-queue": ("queue-missing", "ClusterQueue x"),
    "kueue-no-flavor-object": ("flavor-missing", "ResourceFlavor ghost"),
    "kueue-quota-too-small": ("quota-too-small", "maximum capacity"),
    "kueue-no-requests": ("kueue-no-flavor", "no flavor"),
    "kueue-first-flavor": ("kueue-first-flavor", "a, then b"),
    "kueue-quota-above-capacity": ("kueue-quota-exceeds-capacity", "32 GPUs, and its nodes have 24"),
    "kueue-gate": ("kueue-feature-gate-off", "ElasticJobsViaWorkloadSlices"),
    "kueue-integration-off": ("kueue-integration-off", "kubeflow.org/mpijob"),
    "kueue-stopped": ("queue-closed", "HoldAndDrain"),
    "kueue-deactivated": ("kueue-workload-inactive", "Deactivated"),
    "hami-cores-120": ("request-altered", "recorded 100%"),
    "hami-stale-lock": ("hami-node-locked", "has Failed"),
    "queues": ("queue-missing", "ghost"),
    "scattered": ("gpus-fragmented", "9 are free, at most 3"),
    "validator-stuck": ("gpu-missing", "missing: 0000:21:00.0"),
}


@functools.cache
def _archive():
    with tarfile.open(Path(__file__).with_name("recorded.tar.xz")) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def recorded(name):
    return files(saved=_archive()[f"{name}.json"])


@pytest.mark.parametrize("name", FIRST_FINDINGS)
def test_the_cause_comes_first(name):
    code, words = FIRST_FINDINGS[name]
    first = findings_for(recorded(name))[0]
    assert first.code == code
    assert words in first.evidence[0]


@pytest.mark.parametrize("name", ["healthy-idle", "healthy-busy", "hami-stalled-update", "kueue-check"])
def test_a_healthy_cluster_has_no_error_or_warning(name):
    assert problems(recorded(name)) == []


def test_the_gpus_that_volcano_keeps_for_a_deleted_claim_show_as_symptoms():
    assert problems(recorded("volume-deleted")) == ["volume-missing", "queue-books-wrong", "pending-beside-free-gpus"]


@pytest.mark.parametrize("name", ["tainted-nodes", "validator-stuck"])
def test_the_cause_needs_no_nvidia_smi_which_real_nodes_do_not_give(name):
    snapshot = recorded(name)
    snapshot.machines = []
    assert problems(snapshot)[0] == FIRST_FINDINGS[name][0]


def test_versions_are_read_from_the_real_charts():
    assert versions(View(recorded("healthy-idle"))) == {
        "gpu-operator": "v26.3.2",
        "hami": "v2.10.0",
        "kai": "v0.16.9",
        "kueue": "v0.17.8",
        "volcano": "v1.15.1",
    }
