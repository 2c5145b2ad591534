"""How far rounding may move a cost, and the error for a result that fails verification."""

import math

from qroute.errors import JobFailed
from qroute_worker.kernels.jit import inline

COST_TOLERANCE = 1e-10
"""Relative to a path's cost. Sums of the same weights in another order differ by less."""
TIE_FACTOR = 1 + 2.0**-45
"""An arc attains a cost if it comes this close, since shortcuts add weights in another order."""


def build_verification_error(subject: str) -> JobFailed:
    return JobFailed(f"{subject} failed verification; this is a bug in qroute")


@inline
def compute_reduced_cost(potential: float, cost: float) -> float:
    """Return by how much `cost` exceeds `potential`: 0 for a tie, and infinity for a dead end."""
    if cost == math.inf:
        return math.inf
    return cost - potential if cost > potential * TIE_FACTOR else 0.0
