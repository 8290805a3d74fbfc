"""What `dcgmi diag -j` says, in DCGM 3 and 4."""

import json

from gpu_conformance.hardware import Unreadable
from gpu_conformance.kube import objects

_TOP_KEYS = ("DCGM Diagnostic", "DCGM GPU Diagnostic")
_STATUSES = {"pass", "fail", "warn", "skip", "skipped", "not run"}


def command(level: int) -> str:
    return f"nv-hostengine >/dev/null && dcgmi diag -r {level} -j"


def failures(printed: str) -> list[str]:
    """A warning is none. A diagnosis in which nothing passed or failed, or that broke off, is unreadable."""
    try:
        document, _ = json.JSONDecoder().raw_decode(printed[printed.index("{") :])
    except (ValueError, RecursionError):
        raise Unreadable("dcgmi diag", printed) from None
    body = next(filter(None, map(document.get, _TOP_KEYS)), None)
    tests = [test for category in objects.maps(body, "test_categories") for test in objects.maps(category, "tests")]
    results = [
        (objects.text(test, "name"), objects.text(each, "status").lower(), each)
        for test in tests
        for each in [*objects.maps(test, "results"), *filter(None, [test.get("test_summary")])]
    ]
    failed: dict[str, list[str]] = {}
    for name, status, result in results:
        if status == "fail":
            warnings = objects.dig(result, "warnings", default=[])
            said = (
                [objects.text(each, "warning") or str(each) for each in warnings]
                if isinstance(warnings, list)
                else [warnings]
            )
            failed.setdefault(name, []).extend(map(str, said))
    statuses = {status for _, status, _ in results}
    has_broken_off = objects.dig(body, "runtime_error") or document.get("runtime_error")
    if not failed and (has_broken_off or "pass" not in statuses or statuses - _STATUSES):
        raise Unreadable("dcgmi diag", str(has_broken_off or printed))
    return [f"fails DCGM's test {name}" + f": {' '.join(said[:2])}" * bool(said) for name, said in failed.items()]
