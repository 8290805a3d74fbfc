"""The fixture `agents_as_given`: real agents with the user's own configurations, on one node of each kind."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gpu_conformance.adapter.agents import AgentsCase
from gpu_conformance.components.gpu_operator.device_plugin import mig_manager, promise, rollout
from gpu_conformance.components.gpu_operator.device_plugin.nodes import AgentNodes
from gpu_conformance.components.gpu_operator.device_plugin.status import NodeStatus
from gpu_conformance.components.gpu_operator.policy import policy_of
from gpu_conformance.devices import mig
from gpu_conformance.devices.whole import MIG_CONFIG_LABEL
from gpu_conformance.errors import BadInput, CannotRun, NotShown
from gpu_conformance.fakenode import layouts
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.waits import eventually, step
from gpu_conformance.model.operations import AllowRestarts
from gpu_conformance.model.violations import Violated, Violation
from gpu_conformance.sources.published import Release
from gpu_conformance.yaml_file import parse_mapping

MOST_CONFIGURATIONS = 40


@dataclass(frozen=True)
class _Trial:
    node: str
    hardware: Hardware
    label: str | None  # None leaves the choice to the default
    mig_config: str = ""


class GivenAgents:
    def __init__(self, case: AgentsCase, version: str) -> None:
        self._cluster, self._provider, self._nodes = case.cluster, case.provider, AgentNodes(case.cluster)
        self._config = objects.dig(case.provider.given_values, "devicePlugin", "config", default={})
        self._files: Obj = objects.dig(self._config, "data", default={})
        if (name := objects.text(self._config, "name")) and not self._files:
            remedy = "add the file with that ConfigMap to components.gpu-operator.values_files"
            raise NotShown(f"devicePlugin.config names the ConfigMap {name}, and no file has its data; {remedy}")
        if len(self._files) > MOST_CONFIGURATIONS:
            raise NotShown(f"devicePlugin.config has {len(self._files)} entries; the limit is {MOST_CONFIGURATIONS}")
        self.nodes = self._nodes.of_each_kind()
        self._original = {name: self._nodes.hardware(name) for name in self.nodes}
        with case.cluster.performing(AllowRestarts("an agent exits if its configuration is wrong")):
            rollout.apply(case.provider, rollout.values_for(case.provider, version, {}), self.nodes)

    def follow(self, changed: Mapping[str, Hardware]) -> None:
        raise CannotRun("with the user's configurations, a check cannot change the cards")

    def move_to(self, release: Release) -> None:
        raise CannotRun("with the user's configurations, a check cannot change the release")

    def restore(self) -> None:
        for name, hardware in self._original.items():
            self._nodes.change(name, hardware=hardware, configuration=dict(hardware.labels).get(rollout.CONFIG_LABEL))

    def expect_promises_kept(self) -> None:
        """Tries each node as the settings describe it, and then each configuration that no node has selected."""
        errors, not_shown = [], []
        trials = [*map(self._as_labelled, self.nodes)]
        for trial in [*trials, *self._of_other_configurations(trials)]:
            try:
                with step(f"try {self._title(trial)}"):
                    errors += [f"{self._title(trial)}: {error}" for error in self._errors(trial)]
            except NotShown as reason:
                not_shown.append(f"{self._title(trial)}: {reason}")
        if errors:
            lines = [f"The device plugin does not work as configured{self._provider.with_values}.", *errors]
            raise Violated(Violation("keeps_promise", tuple(self.nodes), "\n".join([*lines, *not_shown])))
        if not_shown:
            raise NotShown("; ".join(not_shown))

    def _as_labelled(self, node: str) -> _Trial:
        hardware = self._original[node]
        labels, manager = (
            dict(hardware.labels),
            objects.dig(self._provider.given_values, "migManager", "config", default={}),
        )
        mig_config = labels.get(MIG_CONFIG_LABEL) or objects.text(manager, "default") or mig_manager.DISABLED
        divided = mig_manager.configured(hardware, mig_config, manager)
        return _Trial(node, divided, labels.get(rollout.CONFIG_LABEL), mig_config if divided != hardware else "")

    def _of_other_configurations(self, done: list[_Trial]) -> Iterator[_Trial]:
        """A configuration that is about MIG also gets cards with the instances that it names."""
        node, selected = self.nodes[0], set(map(self._key, done))
        divided = {self._key(trial) for trial in done if trial.mig_config}
        for key in map(str, self._files):
            if key not in selected:
                yield _Trial(node, self._original[node], key)
            config = self._document(key)
            named = [name for name in mig.PROFILES if mig.resource(name) in promise.shared_resources(config)]
            if key not in divided and (named or promise.strategy_in(config) == "mixed"):
                model = max(mig.GEOMETRIES, key=lambda model: len(mig.GEOMETRIES[model].keys() & named))
                profiles = [name for name in named if name in mig.GEOMETRIES[model]] or [mig.USUAL]
                hardware = layouts.partitioned(self._original[node], [[name] for name in profiles], model)
                yield _Trial(node, hardware, key, ", ".join(profiles))

    def _errors(self, trial: _Trial) -> list[str]:
        config, status = self._document(self._key(trial)), NodeStatus(self._cluster, trial.node)
        if promise.uses_mps(config):
            raise NotShown("MPS needs NVIDIA's control daemon, which needs a real GPU")
        self._nodes.change(trial.node, hardware=trial.hardware, configuration=trial.label)
        rollout.restart(self._cluster, trial.node)
        with contextlib.suppress(Violated):
            eventually(status.has_started, self._cluster.limits.timer)
        if not (seen := status.has_started.look()).holds:
            return [seen.state]
        strategy = objects.text(policy_of(self._cluster.cache), "spec", "mig", "strategy") or "none"
        promised, loaded = promise.promise_of(config, strategy, trial.hardware), status.loaded_config
        errors = [f"the plugin ignores the key {key}" for key in promise.ignored_keys(config, loaded) if loaded]
        errors += promised.mistakes
        # The plugin has registered, so the node is only seconds behind.
        if not errors:
            with contextlib.suppress(Violated):
                eventually(status.keeps(promised), self._cluster.limits.known_defect)
            errors = promised.differences(self._nodes.node(trial.node))
        if not errors:
            return []
        shown = {"migStrategy": promise.strategy_in(loaded), "sharing": loaded.get("sharing")}
        words = [*(f'"{warning}"' for warning in status.warnings), f"it runs with {json.dumps(shown)}"]
        return [f"{'; '.join(errors)} (the plugin says: {'; '.join(words)})"]

    def _key(self, trial: _Trial) -> str:
        return trial.label or objects.text(self._config, "default")

    def _document(self, key: str) -> Obj:
        with contextlib.suppress(BadInput):  # the plugin refuses it too, and its words count
            return parse_mapping(objects.text(self._files, key), key)
        return {}

    def _title(self, trial: _Trial) -> str:
        configuration = f"the configuration {key}" if (key := self._key(trial)) else "no configuration"
        return f"{configuration} on {trial.node}" + (f", with MIG {trial.mig_config}" if trial.mig_config else "")
