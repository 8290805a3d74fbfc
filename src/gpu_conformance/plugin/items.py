"""Tells cases from other tests. Collecting needs only this, and not the code that runs and reports them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pytest

from gpu_conformance.adapter.chart import CHART, TUNED
from gpu_conformance.adapter.registry import charts
from gpu_conformance.checks import Check
from gpu_conformance.deployment.demands import Demand
from gpu_conformance.devices.selectable import REQUESTABLE
from gpu_conformance.devices.whole import OTHER_VENDORS, WHOLE
from gpu_conformance.profiles import EXPLORE

if TYPE_CHECKING:
    from gpu_conformance.deployment.plan import Request


@dataclass(frozen=True)
class Collected:
    """A case, before it has run."""

    check: Check
    component: str
    suffix: str = ""
    """The IDs of its other parameters."""
    form: str = ""
    devices: str = ""
    configuration: str = ""
    part: str = ""
    """The name of a site's queue or job. All four are empty for the usual case."""

    @property
    def variant(self) -> str:
        """All that tells it from other cases of its check and component."""
        return "-".join(filter(None, (self.form, self.devices, self.configuration, self.part, self.suffix)))

    @property
    def name(self) -> str:
        return "-".join(filter(None, (self.check.id, self.component, self.variant)))

    @property
    def scheme(self) -> str:
        """The empty string for the component's usual devices."""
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
        return self.check.controllers_of(self.component, self.form)

    @property
    def suspects(self) -> dict[str, str]:
        """The components whose known defects could fail it, each with the words that a defect's `form` may name."""
        return dict.fromkeys(sorted(self.controllers), f"{self.component}-{self.variant}") | {
            self.component: self.variant
        }


def demand_of(test: pytest.Item | Collected | None) -> Demand:
    case = case_of(test) if isinstance(test, pytest.Item) else test
    return Demand.of(case.check, case.component, case.configuration, case.form) if case else Demand()


def cases_of(check: Check, request: "Request | None" = None, *, is_smoke: bool = False) -> list[Collected]:
    """With no request, those of `--profile all`."""
    if request is None:
        return [Collected(check, name, form=form) for name, form in check.cases]
    return [
        replace(case, configuration="" if configuration == TUNED else configuration)
        for case in _variants(check, request)
        for configuration in dict.fromkeys([TUNED, *request.configurations_of(case.component)])
        if _runs_in(case, configuration, is_smoke)
    ]


def _variants(check: Check, request: "Request") -> list[Collected]:
    if check.site:
        sites = [(name, request.sites[name]) for name in check.components if name in request.sites]
        return [Collected(check, name, part=part) for name, site in sites for part in site.parts(check.site)]
    others = [(name, each) for each in sorted(request.devices - {WHOLE.name}) for name in check.components]
    return [
        *(Collected(check, name, form=form) for name, form in check.forms),
        *(Collected(check, name, devices=each) for name, each in others if check.runs_on_all_device_schemes(name)),
    ]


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
