"""A pytest plugin that runs each case under its sabotage."""

import contextlib
from collections.abc import Generator
from dataclasses import replace

import pytest

from gpu_conformance import limits
from gpu_conformance.cluster.handle import Ability
from gpu_conformance.plugin.fixtures import TRIAL
from gpu_conformance.targets.kind.target import KindTarget
from gpu_conformance.workloads.work import Feature
from proof.entries import SABOTAGED
from proof.sabotage import Scene

KindTarget.abilities |= {Ability.REAL_GPUS}  # the sabotage of the CUDA check


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    trial = pyfuncitem.stash[TRIAL]
    sabotage = SABOTAGED[f"{trial.check.id}-{trial.component.name}"].sabotage
    assert sabotage
    with contextlib.ExitStack() as undo, pytest.MonkeyPatch.context() as patch:
        sabotage.apply(Scene(trial, undo))
        # Many of these end by waiting out a limit. A longer window gives the rogue binder time.
        usual = limits.limits()
        shorter = replace(usual, react=usual.react / 3, hold=usual.hold * 2, install=usual.react, books=usual.react / 3)
        patch.setattr(
            limits,
            "_current",
            shorter if Feature.CHART in trial.check.features else replace(shorter, timer=usual.react),
        )
        return (yield)
