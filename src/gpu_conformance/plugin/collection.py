"""Makes a case of each check and component, and keeps those that the stack and the profiles select."""

import gc
import math
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING

import pytest

from gpu_conformance.errors import BadInput
from gpu_conformance.plugin.options import explores, is_gate

if TYPE_CHECKING:
    from gpu_conformance.deployment.plan import Request
    from gpu_conformance.plugin.items import Collected

_EPISODES_A_MINUTE, _FIXED_SEEDS = 30, 3


class Collection:
    def __init__(self, config: pytest.Config, request: Callable[[], "Request"]) -> None:
        self._config, self._request = config, request
        self._declared: dict[str, str] = {}
        self.has_checks = False
        self.cases: list[Collected] = []
        """All that were collected, selected or not."""
        if config.option.with_catalogue:
            from gpu_conformance.checks import SUITES

            paths = [(config.invocation_params.dir / each).resolve() for each in config.args]
            config.args += [] if SUITES in paths else [str(SUITES)]

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        """Collecting imports much and frees little, so the garbage collector would only slow it."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return (yield)
        finally:
            if was_enabled:
                gc.enable()

    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if mark := metafunc.definition.get_closest_marker("check"):
            from gpu_conformance.checks import declare
            from gpu_conformance.model.features import Ability
            from gpu_conformance.plugin.items import cases_of

            self.has_checks = True
            place = f"{metafunc.definition.path}::{metafunc.definition.nodeid.partition('::')[2]}"
            try:
                check = declare(metafunc.function, *mark.args, **mark.kwargs)
                if (first := self._declared.setdefault(check.id, place)) != place:
                    raise BadInput(f"{place} has the ID {check.id}, which {first} has too; give each check its own")
            except BadInput as error:
                raise pytest.Collector.CollectError(str(error)) from None
            marks = [] if check.submits or Ability.OWN_CLUSTER in check.abilities else [pytest.mark.read_only]
            cases = cases_of(check, self._request(), is_smoke=bool(metafunc.definition.get_closest_marker("smoke")))
            parameters = [pytest.param(case, id=case.name, marks=marks) for case in cases]
            metafunc.parametrize("conformance_case", parameters, indirect=True)
            if "episode_seed" in metafunc.fixturenames:
                metafunc.parametrize("episode_seed", self._seeds(), ids=lambda seed: f"seed{seed}")

    def _seeds(self) -> range:
        """With a time budget, more than there can be time for."""
        option = self._config.option
        count = math.ceil(_EPISODES_A_MINUTE * option.explore_minutes) if option.explore_minutes else _FIXED_SEEDS
        return range(
            option.explore_seed, option.explore_seed + (count if explores(option) and not option.explore_replay else 1)
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if not any(item.get_closest_marker("check") for item in items):
            return
        from gpu_conformance.adapter.chart import TUNED
        from gpu_conformance.devices.whole import WHOLE
        from gpu_conformance.plugin.items import case_of
        from gpu_conformance.profiles import EXPLORE, GATE
        from gpu_conformance.settings import STOCK

        request, with_scale = self._request(), "scale" in self._config.option.markexpr
        has_gate = is_gate(self._config.option)
        profiles = frozenset(GATE) if has_gate else request.profiles
        self.cases = [case for item in items if (case := case_of(item))]
        explored = {case.component for case in self.cases if case.profile == EXPLORE} & set(request.stack.versions)

        def is_wanted(item: pytest.Item) -> bool:
            if not (case := case_of(item)):
                return not item.get_closest_marker("check")
            is_named_controller = request.stack.named and case.component in case.controllers
            has_profile = bool({case.profile, case.check.profile} & profiles) or (has_gate and is_named_controller)
            is_chosen = case.components <= set(request.stack.versions) and has_profile
            has_devices = (
                not request.devices or not case.check.submits or (case.scheme or WHOLE.name) in request.devices
            )
            is_chosen = is_chosen and (case.configuration or TUNED) in request.configurations
            if item.get_closest_marker("explore"):  # the time goes to the schedulers that were asked for
                is_bystander = case.component == STOCK and request.stack.named and len(explored) > 1
                is_chosen = is_chosen and explores(self._config.option) and not is_bystander
            return is_chosen and has_devices and (with_scale or not item.get_closest_marker("scale"))

        self._config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
        items[:] = filter(is_wanted, items)

        def stage(item: pytest.Item) -> tuple[str, str]:
            """It takes long to change the configuration, to apply a site, or to set a job controller up."""
            case = case_of(item)
            is_set_up = case and (case.check.site or case.controllers)
            return (case.configuration, case.component if is_set_up else "") if case else ("", "")

        items.sort(key=_seed_of)  # so that a time budget is shared between the components
        items.sort(key=stage)


def _seed_of(item: pytest.Item) -> int:
    call = getattr(item, "callspec", None)
    return int(call.params.get("episode_seed", 0)) if call else 0
