"""What the real agents on a node have done so far, according to their pods and logs."""

import contextlib
import json
import re
from dataclasses import dataclass

from gpu_conformance.components.gpu_operator.agent import DEVICE_PLUGIN, FEATURE_DISCOVERY
from gpu_conformance.components.gpu_operator.device_plugin import rollout
from gpu_conformance.components.gpu_operator.device_plugin.promise import Promise
from gpu_conformance.errors import NotShown
from gpu_conformance.kube import crashes, describe, objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import NODE, Obj
from gpu_conformance.kube.waits import Condition, Seen, no_errors

_PROGRAMS = {DEVICE_PLUGIN: "nvidia-device-plugin", FEATURE_DISCOVERY: "gpu-feature-discovery"}
_MANAGER = "config-manager"
_STARTED = {DEVICE_PLUGIN: "Registered device plugin|No devices found", FEATURE_DISCOVERY: "Sleep(ing| interval)"}
"""The agents have no readiness probe, and the node may still show the work of their predecessors."""


@dataclass(frozen=True)
class NodeStatus:
    cluster: Cluster
    name: str

    def log(self, part: str = DEVICE_PLUGIN, container: str = "") -> str:
        pod = rollout.pods_on(self.cluster, self.name).get(part)
        with contextlib.suppress(ApiError):  # the container or the kubelet is just starting
            return self.cluster.api.log(pod, container or _PROGRAMS[part]) if pod else ""
        return ""

    @property
    def first_configuration(self) -> str:
        """The configuration that config-manager chose before the plugin started."""
        return "".join(re.findall(r"Updating to config: (\S+)", self.log(container=f"{_MANAGER}-init")))

    @property
    def registrations(self) -> int:
        return self.log().count("Registered device plugin")

    @property
    def loaded_config(self) -> Obj:
        """The configuration that the plugin says that it runs with."""
        *earlier, last = self.log().split("Running with config:")
        return dict(json.JSONDecoder().raw_decode(last.lstrip())[0]) if earlier else {}

    @property
    def warnings(self) -> list[str]:
        return [*dict.fromkeys(re.findall(r"^[WE]\d{4} [^\]]*\] (.*)", self.log(), re.M))]

    @property
    def has_started(self) -> Condition:
        def look() -> Seen:
            pods = rollout.pods_on(self.cluster, self.name)
            for part in filter(pods.get, rollout.PARTS):
                if error := self._error(pods[part]):
                    return Seen(False, f"{objects.title(pods[part])} crashes: {error}", final=True)
            waiting = [part for part in rollout.PARTS if not self._has_started(part, pods.get(part))]
            lines = [describe.pod_line(pods[part]) if part in pods else f"it has no {part} pod" for part in waiting]
            return Seen(not waiting, "\n".join(lines))

        expectation = f"the device plugin and feature discovery start on {self.name}"
        return Condition(expectation, self.cluster.cache, look, polls=True).named("has_started", self.name)

    def keeps(self, promise: Promise) -> Condition:
        def errors() -> list[str]:
            return promise.differences(self.cluster.cache.get(NODE, self.name) or {})

        expectation = f"{self.name} advertises what its configuration promises"
        return no_errors(expectation, self.cluster.cache, errors).named("keeps_promise", self.name)

    def _has_started(self, part: str, pod: Obj | None) -> bool:
        """An agent may start with the default configuration, and get a signal to load that of its node."""
        if not pod or not objects.is_true(pod, "Ready") or (signals := self._signals(part, pod)) is None:
            return False
        *earlier, latest = self.log(part).split("Received SIGHUP")
        has_restarted = any(status.get("restartCount") for status in describe.container_statuses(pod))
        return (len(earlier) >= signals or has_restarted) and bool(re.search(_STARTED[part], latest))

    def _signals(self, part: str, pod: Obj) -> int | None:
        """Counts the signals that config-manager has sent. Returns None until it has acted on the node's label."""
        label = objects.labels(self.cluster.cache.get(NODE, self.name) or {}).get(rollout.CONFIG_LABEL)
        if not label or _MANAGER not in [container["name"] for container in pod["spec"]["containers"]]:
            return 0
        log = self.log(part, _MANAGER)
        has_acted = re.search(rf"detected: \S+={re.escape(label)}\n.*Waiting for change", log, re.S)
        return log.count("Successfully sent signal") if has_acted else None

    def _error(self, pod: Obj) -> str:
        error = crashes.reason(self.cluster.api, pod) if describe.has_crashed(pod) else ""
        if missing := re.search(r"undefined symbol: (nvml\w+)", error):
            raise NotShown(f"this release of the agents calls {missing[1]}, which the fake NVML library lacks")
        return error
