"""What is done to the component's own pods, and to the objects that all its work shares."""

import time

from gpu_conformance.adapter.chart import TUNED
from gpu_conformance.explore.episode import OnCluster, OnComponent
from gpu_conformance.explore.state import State
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import PRIORITY_CLASS
from gpu_conformance.kube.scope import RUN
from gpu_conformance.manifest_files import as_written
from gpu_conformance.model import operations
from gpu_conformance.model.features import Ability
from gpu_conformance.model.work import Work

_OUT_OF_TOUCH = 5
"""In windows of `hold`: the disturbance itself, and the back-off of the clients that met it."""


def disturb(state: State, step: OnComponent) -> bool:
    run, cluster = state.run, state.cluster
    if step.action == "restart":
        run.component.restart()
    elif step.action == "upgrade":
        run.component.upgrade()
    elif step.action == "reconfigure":
        return _reconfigure(state, step.number)
    elif step.action == "kill":
        with cluster.performing(operations.Restart(run.name)):
            run.installation.restart(grace_seconds=0)
        state.timer_ends_at = time.monotonic() + cluster.limits.react / 2
    elif pods := run.component.servers:
        run.component.disturb(pods[step.number % len(pods)], step.action.partition("_")[0])
        state.recovered_at = time.monotonic() + _OUT_OF_TOUCH * cluster.limits.hold
    else:
        return False
    return True


def _reconfigure(state: State, number: int) -> bool:
    """Until the episode ends. Not every chart restarts its pods for that."""
    run, chart = state.run, state.run.installation.chart
    if not chart.alternatives or not run.installation.is_as_tested:
        return False
    run.component.afterwards(lambda: run.installation.configure(TUNED))
    run.installation.configuration = chart.alternatives[number % len(chart.alternatives)]
    run.component.upgrade({})
    run.component.restart()
    state.was_disturbed = True
    return True


def change_shared(state: State, step: OnCluster) -> bool:
    scheduler, cluster = state.scheduler, state.cluster
    if step.action == "relabel_namespace":
        scheduler.label_namespace()
        return True
    if step.action == "create_queue_cycle":
        lost = Work(gpus=0, queue=scheduler.cyclic_queue(), gang=scheduler.prefers_groups, name="lost")
        scheduler.submit(lost, may_be_rejected=True)
        return True
    if not cluster.can(Ability.RECREATE):
        return False
    for each in cluster.api.items(PRIORITY_CLASS, labelSelector=f"{RUN}={cluster.run_id}"):
        with cluster.performing(operations.Recreate(objects.title(each))):
            cluster.api.delete(each)
            cluster.api.create(as_written(each))
    state.was_disturbed = True
    state.settle()
    return True
