"""The fixture `operator`. Whatever a check changes through it is restored when the case ends."""

import contextlib
import functools
import time
from collections.abc import Callable, Collection
from dataclasses import replace

from gpu_conformance.adapter.chart import CaseControl
from gpu_conformance.adapter.component import Component
from gpu_conformance.components.gpu_operator import agent
from gpu_conformance.components.gpu_operator.policy import DRIVER_OBJECT, NEW_DRIVER, OPERANDS, policy_of, policy_text
from gpu_conformance.errors import Blocked, NotEnabled
from gpu_conformance.fakenode.inventory import HARDWARE, hardware_of
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import DAEMON_SET, Obj
from gpu_conformance.kube.waits import Condition, Seen, eventually, no_errors
from gpu_conformance.model.operations import AllowRestarts, DeletePod, Patch
from gpu_conformance.model.violations import Problem, Violated, merged_facts

_UPGRADE_STATE = "nvidia.com/gpu-driver-upgrade-state"


class Operator:
    DRIVER, DEVICE_PLUGIN, VALIDATOR = agent.DRIVER, agent.DEVICE_PLUGIN, agent.VALIDATOR
    FEATURE_DISCOVERY, NEW_DRIVER = agent.FEATURE_DISCOVERY, NEW_DRIVER
    SWITCHES = tuple((part, section) for part, (section, _) in OPERANDS.items() if part != agent.VALIDATOR)
    """The operands that can be turned off, each with its section of the ClusterPolicy."""
    REQUEUE_WINDOWS = 16
    """The operator reconciles every 5 s while the ClusterPolicy is not ready."""
    REST_WINDOWS = 6

    def __init__(self, case: CaseControl, component: Component) -> None:
        self._case, self._component, self._cluster = case, component, case.cluster
        self._api, self._cache = case.cluster.api, case.cluster.cache
        self._is_settled = component.is_settled(case.cluster)
        with contextlib.suppress(Violated):  # an earlier case may have changed a node a moment ago
            eventually(self._is_settled, self._cache.limits.timer)
        if not (policy := policy_of(self._cache)) or not self._is_settled:
            raise Blocked(
                f"{component.name} has not settled: {'; '.join(self._is_settled.look().state.splitlines()[:2])}"
            )
        self._policy: Obj = policy
        self._original_templates, self._original_drivers = self._templates(), self._driver_generations()
        with case.cluster.performing(AllowRestarts("operands crash until the step before them is done")):
            case.afterwards(self._restore)

    def expect(self, condition: Condition) -> None:
        """Waits like `eventually`, but long enough for operands to roll out."""
        eventually(condition, self._cache.limits.install)

    def come_to_rest(self) -> None:
        """Waits until the ClusterPolicy has stayed ready for a while.

        A single `ready` can be stale, while the operator is still reconciling an earlier case's change.
        """
        is_ready, since = self.says_ready & self.is_rolled_out, time.monotonic()
        seconds = self._cache.limits.hold * self.REST_WINDOWS

        def look() -> Seen:
            nonlocal since
            if not (seen := is_ready.look()).holds:
                since = time.monotonic()
            return Seen(time.monotonic() - since >= seconds, seen.state)

        self.expect(Condition(f"the ClusterPolicy has said ready for {seconds:g} s", self._cache, look))

    def set(self, spec: Obj) -> None:
        for section in [name for name, _ in OPERANDS.values() if name in spec]:
            if not objects.dig(self._policy, "spec", section, "enabled", default=True):
                raise NotEnabled(f"gpu-operator's {section} is off; set {section}.enabled: true")
        self._patch(self._policy, {"spec": spec})

    def add_new_driver(self, selector: dict[str, str], *, rest: dict[str, str]) -> None:
        """Adds a second NVIDIADriver.

        Before v26.7.0 no two of them may select the same node, so the first is narrowed to `rest`.
        """
        (first,) = self._api.items(DRIVER_OBJECT)
        if not first["spec"].pop("default", False):
            self._patch(first, {"spec": {"nodeSelector": rest}})
            self._case.afterwards(functools.partial(self._api.patch, first, {"spec": {"nodeSelector": None}}))
        second = DRIVER_OBJECT.new("new", spec=first["spec"] | {"version": NEW_DRIVER, "nodeSelector": selector})
        self._case.afterwards(functools.partial(self._api.delete, self._api.create(second)))

    def delete_pod(self, part: str, node: str) -> None:
        for pod in [pod for pod in self._pods(part) if objects.node_of(pod) == node]:
            with self._cluster.performing(DeletePod(objects.name(pod))):
                replace_pods(self._cluster, self._component, [pod])

    def drop_os_labels(self) -> None:
        """Removes the OS labels from every GPU node, because the operator reads them from whichever comes first."""
        cluster = self._cluster
        for node in cluster.gpu_nodes():
            hardware = hardware_of(node)
            assert hardware, "the check needs fake nodes"
            without = replace(hardware, has_os_labels=False)
            self._patch(node, {"metadata": {"annotations": {HARDWARE: without.to_json()}}})
            original = {"metadata": {"annotations": {HARDWARE: hardware.to_json()}}}
            self._case.afterwards(functools.partial(self._api.patch, node, original))

        def labelled() -> list[str]:
            nodes = cluster.gpu_nodes()
            return [objects.title(node) for node in nodes if any("os_release" in key for key in objects.labels(node))]

        eventually(no_errors("the OS labels are gone", self._cache, labelled))
        self.set({"migManager": {"imagePullPolicy": "Never"}})  # has no effect but to trigger a reconciliation

    def runs(self, part: str, on: Collection[str]) -> Condition:
        def holds() -> bool:
            pods = self._pods(part)
            are_ready = all(objects.is_true(pod, "Ready") for pod in pods)
            return are_ready and sorted(map(objects.node_of, pods)) == sorted(on)

        return self._expect(f"{part} runs on {', '.join(on) or 'no node'}", holds, part)

    def runs_new_driver(self, on: Collection[str]) -> Condition:
        def holds() -> bool:
            new = [pod for pod in self._pods(agent.DRIVER) if _is_new(pod) and objects.is_true(pod, "Ready")]
            return sorted(map(objects.node_of, new)) == sorted(on)

        return self._expect(f"the new driver runs on {', '.join(on)}", holds)

    def all_request(self, resource: str, amount: str) -> Condition:
        """Holds if every container of every operand, init containers included, requests this amount."""

        def errors(pod: Obj) -> list[str]:
            found: list[str] = []
            for container in objects.containers(pod):
                name, given = container["name"], objects.dig(container, "resources", "requests", resource) or "none"
                if given != amount:
                    found.append(Problem(f"container {name} requests {given}", container=name, requests=given))
            return found

        return self._every_operand(f"requests {amount} of {resource} in each container", errors).named("all_request")

    def all_tolerate(self, key: str) -> Condition:
        def errors(pod: Obj) -> list[str]:
            tolerated = [toleration.get("key") for toleration in pod["spec"].get("tolerations", ())]
            return [] if key in tolerated else ["it does not"]

        return self._every_operand(f"tolerates {key}", errors).named("all_tolerate")

    def _every_operand(self, what: str, errors: Callable[[Obj], list[str]]) -> Condition:
        def all_errors() -> list[str]:
            pods = {part: self._pods(part) for part in OPERANDS}
            found: list[str] = [
                Problem(f"{part}: {error}", **merged_facts([error]))
                for part, own in pods.items()
                for pod in own
                for error in errors(pod)
            ]
            return [*dict.fromkeys(found), *(f"{part} has no pod" for part, own in pods.items() if not own)]

        return no_errors(f"every operand {what}", self._cache, all_errors)

    @property
    def offers_new_driver(self) -> Condition:
        what = "the driver's DaemonSet has the new version"
        return self._expect(what, lambda: _is_new(self._templates().get(agent.DRIVER, {})))

    @property
    def is_rolled_out(self) -> Condition:
        def errors() -> list[str]:
            return [error for daemon_set in self._daemon_sets() if (error := describe.rollout_error(daemon_set))]

        return no_errors("every operand's pods are ready", self._cache, errors)

    @property
    def says_ready(self) -> Condition:
        def holds() -> bool:
            return bool(objects.dig(policy_of(self._cache), "status", "state") == "ready")

        return self._expect("the ClusterPolicy says ready", holds).named("says_ready")

    @property
    def has_error(self) -> Condition:
        has_one = self._expect("it has Error=True", lambda: objects.is_true(policy_of(self._cache), "Error"))
        return has_one.named("has_error")

    @property
    def has_started_an_upgrade(self) -> Condition:
        def look() -> Seen:
            states = {objects.labels(node).get(_UPGRADE_STATE) for node in self._pool_nodes()}
            panics = self._case.new_panics()
            started = bool(states - {None, "upgrade-done", "upgrade-required"})
            panic = "".join(panics[:1])
            state = f"the nodes' upgrade states are {states}\n{panic}"
            return Seen(started and not panic, state, bool(panic), facts={"log": panic})

        has_started = Condition("the upgrade of a node has started", self._cache, look, polls=True)
        return has_started.named("has_started_an_upgrade")

    @property
    def has_finished_the_upgrade(self) -> Condition:
        def errors() -> list[str]:
            found = []
            for node in self._pool_nodes():
                if (state := objects.labels(node).get(_UPGRADE_STATE)) != "upgrade-done":
                    found.append(f"{objects.title(node)} has the upgrade state {state}")
                elif objects.dig(node, "spec", "unschedulable"):
                    found.append(f"{objects.title(node)} is still cordoned")
            return found

        has_finished = no_errors("the upgrade of every node has finished", self._cache, errors)
        return has_finished.named("has_finished_the_upgrade")

    def _expect(self, what: str, holds: Callable[[], bool], part: str = agent.DRIVER) -> Condition:
        def look() -> Seen:
            images = {describe.pod_line(pod): pod["spec"]["containers"][0]["image"] for pod in self._pods(part)}
            lines = [policy_text(policy_of(self._cache)), *(f"{pod}, with {image}" for pod, image in images.items())]
            return Seen(holds(), "\n".join(lines), facts={"image": " ".join(images.values())})

        return Condition(what, self._cache, look)

    def _patch(self, obj: Obj, change: Obj) -> None:
        with self._cluster.performing(Patch(objects.title(obj), change)):
            self._api.patch(obj, change)

    def _pods(self, part: str) -> list[Obj]:
        return [pod for pod in self._component.pods(self._cache) if agent.part_of(pod) == part]

    def _pool_nodes(self) -> list[Obj]:
        return self._cluster.gpu_nodes(self._component.pool)

    def _daemon_sets(self) -> list[Obj]:
        return self._cache.items(DAEMON_SET, self._component.namespace)

    def _templates(self) -> dict[str, Obj]:
        return {objects.name(daemon_set): daemon_set["spec"]["template"] for daemon_set in self._daemon_sets()}

    def _driver_generations(self) -> list[int]:
        return [obj["metadata"]["generation"] for obj in self._daemon_sets() if objects.name(obj) == agent.DRIVER]

    @property
    def _has_original_templates(self) -> Condition:
        """The operator changes one DaemonSet after another, and meanwhile its status may still say `ready`."""

        def errors() -> list[str]:
            now = self._templates()
            return [f"{name} differs" for name, first in self._original_templates.items() if now.get(name) != first]

        return no_errors("the operands' DaemonSets are as the case found them", self._cache, errors)

    def _restore(self) -> None:
        now = self._api.patch(self._policy, {})
        if now and now["spec"] != self._policy["spec"]:
            had_new_driver = now["spec"]["driver"] != self._policy["spec"]["driver"]
            if had_new_driver:
                with contextlib.suppress(Violated):  # or a reconciliation could add it after the next wait
                    eventually(self.offers_new_driver)
            self._api.patch(self._policy, {"spec": _difference(now["spec"], self._policy["spec"])})
            self.expect(self._has_original_templates)
            is_automatic = objects.dig(self._policy, "spec", "driver", "upgradePolicy", "autoUpgrade")
            if is_automatic and self._driver_generations() != self._original_drivers:
                self._cancel_automatic_upgrade()
            elif had_new_driver:
                self._reset_drivers()
        restarted = [pod for pod in self._pods(agent.VALIDATOR) if describe.restarts(pod)]
        replace_pods(self._cluster, self._component, restarted)
        self.expect(self.is_rolled_out & self._is_settled)
        self._case.new_panics()

    def _cancel_automatic_upgrade(self) -> None:
        """Any change of the driver's DaemonSet starts one, and it would go on cordoning nodes during later cases."""

        def labelled() -> list[str]:
            return [objects.title(node) for node in self._pool_nodes() if _UPGRADE_STATE in objects.labels(node)]

        self._api.patch(self._policy, {"spec": {"driver": {"upgradePolicy": {"autoUpgrade": False}}}})
        self.expect(no_errors("the operator has removed the nodes' upgrade states", self._cache, labelled))
        self._reset_drivers()
        self.expect(self.is_rolled_out & self._is_settled)
        self._api.patch(self._policy, {"spec": {"driver": {"upgradePolicy": {"autoUpgrade": True}}}})

    def _reset_drivers(self) -> None:
        for node in self._pool_nodes():  # an upgrade that was cut short leaves its node cordoned
            self._api.patch(node, {"spec": {"unschedulable": None}})
        replace_pods(self._cluster, self._component, self._pods(agent.DRIVER))


def replace_pods(cluster: Cluster, component: Component, pods: list[Obj]) -> None:
    for pod in pods:
        cluster.api.delete(pod, grace_seconds=1)

    def left() -> list[str]:
        present = set(map(objects.uid, component.pods(cluster.cache)))
        return [objects.title(pod) for pod in pods if objects.uid(pod) in present]

    eventually(no_errors("the old pods have gone", cluster.cache, left), cluster.limits.install)


def _is_new(pod: Obj) -> bool:
    containers = objects.dig(pod, "spec", "containers", default=())
    return any(f":{NEW_DRIVER}-" in container["image"] for container in containers)


def _difference(now: Obj, wanted: Obj) -> Obj:
    """Returns the merge patch that turns `now` into `wanted`."""
    nested = {
        key: _difference(now[key], value)
        for key, value in wanted.items()
        if isinstance(value, dict) and isinstance(now.get(key), dict)
    }
    return dict.fromkeys(now) | wanted | nested
