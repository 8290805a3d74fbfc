"""The pool and the schedulers of one case."""

from collections.abc import Collection
from dataclasses import replace

from gpu_conformance.adapter.scheduling import Sharing
from gpu_conformance.checks import Check
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.errors import CannotRun, NotShown
from gpu_conformance.harness import needs
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.model.features import WITH_STOCK_SCHEDULER, Ability, Feature
from gpu_conformance.settings import STOCK
from gpu_conformance.traffic.pool import Pool
from gpu_conformance.traffic.scheduler import Scheduler


class Schedulers:
    def __init__(
        self, environment: Environment, check: Check, name: str, cluster: Cluster, devices: Scheme | None
    ) -> None:
        self.check, self._environment, self._name, self._cluster = check, environment, name, cluster
        self._adapter = environment.installations[name].component
        self.made: dict[str, Scheduler] = {}
        self.asks_by_memory = False
        self.controllers: Collection[str] = ()
        # Real nodes cannot be given another scheme, so the case gets those that have it.
        as_found = not cluster.can(Ability.FAKE_NODES) and bool(devices or check.runs_on_all_device_schemes(name))
        self.scheme = None if as_found else devices  # what the case's fake nodes are switched to
        visible = cluster if check.submits else replace(cluster, usable=None)
        self.pool = Pool(visible, self._adapter, self._trigger_requeue, (devices or WHOLE) if as_found else None)
        self.pool.go_alone = environment.go_alone

    def get(self, name: str | None = None) -> Scheduler:
        name = name or (STOCK if self._adapter.features & WITH_STOCK_SCHEDULER else self._name)
        if name not in self.made:
            self.require_nodes()
            if not self.made and self.scheme:
                self.pool.fake.use_scheme(self.pool.nodes, self.scheme)
            elif not self.made and Feature.SHARING in self.check.features and isinstance(self._adapter, Sharing):
                self.pool.fake.use_scheme(self.pool.nodes, self._adapter.sharing)
            if Feature.SHARING in self.check.features or not self.check.is_built_in:
                self.prepare_sharing()
            scheduler = self.made[name] = self._environment.installations[name].scheduler(self.pool, self._cluster)
            scheduler.submitter.asks_by_memory, scheduler.submitter.controllers = self.asks_by_memory, self.controllers
            scheduler.submitter.has_namesake = True
        return self.made[name]

    def prepare_sharing(self) -> None:
        adapter = self._adapter
        if isinstance(adapter, Sharing) and adapter.has(Feature.SHARING) and self._cluster.can(Ability.OWN_CLUSTER):
            adapter.before_sharing(self._cluster)

    def require_nodes(self) -> None:
        if self.pool.nodes:
            return
        needs.require_provided_gpus(self._environment, self._name, self._cluster)
        if self._cluster.can(Ability.FAKE_NODES):
            raise NotShown("no node of its pool advertises a GPU; run READY-002 for the reason")
        devices = self.pool.scheme.name
        raise CannotRun(f"no node that the run may use has the devices {devices}, all free for this scheduler")

    def _trigger_requeue(self) -> None:
        for scheduler in self.made.values():
            scheduler.component.trigger_requeue(scheduler.scope)
