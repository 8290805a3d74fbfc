"""The calls that the API's page shows are calls that the code takes."""

import inspect
import re

import pytest

from gpu_conformance.harness.component import ComponentUnderTest
from gpu_conformance.layout import DATA
from gpu_conformance.traffic.fake_nodes import FakeNodes
from gpu_conformance.traffic.pool import Pool
from gpu_conformance.traffic.queues import QueueAdmin
from gpu_conformance.traffic.scheduler import Scheduler
from gpu_conformance.traffic.workload import Workload

CALLS = re.findall(r"`(\w+)\(([^`]*=[^`]*)\)`", (DATA / "docs" / "reference" / "api.md").read_text())
OWNERS = (Workload, Scheduler, QueueAdmin, Pool, FakeNodes, ComponentUnderTest)


@pytest.mark.parametrize(
    ("name", "arguments"), [call for call in CALLS if any(hasattr(owner, call[0]) for owner in OWNERS)]
)
def test_each_documented_keyword_is_accepted(name, arguments):
    keywords = set(re.findall(r"(\w+)=", arguments))

    def accepts(method):
        parameters = inspect.signature(method).parameters
        return keywords <= parameters.keys() or any(p.kind is p.VAR_KEYWORD for p in parameters.values())

    assert any(accepts(getattr(owner, name)) for owner in OWNERS if hasattr(owner, name))
