"""The means by which a sabotage breaks a stack while the body of one check runs."""

import contextlib
import copy
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pytest

from gpu_conformance.errors import HarnessError
from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.jobkinds import given
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, path_of
from gpu_conformance.kube.kinds import POD, Obj
from gpu_conformance.kube.waits import Observer, eventually, no_errors, observed

Action = Callable[["Scene"], None]
INTO_THE_WINDOW = 0.2
"""A delay in seconds. A pod that is bound before `consistently` starts may already be rejected by its kubelet."""


class Scene:
    """The cluster as a sabotage sees it. Its changes end with the check's body, unless stated otherwise."""

    def __init__(
        self, run: CaseRun, undo: contextlib.ExitStack, at_teardown: Callable[[Callable[[], object]], None]
    ) -> None:
        self.run, self.undo, self.cache = run, undo, run.cluster.cache
        self.at_teardown = at_teardown
        """Registers a function that runs after the case's clean-up."""
        self.api: Api = copy.copy(run.cluster.api)
        """A client whose requests are not altered."""
        self._monkeypatch = undo.enter_context(pytest.MonkeyPatch.context())
        self._cues: list[tuple[str, Callable[[], object]]] = []
        # With no `abort`, a broken invariant stops no wait: the check has to fail by itself.
        undo.enter_context(observed(Observer(self._step, cache=self.cache)))

    def on_step(self, title: str, act: Callable[[], object]) -> None:
        """Acts each time the check begins a step whose title matches."""
        self._cues.append((title, act))

    def in_window(self, act: Callable[[], object]) -> None:
        """Acts just after each `consistently` has begun to watch."""

        def quietly() -> None:
            with contextlib.suppress(HarnessError):  # the case has ended
                act()

        self.on_step("^consistently", lambda: threading.Timer(INTO_THE_WINDOW, quietly).start())

    def on_write(self, alter: Callable[[str, Obj], object]) -> None:
        """Alters, in place, what the check creates or patches, as a faulty webhook would. `alter` gets the kind."""
        api = self.run.cluster.api
        create, patch = api.create, api.patch

        def altered(kind: str, body: Obj) -> Obj:
            body = copy.deepcopy(body)
            alter(kind, body)
            return body

        self._monkeypatch.setattr(api, "create", lambda obj, **more: create(altered(obj["kind"], obj), **more))
        self._monkeypatch.setattr(api, "patch", lambda obj, body, *more: patch(obj, altered(obj["kind"], body), *more))

    def on_read(self, alter: Callable[[str], str]) -> None:
        """Alters the logs and metrics that the check reads."""
        read = self.run.cluster.api.text
        self._monkeypatch.setattr(self.run.cluster.api, "text", lambda path, **query: alter(read(path, **query)))

    def pods(self) -> list[Obj]:
        """Returns the case's live pods, oldest first."""
        found = [pod for workload in self.run.scheduler().workloads for pod in workload.pods]
        return [pod for pod in found if not objects.is_deleting(pod) and not objects.is_finished(pod)]

    def bind(self, pod: Obj, node: str) -> None:
        target = {"apiVersion": "v1", "kind": "Node", "name": node}
        self.api.call("POST", f"{path_of(pod)}/binding", {"metadata": {"name": objects.name(pod)}, "target": target})

    def annotate(self, pod: Obj, field: str, values: dict[str, str | None]) -> None:
        """Sets labels or annotations, and waits until the check can see them."""
        self.api.patch(pod, {"metadata": {field: values}})

        def unseen() -> list[str]:
            now = objects.dig(self.cache.get(POD, objects.name(pod), objects.namespace(pod)), "metadata", field)
            return [key for key, value in values.items() if now.get(key) != value]

        eventually(no_errors("the forged values are visible", self.cache, unseen))

    @contextlib.contextmanager
    def _step(self, title: str) -> Iterator[None]:
        for cue, act in self._cues:
            if re.search(cue, title):
                act()
        yield


@dataclass(frozen=True)
class Sabotage:
    what: str
    apply: Action


def sabotage(what: str) -> Callable[[Action], Sabotage]:
    return lambda apply: Sabotage(what, apply)


def altering(*kinds: str, what: str) -> Callable[[Callable[[Obj], object]], Sabotage]:
    """Makes a sabotage that alters every object of these kinds."""
    return lambda alter: Sabotage(what, lambda scene: scene.on_write(lambda kind, obj: kind in kinds and alter(obj)))


def altering_pods(what: str) -> Callable[[Callable[[Obj], object]], Sabotage]:
    """Makes a sabotage that alters every pod, and the pod template of every workload."""

    def make(alter: Callable[[Obj], object]) -> Sabotage:
        def alter_templates(kind: str, obj: Obj) -> None:
            for template in given.templates(obj):
                alter(template)

        return Sabotage(what, lambda scene: scene.on_write(alter_templates))

    return make


def main_limits(pod: Obj) -> dict[str, str]:
    limits: dict[str, str] = pod["spec"]["containers"][0]["resources"]["limits"]
    return limits


def allowed_nodes(pod: Obj) -> list[str]:
    (terms,) = pod["spec"]["affinity"]["nodeAffinity"].values()
    return list(terms["nodeSelectorTerms"][0]["matchExpressions"][0]["values"])
