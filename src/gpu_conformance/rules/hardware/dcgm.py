"""Parses the output of `dcgmi diag -j`, from DCGM 3 and 4."""

import json
import re

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.rules.hardware import NotRun, Unreadable

_TOP_KEYS = ("DCGM Diagnostic", "DCGM GPU Diagnostic")
_STATUSES = {"pass", "fail", "warn", "skip", "skipped", "not run"}
_FIRST_LEVEL = "Deployment"  # the category of level 1, whose tests check the software and stress nothing
_SECOND_LEVEL = re.compile(r"(?i).*(memory|pcie)")


def command(level: int) -> str:
    return f"nv-hostengine >/dev/null && dcgmi diag -r {level} -j"


def failures(printed: str, level: int = 1) -> list[str]:
    """A warning is not a failure. A run that was aborted, or in which nothing passed or failed, is unreadable."""
    try:
        document, _ = json.JSONDecoder().raw_decode(printed[printed.index("{") :])
    except (ValueError, RecursionError):
        raise Unreadable("dcgmi diag", printed) from None
    body = next(filter(None, map(document.get, _TOP_KEYS)), None)
    tests = [test for category in objects.maps(body, "test_categories") for test in objects.maps(category, "tests")]
    results = [
        (objects.text(test, "name"), objects.text(entry, "status").lower(), entry)
        for test in tests
        for entry in [*objects.maps(test, "results"), *filter(None, [test.get("test_summary")])]
    ]
    failed: dict[str, list[str]] = {}
    for name, status, result in results:
        if status == "fail":
            warnings = objects.dig(result, "warnings", default=[])
            if isinstance(warnings, list):
                warnings = [objects.text(warning, "warning") or str(warning) for warning in warnings]
            failed.setdefault(name, []).extend(warnings if isinstance(warnings, list) else [str(warnings)])
    statuses = {status for _, status, _ in results}
    runtime_error = objects.dig(body, "runtime_error") or document.get("runtime_error")
    if not failed and (runtime_error or "pass" not in statuses or statuses - _STATUSES):
        raise Unreadable("dcgmi diag", str(runtime_error or printed))
    if not failed and level > 1:
        _require_stress(body, level)
    return [f"fails DCGM's test {name}" + (f": {' '.join(why[:2])}" if why else "") for name, why in failed.items()]


def _require_stress(body: Obj | None, level: int) -> None:
    """DCGM skips every test above level 1 on a card that its release does not know, and still reports no failure."""
    ran = [
        objects.text(test, "name")
        for category in objects.maps(body, "test_categories")
        for test in objects.maps(category, "tests")
        if category.get("category") != _FIRST_LEVEL and objects.text(test, "name") != "software"
        if any(objects.text(result, "status").lower() in ("pass", "warn") for result in objects.maps(test, "results"))
    ]
    if not ran or (level > 2 and all(map(_SECOND_LEVEL.fullmatch, ran))):
        raise NotRun(
            f"dcgmi diag skipped every test above level {2 if ran else 1}, so level {level} was not tested; "
            "set images.dcgm to a release that knows this card"
        )
