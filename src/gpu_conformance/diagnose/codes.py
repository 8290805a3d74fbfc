"""The finding codes, in the order in which they are reported: causes before their symptoms."""

from dataclasses import dataclass

from gpu_conformance.diagnose import data
from gpu_conformance.diagnose.finding import Severity


@dataclass(frozen=True)
class Code:
    """`lags` marks a mismatch that a healthy cluster also shows briefly after a change."""

    severity: Severity
    summary: str
    next_step: str
    lags: bool = False


CODES = {name: Code(**fields) for name, fields in data.load("codes").items()}
