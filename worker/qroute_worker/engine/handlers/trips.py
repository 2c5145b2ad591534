"""Handles the queries about GPS traces and trips. Each imports its kernels on first use."""

import math

import numpy as np

from qroute.errors import InvalidRequest
from qroute.queries import (
    ForecastAnswer,
    ForecastQuery,
    LearnAnswer,
    LearnQuery,
    MatchQuery,
    RouteAnswer,
)
from qroute_worker.engine.context import MIN_BUILD_SECONDS, Context
from qroute_worker.engine.registry import Commit, handles
from qroute_worker.engine.weighting.resolution import resolve_weighting


@handles(MatchQuery)
def answer_match(query: MatchQuery, context: Context) -> RouteAnswer:
    context.runtime.check_estimate(MIN_BUILD_SECONDS)
    from qroute_worker.engine.matching.matcher import match_route

    return match_route(query, resolve_weighting(query, context), context)


@handles(ForecastQuery)
def answer_forecast(query: ForecastQuery, context: Context) -> ForecastAnswer:
    context.runtime.check_estimate(MIN_BUILD_SECONDS)
    from qroute_worker.engine.trips.forecasting import get_forecaster
    from qroute_worker.engine.trips.resolving import TripResolver

    if not (graph := context.graph).estimates:
        raise InvalidRequest("the graph has learned from no trips yet, so it has no forecast")
    resolver, forecaster = TripResolver(graph, query.trips, context), get_forecaster(context)
    paths = resolver.resolve_paths(forecaster.state.weights, query.accuracy)
    return ForecastAnswer(
        graph.hash, forecaster.forecast_trips(paths), sorted(resolver.rejections.items())
    )


@handles(LearnQuery)
def answer_learn(query: LearnQuery, context: Context) -> Commit:
    from qroute_worker.engine.trips import fitting
    from qroute_worker.engine.trips.resolving import TripResolver

    context.graph.with_only(query.weight)  # Raises if that weight is unknown or invalid.
    graph, costs = fitting.add_estimates(context.graph, query.weight), query.trips.costs
    resolver = TripResolver(graph, query.trips, context)
    is_valid_cost = (costs > 0) & (costs < math.inf)
    for index in np.flatnonzero(~is_valid_cost).tolist():
        resolver.rejections.setdefault(index, f"its cost is {_describe_invalid_cost(costs[index])}")
    state = fitting.load_filter_state(graph)
    paths = resolver.resolve_paths(state.weights, query.accuracy)
    is_moving = np.diff(paths.first) > 0
    if len(paths.fractions):
        is_moving[is_moving] = np.maximum.reduceat(paths.fractions, paths.first[:-1][is_moving]) > 0
    rejections = (
        dict.fromkeys(np.flatnonzero(~is_moving).tolist(), "it goes nowhere") | resolver.rejections
    )
    if not is_moving.any():
        return Commit(
            context.graph, LearnAnswer.from_errors(context.graph.hash, np.empty((0, 2)), rejections)
        )
    # The kernel takes no NaN, even for a rejected trip.
    costs = np.where(is_valid_cost, costs, 1.0)
    graph, errors = fitting.learn_from_trips(graph, state, paths, costs, np.flatnonzero(is_moving))
    return Commit(graph, LearnAnswer.from_errors(graph.hash, errors, rejections))


def _describe_invalid_cost(cost: float) -> str:
    if math.isnan(cost):
        return "missing (NaN)"
    return f"{cost:g}, and not {'positive' if cost <= 0 else 'finite'}"
