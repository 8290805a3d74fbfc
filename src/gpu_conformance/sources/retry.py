"""Tries a download again, unless its error shows that another attempt would end in the same way."""

import re
from collections.abc import Callable
from typing import Literal

import tenacity

from gpu_conformance.commands import CommandFailed
from gpu_conformance.model.limits import Limits
from gpu_conformance.progress import say

ATTEMPTS = 4
Service = Literal["registry", "go", "conda", "pip"]

_STATUS = r"(status|code|error|too many|:) \(?"
_REFUSAL = re.compile(rf"{_STATUS}40[134]\b|unauthorized|forbidden|denied:|access denied|(manifest|name).unknown", re.I)
_BUSY = re.compile(rf"{_STATUS}(408|429|5\d\d)\b|too ?many ?requests|unavailable|bad gateway|gateway time-?out", re.I)
_BROKEN = re.compile(
    r"connection (reset|aborted|broken|closed)|broken pipe|\bEOF\b|end of file|incomplete(read|-download)"
    r"|stream error|http2: |GOAWAY"
    # These time-outs come after the connection was made.
    r"|handshake timeout|(read|write) tcp .*time(d )?out|read timed out|awaiting response headers|reading body",
    re.I,
)
_UNREACHABLE = re.compile(r"connection refused|no such host", re.I)
_TIME_OUT = re.compile(r"no result within|i/o timeout|deadline exceeded|timeout exceeded|timed out", re.I)

_answered: set[Service] = set()
"""The services that have answered this process. It only grows, so threads need no lock."""


def download(what: str, attempt: Callable[[], str], service: Service, limits: Limits) -> str:
    """Returns the first successful attempt's output. Otherwise it raises the last attempt's `CommandFailed`."""

    def is_worth_retrying(error: BaseException) -> bool:
        if not isinstance(error, CommandFailed):
            return False
        line = cause(error)
        if _REFUSAL.search(line) or _BUSY.search(line):
            _answered.add(service)
            return not _REFUSAL.search(line)
        if _BROKEN.search(line):
            return True
        # A firewall that drops packets also causes time-outs, and it may let only the package indexes through.
        has_network = service in _answered or "registry" in _answered
        return has_network and bool(_TIME_OUT.search(line)) and not _UNREACHABLE.search(line)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_worth_retrying),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential(limits.retry),
        before_sleep=lambda state: say(f"{what} could not be downloaded; trying again ({state.attempt_number})"),
        reraise=True,
    )
    output = retrying(attempt)
    _answered.add(service)
    return output


def cause(error: CommandFailed) -> str:
    """Returns the last line that names a network error, because Go and pip print advice after that line."""
    patterns = (_REFUSAL, _BUSY, _BROKEN, _UNREACHABLE, _TIME_OUT)
    lines = [line for line in error.output.splitlines() if any(pattern.search(line) for pattern in patterns)]
    return lines[-1].strip() if lines else error.last_line
