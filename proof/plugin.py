"""A pytest plugin that runs each case under its sabotage."""

import contextlib
from collections.abc import Generator
from dataclasses import replace

import pytest

from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.plugin.fixtures import CASE_RUN
from gpu_conformance.plugin.items import case_of
from gpu_conformance.settings import HardwareSettings
from gpu_conformance.targets.kind.target import KindTarget
from gpu_conformance.traffic.nodes.probes import Probes
from proof.entries import SABOTAGED
from proof.sabotage import Scene

KindTarget.abilities |= {Ability.REAL_GPUS}  # so that the CUDA check runs, and fails, on fake GPUs


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    run = pyfuncitem.stash[CASE_RUN]
    case = case_of(pyfuncitem)
    assert case
    sabotage, cache = SABOTAGED[case.name].sabotage, run.cluster.cache
    assert sabotage
    with contextlib.ExitStack() as undo:
        sabotage.apply(Scene(run, undo, pyfuncitem.addfinalizer))
        # Many sabotaged cases end in a timeout, so those are shorter. A longer `hold` gives the sabotage time to act.
        usual = cache.limits
        undo.callback(setattr, cache, "limits", usual)
        cache.limits = replace(usual, react=usual.react / 3, hold=usual.hold * 2, usage=usual.react / 3)
        if Feature.CHART not in run.check.features:
            cache.limits = replace(cache.limits, timer=usual.react, install=usual.react)
        return (yield)


@pytest.fixture
def probes(case_run: CaseRun) -> Probes:
    """Turns on the DCGM and NCCL probes, which are off by default."""
    return case_run.probes(HardwareSettings(dcgm_level=1, nccl=True))
