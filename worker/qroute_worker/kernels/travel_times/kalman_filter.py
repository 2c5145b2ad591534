"""A Kalman filter on the logarithms of the weights, with one variance for each edge.

A trip is forecast to take `s`, its turn costs and its weights times the factor of its hour.
Each edge makes up a part `H` of that, and has the variance `P`. If the trip took `T`:

    y = ln(T / s)        S = NOISE + sum(H² P)        k = P H / S
    weight *= exp(k y)   P = P (1 - k H) + DRIFT

Past `GATE` standard deviations, `S` grows with the square of the surprise. So the more extreme
a cost, the less it changes the weights.

Every value stays finite and every forecast of a trip that moves stays positive, for any positive
finite costs. That follows from three bounds: weights lie in [`SMALLEST`, `LARGEST`], fractions are
0 or at least `MIN_FRACTION`, and the logarithm of an hour's factor is within `MAX_LOG_FACTOR` of 0.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qroute.graph.estimates import FIRST_VARIANCE, LARGEST, SMALLEST
from qroute_worker.kernels.jit import (
    Floats,
    Int32s,
    Int64s,
    MutableFloats,
    inline,
    kernel,
    noalloc_kernel,
)

NOISE = 0.05
DRIFT = 2e-4
"""Streets change, so no weight's variance reaches zero."""
GATE = 2.0
HOUR_VARIANCES, HOUR_DRIFT = (0.015, 0.005), 1e-5
"""Of the factor for an hour of any day, and of the extra factor for weekdays or weekends."""
NO_HOUR, CELL_COUNT = 3 * 24, 3 * 24 + 1
"""The cells are the hours of any day, of weekdays and of weekends; and trips with no hour."""
MIN_FRACTION = 1e-30
MAX_LOG_FACTOR = 10.0
_VARIANCES, _SEEN = CELL_COUNT, 2 * CELL_COUNT


class TripPaths(NamedTuple):
    first: Int64s
    """Trip i takes `edges[first[i] : first[i + 1]]`, which is empty if it is rejected."""
    edges: Int32s
    fractions: Floats
    """Of each edge: 0, or from `MIN_FRACTION` to 1. Empty if all edges are whole."""
    turns: Floats
    """The sum of each trip's turn costs."""
    hours: Int64s
    """The hour of the week, or -1."""


class FilterState(NamedTuple):
    weights: MutableFloats
    variances: MutableFloats
    hours: MutableFloats
    """For each cell the logarithm of its factor; then the variances; then the trips seen."""


def build_initial_hours() -> MutableFloats:
    hours = np.zeros((3, CELL_COUNT))
    hours[1, :24], hours[1, 24:NO_HOUR] = HOUR_VARIANCES
    return hours


@inline
def _get_cells(hour: int) -> Any:
    return hour % 24, hour % 24 + (48 if hour >= 5 * 24 else 24)


@inline
def _clamp_log_factor(log_factor: float) -> float:
    return min(max(log_factor, -MAX_LOG_FACTOR), MAX_LOG_FACTOR)


@inline
def _compute_mean(hours: Any) -> float:
    """Return the mean logarithm of the factors in `hours`, over the trips seen."""
    trips = hours[_SEEN + NO_HOUR]
    total = trips * hours[NO_HOUR]
    for cell in range(NO_HOUR):
        total += hours[_SEEN + cell] * hours[cell]
        trips += hours[_SEEN + cell] * (cell < 24)
    return _clamp_log_factor(total / trips) if trips else 0.0


@noalloc_kernel
def normalize_hours(hours: MutableFloats) -> float:
    """Make the mean factor in `hours` 1. Return the old mean, by which to scale the weights."""
    mean = _compute_mean(hours)
    hours[NO_HOUR] = _clamp_log_factor(hours[NO_HOUR] - mean)
    for cell in range(24):
        hours[cell] = _clamp_log_factor(hours[cell] - mean * (hours[_SEEN + cell] > 0))
    return math.exp(mean)


