"""How a stack is broken for the length of one check's body."""

import contextlib
import copy
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pytest

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.api import Api, path_of
from gpu_conformance.cluster.kinds import POD, Obj
from gpu_conformance.cluster.waits import Observer, eventually, no_faults, observed
from gpu_conformance.trial import Trial

Action = Callable[["Scene"], None]


class Scene:
    """What a saboteur may do. All of it ends with the body."""

    def __init__(self, trial: Trial, undo: contextlib.ExitStack) -> None:
        self.trial, self.undo, self.cache = trial, undo, trial.cluster.cache
        self.api: Api = copy.copy(trial.cluster.api)
        """A client that nothing interferes with."""
        self._monkeypatch = undo.enter_context(pytest.MonkeyPatch.context())
        self._cues: list[tuple[str, Callable[[], object]]] = []
        # With no `abort`, a broken invariant stops no wait: the check has to fail by itself.
        undo.enter_context(observed(Observer(self._step)))

    def on_step(self, title: str, act: Callable[[], object]) -> None:
        """Acts each time the check begins a step whose title matches."""
        self._cues.append((title, act))

    def on_write(self, alter: Callable[[str, Obj], object]) -> None:
        """Alters, in place, what the check creates or patches, as a faulty webhook would. It is given the kind."""
        api = self.trial.cluster.api
        create, patch = api.create, api.patch

        def altered(kind: str, body: Obj) -> Obj:
            body = copy.deepcopy(body)
            alter(kind, body)
            return body

        self._monkeypatch.setattr(api, "create", lambda obj, **more: create(altered(obj["kind"], obj), **more))
        self._monkeypatch.setattr(api, "patch", lambda obj, body, *more: patch(obj, altered(obj["kind"], body), *more))

    def pods(self) -> list[Obj]:
        """The case's pods, oldest first."""
        found = [pod for each in self.trial.scheduler().workloads for pod in each.pods]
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

        eventually(no_faults("the forgery shows", self.cache, unseen))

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
    """A sabotage that alters every object of these kinds."""
    return lambda alter: Sabotage(what, lambda scene: scene.on_write(lambda kind, obj: kind in kinds and alter(obj)))


def altering_pods(what: str) -> Callable[[Callable[[Obj], object]], Sabotage]:
    """A sabotage that alters every pod, and the pod template of every workload."""

    def make(alter: Callable[[Obj], object]) -> Sabotage:
        def each(kind: str, obj: Obj) -> None:
            template = obj if kind == POD.name else objects.dig(obj, "spec", "template")
            if objects.dig(template, "spec", "containers"):
                alter(template)

        return Sabotage(what, lambda scene: scene.on_write(each))

    return make
