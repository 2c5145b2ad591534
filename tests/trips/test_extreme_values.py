"""Seeded property tests: no accepted input makes a weight, an estimate or a result non-finite."""

import contextlib
import math
import random
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest

from qroute import (
    ForecastQuery,
    Graph,
    InvalidGraph,
    InvalidRequest,
    LearnQuery,
    MatchQuery,
    NoRoute,
    Point,
    RouteQuery,
    Sampling,
    Trip,
    UnknownNode,
)
from qroute.graph.learned import with_learned
from qroute.graph.turns import LARGEST_COST
from qroute.queries import AlternativesQuery, WithinQuery
from qroute_worker import Engine
from qroute_worker.engine.runtime import Runtime
from qroute_worker.engine.snapping.snaps import snap_waypoints
from tests.support.search_graphs import create_weighting

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

POSITIVE_VALUES = [5e-324, 1e-320, 1e-300, 1e-200, 1e-30, 1e-9, 1, 60, 1e9, 1e200, 1e300, 1e307]
SHARES = [0, 5e-324, 1e-320, 1e-300, 1e-30, 1e-9, 0.5, 1]
ACCURACIES = [None, 5e-324, 1e-300, 1e-100, 1e-9, 10, 1e100]
NODE_COUNT = 5
POSITIONS = {node: Point(x=100 * node, y=50 * (node % 2)) for node in range(NODE_COUNT)}


@pytest.fixture(scope="module")
def engine():
    return Engine()


def sample_values(rng, values):
    """Return a function that draws from a few of `values`, so that extremes can be the majority."""
    subset = rng.sample(values, rng.randint(1, 3))
    return lambda: rng.choice(subset)


def build_path_graph(rng):
    draw_weight = sample_values(rng, [0, *POSITIVE_VALUES])
    edges = [(node, node + 1, draw_weight()) for node in range(NODE_COUNT - 1)]
    rules = {}
    if rng.random() < 0.5:
        u_turn, turn = (min(rng.choice(POSITIVE_VALUES), LARGEST_COST) for _ in range(2))
        rules = {"u_turn": u_turn, "turns": {(0, 1, 2): turn}}
    return Graph.from_edges(edges, directed=False, positions=POSITIONS, **rules)


def generate_trips(rng, trip_count):
    draw_cost = sample_values(rng, [*POSITIVE_VALUES, sys.float_info.max])
    draw_share, trips = sample_values(rng, SHARES), []
    for _ in range(trip_count):
        nodes = [rng.randrange(NODE_COUNT)]
        for _ in range(rng.choice([1, 2, 5, 40])):
            nodes.append(rng.choice([n for n in (nodes[-1] - 1, nodes[-1] + 1) if n in POSITIONS]))
        time = rng.choice([None, datetime(2027, 3, 1) + timedelta(hours=rng.choice([0, 8, 128]))])
        path = rng.choice(
            [
                {"nodes": nodes},
                {"nodes": nodes, "shares": [draw_share() for _ in nodes[1:]]},
                {"points": [POSITIONS[node] for node in nodes]},
            ]
        )
        trips.append(Trip(**path, cost=draw_cost(), at=time))
    return trips


def learn_trips(engine, graph, trips, **options):
    """Return the new graph and the report."""
    commit = engine.execute_query(graph, LearnQuery(trips=trips, **options), Runtime())
    return commit.graph, commit.answer.value()


def assert_finite_state(graph):
    estimates, weights = graph.estimates, graph.weight("learned").values
    assert ((weights > 0) & (weights < math.inf)).all()
    assert (estimates.variances > 0).all()
    assert estimates.scale > 0
    for name in ("scale", "junction", "variances", "hours", "sample", "errors"):
        assert np.isfinite(getattr(estimates, name)).all(), name


def test_extreme_trips_keep_estimates_reports_and_forecasts_finite(engine):
    used_count = 0
    for rng in map(random.Random, range(60)):
        graph = build_path_graph(rng)
        for _ in range(3):
            trips = generate_trips(rng, rng.choice([1, 3, 30])) * rng.choice([1, 1, 10])
            accuracy = rng.choice(ACCURACIES)
            graph, report = learn_trips(engine, graph, trips, accuracy=accuracy)
            if not report.used:
                continue
            used_count += report.used
            assert_finite_state(graph)
            assert np.isfinite([report.error_before, report.error_after]).all()
            assert np.isfinite(report.stretches).all()
            query = ForecastQuery(trips=generate_trips(rng, 10), accuracy=accuracy)
            costs, lows, highs = engine.answer(graph, query).rows.T
            assert ((lows >= 0) & (lows <= costs) & (costs <= highs) & (highs < math.inf)).all()
    assert used_count > 2000


