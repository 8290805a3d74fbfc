"""A defect is named only for its version, and only beside its finding on its own component."""

from dataclasses import replace

import pytest
from diagnose_objects import JUST_NOW, cluster, deployment, node, pod

from gpu_conformance.adapter.registry import known_defects
from gpu_conformance.diagnose import findings_for
from gpu_conformance.diagnose.codes import CODES
from gpu_conformance.model import defects

LEAK = defects.Defect(
    "leak",
    "volcano",
    ("v1.12.1",),
    (),
    "The cache leaks.",
    (),
    "",
    findings=("pending-beside-free-gpus",),
    fixed_in="v1.15.1",
)
ON_VOLCANO = {"schedulerName": "volcano"}


def named(version, waiting, defect=LEAK):
    snapshot = cluster(node(), deployment("scheduler", f"mirror.test:5000/volcanosh/vc-scheduler:{version}"), waiting)
    return [finding for finding in findings_for(snapshot, [defect]) if finding.code == "known-defect"]


def test_a_matching_defect_is_named():
    (finding,) = named("v1.12.1", pod(spec=ON_VOLCANO))
    assert finding.subject == "volcano v1.12.1"
    assert "The cache leaks." in finding.evidence[0]


@pytest.mark.parametrize(
    ("version", "waiting"),
    [
        ("v1.15.1", pod(spec=ON_VOLCANO)),
        ("v1.12.1", pod(gpus=9, spec=ON_VOLCANO)),
        ("v1.12.1", pod(spec={"schedulerName": "kai-scheduler"})),
        ("v1.12.1", pod(spec=ON_VOLCANO, since=JUST_NOW)),
    ],
    ids=["other version", "other finding", "other scheduler", "too young"],
)
def test_near_misses(version, waiting):
    assert named(version, waiting) == []


def test_a_defect_with_evidence_is_named_only_where_the_finding_has_it():
    assert named("v1.12.3", pod(spec=ON_VOLCANO), replace(LEAK, evidence="GPU"))
    assert not named("v1.12.3", pod(spec=ON_VOLCANO), replace(LEAK, evidence="scaled to 0"))


def test_the_packaged_list_names_only_real_codes():
    assert {code for defect in known_defects() for code in defect.findings} <= set(CODES)


def test_every_listed_defect_that_a_diagnosis_can_name_says_by_what_evidence():
    assert [defect.id for defect in known_defects() if defect.findings and not defect.evidence] == []
