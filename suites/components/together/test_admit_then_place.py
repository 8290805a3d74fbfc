"""Kueue admits work that another scheduler places."""

import pytest

from gpu_conformance import Work, eventually

ADMISSION = "https://kueue.sigs.k8s.io/docs/concepts/admission/"


def admits_then_places(scheduler, placer):
    queue = scheduler.queue(quota=1)
    first = scheduler.submit(Work(kind="job", queue=queue), placed_by=placer)
    eventually(first.is_running)
    second = scheduler.submit(Work(kind="job", queue=queue), placed_by=placer)
    eventually(second.is_refused_for("QuotaReserved=False") & second.is_gone)

    first.delete()
    eventually(second.is_running)
    assert second.running[0]["spec"]["schedulerName"] == placer.name


@pytest.mark.check("TOGETHER-001", components="kueue", profile="quota", with_components="kai", source=ADMISSION)
def test_kueue_with_kai(component, scheduler):
    """Work that Kueue admits MUST be placed by KAI, and not before."""
    admits_then_places(scheduler, component.scheduler("kai"))


@pytest.mark.check("TOGETHER-002", components="kueue", profile="quota", with_components="volcano", source=ADMISSION)
def test_kueue_with_volcano(component, scheduler):
    """Work that Kueue admits MUST be placed by Volcano, and not before."""
    admits_then_places(scheduler, component.scheduler("volcano"))
