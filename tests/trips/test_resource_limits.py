"""Matching and resolving trips take bounded memory, and check for cancellation as they work."""

import dataclasses
import itertools
import tracemalloc

import numpy as np
import pytest

from qroute import ForecastQuery, Graph, LearnQuery, LimitExceeded, MatchQuery, Point, Trip
from qroute.graph.shapes import Shapes
from qroute_worker import Engine
from qroute_worker.engine.matching import matcher, traces
from qroute_worker.engine.runtime import Runtime
from qroute_worker.engine.trips import tracing
from qroute_worker.kernels.travel_times import walks
from tests.trips.test_matching import STAIRS, town, trace

ROAD_EDGE_COUNT = 1000
ROAD_ENDS = [Point(x=0, y=0), Point(x=10 * ROAD_EDGE_COUNT, y=0)]


class CountingRuntime(Runtime):
    checkpoint_count = 0

    def checkpoint(self, *_):
        self.checkpoint_count += 1


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.fixture(scope="module")
def road():
    """A straight two-way road. Each edge has weight 1 and length 10."""
    nodes = range(ROAD_EDGE_COUNT + 1)
    positions = {node: Point(x=10 * node, y=0) for node in nodes}
    return Graph.from_edges(itertools.pairwise(nodes), directed=False, positions=positions)


def learn_one_trip(engine, graph, nodes):
    return engine.execute_query(
        graph, LearnQuery(trips=[Trip(nodes=nodes, cost=1)]), Runtime()
    ).graph


def test_a_long_trace_takes_memory_in_proportion_to_its_route(engine, road):
    query = MatchQuery(points=[Point(x=5, y=0), Point(x=9995, y=0)] * 50, accuracy=10)
    engine.answer(road, query)
    tracemalloc.start()
    try:
        route = engine.answer(road, query).value()
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert route.cost == pytest.approx(99 * 999, rel=0.01)
    assert peak_bytes < 200 * route.cost


def test_dropping_dead_steps_does_not_change_the_route(engine, monkeypatch):
    queries = [MatchQuery(points=trace((STAIRS + STAIRS[-2:0:-1]) * 20, seed=s)) for s in range(5)]
    expected = [engine.answer(town(), query).value() for query in queries]
    monkeypatch.setattr(matcher, "MAX_INITIAL_STEPS", -6 * matcher.MAX_CANDIDATES)
    assert [engine.answer(town(), query).value() for query in queries] == expected


def test_a_route_past_the_edge_limit_is_refused_before_the_trace_ends(engine, road, monkeypatch):
    monkeypatch.setattr(matcher, "MAX_EDGES", 10_000)
    runtime, fix_count = CountingRuntime(), 4000
    with pytest.raises(LimitExceeded, match="4,000 fixes exceeds the limit of 30,000 edges"):
        engine.execute_query(
            road, MatchQuery(points=ROAD_ENDS * (fix_count // 2), accuracy=10), runtime
        )
    assert runtime.checkpoint_count < fix_count / traces.POINTS_PER_CHECKPOINT + 5


def test_a_route_past_the_limit_on_shape_points_is_refused(engine, monkeypatch):
    monkeypatch.setattr(matcher, "MAX_EDGES", 10)
    graph = Graph.from_edges([(0, 1)], positions=dict(enumerate(ROAD_ENDS)))
    bends = Shapes.of([np.column_stack([np.arange(1, 100), np.zeros(99)])])
    geometry = dataclasses.replace(graph.geometry, bends=bends)
    with pytest.raises(LimitExceeded, match="limit of 40 shape points"):
        engine.answer(dataclasses.replace(graph, geometry=geometry), MatchQuery(points=ROAD_ENDS))


@pytest.mark.parametrize("query_type", [LearnQuery, ForecastQuery])
@pytest.mark.parametrize("path", [{"points": ROAD_ENDS}, {"edges": ["in", "road", "out"]}])
def test_a_batch_whose_paths_expand_past_the_limit_is_refused(
    engine, road, monkeypatch, query_type, path
):
    monkeypatch.setattr(tracing, "MAX_STEPS", 5000)
    ids = ["in", *["road"] * (ROAD_EDGE_COUNT - 2), "out"]
    edges = [(node, node + 1, 1, edge_id) for node, edge_id in enumerate(ids)]
    graph = Graph.from_edges(edges, directed=True) if "edges" in path else road
    graph = learn_one_trip(engine, graph, [0, 1])
    engine.execute_query(graph, query_type(trips=[Trip(**path, cost=9)] * 5), Runtime())
    with pytest.raises(LimitExceeded, match="5,000 edges on the paths"):
        engine.execute_query(graph, query_type(trips=[Trip(**path, cost=9)] * 6), Runtime())


def test_snapping_a_trace_checks_for_cancellation_between_chunks(engine, road, monkeypatch):
    runtime, checkpoint_counts, find_near_lines = CountingRuntime(), [], traces.find_near_lines

    def record_call(*arguments):
        checkpoint_counts.append(runtime.checkpoint_count)
        find_near_lines(*arguments)

    monkeypatch.setattr(traces, "find_near_lines", record_call)
    points = [Point(x=5 + 10 * index, y=0) for index in range(ROAD_EDGE_COUNT)]
    route = engine.execute_query(road, MatchQuery(points=points, accuracy=1), runtime).value()
    assert route.cost == pytest.approx(ROAD_EDGE_COUNT - 1)
    assert len(set(checkpoint_counts)) >= len(points) / traces.POINTS_PER_CHECKPOINT


@pytest.mark.parametrize("field", ["nodes", "edges"])
def test_one_expensive_trip_checks_for_cancellation_and_resumes(engine, field):
    """Each visit to the hub of a star scans all of its arcs."""
    leaf_count, visit_count = 5000, 4000
    edges = [(0, leaf, leaf, leaf) for leaf in range(1, leaf_count + 1)]
    graph = learn_one_trip(engine, Graph.from_edges(edges, directed=False), [0, 1])
    leaves = np.arange(1, visit_count + 1)
    items = np.column_stack([0 * leaves, leaves]).ravel() if field == "nodes" else leaves.repeat(2)
    path = items if field == "nodes" else items[:-1]
    trips, runtime = (
        [Trip(nodes=[0, 7]), Trip(**{field: path}), Trip(nodes=[9, 0])],
        CountingRuntime(),
    )
    forecasts = engine.execute_query(graph, ForecastQuery(trips=trips), runtime).value()
    weights = graph.weight("learned").values
    expected = [weights[6], 2 * weights[:visit_count].sum() - weights[visit_count - 1], weights[8]]
    assert [forecast.cost for forecast in forecasts] == pytest.approx(expected)
    assert runtime.checkpoint_count >= leaf_count * visit_count / walks.WORK_PER_CALL - 1


def test_traces_and_node_lists_may_alternate_in_a_batch(engine, road):
    graph = learn_one_trip(engine, road, [0, 1])
    trips = [
        Trip(points=[Point(x=5, y=0), Point(x=100, y=0)]),
        Trip(nodes=[3, 4, 5], shares=[0.5, 1]),
        Trip(points=[Point(x=200, y=0), Point(x=272.5, y=0)]),
        Trip(nodes=[7, 8]),
    ]
    forecasts = engine.answer(graph, ForecastQuery(trips=trips)).value()
    assert [forecast.cost for forecast in forecasts] == pytest.approx([9.5, 1.5, 7.25, 1])
