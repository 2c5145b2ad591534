"""Forecasts the cost of trips, with an interval from the errors on the latest trips."""

import sys
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from qroute.graph.estimates import LEARNED
from qroute_worker.engine.context import Context
from qroute_worker.engine.trips.fitting import compute_forecasts, load_filter_state
from qroute_worker.kernels.jit import Floats
from qroute_worker.kernels.travel_times.kalman_filter import FilterState, TripPaths

MIN_ERROR_COUNT = 40
"""Quantiles of a normal distribution make up this number."""


class Forecaster(NamedTuple):
    state: FilterState
    quantiles: Floats
    """The ends of the 90% interval, in standard deviations: without the hour, and with it."""

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.state)

    def forecast_trips(self, paths: TripPaths) -> Floats:
        """Return the cost of each of `paths`, and the ends of its interval."""
        _, without_hour, costs, variances = compute_forecasts(paths, self.state).T
        spreads = (
            self.quantiles[(variances > without_hour).astype(int)] * np.sqrt(variances)[:, None]
        )
        with np.errstate(over="ignore"):
            intervals = costs[:, None] * np.exp(spreads)
        return np.column_stack([costs, intervals.clip(max=sys.float_info.max)])


def get_forecaster(context: Context) -> Forecaster:
    graph, estimates = context.graph, context.graph.estimates
    assert estimates

    def build_forecaster() -> Forecaster:
        missing_count = max(MIN_ERROR_COUNT - len(estimates.errors), 0)
        normal = [
            [NormalDist().inv_cdf((i + 0.5) / missing_count)] * 2 for i in range(missing_count)
        ]
        errors = np.sort(np.r_[estimates.errors, np.reshape(normal, (-1, 2))], axis=0)
        tail_count = (len(errors) + 1) // 20
        quantiles = np.column_stack(
            [errors[tail_count - 1].clip(max=0), errors[-tail_count].clip(min=0)]
        )
        return Forecaster(load_filter_state(graph), quantiles)

    parts = estimates, graph.weight(LEARNED), graph.weight(estimates.given)
    return context.get_artifact(("forecaster", *(part.digest for part in parts)), build_forecaster)
