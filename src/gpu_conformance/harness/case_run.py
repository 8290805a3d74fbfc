"""One case from start to finish: what comes before the check's body, and the clean-up after it."""

import contextlib
import enum
from collections.abc import Callable
from dataclasses import replace

from gpu_conformance.adapter.chart import Operands
from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.adapter.registry import listed_defects
from gpu_conformance.adapter.scheduling import Sharing
from gpu_conformance.adapter.sites import Sites
from gpu_conformance.checks import BY_MEMORY, Check
from gpu_conformance.deployment.environment import Environment
from gpu_conformance.devices.scheme import Scheme
from gpu_conformance.devices.selectable import NAMED
from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.errors import BadInput, Blocked, CannotRun, HarnessError, NotShown
from gpu_conformance.harness import audit
from gpu_conformance.harness.controllers import CaseControllers
from gpu_conformance.harness.lifecycle import Lifecycle
from gpu_conformance.harness.needs import require_needs, require_support
from gpu_conformance.harness.recorder import Recorder
from gpu_conformance.harness.unstarted import Unstarted
from gpu_conformance.kube.waits import eventually
from gpu_conformance.model.features import Ability, Feature
from gpu_conformance.model.operations import CleanUp
from gpu_conformance.model.results import NodeResult
from gpu_conformance.model.site import Site
from gpu_conformance.model.violations import Violated, Violation
from gpu_conformance.settings import HardwareSettings
from gpu_conformance.stack import STOCK
from gpu_conformance.traffic.nodes.probes import ProbeCache, Probes
from gpu_conformance.traffic.nodes.waves import ProbeScope
from gpu_conformance.traffic.pool import Pool
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.site.applied import AppliedSite
from gpu_conformance.traffic.site.run import SiteRun


class Refill(enum.Enum):
    LEFT = "left to a later case"
    PASSED = "passed"
    FAILED = "failed"


