"""Installs the job controllers when a case first needs one, and configures them for the case's scheduler."""

from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.component import Component
from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.adapter.scheduling import Gangs, Scheduling
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.errors import CannotRun, HarnessError, NotEnabled
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import CRD, Obj
from gpu_conformance.kube.scope import rejection_of
from gpu_conformance.kube.waits import eventually, no_errors, step
from gpu_conformance.model.violations import Violated
from gpu_conformance.model.work import Work
from gpu_conformance.settings import STOCK
from gpu_conformance.traffic.workload import Workload

_INSTALLED = "controllers"


def require(environment: Environment, name: str, taker: Component | None = None) -> Installation:
    """Sets a controller up for `taker`, or for the stock scheduler. If it fails, its `health_error` says why."""
    scheduler = taker if isinstance(taker, Scheduling) else environment.installations[STOCK].component
    assert isinstance(scheduler, Scheduling)
    if name in environment.on_demand:
        _install_the_rest(environment)
    if name not in environment.installations:
        is_absent = name in environment.absent
        raise CannotRun(f"{name} is not in the cluster" if is_absent else f"it needs {name} in the stack")
    installation, controller = environment.installations[name], _controller(environment.installations[name])
    installation.read_config()  # another worker may have set it for another scheduler
    if installation.helm_failure or controller.suits(scheduler):
        return installation
    wanted = controller.wanted_by(scheduler)
    if installation.release is None:
        how = f"set {controller.gang_setting} to {wanted}" if wanted else f"it has {controller.gang_setting}"
        raise NotEnabled(f"{name} is not set up for {scheduler.name}; {how}")
    with step(f"set {name} up for {scheduler.name}"):
        _apply(installation, was_there=True, values=controller.gang_values(wanted) if wanted else {})
        _probe(environment, installation)
    if not installation.health_error and not controller.suits(scheduler):
        raise NotEnabled(f"{name} is not set up for {scheduler.name}; its values override {controller.gang_setting}")
    return installation


def install(environment: Environment, names: Collection[str], *, restart_schedulers: bool = True) -> None:
    """Installs the controllers together, because each batch of new CRDs costs restarts."""
    environment.go_alone()
    environment.take_on(names)
    installed = environment.installations
    if not (wanted := [installed[name] for name in names if name in installed]):
        return
    known = set(map(objects.name, environment.cluster.api.metadata(CRD)))
    were_there = [_crd_name(installation) in known for installation in wanted]
    with step(f"install {', '.join(names)}"), ThreadPoolExecutor(len(wanted)) as threads:
        environment.load(wanted)
        charts: dict[str, Future[None]] = {}
        for installation, was_there in zip(wanted, were_there, strict=True):
            earlier = [charts[name] for name in installation.chart.after if name in charts]
            charts[installation.component.name] = threads.submit(_apply_after, earlier, installation, was_there)
        for chart in charts.values():
            chart.result()
        if not all(were_there):
            environment.target.notice_new_kinds()
            for other in installed.values() if restart_schedulers else ():
                is_slow = isinstance(other.component, Gangs) and other.component.finds_kinds_slowly
                if is_slow and other.component.is_up(other.cluster):
                    other.restart()
        list(threads.map(lambda installation: _probe(environment, installation), wanted))


def _install_the_rest(environment: Environment) -> None:
    """Of the workers on one cluster, the first to need a controller installs them, and tells the others."""
    names, worker = [name for name in environment.on_demand if name in registry.controllers()], environment.worker
    if worker and not worker.recall(_INSTALLED):
        environment.go_alone()
    if worker and (errors := worker.recall(_INSTALLED)):
        for installation in environment.take_on(names):
            installation.helm_failure, installation.health_error = errors[installation.component.name]
            installation.read_config()
        return
    install(environment, names)
    if worker:
        own = environment.installations.items()
        worker.tell(_INSTALLED, {name: [item.helm_failure, item.health_error] for name, item in own})


def remove(environment: Environment, name: str) -> None:
    installation = environment.installations[name]
    environment.cluster.api.delete(CRD.new(_crd_name(installation)))
    installation.uninstall()


def _apply_after(earlier: list[Future[None]], installation: Installation, was_there: bool) -> None:
    wait(earlier)
    _apply(installation, was_there)


def _apply(installation: Installation, was_there: bool, values: Obj | None = None) -> None:
    """Not every chart restarts its pods for a new configuration, and none does for a new build of the same version."""
    installation.helm_failure = installation.health_error = ""
    try:
        installation.install(values or {})
        if was_there:
            installation.restart()
    except Violated as failure:
        installation.helm_failure = installation.health_error = str(failure)


def _probe(environment: Environment, installation: Installation) -> None:
    """A job gets its pod once the controller leads, and loses it once the garbage collector knows the kind."""
    if installation.helm_failure:
        return
    scheduler = environment.installations[STOCK].scheduler()
    submission = scheduler.submitter.prepare(Work(kind=_controller(installation).job_kind, gpus=0, name="probe"))
    *templates, job = scheduler.submitter.manifests(submission)
    workload = Workload(scheduler.component, scheduler.scope, submission)
    cluster = scheduler.scope.cluster

    def create(obj: Obj) -> None:
        def refusals() -> list[str]:
            return [*filter(None, [rejection_of(lambda: scheduler.scope.create(obj))])]

        eventually(no_errors(f"a {obj['kind']} is accepted", cluster.cache, refusals, polls=True), cluster.limits.timer)

    try:
        for obj in (*templates, job):
            create(obj)
        eventually(workload.has_pods(1), cluster.limits.timer)
        scheduler.scope.delete(scheduler.scope.created[-1])
        eventually(workload.is_gone, cluster.limits.timer)
        scheduler.scope.clear()
    except Violated as failure:
        installation.health_error = str(failure)


def _controller(installation: Installation) -> JobController:
    if not isinstance(installation.component, JobController):
        raise HarnessError(f"{installation.component.name} is not a job controller")
    return installation.component


def _crd_name(installation: Installation) -> str:
    kind = _controller(installation).job_type
    return f"{kind.plural}.{kind.group}"