@inline
def _sum_weights(paths: TripPaths, trip: int, state: FilterState, parts: Any) -> Any:
    """Return the sum of the weights of `trip`, and the variance of its logarithm.

    Each edge's contribution is added to `parts`, so that repeated traversals accumulate.
    """
    total = variance = 0.0
    for index in range(paths.first[trip], paths.first[trip + 1]):
        edge = np.uint32(paths.edges[index])
        part = state.weights[edge] * (paths.fractions[index] if len(paths.fractions) else 1.0)
        total, parts[edge] = total + part, parts[edge] + part
    scale = 1 / total if total else 0.0
    for index in range(paths.first[trip], paths.first[trip + 1]):
        edge = np.uint32(paths.edges[index])
        part = state.weights[edge] * (paths.fractions[index] if len(paths.fractions) else 1.0)
        variance += (part * scale) * (parts[edge] * scale) * state.variances[edge]
    return total, variance


@inline
def _learn_hour(hours: Any, hour: int, gain: float, error: float) -> None:
    for cell in _get_cells(hour):
        k = hours[_VARIANCES + cell] * gain
        hours[cell] = _clamp_log_factor(hours[cell] + k * error)
        hours[_VARIANCES + cell] = hours[_VARIANCES + cell] * (1 - k) + HOUR_DRIFT
        hours[_SEEN + cell] += 1


@kernel
def run_filter(
    paths: TripPaths, costs: Floats, begin: int, end: int, state: FilterState
) -> MutableFloats:
    """Forecast the trips from `begin` to `end`. If there are `costs`, then learn from each.

    Each trip gets a row: its cost and that cost's variance, and both again for its hour.
    """
    forecasts, parts = np.zeros((end - begin, 4)), np.zeros(len(state.weights))
    hours, mean = state.hours, _compute_mean(state.hours)
    for trip in range(begin, end):
        out, hour, turns = forecasts[trip - begin], paths.hours[trip], paths.turns[trip]
        total, edge_variance = _sum_weights(paths, trip, state, parts)
        out[0] = out[2] = turns + total * math.exp(mean)
        edge_variance *= (1 - turns / out[0]) ** 2 if total else 0.0
        out[1] = out[3] = variance = NOISE + edge_variance
        factor, (daily, weekly) = hours[NO_HOUR], _get_cells(hour)
        # An hour begins as the mean of all, and its weekend as its weekdays, or the reverse.
        extra = hours[weekly if hours[_SEEN + weekly] else weekly + (24 if weekly < 48 else -24)]
        if hour >= 0:
            is_new = not hours[_SEEN + daily]
            factor = mean if is_new else _clamp_log_factor(hours[daily] + extra)
            variance += hours[_VARIANCES + daily] + hours[_VARIANCES + weekly]
            if not is_new:
                out[2], out[3] = turns + total * math.exp(factor), variance
        if not (len(costs) and total):
            for index in range(paths.first[trip], paths.first[trip + 1]):
                parts[paths.edges[index]] = 0.0
            continue

        expected = turns + total * math.exp(factor)
        error, scale = math.log(costs[trip]) - math.log(expected), math.exp(factor) / expected
        gain = 1 / max(variance, (error / GATE) ** 2)
        # To the second order this is (T - s) / T, so the relative error is what gets small.
        error -= min(error * error, 0.25) / 2
        for index in range(paths.first[trip], paths.first[trip + 1]):
            edge = np.uint32(paths.edges[index])
            if parts[edge]:
                part, parts[edge] = parts[edge] * scale, 0.0
                k = state.variances[edge] * part * gain
                weight = state.weights[edge] * math.exp(k * error)
                state.weights[edge] = min(max(weight, SMALLEST), LARGEST)
                # With turn costs, `k * part` can exceed 1 at an hour whose factor is large.
                variance = state.variances[edge] * max(1 - k * part, 0.0) + DRIFT
                state.variances[edge] = min(variance, FIRST_VARIANCE)
        if hour >= 0:
            hours[daily], hours[weekly] = factor - extra, extra
            _learn_hour(hours, hour, gain, error)
        else:
            hours[_SEEN + NO_HOUR] += 1
        mean = _compute_mean(hours)
    return forecasts