class CaseRun(Lifecycle):
    """This is the fixture `component`: the component under test, and what a check may do to it."""

    def __init__(
        self, check: Check, name: str, environment: Environment, *, form: str = "", devices: Scheme | None = None
    ) -> None:
        __tracebackhide__ = True
        require_needs(check, name, environment)
        adapter = environment.installations[name].component
        if devices:
            require_support(check, name, environment, devices)
        environment.follow_cycle(name)
        cluster = environment.cluster_for(check, name)
        for each in environment.installations.values():
            if not isinstance(each.component, Operands):  # its probes use the case's own nodes
                each.cluster = cluster
        resource = devices.resource if devices and devices.layout == NAMED else ""
        self.recorder = Recorder(cluster, adapter, self._counted_on, resource)
        super().__init__(environment, name, replace(cluster, record=self.recorder.record))
        is_as_found = cluster.is_shared and bool(devices or check.runs_on_all_device_schemes(name))
        self.check, self._form, self._devices = check, form, None if is_as_found else devices
        self.measurements: dict[str, float] = {}
        """Figures for the report."""
        self.by_node: list[NodeResult] = []
        self.refill: Refill | None = None
        self.site: SiteRun | None = None
        self._schedulers: dict[str, Scheduler] = {}
        self.unstarted = Unstarted(cluster, lambda: self.namespaces)
        self.controllers = CaseControllers(environment, cluster, adapter)
        if not check.runs_if_install_fails:
            for needed in (name, *check.with_components):
                self.require_working(needed)
        for needed in sorted(check.controllers_of(name, form)):
            self.controllers.add(needed)
        seen = self.cluster if check.submits else replace(self.cluster, usable=None)
        self.pool: Pool = Pool(seen, adapter, self._trigger_requeue, (devices or WHOLE) if is_as_found else None)

    def scheduler(self, name: str | None = None) -> Scheduler:
        """Of the component under test, or of one in `with_components`. A job controller is tested on the stock one."""
        name = name or (STOCK if isinstance(self.adapter, JobController) else self.name)
        if name not in self._schedulers:
            self._require_nodes()
            if not self._schedulers and self._devices:
                self.pool.use_scheme(self._devices)
            elif not self._schedulers and Feature.SHARING in self.check.features and isinstance(self.adapter, Sharing):
                self.pool.use_scheme(self.adapter.sharing)
            self._schedulers[name] = self.environment.installations[name].scheduler(self.pool, self.cluster)
            self._schedulers[name].asks_by_memory = self._form == BY_MEMORY
            self._schedulers[name].controllers = self.controllers.installations.keys()
        return self._schedulers[name]

    def probes(self, settings: HardwareSettings) -> Probes:
        if (reach := self.environment.reach) and (info := self.environment.info):
            nodes, memory = [each.name for each in info.nodes], self.environment.probed
        else:  # a local cluster's hardware changes from case to case
            self._require_nodes()
            nodes, memory = self.pool.nodes, ProbeCache()
            reach = ProbeScope(dict.fromkeys(("test", "cuda", "dcgm", "nccl"), self.cluster.image))
        return Probes(self.cluster, nodes, settings, reach, memory, self.by_node.extend)

    @property
    def job_kind(self) -> str:
        if isinstance(self.adapter, JobController):
            return self.adapter.job_kind
        if self._form not in self.check.kinds:
            raise BadInput("the fixture job_kind is for checks that name `kinds`")
        return self._form

    @property
    def namespaces(self) -> list[str]:
        """Those of the case's work."""
        own = STOCK if isinstance(self.adapter, JobController) else self.name
        return self.site.namespaces if self.site else [self.cluster.namespace_prefix + own]

    def enter_site(self, site: Site, part: str = "") -> SiteRun:
        """Applies the user's objects, unless the case before has left them."""
        __tracebackhide__ = True
        self.require_provided_gpus()
        assert isinstance(self.adapter, Sites)
        if not self.environment.site:
            self.environment.site = AppliedSite(site, self.installation.cluster, self.adapter, self.pool.nodes)
            self.environment.site.apply()
        self.site = SiteRun(self.environment.site, self.cluster, self.pool, part)
        return self.site

    def operator(self) -> object:
        __tracebackhide__ = True
        if not isinstance(self.adapter, Operands):
            raise CannotRun(f"{self.name} has no operands")
        if self.installation.helm_failure:
            raise Blocked(f"the chart of {self.name} did not converge; READY-001 says why")
        return self.adapter.operator(self)

    def matching_known_defect(self, violation: Violation) -> str:
        """The known defect by which this violation is bound to stay: one seen on this very release, and no race."""
        own_form = self._devices.name if self._devices else self._form
        for each in [] if self.cluster.is_shared else [self.installation, *self.controllers.installations.values()]:
            name, version = each.component.name, each.info.version
            listed = listed_defects(
                self.check.id, name, version, own_form if name == self.name else f"{self.name}-{own_form}"
            )
            for defect in listed if each.is_as_tested and self.installation.is_as_tested else ():
                if not defect.race and version in defect.versions and defect.explains(violation):
                    return defect.id
        return ""

    def new_panics(self) -> list[str]:
        return audit.new_panics(self.installation)

    def audit(self) -> None:
        __tracebackhide__ = True
        audit.audit(replace(self.installation, cluster=self.cluster), self._schedulers.get(self.name), self.recorder)

    def clean_up(self, *, has_failed: bool = False, leave_refill: bool = False) -> None:
        """Leaves the component working and the pool as it was, and shows that by filling the pool once more."""
        __tracebackhide__ = True
        with self.cluster.performing(CleanUp()):
            try:
                self.undo(under=self._devices if self._schedulers else None)  # a leak would be one of those devices
                if self.site:
                    self.site.expect(self.site.is_idle)
                if self._schedulers.pop(self.name, None) and not self.installation.health_error:
                    if not leave_refill and not self.recorder.interference:
                        # A case that has failed needs no verdict from this, only to learn whether a restart is due.
                        self._refill(self.cluster.limits.react / (3 if has_failed and self._can_revive else 1))
                    self.refill = Refill.LEFT if leave_refill else Refill.PASSED
            except Violated:
                self.refill = Refill.FAILED
                self.pool.restore()
                self._revive()
                raise
            self.pool.restore()

    def pool_fills(self) -> bool:
        """Where it does not, the component is restarted."""
        try:
            self._refill(self.cluster.limits.react)
        except Violated:
            self._revive()
            return False
        return True

    def undo(self, under: Scheme | None = None) -> None:
        """Deletes the case's objects and reverts its changes. Where the cluster failed, it can be called again."""
        __tracebackhide__ = True
        with contextlib.ExitStack() as steps:
            for undo in self._afterwards:
                steps.callback(self._run_once, undo)
            self._afterwards = []
            steps.callback(self.pool.restore, under=under)
            for scheduler in self._schedulers.values():
                steps.callback(scheduler.clear)
            if self.site:
                steps.callback(self.site.clear)

    def _run_once(self, undo: Callable[[], object]) -> None:
        __tracebackhide__ = True
        try:
            undo()
        except HarnessError:
            self._afterwards.insert(0, undo)
            raise

    def require_installed(self) -> None:
        __tracebackhide__ = True
        if self.installation.helm_failure:
            raise Violated(Violation("install", (self.name,), self.installation.helm_failure))

    def require_working(self, name: str = "") -> None:
        __tracebackhide__ = True
        name = name or self.name
        installation = self.environment.installations[name]
        if installation.health_error and isinstance(installation.component, JobController):
            raise Violated(Violation("install", (name,), installation.health_error))
        if installation.helm_failure and installation.health_error:
            raise Blocked(f"the chart of {name} did not converge; READY-001 says why")
        try:
            if installation.health_error and self.check.submits:
                installation.probe(self.cluster.limits.react / 3)
            else:
                eventually(installation.component.is_up(self.cluster), self.cluster.limits.timer)
                return
            installation.health_error = ""
        except Violated as failure:
            installation.health_error = str(failure)
            if name != self.name:
                raise Blocked(f"{name} does not work") from None
            raise

    def require_provided_gpus(self) -> None:
        """Does not run the case where another component keeps GPUs from the nodes: that one is to blame."""
        __tracebackhide__ = True
        for name, other in self.environment.installations.items():
            provider = other.component
            is_upstream = (
                provider.pool == self.adapter.pool and other is not self.installation and not other.helm_failure
            )
            if is_upstream and isinstance(provider, Operands) and provider.withheld_gpus(self.cluster):
                with contextlib.suppress(Violated):
                    eventually(provider.is_settled(self.cluster))
                if withheld := provider.withheld_gpus(self.cluster):
                    raise Blocked(f"{name} withholds GPUs: {withheld[0]}; READY-001 says more")

    def _require_nodes(self) -> None:
        __tracebackhide__ = True
        if self.pool.nodes:
            return
        self.require_provided_gpus()
        if self.cluster.is_shared:
            devices = self.pool.scheme.name
            raise CannotRun(f"no node that the run may use has the devices {devices}, all free for this scheduler")
        raise NotShown("no node of its pool advertises a GPU; READY-002 says why")

    def _counted_on(self) -> list[str]:
        return self.pool.nodes if self.check.submits and not self.check.probes else []

    def _trigger_requeue(self) -> None:
        for scheduler in self._schedulers.values():
            scheduler.component.trigger_requeue(scheduler.scope)

    def _refill(self, seconds: float) -> None:
        """A leak in a scheduler's cache shows as a pod that does not fit."""
        __tracebackhide__ = True
        scheduler = self.installation.scheduler(self.pool, self.cluster)
        self._schedulers["refill"] = scheduler  # for `undo`, should the cluster fail meanwhile
        try:
            for filler in scheduler.submit_refill():
                eventually(filler.is_admitted_by_node, seconds)
        except Violated as failure:
            message = f"Invariant broken: the pool does not fill again after the case.\n{failure}"
            raise Violated(Violation("refill", (self.name,), message)) from None
        finally:
            scheduler.clear(force=not self.cluster.is_shared)

    @property
    def _can_revive(self) -> bool:
        return self.cluster.can(Ability.RESTART) and self.installation.release is not None

    def _revive(self) -> None:
        """So that a wedged component does not fail the next case too."""
        self.installation.health_error = "an earlier case left it broken"
        if self._can_revive:
            self.environment.go_alone()
            with contextlib.suppress(Violated):
                self.restart()
                self.installation.probe(self.slow_seconds)
                self.installation.health_error = ""
