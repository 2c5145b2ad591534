"""The engine alone, with no server."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from qroute import (
    AlternativesQuery,
    Graph,
    JobFailed,
    MatrixQuery,
    NearestQuery,
    NoRoute,
    RouteQuery,
    TrainQuery,
    WithinQuery,
)
from qroute.graph.edits import Changes
from qroute.queries import BatchQuery
from qroute_worker import Engine
from qroute_worker.engine.q_learning import tables
from qroute_worker.engine.runtime import Runtime
from qroute_worker.engine.weighting import resolution
from qroute_worker.kernels.search.dijkstra import DijkstraWorkspace
from tests.support import shapes
from tests.support.edits import edited
from tests.support.oracle import EIGHT, close_to

TOWN = Graph.from_edges(
    [(0, 1, {"s": 1, "m": 9}), (1, 2, {"s": 1, "m": 9}), (0, 2, {"s": 5, "m": 5})]
)


def count_trainings(engine, graph, query):
    runtime = Runtime()
    engine.execute_query(graph, query, runtime)
    return runtime.training_count


def test_it_answers_and_raises_as_a_client_does():
    assert Engine().answer(EIGHT, RouteQuery(start=3, goal=7)).value().nodes == [3, 2, 7]
    with pytest.raises(NoRoute):
        Engine().answer(EIGHT, RouteQuery(start=3, goal=7, avoid_nodes=[2]))


@pytest.mark.parametrize(
    "query",
    [
        TrainQuery(goal=7),
        MatrixQuery(starts=range(20), goals=range(39_980, 40_000)),
        AlternativesQuery(start=0, goal=7),
    ],
    ids=lambda query: query.kind,
)
def test_a_wrong_table_of_sweep_fails_verification(monkeypatch, query):
    def run_wrongly(*arguments):
        table = sweep(*arguments)
        table.cost[20] += 1
        return table

    sweep, engine, graph = tables.learn_by_sweep, Engine(), shapes.grid(40_000)
    monkeypatch.setattr(tables, "learn_by_sweep", run_wrongly)
    with pytest.raises(JobFailed, match="failed verification"):
        engine.answer(graph, query)
    monkeypatch.undo()
    assert count_trainings(engine, graph, query)  # nothing of it was kept


def test_an_artifact_outlives_changes_to_what_it_does_not_depend_on(monkeypatch):
    engine, query = Engine(), MatrixQuery(starts=[0], goals=[2], total="m")
    assert [count_trainings(engine, TOWN, query) for _ in range(2)] == [1, 0]
    monkeypatch.delattr(resolution, "build_search_graph")  # The search graph is not built again.
    for changes, expected in (
        ({"weights": {(0, 1): {"m": 3}}}, 0),
        ({"weights": {(0, 1): {"s": 3}}}, 1),
        ({"close": [(0, 1)]}, 1),
        ({"close_nodes": [1]}, 1),
    ):
        assert count_trainings(engine, edited(TOWN, Changes(**changes)), query) == expected
    changed = edited(TOWN, Changes(weights={(0, 1): {"m": 3}}))
    assert engine.answer(changed, query).value().item() == 12


@pytest.mark.parametrize("budget", [1, 400_000, 10**9])
def test_threads_share_an_engine_within_its_budget(budget):
    engine, graph = Engine(cache_bytes=budget), shapes.roads(3000)
    costs = dijkstra(shapes.scipy_matrix(graph), indices=range(40))

    def ask(turn):
        start, goal = turn % 40, 75 * (turn % 37)
        row, limit = costs[start], np.percentile(costs[start], 1 + turn % 50) + 0.5
        route = engine.answer(graph, RouteQuery(start=start, goal=goal)).value()
        reach = engine.answer(graph, WithinQuery(start=start, budget=limit)).value()
        other = engine.answer(graph, AlternativesQuery(start=start, goal=goal, k=2)).value()
        assert route.cost == other[0].cost == close_to(row[goal])
        assert reach == {node: row[node] for node in np.flatnonzero(row <= limit)}
        assert engine.cache.used <= budget + 100_000  # `used` may be read in the middle of a put

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(200)))
    assert engine.cache.used <= budget


def test_threads_that_need_one_table_learn_it_once():
    engine, graph, together = Engine(), shapes.grid(200_000), threading.Barrier(6)

    def ask(start):
        together.wait()
        return count_trainings(
            engine, graph, BatchQuery(pairs=[(start + offset, 99) for offset in range(5)])
        )

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(ask, range(6))) == 1


@pytest.mark.parametrize(
    "query",
    [
        MatrixQuery(starts=[0], goals=[3, 7]),
        WithinQuery(start=0, budget=2),
    ],
    ids=lambda query: query.kind,
)
def test_a_wrong_search_fails_verification(monkeypatch, query):
    def run_wrongly(search, *arguments, **options):
        result = run(search, *arguments, **options)
        search.cost[1] = 0.5
        return result

    run = DijkstraWorkspace.run_search
    monkeypatch.setattr(DijkstraWorkspace, "run_search", run_wrongly)
    with pytest.raises(JobFailed, match="failed verification"):
        Engine().answer(shapes.unit_grid(40_000), query)


def test_goals_that_keep_coming_get_a_table():
    engine, graph, goals = Engine(), shapes.roads(10_000), [70, 7000]
    queries = [NearestQuery(start=start, goals=goals) for start in range(6)]
    assert [count_trainings(engine, graph, query) for query in queries] == [0, 0, 0, 1, 0, 0]
    costs = dijkstra(shapes.scipy_matrix(graph), indices=range(6))[:, goals].min(axis=1)
    for answering in (engine, Engine()):
        assert [answering.answer(graph, query).value().cost for query in queries] == costs.tolist()
