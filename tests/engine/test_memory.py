"""Queries free their arrays by reference counting, and allocate no more than their input needs."""

import contextlib
import gc
import itertools
import math
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from qroute import (
    AlternativesQuery,
    BatchQuery,
    Client,
    Graph,
    LimitExceeded,
    MatrixQuery,
    NearestQuery,
    Point,
    PrepareQuery,
    QRouteError,
    RouteQuery,
    Sampling,
    SnapQuery,
    TrainQuery,
    Trip,
    WithinQuery,
)
from qroute_service.stack import embedded_server
from qroute_worker import Engine
from tests.support import shapes

MAX_PEAK_BYTES = 40_000_000
MIDPOINT = Point(x=5, y=0)


@contextlib.contextmanager
def assert_peak_memory(max_bytes=MAX_PEAK_BYTES):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < max_bytes
    finally:
        tracemalloc.stop()


def find_cyclic_garbage(function):
    """Call `function` with the collector disabled, and return the unreachable objects."""
    gc.collect()
    gc.disable()
    try:
        function()
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        return list(gc.garbage)
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()


def build_star(leaf_count, **options):
    return Graph.from_edges([(0, leaf) for leaf in range(1, leaf_count + 1)], **options)


def build_parallel_edges(edge_count):
    """Return the path a, b, c, d with `edge_count` parallel edges between b and c."""
    edges = [("a", "b", 1), ("c", "d", 1), *[("b", "c", 10 + i) for i in range(edge_count)]]
    positions = {node: Point(x=10 * index - 10, y=0) for index, node in enumerate("abcd")}
    return Graph.from_edges(edges, positions=positions)


@pytest.mark.parametrize("has_turns", [False, True])
@pytest.mark.parametrize("is_in_process", [False, True])
def test_updates_and_queries_leave_no_arrays_in_reference_cycles(is_in_process, has_turns):
    graph = shapes.placed(shapes.grid(900), np.argwhere(np.ones((30, 30))).astype(float))
    graph = graph.with_turns({(0, 1, 2): math.inf}, u_turn=5) if has_turns else graph
    point, engine = Point(x=3.5, y=7), Engine(cache_bytes="2MB")
    queries = [
        RouteQuery(start=0, goal=800),
        RouteQuery(start=point, via=[5, Point(x=9, y=9.5)], goal=800),
        RouteQuery(start=0, goal=800, avoid_nodes=[point], avoid_edges=[point]),
        RouteQuery(start=0, goal=31, method=Sampling(steps=10)),
        RouteQuery(start=0, goal=899),
        RouteQuery(start=0, via=[899], goal=5),
        RouteQuery(start=0, via=[5], goal=899),
        RouteQuery(start=0, goal="missing"),
        NearestQuery(start=point, goals=[5, 700]),
        MatrixQuery(starts=[0, point], goals=[point, 5, 899]),
        BatchQuery(pairs=[(0, 5), (point, 7), (0, "missing")]),
        WithinQuery(start=point, budget=20, edges=True),
        AlternativesQuery(start=point, goal=40),
        SnapQuery(points=[point, Point(x=1e9, y=0)]),
        TrainQuery(goal=5),
        PrepareQuery(),
    ]

    def update_and_query():
        client.update("roads", weights={(0, 1): next(weights)}, close_nodes=[899])
        for query in queries:
            with contextlib.suppress(QRouteError):
                client.ask("roads", query).value()
        client.learn("roads", [Trip(nodes=[2, 3, 4], cost=next(weights))])
        client.forecast("roads", [Trip(nodes=[2, 3, 4])])
        client.match("roads", [Point(x=3, y=y) for y in range(5)], accuracy=0.1)
        engine.background_tasks.wait_until_idle()

    weights = iter(range(20, 30))
    with (
        embedded_server(engine) as server,
        Client(server, engine=engine if is_in_process else None) as client,
    ):
        client.put_graph(graph, "roads")
        update_and_query()  # importing modules and loading kernels makes cycles once
        garbage = find_cyclic_garbage(update_and_query)
    referents = gc.get_referents(*garbage)
    assert not [type(item) for item in referents if isinstance(item, np.ndarray | Graph)]


@pytest.mark.parametrize(
    ("command", "is_default"), [("serve", True), ("worker", True), ("solve", False)]
)
def test_long_running_commands_keep_default_gc_thresholds(command, is_default):
    program = (
        "import atexit, gc; from qroute_service.cli import main; default = gc.get_threshold(); "
        "atexit.register(lambda: print(gc.get_threshold() == default)); main()"
    )
    arguments = [sys.executable, "-c", program, command, "--help"]
    output = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    assert output.split()[-1] == str(is_default)


