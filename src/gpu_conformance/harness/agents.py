"""Gives a case real node agents, and keeps their failures out of another component's result."""

import contextlib
from collections.abc import Iterator, Mapping

from gpu_conformance.adapter.agents import Agents, AgentsCase, RealAgents
from gpu_conformance.checks import AGENTS_AS_GIVEN, Check
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.errors import Blocked
from gpu_conformance.fakenode.inventory import Hardware
from gpu_conformance.harness.needs import why_not_installed
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.model.violations import Violated


class CaseAgents:
    def __init__(self, environment: Environment, check: Check, name: str, cluster: Cluster) -> None:
        components = (environment.installations[other].component for other in check.with_components)
        adapter = next(component for component in components if isinstance(component, RealAgents))
        self._name, self._are_under_test = adapter.name, adapter.name == name
        provider, as_given = environment.installations[adapter.provider], check.agents == AGENTS_AS_GIVEN
        if provider.helm_failure:  # the nodes then have a device plugin of their own
            raise Blocked(why_not_installed(provider))
        with self._blamed():
            self.fixture: Agents = adapter.start(
                AgentsCase(cluster, provider, as_given, environment.target.restart_kubelet)
            )

    def follow(self, changed: Mapping[str, Hardware]) -> None:
        with self._blamed():
            self.fixture.follow(changed)

    @contextlib.contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Violated as failure:
            if self._are_under_test:
                raise
            raise Blocked(f"{self._name} does not work. {failure}") from None
