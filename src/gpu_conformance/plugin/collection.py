"""Makes a case of each check and component, and keeps those that the stack and the profiles select."""

import gc
import math
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING

import pytest

from gpu_conformance.errors import BadInput
from gpu_conformance.plugin.options import explores

if TYPE_CHECKING:
    from gpu_conformance.deployment.plan import Request
    from gpu_conformance.model.results import Shard
    from gpu_conformance.plugin.items import Collected

_EPISODES_A_MINUTE, _FIXED_SEEDS = 30, 3


class Collection:
    def __init__(self, config: pytest.Config, request: Callable[[], "Request"]) -> None:
        self._config, self._request = config, request
        self._declared: dict[str, str] = {}
        self.has_checks = False
        self.cases: list[Collected] = []  # including the deselected ones
        self.shard: Shard | None = None
        if config.option.with_catalogue:
            from gpu_conformance.checks import SUITES

            if SUITES not in [(config.invocation_params.dir / path).resolve() for path in config.args]:
                config.args += [str(SUITES)]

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
            from gpu_conformance.checks import MEASURING_FIXTURES, declare
            from gpu_conformance.model.features import Ability
            from gpu_conformance.plugin.items import cases_of

            self.has_checks = True
            place = f"{metafunc.definition.path}::{metafunc.definition.nodeid.partition('::')[2]}"
            try:
                has_site = bool(self._request().sites)
                check = declare(metafunc.function, *mark.args, **mark.kwargs, has_site=has_site)
                if (first := self._declared.setdefault(check.id, place)) != place:
                    raise BadInput(f"{place} has the ID {check.id}, which {first} has too; give each check its own")
            except BadInput as error:
                raise pytest.Collector.CollectError(str(error)) from None
            marks = [] if check.submits or Ability.OWN_CLUSTER in check.abilities else [pytest.mark.read_only]
            cases = cases_of(check, self._request(), is_smoke=bool(metafunc.definition.get_closest_marker("smoke")))
            cases = cases if check.site not in MEASURING_FIXTURES or self._config.option.measure_queues else []
            parameters = [pytest.param(case, id=case.name, marks=marks) for case in cases]
            metafunc.parametrize("conformance_case", parameters, indirect=True)
            if "episode_seed" in metafunc.fixturenames:
                metafunc.parametrize("episode_seed", self._seeds(), ids=lambda seed: f"seed{seed}")

    def _seeds(self) -> range:
        """With a time budget, returns more seeds than there can be time for."""
        option = self._config.option
        count = math.ceil(_EPISODES_A_MINUTE * option.explore_minutes) if option.explore_minutes else _FIXED_SEEDS
        count = count if explores(option) and not option.explore_replay else 1
        return range(option.explore_seed, option.explore_seed + count)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if any(item.get_closest_marker("check") for item in items):
            from gpu_conformance.plugin.items import case_of, select

            self.cases = [case for item in items if (case := case_of(item))]
            select(self._config, self._request(), items)

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_collection_modifyitems")
    def pytest_collection_modifyitems_of_shard(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        """This is the outermost wrapper, so that the split comes after `-k`, `-m` and every other selection."""
        yield
        if self.has_checks and self._config.option.gpu_shard:
            from gpu_conformance.plugin.sharding import keep_own_cases

            self.shard = keep_own_cases(self._config, self._request(), items)
