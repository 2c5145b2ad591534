"""Selects the weight that is reported as `duration`, which may differ from the minimized one."""

from collections.abc import Sequence

from qroute.graph.estimates import LEARNED
from qroute.graph.weights import SECONDS


def select_duration_weight(weight_names: Sequence[str]) -> str:
    """Return the weight in seconds, or else the default one, which is the first of `weight_names`.

    `learned` has the unit of the trips' costs, which is assumed to be seconds.
    """
    default = weight_names[0]
    if default == LEARNED:
        return default
    return next((name for name in (SECONDS, LEARNED) if name in weight_names), default)
