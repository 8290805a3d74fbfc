"""Weighted max-min fairness, on which each scheduler's rule for fair shares builds."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class QueueDemand:
    """What one queue has and wants, in GPUs."""

    quota: float
    weight: float
    demand: float


def divide(gpus: float, claims: Sequence[QueueDemand]) -> list[float]:
    """Quotas first. The rest goes by weight, up to each demand, and to a weight of 0 only if nobody else wants it."""
    shares = [min(each.quota, each.demand) for each in claims]
    while (rest := gpus - sum(shares)) > 1e-9:
        weights = {at: each.weight for at, each in enumerate(claims) if shares[at] < each.demand}
        if not weights:
            break
        weights = weights if any(weights.values()) else dict.fromkeys(weights, 1)
        for at, weight in weights.items():
            shares[at] = min(claims[at].demand, shares[at] + rest * weight / sum(weights.values()))
    return [round(each, 6) for each in shares]