@pytest.mark.parametrize("weight", [5e-324, 1e308])
def test_an_extreme_learned_weight_from_an_update_stays_finite(engine, weight):
    trips = [Trip(nodes=[0, 1] * 10, shares=[1e-9] * 19, cost=5), Trip(nodes=[0, 1] * 10, cost=5)]
    graph, _ = learn_trips(engine, Graph.from_edges([(0, 1, 1)], directed=False), trips)
    graph = with_learned(graph, np.array([weight]), graph.estimates)
    assert_finite_state(learn_trips(engine, graph, trips)[0])


def test_a_slow_hour_with_a_turn_cost_keeps_variances_positive(engine):
    graph = Graph.from_edges([(0, 1, 1), (1, 2, 1), (3, 4, 1)], turns={(0, 1, 2): 1})
    night, rush_hour = datetime(2027, 3, 1, 2), datetime(2027, 3, 1, 8)
    for cost in np.geomspace(1, 100, 40).tolist():
        trips = [Trip(nodes=[3, 4], cost=1, at=night)] * 9
        trips.append(Trip(nodes=[3, 4], cost=cost, at=rush_hour))
        graph, _ = learn_trips(engine, graph, trips * 100)
    trip = Trip(nodes=[0, 1, 2], shares=[1, 0], cost=5, at=rush_hour)
    graph, _ = learn_trips(engine, graph, [trip])
    assert_finite_state(graph)


def test_a_subnormal_share_counts_as_zero(engine):
    graph = Graph.from_edges([(0, 1, 10), (1, 2, 10)])
    trips = [Trip(nodes=[0, 1], shares=[1e-320], cost=5)]
    trips.append(Trip(nodes=[0, 1, 2], shares=[1e-320, 1], cost=5))
    graph, report = learn_trips(engine, graph, trips)
    assert report.rejected == [(0, "it goes nowhere")]
    assert graph.weight("learned").values[1] == pytest.approx(5)


def test_a_match_at_any_accuracy_has_the_finite_cost_of_its_edges(engine):
    match_count = 0
    for rng in map(random.Random, range(300)):
        graph = build_path_graph(rng)
        coordinates = [0, 5e-324, 50, 100, 400, 1e100]
        candidates = [*POSITIONS.values(), Point(x=rng.choice(coordinates), y=0)]
        query = MatchQuery(
            points=rng.choices(candidates, k=rng.randint(2, 30)),
            accuracy=rng.choice(ACCURACIES),
            radius=rng.choice([0, 5e-324, 1000, 1e308, math.inf]),
        )
        with contextlib.suppress(NoRoute, UnknownNode, InvalidRequest):
            route = engine.answer(graph, query).value()
            assert math.isfinite(route.cost)
            assert route.cost == pytest.approx(sum(route.weights) + sum(route.turn_costs))
            match_count += 1
    assert match_count > 100


@pytest.mark.parametrize("nan", [math.nan, "NaN"])
@pytest.mark.parametrize(
    "build_request",
    [
        lambda nan: RouteQuery(start={"x": nan, "y": 0}, goal=1),
        lambda nan: RouteQuery(start=0, goal=1, via=[{"lat": nan, "lon": 0}]),
        lambda nan: RouteQuery(start=0, goal=1, avoid_edges=[{"x": 0, "y": nan}]),
        lambda nan: RouteQuery(start=0, goal=1, radius=nan),
        lambda nan: WithinQuery(start=0, budget=nan),
        lambda nan: AlternativesQuery(start=0, goal=1, max_overlap=nan),
        lambda nan: Sampling(gamma=nan),
        lambda nan: Sampling(steps=nan),
        lambda nan: Sampling(seed=nan),
        lambda nan: MatchQuery(points=[{"x": nan, "y": 0}] * 2),
        lambda nan: MatchQuery(points=[POSITIONS[0]] * 2, accuracy=nan),
        lambda nan: LearnQuery(trips=[], accuracy=nan),
        lambda nan: ForecastQuery(trips=[], accuracy=nan),
        lambda nan: Graph.from_edges([(0, 1, nan)]),
        lambda nan: Graph.from_edges([(0, 1, 1)], u_turn=nan),
        lambda nan: Graph.from_edges([(0, 1, 1), (1, 2, 1)], turns={(0, 1, 2): nan}),
    ],
)
def test_nan_is_rejected_in_every_numeric_field(build_request, nan):
    with pytest.raises((InvalidRequest, InvalidGraph)):
        build_request(nan)


@pytest.mark.parametrize("start_count", [0, 2])
def test_virtual_edges_stay_in_bounds_with_a_nan_weight_and_an_unknown_stop(start_count):
    graph = Graph.from_edges([(0, 1)], directed=True, positions={0: POSITIONS[0], 1: POSITIONS[1]})
    weighting, context = create_weighting(graph)
    context.radius = 100
    snaps = snap_waypoints([Point(x=50, y=25), "missing"], weighting, context, allows_unknown=True)
    snaps.weighting = weighting.replace_edge_weights([math.nan])
    edges = np.concatenate(snaps.connect_waypoints(start_count))
    assert (edges["waypoint"].tolist(), edges["cost"].tolist()) == ([0], [math.inf])