@pytest.mark.parametrize(
    ("options", "query"),
    [
        ({"u_turn": 20}, RouteQuery(start=1, via=[2], goal=3)),
        ({"u_turn": 20, "turns": {(1, 0, 3): math.inf}}, RouteQuery(start=1, goal=3)),
        ({"u_turn": 20, "turns": {(1, 0, 3): math.inf}}, MatrixQuery(starts=[1], goals=[3])),
        ({"turns": {(leaf, 0, 1): 1 for leaf in range(2, 3000)}}, WithinQuery(start=1, budget=1)),
    ],
)
def test_turns_at_large_hub_are_rejected_before_allocation(options, query):
    engine, graph = Engine(), build_star(3000, **options)
    with assert_peak_memory(), pytest.raises(LimitExceeded, match="turn rules add"):
        engine.answer(graph, query)


def test_turns_at_hub_within_limit_are_charged():
    query = RouteQuery(start=1, via=[2], goal=3)
    assert Engine().answer(build_star(500, u_turn=20), query).value().cost == 24


def test_hub_with_free_u_turns_needs_no_arc_for_each_turn():
    engine, graph = Engine(), build_star(3000, turns={(1, 0, 3): 5})
    with assert_peak_memory():
        costs = engine.answer(graph, MatrixQuery(starts=[1, 2], goals=[3, 4])).value()
    assert costs.tolist() == [[4, 2], [2, 2]]  # From 1 to 3, it turns back at another leaf.


def test_nested_rules_on_parallel_edges_are_rejected():
    chain = list(range(60))
    edges = [*itertools.pairwise(chain), *[(58, 59)] * 2000]
    rules = {tuple(chain[begin:]): 1 for begin in range(58)}
    graph = Graph.from_edges(edges, directed=True, turns=rules)
    with pytest.raises(LimitExceeded, match="matches of turn rules"):
        Engine(cache_bytes="100MB").answer(graph, RouteQuery(start=0, goal=59))


def test_u_turns_between_parallel_edges_take_linear_memory():
    engine, graph = Engine(), build_parallel_edges(2000).with_turns(u_turn=3, junctions_only=True)
    with assert_peak_memory():
        route = engine.answer(graph, RouteQuery(start="a", via=["c"], goal="a")).value()
    assert route.cost == 2 * (1 + 10 + 1) + 3


def test_via_point_on_parallel_edges_takes_linear_memory():
    engine, graph = Engine(), build_parallel_edges(700).with_turns(u_turn=3)
    with assert_peak_memory():
        route = engine.answer(graph, RouteQuery(start="a", via=[MIDPOINT], goal="a")).value()
    assert route.cost == 2 * (1 + 5) + 3


def test_many_long_legs_to_via_stop_are_rejected():
    edges = [(node, node + 1) for node in range(5000)] + [(5000, 5001)] * 500
    positions = {5000: Point(x=0, y=0), 5001: Point(x=10, y=0)}
    graph = Graph.from_edges(edges, positions=positions, u_turn=3)
    with pytest.raises(LimitExceeded, match="via stop"):
        Engine().answer(graph, RouteQuery(start=0, via=[MIDPOINT], goal=0))


POINTS = [Point(x=1 + index / 1000, y=0) for index in range(2000)]


@pytest.mark.parametrize(
    "query",
    [
        NearestQuery(start="a", goals=POINTS),
        MatrixQuery(starts=["a"], goals=POINTS),
        BatchQuery(pairs=[(point, "a") for point in POINTS]),
    ],
    ids=lambda query: query.kind,
)
def test_many_points_on_parallel_edges_are_rejected_before_allocation(query):
    engine, graph = Engine(), build_parallel_edges(2000)
    with assert_peak_memory(), pytest.raises(LimitExceeded, match="parallel edges"):
        engine.answer(graph, query)


def test_point_on_too_many_parallel_edges_is_rejected():
    engine, graph = Engine(), build_parallel_edges(10_001)
    with pytest.raises(LimitExceeded, match="10,001 parallel edges at a point"):
        engine.answer(graph, RouteQuery(start="a", goal=MIDPOINT))
    assert engine.answer(graph, RouteQuery(start=Point(x=-5, y=0), goal="c")).value().cost == 10.5


def test_many_goals_at_hub_are_rejected_before_allocation():
    edges = [(leaf, 0) for leaf in range(2, 3000)] + [(0, 1)]
    rules = {(leaf, 0, 1): 1 for leaf in range(2, 3000)}
    engine, graph = Engine(), Graph.from_edges(edges, directed=True, turns=rules)
    with assert_peak_memory(), pytest.raises(LimitExceeded, match="high degree"):
        engine.answer(graph, MatrixQuery(starts=[2, 3], goals=[0, 1, 4] * 1000))
    with assert_peak_memory():  # A batch connects each distinct goal only once.
        routes = engine.answer(graph, BatchQuery(pairs=[(leaf, 0) for leaf in range(2, 3000)]))
    assert {route.cost for route in routes.value()} == {1}


def test_matrix_of_points_on_one_edge_takes_memory_near_its_size():
    engine, graph, xs = Engine(), build_parallel_edges(1), np.array([p.x for p in POINTS])
    with assert_peak_memory(4 * 8 * len(POINTS) ** 2):
        costs = engine.answer(graph, MatrixQuery(starts=POINTS, goals=POINTS)).value()
    np.testing.assert_allclose(costs, abs(xs[:, None] - xs), atol=1e-9)
