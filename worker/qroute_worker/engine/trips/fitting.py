"""Updates a graph's estimates from trips.

Trips are processed strictly one by one, so their division into batches makes no difference.
"""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidRequest, quoted
from qroute.graph import Graph
from qroute.graph.estimates import FIRST_VARIANCE, LARGEST, LEARNED, SMALLEST, Estimates, bounded
from qroute.graph.labels import Indices
from qroute.graph.learned import with_learned
from qroute_worker.kernels.jit import Bools, Floats
from qroute_worker.kernels.travel_times.kalman_filter import (
    MIN_FRACTION,
    FilterState,
    TripPaths,
    build_initial_hours,
    normalize_hours,
    run_filter,
)

REFIT_COUNTS = sorted({round(1.6**power) for power in range(60)})
"""At each of these trip counts, the scale and the cost of a junction are fitted again."""
SAMPLE_SIZE = 200
"""About this many trips represent all. Beyond it, a new fit counts only if it causes a reset."""
MIN_RESET_SHIFT = 1.0
"""A change in the logarithm of the scale, which shows that outliers had been the majority."""
JUNCTION_COSTS, TYPICAL_JUNCTION_COST = np.geomspace(0.001, 4, 25), 0.25
"""The costs that are tried, as fractions of the mean edge; and the prior."""
MAX_STORED_ERRORS = 2000
MAX_NORMAL_ERROR = 6.0
"""In standard deviations. A trip with a larger error does not affect the interval's width."""
_NO_COSTS = np.empty(0)
_GOLDEN = (5**0.5 - 1) / 2


def add_estimates(graph: Graph, weight: str | None) -> Graph:
    """Return `graph` with estimates: its own, or else new ones that begin from `weight`."""
    if estimates := graph.estimates:
        if weight not in (None, LEARNED, estimates.given):
            raise InvalidRequest(
                f"what this graph has learned began from the weight {quoted(estimates.given)}; "
                "to begin from another, first update it with forget"
            )
        return graph
    given, variances = graph.weight(weight), np.full(graph.edge_count, FIRST_VARIANCE, np.float32)
    empty_columns = np.empty((0, 4)), np.empty((0, 2), np.float32)
    estimates = Estimates(
        graph.topology.digest,
        given.name,
        1.0,
        0.0,
        0,
        variances,
        build_initial_hours(),
        *empty_columns,
    )
    return with_learned(graph, estimates.untested(given.values), estimates)


def learn_from_trips(
    graph: Graph, state: FilterState, paths: TripPaths, costs: Floats, used: Indices
) -> tuple[Graph, Floats]:
    """Return `graph` after the `used` trips, and each one's relative error before and after."""
    estimates = graph.estimates
    assert estimates
    given = graph.weight(estimates.given).values
    base_weights = np.where(given > 0, given.clip(SMALLEST, LARGEST), 0.0)
    base_costs = compute_forecasts(paths, state._replace(weights=base_weights))[:, 0]

    numbers, is_open = estimates.trips + 1 + np.arange(len(used)), state.weights < math.inf
    chosen = _is_sampled(numbers, numbers)
    summaries = _summarize_trips(paths, used[chosen], base_costs, costs)
    sample = np.r_[estimates.sample, np.column_stack([summaries, numbers[chosen]])]
    forecasts, done, trusted, errors = np.empty((len(costs), 4)), 0, 0, estimates.errors
    for count in (count for count in REFIT_COUNTS if numbers[0] <= count <= numbers[-1]):
        trip = int(used[count - numbers[0]])
        forecasts[done:trip] = run_filter(paths, costs, done, trip, state)
        forecasts[trip] = run_filter(paths, _NO_COSTS, trip, trip + 1, state)
        fitted, shift = _fit_scale(estimates, sample[_is_sampled(sample[:, 3], count)])
        if shift > MIN_RESET_SHIFT:
            state.variances[:], errors, trusted = FIRST_VARIANCE, errors[:0], trip + 1
        if shift > MIN_RESET_SHIFT or count <= SAMPLE_SIZE:
            _rescale_weights(state, estimates.untested(given), fitted.untested(given))
            estimates = fitted
        run_filter(paths, costs, trip, trip + 1, state)
        done = trip + 1
    forecasts[done:] = run_filter(paths, costs, done, len(costs), state)

    forecasts, costs = forecasts[used], costs[used, None]
    latest = (np.log(costs) - np.log(forecasts[:, ::2])) / np.sqrt(forecasts[:, 1::2])
    latest = latest[(used >= trusted) & (np.abs(latest[:, 1]) < MAX_NORMAL_ERROR)].astype(
        np.float32
    )
    weights = bounded(state.weights * normalize_hours(state.hours), is_open)
    estimates = dataclasses.replace(
        estimates,
        trips=estimates.trips + len(used),
        variances=state.variances.astype(np.float32),
        hours=state.hours.reshape(3, -1),
        sample=sample[_is_sampled(sample[:, 3], numbers[-1])],
        errors=np.r_[errors, latest][-MAX_STORED_ERRORS:],
    )
    with np.errstate(over="ignore"):
        relative_errors = np.abs(np.c_[base_costs[used], forecasts[:, 2]] / costs - 1).clip(
            max=1e100
        )
    return with_learned(graph, weights, estimates), relative_errors


