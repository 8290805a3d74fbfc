"""Creates the objects that pods depend on. The API server's admission learns of a new one only after a moment."""

from collections.abc import Callable, Mapping

from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.kinds import LIMIT_RANGE, POD, PRIORITY_CLASS, RUNTIME_CLASS, Obj
from gpu_conformance.kube.objects import requests
from gpu_conformance.kube.scope import RUN, Scope
from gpu_conformance.kube.waits import eventually, no_errors
from gpu_conformance.model.work import Priority


def create_if_absent(api: Api, obj: Obj) -> Obj | None:
    try:
        return api.create(obj)
    except ApiError as error:
        if error.status != 409:
            raise
        return None


def priority_class_name(scope: Scope, priority: Priority) -> str:
    return f"gc-{scope.cluster.run_id}-{priority.name.lower()}"  # created once for the whole run


def priority_class(scope: Scope, priority: Priority, template: Obj) -> str:
    api, run, name = scope.cluster.api, scope.cluster.run_id, priority_class_name(scope, priority)
    if not api.get(PRIORITY_CLASS, name):
        policy = "Never" if priority == Priority.HARMLESS else "PreemptLowerPriority"
        made = api.create(PRIORITY_CLASS.new(name, labels={RUN: run}, value=int(priority), preemptionPolicy=policy))
        _await(scope, made, template["spec"] | {"priorityClassName": name})
    return name


def runtime_class(scope: Scope, overhead: Mapping[str, str], template: Obj) -> str:
    made = scope.create(RUNTIME_CLASS.new(scope.name("runtime"), handler="runc", overhead={"podFixed": dict(overhead)}))
    _await(scope, made, template["spec"] | {"runtimeClassName": objects.name(made)})
    return objects.name(made)


def limit_range(scope: Scope, defaults: Mapping[str, str], template: Obj) -> None:
    limits = [{"type": "Container", "defaultRequest": dict(defaults)}]
    made = scope.create(LIMIT_RANGE.new(scope.name("defaults"), scope.namespace, spec={"limits": limits}))
    _await(scope, made, template["spec"], lambda pod: defaults.keys() <= requests(pod).keys())


def _await(scope: Scope, made: Obj, spec: Obj, shows_in: Callable[[Obj], bool] = bool) -> None:
    probe = POD.new(scope.name("probe"), scope.namespace, spec=spec)

    def unknown() -> list[str]:
        try:
            return [] if shows_in(scope.create(probe, dry_run=True)) else ["a new pod does not show it"]
        except ApiError as error:
            if made["kind"] not in error.message:
                raise
            return [error.message]

    eventually(no_errors(f"{objects.title(made)} is known", scope.cluster.cache, unknown, polls=True))
