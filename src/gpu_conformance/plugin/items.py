"""Tells cases from other tests. Collecting needs only this, and not the code that runs and reports them."""

import re

import pytest

from gpu_conformance.checks import Check

CASE_ID = re.compile(r"\[[A-Z][A-Z0-9]*(-[A-Z0-9]+)+-[a-z-]+\]")


def case_of(item: pytest.Item) -> tuple[Check, str] | None:
    case = getattr(getattr(item, "callspec", None), "params", {}).get("conformance_case")
    return case if isinstance(case, tuple) else None
