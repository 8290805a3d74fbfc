"""Expands checks into cases, and selects among them. Collection needs only this, not the code that runs cases."""

from dataclasses import dataclass, replace

import pytest

from gpu_conformance.adapter.chart import CHART, TUNED
from gpu_conformance.adapter.registry import charts
from gpu_conformance.checks import Check
from gpu_conformance.deployment.demands import Demand
from gpu_conformance.deployment.plan import Request
from gpu_conformance.devices.selectable import REQUESTABLE
from gpu_conformance.devices.whole import OTHER_VENDORS, WHOLE
from gpu_conformance.plugin.options import explores, is_gate
from gpu_conformance.profiles import EXPLORE
from gpu_conformance.settings import STOCK


@dataclass(frozen=True)
class Collected:
    """A case, before it has run."""

    check: Check
    component: str
    suffix: str = ""  # the IDs of the test's other pytest parameters
    form: str = ""
    devices: str = ""
    configuration: str = ""
    part: str = ""  # the name of a site's queue or job
    site_controllers: frozenset[str] = frozenset()

    @property
    def variant(self) -> str:
        """The part of the name that distinguishes cases of the same check and component."""
        return "-".join(filter(None, (self.form, self.devices, self.configuration, self.part, self.suffix)))

    @property
    def name(self) -> str:
        return "-".join(filter(None, (self.check.id, self.component, self.variant)))

    @property
    def scheme(self) -> str:
        """The device scheme, or the empty string for the component's usual devices."""
        return self.devices or self.check.devices

    @property
    def profile(self) -> str:
        if not self.devices or not self.check.is_built_in:
            return self.check.profile
        return REQUESTABLE[self.devices].profile if self.devices in REQUESTABLE else OTHER_VENDORS

    @property
    def components(self) -> set[str]:
        return {self.component, *self.check.with_components}

    @property
    def controllers(self) -> frozenset[str]:
        return self.check.controllers_of(self.component, self.form) | self.site_controllers

    @property
    def suspects(self) -> dict[str, str]:
        """Maps each component whose known defects could fail the case to the text that a defect's `form` may name."""
        controllers = dict.fromkeys(sorted(self.controllers), f"{self.component}-{self.variant}")
        return controllers | {self.component: self.variant}


def demand_of(test: pytest.Item | Collected | None) -> Demand:
    case = case_of(test) if isinstance(test, pytest.Item) else test
    return Demand.of(case.check, case.component, case.configuration, case.form) if case else Demand()


def cases_of(check: Check, request: Request, *, is_smoke: bool) -> list[Collected]:
    return [
        replace(case, configuration="" if configuration == TUNED else configuration)
        for case in _variants(check, request)
        for configuration in dict.fromkeys([TUNED, *request.configurations_of(case.component)])
        if _runs_in(case, configuration, is_smoke)
    ]


def _variants(check: Check, request: Request) -> list[Collected]:
    if check.site:
        sites = [(name, request.sites[name]) for name in check.components if name in request.sites]
        # The built-in checks of the whole site submit none of its jobs.
        fixture = "" if check.is_built_in and check.site == "site" else check.site
        return [
            Collected(check, name, part=part, site_controllers=site.controllers_for(fixture, part))
            for name, site in sites
            for part in site.parts(check.site)
        ]
    general = [name for name in check.components if check.runs_on_all_device_schemes(name)]
    usual = [Collected(check, name, form=form) for name, form in check.forms]
    other_schemes = sorted(request.devices - {WHOLE.name})
    return usual + [Collected(check, name, devices=scheme) for scheme in other_schemes for name in general]


def _runs_in(case: Collected, configuration: str, is_smoke: bool) -> bool:
    """A feature's configuration runs the checks that are written for it, the smoke checks, and the user's own."""
    if (check := case.check).configurations:
        return configuration in check.configurations
    if configuration in (TUNED, CHART) or is_smoke or check.site or check.profile == EXPLORE or not check.is_built_in:
        return True
    return check.subject in charts()[case.component].suites_by_configuration.get(configuration, ())


def case_of(item: pytest.Item) -> Collected | None:
    call = getattr(item, "callspec", None)
    if not call or not isinstance(case := call.params.get("conformance_case"), Collected):
        return None
    others = f"-{call.id}-".replace(f"-{case.name}-", "-", 1)[1:-1]
    return replace(case, suffix=others) if others else case


def seed_of(item: pytest.Item) -> int:
    call = getattr(item, "callspec", None)
    return int(call.params.get("episode_seed", 0)) if call else 0


def select(config: pytest.Config, request: Request, items: list[pytest.Item]) -> None:
    has_gate, stack = is_gate(config.option), request.stack
    profiles = request.gate if has_gate else request.profiles
    explored = {case.component for case in map(case_of, items) if case and case.profile == EXPLORE} & {*stack.versions}

    def is_wanted(item: pytest.Item) -> bool:
        if not (case := case_of(item)):
            return not item.get_closest_marker("check")
        if item.get_closest_marker("scale") and "scale" not in config.option.markexpr:
            return False
        # The time for exploring goes to the schedulers that the user named.
        is_bystander = case.component == STOCK and stack.named and len(explored) > 1
        if item.get_closest_marker("explore") and (is_bystander or not explores(config.option)):
            return False
        is_named_controller = stack.named and case.component in case.controllers
        has_profile = bool({case.profile, case.check.profile} & profiles) or (has_gate and is_named_controller)
        has_devices = not request.devices or not case.check.submits or (case.scheme or WHOLE.name) in request.devices
        has_configuration = (case.configuration or TUNED) in request.configurations
        return case.components <= set(stack.versions) and has_profile and has_devices and has_configuration

    def stage(item: pytest.Item) -> tuple[str, str, str]:
        """A configuration, real agents, a site and a job controller are slow to set up, so cases share them."""
        if not (case := case_of(item)):
            return "", "", ""
        return case.configuration, case.check.agents, case.component if case.check.site or case.controllers else ""

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    # Sorting by seed shares a time budget between the components.
    items[:] = sorted(filter(is_wanted, items), key=lambda item: (stage(item), seed_of(item)))
