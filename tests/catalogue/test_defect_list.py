"""known_defects.yaml. An entry that names something that does not exist would silently excuse nothing."""

import pytest

from gpu_conformance import defects
from gpu_conformance.checks import catalogue
from gpu_conformance.components import COMPONENTS
from gpu_conformance.diagnose.codes import CODES


@pytest.mark.parametrize("defect", defects.load(), ids=lambda defect: defect.id)
def test_an_entry_names_real_things(defect):
    cases = {check.id for check in catalogue() if defect.component in check.components}

    assert set() < set(defect.checks) <= cases
    assert set() < set(defect.versions) <= set(COMPONENTS[defect.component].versions)
    assert set(defect.findings) <= set(CODES)
    assert defect.cause.endswith(".")
    assert defect.reproduce.endswith(".")


def test_no_signature_excuses_a_component_that_is_down():
    message = "Expected: it is running. It can no longer happen.\nSeen after 0.0 s: Deployment a/b is scaled to zero"

    assert [defect.id for defect in defects.load() if defect.explains(message)] == []


@pytest.mark.parametrize(
    ("check", "work"),
    [("SHARE-013", "1 x 1 GPUs (a share of 0.6 of each)"), ("SHARE-010", "1 x 2 GPUs (6000 MiB of each)")],
)
@pytest.mark.parametrize("expected", ["is refused. It can no longer happen.", "holds no GPUs and is promised none."])
def test_a_wrong_placement_by_kai_is_known_whether_or_not_a_refusal_was_seen_first(check, work, expected):
    (defect,) = defects.listed(check, "kai", "v0.12.14")
    waiting = f"Expected: pod w3 of {work} {expected}\nSeen after 0.1 s: pod w3-0 is Pending and unbound"

    assert defect.explains(f"{waiting}\n  kai has chosen node gpu-1 for pod w3-0, and has not bound it")
    assert not defect.explains(waiting)


def test_ids_are_unique():
    ids = [defect.id for defect in defects.load()]

    assert len(set(ids)) == len(ids)


def test_a_defect_is_listed_only_for_its_check_component_and_version():
    assert [defect.id for defect in defects.listed("VOLUME-003", "volcano", "v1.12.1")] == ["VOLCANO-FROZEN"]
    assert defects.listed("VOLUME-003", "volcano", "v1.15.1") == []
    assert defects.listed("VOLUME-003", "kai", "v1.12.1") == []
    assert defects.listed("VOLUME-001", "volcano", "v1.12.1") == []
