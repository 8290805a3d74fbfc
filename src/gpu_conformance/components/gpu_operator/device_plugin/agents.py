"""The fixture `agents`: real agents on one node, with the suite's configurations."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gpu_conformance.adapter.agents import AgentsCase
from gpu_conformance.components.gpu_operator.agent import DEVICE_PLUGIN
from gpu_conformance.components.gpu_operator.device_plugin import rollout
from gpu_conformance.components.gpu_operator.device_plugin.nodes import AgentNodes
from gpu_conformance.components.gpu_operator.device_plugin.promise import Promise, promise_of
from gpu_conformance.components.gpu_operator.device_plugin.status import NodeStatus
from gpu_conformance.components.gpu_operator.policy import policy_of
from gpu_conformance.devices.selectable import RENAMED, TIME_SLICED
from gpu_conformance.errors import CannotRun
from gpu_conformance.fakenode import layouts
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import CONFIG_MAP, Obj
from gpu_conformance.kube.waits import Condition, Seen, eventually
from gpu_conformance.model.operations import Restart, Upgrade
from gpu_conformance.model.violations import as_facts, unmet
from gpu_conformance.sources.published import Release
from gpu_conformance.yaml_file import parse_mapping

_CONFIG_MAP, _WHOLE = "conformance-configurations", "whole"
_UPGRADES = "gpu-conformance.io/upgrades"
_CONFIG = {"create": False, "name": _CONFIG_MAP, "default": _WHOLE}


class SuiteAgents:
    def __init__(self, case: AgentsCase, version: str) -> None:
        self._case, self._cluster, self._version = case, case.cluster, version
        self._nodes = AgentNodes(case.cluster)
        self.nodes = self._nodes.of_each_kind()[:1]
        (self.node,) = self.nodes
        self._status = NodeStatus(case.cluster, self.node)
        self._needs_restart = self._has_restarted = False
        # It keeps the annotation of an earlier case, because removing that would replace the operator again.
        self._upgrades = max(objects.annotations(pod).get(_UPGRADES, "") for pod in rollout.operator_pods(case.cluster))
        with self._restarting():
            self._select(_WHOLE)
            if self._roll_out(self._strategy) or not (self._status.has_started and self._status.keeps(self._promise)):
                rollout.restart(self._cluster, self.node)
        eventually(self._status.keeps(self._promise))

    def follow(self, changed: Mapping[str, Hardware]) -> None:
        self._set_up(changed[self.node])

    def _set_up(self, after: Hardware) -> None:
        is_sliced = after.layout in (TIME_SLICED.layout, RENAMED.layout)
        if after.layout and not is_sliced and after.layout not in layouts.STRATEGIES:
            raise CannotRun(f"the real agents do not run with {after.layout}")
        with self._restarting():
            self._select(f"{after.layout}-{after.replicas}" if is_sliced and after.replicas > 1 else _WHOLE)
            self._roll_out(layouts.STRATEGIES.get(after.layout, self._strategy))
            rollout.restart(self._cluster, self.node)
        eventually(self._status.keeps(self._promise))
        self._needs_restart = False

    def restore(self) -> None:
        """The plugin never takes a failed card back, and a pool's own clean-up knows nothing of Xids."""
        if self._needs_restart:
            hardware = self._nodes.hardware(self.node)
            self._nodes.change(self.node, hardware=replace(hardware, xids=()))
            self._set_up(hardware)

    def select(self, configuration: str) -> None:
        """Changes only the node's label, such as to `time-sliced-4`, and waits for the node to follow."""
        self._needs_restart = True
        self._select(configuration)
        eventually(self._status.keeps(self._promise))

    def report_xid(self, card: int, xid: int) -> None:
        self._needs_restart, hardware = True, self._nodes.hardware(self.node)
        self._nodes.change(self.node, hardware=replace(hardware, xids=(*hardware.xids, (card, xid))))

    def devices_of(self, card: int) -> set[str]:
        """Returns the names by which a container sees the card, or its MIG instances."""
        own = self._nodes.hardware(self.node).cards[card]
        return {*map(own.instance_uuid, range(len(own.instances)))} or {own.uuid}

    def expect_named_once(self, given: list[str]) -> None:
        if len(set(given)) < len(given):
            raise unmet("names_each_card_once", self.node, "a container is given each card once", f"it has {given}")

    def expect_started_with(self, configuration: str) -> None:
        if (first := self._status.first_configuration) != configuration:
            expected = f"the device plugin starts with the configuration {configuration}"
            raise unmet("starts_as_labelled", self.node, expected, f"it starts with {first}", first=first)

    def offers(self, count: int, *, or_fewer: bool = False) -> Condition:
        resources = self._promise.resources

        def look() -> Seen:
            offered = sum(objects.allocatable(self._nodes.node(self.node), name) for name in resources)
            facts = as_facts({"withdrawn": sum(resources.values()) - offered, "after_restart": self._has_restarted})
            return Seen(offered == count or (or_fewer and offered < count), f"it offers {offered}", facts=facts)

        expectation = (
            f"{self.node} offers {'at most ' if or_fewer else ''}{count} of its {sum(resources.values())} devices"
        )
        return Condition(expectation, self._cluster.cache, look).named("offers", self.node)

    def restart_plugin(self) -> None:
        self._has_restarted, plugin = True, rollout.pods_on(self._cluster, self.node)[DEVICE_PLUGIN]
        with self._restarting():
            rollout.delete(self._cluster, [plugin])

    def restart_kubelet(self) -> None:
        self._has_restarted, before = True, self._status.registrations
        with self._cluster.performing(Restart(f"the kubelet of {self.node}")):
            self._case.restart_kubelet(self.node)
            again = self._cluster.condition("the plugin registers again", lambda: self._status.registrations > before)
            eventually(again.named("registers_again", self.node), self._cluster.limits.timer)

    def upgrade_operator(self) -> None:
        """Runs a Helm upgrade that replaces the operator's pod, and has it replace the agents' pods."""
        self._upgrades += "+"
        self._upgrade()

    def move_to(self, release: Release) -> None:
        self._version = release.version
        self._upgrade()

    def _upgrade(self) -> None:
        with self._cluster.performing(Upgrade(rollout.NAMESPACE, self._version, {})):
            self._roll_out(self._strategy)
            eventually(self._status.has_started, self._cluster.limits.install)
            eventually(self._status.keeps(self._promise))

    @property
    def _strategy(self) -> str:
        """Whole cards and time slices work under both, so the strategy stays until a layout needs the other."""
        strategy = objects.text(policy_of(self._cluster.cache), "spec", "mig", "strategy")
        return strategy if strategy in layouts.STRATEGIES.values() else "single"

    @property
    def _promise(self) -> Promise:
        configurations = self._cluster.api.get(CONFIG_MAP, _CONFIG_MAP, rollout.NAMESPACE)
        text = objects.text(configurations, "data", objects.labels(self._nodes.node(self.node))[rollout.CONFIG_LABEL])
        return promise_of(parse_mapping(text, _CONFIG_MAP), self._strategy, self._nodes.hardware(self.node))

    def _select(self, configuration: str) -> None:
        self._nodes.change(self.node, configuration=configuration)

    def _roll_out(self, strategy: str) -> bool:
        values: Obj = {"devicePlugin": {"config": _CONFIG}, "mig": {"strategy": strategy}}
        values |= {"operator": {"annotations": {_UPGRADES: self._upgrades}}} if self._upgrades else {}
        provider = self._case.provider
        return rollout.apply(provider, rollout.values_for(provider, self._version, values), self.nodes)

    @contextlib.contextmanager
    def _restarting(self) -> Iterator[None]:
        """A container may restart meanwhile: config-manager can signal an agent that has no handler yet."""
        with self._cluster.performing(Restart(f"the agents of {self.node}")):
            yield
            eventually(self._status.has_started, self._cluster.limits.timer)
