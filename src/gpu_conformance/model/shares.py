"""Weighted max-min fairness, on which each scheduler's rule for fair shares builds."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class QueueDemand:
    quota: float  # GPUs
    weight: float
    demand: float


def divide(gpus: float, claims: Sequence[QueueDemand]) -> list[float]:
    """Fills quotas first, and divides the rest by weight. A weight of 0 gets only what no other queue wants."""
    shares = [min(claim.quota, claim.demand) for claim in claims]
    while (rest := gpus - sum(shares)) > 1e-9:
        weights = {at: claim.weight for at, claim in enumerate(claims) if shares[at] < claim.demand}
        if not weights:
            break
        weights = weights if any(weights.values()) else dict.fromkeys(weights, 1)
        for at, weight in weights.items():
            shares[at] = min(claims[at].demand, shares[at] + rest * weight / sum(weights.values()))
    return [round(share, 6) for share in shares]