def compute_forecasts(paths: TripPaths, state: FilterState) -> Floats:
    return run_filter(paths, _NO_COSTS, 0, len(paths.turns), state)


def load_filter_state(graph: Graph) -> FilterState:
    """Return a copy within the filter's bounds. An edge is infinite if either weight is."""
    estimates = graph.estimates
    assert estimates
    given, weights = graph.weight(estimates.given).values, graph.with_only(LEARNED).weight().values
    weights = np.where(given < math.inf, weights, math.inf)
    weights[weights == 0] = estimates.untested(given[weights == 0])
    variances = estimates.variances.astype(np.float64).clip(0, FIRST_VARIANCE)
    return FilterState(bounded(weights, weights < math.inf), variances, estimates.hours.flatten())


def _summarize_trips(paths: TripPaths, trips: Indices, base_costs: Floats, costs: Floats) -> Floats:
    """Return the rows of `Estimates.sample` for `trips`, without turn costs."""
    spans = zip(paths.first[trips], paths.first[trips + 1], strict=True)
    edges = [paths.fractions[a:b].sum() if len(paths.fractions) else b - a for a, b in spans]
    turns, costs = paths.turns[trips], costs[trips]
    given = (base_costs[trips] - turns).clip(0)
    return np.column_stack([given, edges, np.maximum(costs - turns, costs / 10)])


def _is_sampled(numbers: NDArray[Any], count: Any) -> Bools:
    """Return a mask of the sampled trips after `count` trips. Periodic data cannot bias it."""
    is_sampled: Bools = (numbers <= count) & (numbers * _GOLDEN % 1 * count < SAMPLE_SIZE)
    return is_sampled


def _fit_scale(estimates: Estimates, sample: Floats) -> tuple[Estimates, float]:
    """Fit by medians, which ignore a few outliers. Also return the change in the scale."""
    given, edges, costs, _ = sample.T
    edges = edges.clip(MIN_FRACTION)
    with np.errstate(over="ignore"):
        typical = min(max(float(np.median(given / edges)) or 1.0, SMALLEST), LARGEST)
    junctions = JUNCTION_COSTS * typical
    before = math.log(estimates.scale) + math.log(typical + estimates.junction)
    ratios = np.log(costs.clip(1e-300)) - np.log(given + junctions[:, None] * edges)
    # Between the two median trips, the scale stays as close as possible to its last value.
    ordered, unmoved = np.sort(ratios), before - np.log(typical + junctions)
    scales = unmoved.clip(ordered[:, (len(costs) - 1) // 2], ordered[:, len(costs) // 2])
    spreads = np.abs(ratios - scales[:, None]).clip(max=1).mean(axis=1)
    best = (
        len(costs) * np.log(spreads + 1e-3) + np.abs(np.log(JUNCTION_COSTS / TYPICAL_JUNCTION_COST))
    ).argmin()
    scale = float(scales[best].clip(-100, 100))
    fitted = dataclasses.replace(estimates, scale=math.exp(scale), junction=float(junctions[best]))
    return fitted, abs(scale - unmoved[best])


def _rescale_weights(state: FilterState, before: Floats, after: Floats) -> None:
    """An edge follows a new fit only in proportion to its remaining variance."""
    weights, is_open = state.weights, np.maximum(state.weights, after) < math.inf
    with np.errstate(all="ignore"):
        factors = (after / before) ** (state.variances / FIRST_VARIANCE)
        np.copyto(weights, bounded(weights * factors, is_open), where=is_open)
