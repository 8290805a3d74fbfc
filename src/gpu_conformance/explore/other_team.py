"""Takes the steps in which another team writes an object. No rule is about its work, only about what that harms."""

import contextlib
import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from gpu_conformance.adapter.queues import Queues
from gpu_conformance.adapter.scheduling import Gangs
from gpu_conformance.errors import CannotRun
from gpu_conformance.explore import fields
from gpu_conformance.explore.episode import Base, WriteStep
from gpu_conformance.explore.state import State
from gpu_conformance.jobkinds import builtin, given
from gpu_conformance.kube import kinds, objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.kinds import CRD, POD, Obj
from gpu_conformance.kube.scope import UNCHECKED, is_rejection
from gpu_conformance.model.features import Feature
from gpu_conformance.model.operations import Write
from gpu_conformance.model.script import EXIT_CODE
from gpu_conformance.model.violations import unmet
from gpu_conformance.model.work import WORK, Submission, Work
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.submitter import FOREIGN_SCHEDULER


class OtherTeam:
    def __init__(self, state: State, node: str) -> None:
        self._state, self._api, self._node = state, state.cluster.api, node
        self._schedulers: dict[bool, Scheduler] = {}  # by whether it is in another namespace
        self.made: list[Obj] = []
        state.run.component.afterwards(self._clear)

    def steps(self) -> list[WriteStep]:
        """Returns every change that it could write for this release."""
        component, usual = self._state.component, dict[Base, list[Obj]]()
        for base in get_args(Base):
            with contextlib.suppress(CannotRun):
                usual[base] = self._manifests(WriteStep(base, "", "", ""), "usual")[0]
        found = [*fields.of_kubernetes([*usual]), *fields.documented(component.documented_fields(), [*usual])]
        for base, manifests in usual.items():
            for obj in {obj["kind"]: obj for obj in manifests}.values():
                found += fields.of_schema(base, obj, self._schema(obj))
        return found

    def write(self, step: WriteStep) -> bool:
        names = self._names_of_first_work()
        scope = self._scheduler(step).scope
        name = names["job"] if step.is_namesake and names["job"] else scope.name("odd")
        manifests, companions = self._manifests(step, name)
        change = fields.resolved(step.change, names)
        with scope.cluster.performing(Write(f"{step.base} {name}", change)) as attempt:
            self.made += companions
            try:
                for manifest in manifests:
                    self.made.append(scope.create(_changed(manifest, step.kind, change)))
            except ApiError as error:
                if "calling webhook" in error.message or "panic" in error.message:
                    expected = "an object is accepted, or refused with a reason"
                    raise unmet("accepted", name, expected, error.message, reason=error.message) from None
                if not is_rejection(error) and error.status not in (403, 409):
                    raise
                attempt.refusal = error.message
        if not attempt.refusal:
            self._fail_pods(scope.namespace, name, step.failures)
        return True

    def leave(self) -> None:
        """Deletes what it has written. Whether such objects go by themselves is not judged."""
        for obj in self.made:
            with contextlib.suppress(ApiError):
                self._api.delete(obj, grace_seconds=1)
        made, self.made = self.made, []
        if made:
            self._state.briefly(lambda: not [*self._pods()], 2 * self._state.cluster.limits.hold)
        for obj in [*self._pods(), *made]:
            with contextlib.suppress(ApiError):
                self._api.patch(obj, {"metadata": {"finalizers": None}})
                self._api.delete(obj, grace_seconds=0)

    def _clear(self) -> None:
        self.leave()
        for scheduler in self._schedulers.values():
            scheduler.submitter.clear(force=True)

    def _pods(self) -> Iterator[Obj]:
        return (pod for scheduler in self._schedulers.values() for pod in scheduler.scope.pods())

    def _scheduler(self, step: WriteStep) -> Scheduler:
        if step.is_namesake not in self._schedulers:
            state = self._state
            pool = copy.copy(state.pool)
            pool.nodes = [self._node]
            scheduler = self._schedulers[step.is_namesake] = state.run.installation.scheduler(pool, state.cluster)
            scheduler.scope.labels[UNCHECKED] = "true"
            scheduler.scope.namespace += "-2" if step.is_namesake else ""
            if state.component.has(Feature.QUOTA):
                scheduler.admin.use_as_default(scheduler.queue(pool.gpus))
        return self._schedulers[step.is_namesake]

    def _manifests(self, step: WriteStep, name: str) -> tuple[list[Obj], list[Obj]]:
        """Returns the usual objects, and those that the component makes and their user must delete."""
        scheduler = self._scheduler(step)
        component, submitter = scheduler.component, scheduler.submitter
        work = Work(share=0.25) if Feature.SHARING in self._state.run.check.features else Work()
        if step.base == "bound pod":
            template = submitter.template(Work(gpus=0), {WORK: name}, [self._node])
            template["spec"] |= {"nodeName": self._node, "schedulerName": FOREIGN_SCHEDULER}
            return builtin.pods(Submission(name, scheduler.admin.context, Work(gpus=0), None, template)), []
        if step.base == "queue":
            if not isinstance(component, Queues) or not component.has(Feature.QUOTA):
                raise CannotRun(f"{component.name} has no queues")
            queue = replace(scheduler.queue(0, 1, create=False), name=name)
            own = [
                obj for obj in component.queue_manifests(queue, scheduler.admin.context) if objects.name(obj) == name
            ]
            return [*own, *submitter.manifests(submitter.prepare(replace(work, queue=queue), name))], []
        is_gang = step.base in ("gang", "native")
        if is_gang and not component.has(Feature.GANG):
            raise CannotRun(f"{component.name} has no gangs")
        kind, pods = "pod" if step.base in ("pod", "gang") else step.base, 1 if step.base == "pod" else 2
        submission = submitter.prepare(replace(work, kind=kind, pods=pods, gang=is_gang, ends_on_request=True), name)
        manifests = submitter.manifests(submission)
        return manifests, component.companions(submission) if isinstance(component, Gangs) else []

    def _schema(self, obj: Obj) -> Obj:
        kind = kinds.kind_of(obj)
        versions = objects.maps(self._api.get(CRD, f"{kind.plural}.{kind.group}"), "spec", "versions")
        own = next((version for version in versions if kind.api_version.endswith(f"/{version['name']}")), {})
        return dict(objects.dig(own, "schema", "openAPIV3Schema", default={}))

    def _names_of_first_work(self) -> dict[str, str]:
        state = self._state
        if not (first := next((tracked.workload for tracked in state.live), None)):
            return dict.fromkeys(("job", "group", "queue", "uid"), "")
        groups = map(objects.name, state.component.records(state.cluster.cache, first.submission))
        names = {"job": first.name, "group": next(groups, first.name), "queue": first.submission.queue_name}
        account = self._api.get(kinds.SERVICE_ACCOUNT, "default", state.scope.namespace)
        return names | {"uid": objects.text(account, "metadata", "uid")}

    def _fail_pods(self, namespace: str, name: str, times: int) -> None:
        """Fails a pod each time that both run, and always spares the same one. It stops if they do not start again."""
        cluster, failed, spared = self._state.cluster, set[str](), ""

        def pods() -> list[Obj]:
            own = [pod for pod in cluster.cache.items(POD, namespace) if objects.labels(pod).get(WORK) == name]
            return [pod for pod in own if objects.phase(pod) == "Running" and objects.uid(pod) not in failed]

        for _ in range(times):
            self._state.briefly(lambda: len(pods()) > 1, 3 * cluster.limits.hold)
            if len(running := pods()) < 2:
                return
            running.sort(key=lambda pod: objects.uid(pod) == spared)
            spared = objects.uid(running[-1])
            failed.add(objects.uid(running[0]))
            self._api.patch(running[0], {"metadata": {"annotations": {EXIT_CODE: "1"}}})


def _changed(manifest: Obj, kind: str, change: Obj) -> Obj:
    manifest = copy.deepcopy(manifest)
    if manifest["kind"] == kind:
        return dict(fields.merged_into(manifest, change))
    if kind == POD.name and (templates := given.templates(manifest)):
        for obj in (manifest, *templates):
            obj |= fields.merged_into(obj, change)
    return manifest
