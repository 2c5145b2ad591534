"""The request pipeline is short, selects by a fixed table, and only reads its artifacts."""

import dataclasses
import math
import sys
from pathlib import Path

import numpy as np
import pytest

import qroute
import qroute_worker
from qroute import (
    AlternativesQuery,
    BatchQuery,
    MatchQuery,
    MatrixQuery,
    NearestQuery,
    Point,
    PrepareQuery,
    RouteQuery,
    Sampling,
    TrainQuery,
    WithinQuery,
)
from qroute_worker import Engine
from qroute_worker.engine.algorithms.cch import AStar, CchQuery
from qroute_worker.engine.algorithms.dijkstra import Dijkstra
from qroute_worker.engine.algorithms.selection import select_algorithm
from qroute_worker.engine.context import Context
from qroute_worker.engine.q_learning.algorithm import QLearning
from qroute_worker.engine.runtime import Runtime
from qroute_worker.engine.snapping.snaps import snap_waypoints
from qroute_worker.engine.weighting.resolution import resolve_weighting
from tests.engine.test_memory import assert_peak_memory
from tests.support import shapes

SIDE = 30
START, VIA, GOAL = Point(x=3.5, y=7), Point(x=9, y=19.5), Point(x=25, y=12.25)


def build_map(*, has_turns):
    positions = np.argwhere(np.ones((SIDE, SIDE))).astype(float)
    graph = shapes.placed(shapes.grid(SIDE**2), positions)
    return graph.with_turns({(0, 1, 2): math.inf}, u_turn=5) if has_turns else graph


def list_called_functions(call):
    """Return the distinct named functions of the project that `call` passes through."""
    roots = tuple(str(Path(package.__file__).parent) for package in (qroute, qroute_worker))
    functions = set()

    def record_call(frame, event, _):
        code = frame.f_code
        if event == "call" and code.co_filename.startswith(roots) and code.co_name[0] != "<":
            functions.add((code.co_filename, code.co_qualname))

    sys.setprofile(record_call)
    try:
        call()
    finally:
        sys.setprofile(None)
    return functions


@pytest.mark.parametrize("has_turns", [False, True])
@pytest.mark.parametrize(("via", "max_count"), [([], 60), ([VIA], 75)])
def test_warm_route_passes_through_few_functions(cluster, monkeypatch, has_turns, via, max_count):
    # The profiler can slow a route down so much that the client would cache it.
    monkeypatch.setattr("qroute.client.executor.MIN_CACHED_SECONDS", math.inf)
    client = cluster.client(engine=Engine())
    graph_hash = client.put_graph(build_map(has_turns=has_turns))
    client.prepare(graph_hash)
    client.solve(graph_hash, GOAL, START, via=via)
    functions = list_called_functions(lambda: client.solve(graph_hash, START, GOAL, via=via))
    assert "find_route" in {name for _, name in functions}
    assert len(functions) <= max_count, sorted(name for _, name in functions)


def test_selection_follows_its_table():
    def select_type(graph, **options):
        query, context = (
            RouteQuery(start=0, goal=7, **options),
            Context(graph, 0, Runtime(), engine.state),
        )
        weighting = resolve_weighting(query, context)
        snaps = snap_waypoints([0, 7], weighting, context)
        return type(select_algorithm(weighting, context, query.method, snaps))

    engine, graph = Engine(), shapes.roads(20_000)
    assert select_type(graph) is Dijkstra
    assert select_type(graph, method=Sampling()) is QLearning
    engine.answer(graph, PrepareQuery())
    assert select_type(graph) is CchQuery
    assert select_type(graph, avoid_nodes=[3]) is AStar
    engine.answer(graph, MatrixQuery(starts=range(50), goals=range(50), avoid_nodes=[3]))
    assert select_type(graph, avoid_nodes=[3]) is CchQuery
    engine.answer(graph, TrainQuery(goal=7))
    assert select_type(graph) is QLearning


def test_avoiding_a_node_copies_no_array():
    engine, graph = Engine(), shapes.roads(100_000)
    engine.answer(graph, PrepareQuery())
    nodes = engine.answer(graph, RouteQuery(start=0, goal=99_999)).value().nodes
    engine.answer(graph, RouteQuery(start=0, goal=99_999, avoid_nodes=[nodes[30]]))
    with assert_peak_memory(graph.edge_count):
        route = engine.answer(graph, RouteQuery(start=0, goal=99_999, avoid_nodes=[nodes[60]]))
    assert nodes[60] not in route.value().nodes


def freeze_arrays(value):
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, tuple):
        for item in value:
            freeze_arrays(item)
    elif dataclasses.is_dataclass(value):
        freeze_arrays(tuple(vars(value).values()))


@pytest.mark.parametrize("has_turns", [False, True])
def test_every_query_accepts_read_only_artifacts(monkeypatch, has_turns):
    def put_frozen(context, key, value, holds=(), put_artifact=Context.put_artifact):
        freeze_arrays(value)
        put_artifact(context, key, value, holds)

    def answer_all(engine):
        answers = [engine.answer(graph, query) for query in [*queries, PrepareQuery(), *queries]]
        return [answer.document() for answer in answers]

    graph = build_map(has_turns=has_turns)
    queries = [
        RouteQuery(start=START, via=[VIA], goal=GOAL),
        RouteQuery(start=START, goal=GOAL, avoid_nodes=[VIA]),
        NearestQuery(start=START, goals=[VIA, GOAL]),
        MatrixQuery(starts=[START, 5], goals=[VIA, GOAL], avoid_nodes=[40]),
        BatchQuery(pairs=[(START, GOAL), (5, VIA), *((start, 7) for start in range(99))]),
        WithinQuery(start=START, budget=20, edges=True),
        AlternativesQuery(start=START, goal=GOAL),
        MatchQuery(points=[Point(x=3, y=y) for y in range(5)], accuracy=0.1),
        *([] if has_turns else [RouteQuery(start=0, goal=31, method=Sampling(gamma=0.99))]),
    ]
    expected = answer_all(Engine())
    monkeypatch.setattr(Context, "put_artifact", put_frozen)
    assert answer_all(Engine()) == expected
