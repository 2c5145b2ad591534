"""An engine with hierarchies: every query through edits, and which work is done when."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

from qroute import (
    AlternativesQuery,
    BatchQuery,
    Client,
    Graph,
    JobFailed,
    LimitExceeded,
    MatrixQuery,
    NearestQuery,
    PrepareQuery,
    RouteQuery,
    TrainQuery,
)
from qroute.graph.edits import Changes
from qroute.packing import pack, unpack
from qroute.queries.answer import read_answer
from qroute_worker import Engine
from qroute_worker.engine.algorithms.dijkstra import Dijkstra
from qroute_worker.engine.preparation import metric as metrics
from qroute_worker.engine.q_learning import tables
from qroute_worker.kernels import path_pool
from tests.queries.test_queries import or_none, some
from tests.queries.test_weights import check, options_for
from tests.support import shapes
from tests.support.edits import edited
from tests.support.oracle import WEIGHTS, close_to, named_samples
from tests.support.search_graphs import get_cached_metric

ROADS = shapes.roads(20_000)


def create_prepared_engine(graph, **options):
    engine = Engine(**options)
    assert engine.answer(graph, PrepareQuery()).value().prepared
    return engine


def forbid_dijkstra():
    def refuse(*_):
        raise AssertionError("a search answered")

    return mock.patch.multiple(Dijkstra, find_path=refuse, plan_matrix=refuse)


def edit(data, sample, graph, closed):
    """A random change to the graph, and the same to the oracle's edges."""
    edges, node = some(data, sample.edges, max_size=2), data.draw(st.sampled_from(sample.nodes))
    ids, kind = {edge[3] for edge in edges}, data.draw(st.integers(0, 4))
    if kind == 0:
        new = {data.draw(st.sampled_from(sample.names)): data.draw(WEIGHTS | st.just(math.inf))}
        rows = [(u, v, w | new if id_ in ids else w, id_) for u, v, w, id_ in sample.edges]
        return sample._replace(edges=rows), Changes(weights=dict.fromkeys(ids, new)), closed
    if kind == 1:
        changes = Changes(close=ids - closed[0], reopen=ids & closed[0])
        return sample, changes, (closed[0] ^ ids, closed[1])
    if kind == 2:
        changes = Changes(**{"reopen_nodes" if node in closed[1] else "close_nodes": [node]})
        return sample, changes, (closed[0], closed[1] ^ {node})
    if kind == 3:
        rows = [edge for edge in sample.edges if edge[3] not in ids]
        return sample._replace(edges=rows), Changes(remove=ids), (closed[0] - ids, closed[1])
    id_ = max((edge[3] for edge in sample.edges), default=0) + 1
    added = (node, sample.nodes[0], dict.fromkeys(sample.names, 0.1), id_)
    return sample._replace(edges=[*sample.edges, added]), Changes(add=[added]), closed


def check_every_query(client, graph, sample, closed, data):
    options, nodes = options_for(data, sample), sample.nodes
    seen = options | {
        "avoid_edges": [*options.get("avoid_edges", ()), *closed[0]],
        "avoid_nodes": [*options.get("avoid_nodes", ()), *closed[1]],
    }
    view, pairs = sample.under(**seen), list(itertools.product(nodes, nodes))
    costs = view.costs()
    for pair, found in zip(pairs, client.solve_many(graph, pairs, **options), strict=True):
        check(sample, seen, found, *pair, costs[pair])
        assert found is None or len(set(found.nodes)) == len(found.nodes)
    cells = client.matrix(graph, nodes, nodes, **options)
    assert cells.ravel() == close_to([costs[pair] for pair in pairs])

    start, stop, goal = some(data, nodes, min_size=3, max_size=3)
    found = or_none(client.solve, graph, start, goal, via=[stop], **options)
    check(sample, seen, found, start, goal, costs[start, stop] + costs[stop, goal])
    found = or_none(client.solve, graph, stop, start, **options)
    check(sample, seen, found, stop, start, costs[stop, start])
    found = or_none(client.nearest, graph, start, [stop, goal], **options)
    least = min(costs[start, stop], costs[start, goal])
    check(sample, seen, found, start, found and found.nodes[-1], least)

    peer, total = view.networkx(), data.draw(st.sampled_from(sample.names))
    paths = list(nx.all_simple_edge_paths(peer, start, goal))
    sums = [sum(peer.edges[edge]["weight"] for edge in path) for path in paths]
    found = or_none(client.alternatives, graph, start, goal, 3, **options) or []
    assert [route.cost for route in found] == close_to(sorted(sums)[:3])
    values = {edge[3]: edge[2][total] for edge in sample.edges}
    allowed = [
        close_to(sum(values[edge[2]] for edge in path))
        for path, cost in zip(paths, sums, strict=True)
        if cost == close_to(costs[start, goal])
    ]
    cells = client.matrix(graph, [start, stop], [goal, start], total=total, **options)
    assert cells[0, 0] in (allowed or [math.inf])


@given(named_samples(max_nodes=6, max_edges=12), st.data())
def test_every_query_on_every_version_agrees_with_networkx(sample, data):
    engine, closed = Engine(), (set(), set())
    versions = [(sample.graph, sample, closed)]
    with Client(engine=engine, client_cache_bytes=0) as client:
        for _ in range(3):
            graph = versions[-1][0]
            sample, changes, closed = edit(data, sample, graph, closed)
            versions.append((edited(graph, changes), sample, closed))
        topologies = set()
        for version in [*versions, versions[0]]:
            if (topology := version[0].topology.digest) not in topologies:
                check_every_query(client, *version, data)
                assert engine.answer(version[0], PrepareQuery()).value().prepared
                topologies.add(topology)
            with forbid_dijkstra():
                check_every_query(client, *version, data)


@pytest.mark.parametrize("costs", [[0, 0, 1, 2], [0, 0.1, 0.2, 0.7], [0, 1, 1, 1e18]], ids=str)
def test_a_total_counts_no_loop_that_a_shortcut_hides(costs):
    u, v = shapes.lattice(16)
    ends = list(zip(u.tolist(), v.tolist(), strict=True))
    peer, marks = nx.Graph(), 4.0 ** np.arange(len(u))  # so a total tells which edges, how often
    peer.add_edges_from((*edge, {"at": at}) for at, edge in enumerate(ends))
    pairs = list(itertools.permutations(range(16), 2))
    paths = {pair: list(nx.all_simple_edge_paths(peer, *pair)) for pair in pairs}
    taken = {pair: np.zeros((len(paths[pair]), len(u))) for pair in pairs}
    for pair in pairs:
        for row, path in zip(taken[pair], paths[pair], strict=True):
            row[[peer.edges[edge]["at"] for edge in path]] = 1
    for seed in range(12):
        cost = np.random.default_rng(seed).choice(costs, len(u))
        graph = Graph.from_arrays(u, v, {"cost": cost, "mark": marks}, directed=False)
        query = MatrixQuery(starts=range(16), goals=range(16), total="mark")
        cells = create_prepared_engine(graph).answer(graph, query).value()
        for pair in pairs:
            sums = taken[pair] @ cost
            assert cells[pair] in (taken[pair] @ marks)[sums <= sums.min() * (1 + 1e-9)]


def test_totals_need_no_tables_for_a_few_free_or_vast_edges():
    ends, values = (ROADS.topology.sources, ROADS.topology.targets), ROADS.weight().values.copy()
    values[::100], values[7] = 0, 1e18
    graph = Graph.from_arrays(*ends, {"s": values, "m": 2 * values + (values == 0) * 2**-20})
    engine, nodes = create_prepared_engine(graph), range(0, 20_000, 999)
    with mock.patch.object(tables, "compute_table_by_phast", None):
        cells = engine.answer(graph, MatrixQuery(starts=nodes, goals=nodes, total="m")).value()
    assert (cells.round() == 2 * compute_scipy_costs(graph, nodes)[:, nodes]).all()


def close_edges(graph, edges):
    topology = graph.topology
    changes = Changes(close=np.c_[topology.sources[edges], topology.targets[edges]].tolist())
    return edited(graph, changes)


def compute_scipy_costs(graph, starts):
    weights, topology = graph.weight().values.copy(), graph.topology
    weights[graph.closed_edges.values] = math.inf
    weights[np.isin(topology.targets, graph.closed_nodes.values)] = math.inf
    open_graph = Graph.from_arrays(topology.sources, topology.targets, weights)
    return dijkstra(shapes.scipy_matrix(open_graph), indices=starts)


def find_cost(engine, graph, start, goal, **options):
    found = or_none(engine.answer, graph, RouteQuery(start=start, goal=goal, **options))
    return found.value().cost if found else math.inf


def test_threads_ask_about_many_versions_while_more_are_made():
    engine, rng, versions = create_prepared_engine(ROADS), np.random.default_rng(0), [ROADS]
    for step in range(14):
        edges = rng.integers(ROADS.edge_count, size=40)
        pairs = np.c_[ROADS.topology.sources[edges], ROADS.topology.targets[edges]].tolist()
        cheaper = Changes(weights=dict.fromkeys(map(tuple, pairs), 1))
        last = versions[-1]
        versions.append(edited(last, cheaper) if step % 3 == 0 else close_edges(last, edges))
    starts, goals = rng.integers(20_000, size=(2, 6)).tolist()

    def ask(graph):
        cells = [find_cost(engine, graph, *pair) for pair in zip(starts, goals, strict=True)]
        return cells, engine.answer(graph, MatrixQuery(starts=starts, goals=goals)).value()

    asked = [*versions, *versions[::-1], *versions[::2]]
    expected = {graph: compute_scipy_costs(graph, starts)[:, goals] for graph in versions}
    with ThreadPoolExecutor(4) as pool:
        for graph, (costs, cells) in zip(asked, pool.map(ask, asked), strict=True):
            assert cells == close_to(expected[graph])
            assert costs == close_to(expected[graph].diagonal())


def test_a_stream_of_closures_needs_no_search_no_whole_customization_and_no_more_memory():
    engine, graph, rng = create_prepared_engine(ROADS), ROADS, np.random.default_rng(1)
    used, query = [], MatrixQuery(starts=range(0, 20_000, 900), goals=range(9, 20_000, 900))
    with forbid_dijkstra(), mock.patch.object(metrics, "customize_fully") as whole:
        for _ in range(16):
            graph = close_edges(graph, rng.integers(ROADS.edge_count, size=1))
            assert find_cost(engine, graph, 0, 9909) == close_to(
                compute_scipy_costs(graph, 0)[9909]
            )
            assert engine.answer(graph, query).value()[0, 11] == find_cost(engine, graph, 0, 9909)
            used.append(engine.cache.used)
        engine.background_tasks.wait_until_idle()
    assert not whole.called
    assert used[-1] - used[8] < (used[7] - used[0]) / 2


def test_avoiding_a_node_of_the_best_route_keeps_nothing():
    engine = create_prepared_engine(ROADS)
    nodes = engine.answer(ROADS, RouteQuery(start=0, goal=19_999)).value().nodes
    find_cost(engine, ROADS, 0, 19_999, avoid_nodes=[nodes[1]])
    used = engine.cache.used
    with forbid_dijkstra():
        for node in nodes[10:-10:25]:
            expected = compute_scipy_costs(edited(ROADS, Changes(close_nodes=[node])), 0)[19_999]
            assert find_cost(engine, ROADS, 0, 19_999, avoid_nodes=[node]) == close_to(expected)
        assert find_cost(engine, ROADS, 0, 19_999, avoid_nodes=[19_999]) == math.inf
    assert engine.cache.used < used + 50_000


def test_new_weights_are_customized_in_the_background_and_pruned_once_much_used():
    engine, topology = create_prepared_engine(ROADS), ROADS.topology
    graph = Graph.from_arrays(topology.sources, topology.targets, ROADS.weight().values[::-1])
    expected = compute_scipy_costs(graph, 5)
    assert find_cost(engine, graph, 5, 17_000) == close_to(expected[17_000])
    engine.background_tasks.wait_until_idle()
    assert not get_cached_metric(engine, graph).is_pruned
    with forbid_dijkstra():
        for goal in range(0, 20_000, 10):
            assert find_cost(engine, graph, 5, goal) == expected[goal]
    engine.background_tasks.wait_until_idle()
    assert get_cached_metric(engine, graph).is_pruned


@pytest.mark.parametrize(
    "query",
    [
        TrainQuery(goal=7),
        AlternativesQuery(start=19_000, goal=7),
        NearestQuery(start=7, goals=range(15_000, 20_000, 500)),
        BatchQuery(pairs=[(start, 7) for start in range(0, 20_000, 10)]),
        MatrixQuery(starts=[7], goals=range(20_000)),
    ],
    ids=lambda query: query.kind,
)
def test_tables_and_all_that_needs_them_come_from_the_hierarchy(query):
    expected, engine = Engine().answer(ROADS, query).document(), create_prepared_engine(ROADS)
    with forbid_dijkstra(), mock.patch.object(tables, "learn_by_sweep", None):
        assert engine.answer(ROADS, query).document() | {"steps": 0} == expected | {"steps": 0}


@pytest.mark.parametrize("is_prepared", [True, False])
def test_a_large_batch_holds_each_edge_once(monkeypatch, is_prepared):
    monkeypatch.setattr(path_pool, "MAX_UNSHARED_ENTRIES", 500)
    u, v = shapes.lattice(2500)
    weights = {"s": np.random.default_rng(0).random(len(u)), "m": np.ones(len(u))}
    graph = Graph.from_arrays(u, v, weights, ids=range(len(u)), directed=False, nodes=[2500])
    engine = create_prepared_engine(graph) if is_prepared else Engine()
    pairs = [*np.random.default_rng(1).integers(2500, size=(600, 2)).tolist(), [3, 3], [3, 2500]]
    stored = pack(engine.answer(graph, BatchQuery(pairs=pairs)).to_record())
    found = read_answer(unpack(stored)).value()
    assert len(unpack(stored)["nodes"]) < sum(len(route.nodes) for route in found[:-1]) / 4
    assert found.pop() is None
    for (start, goal), route in zip(pairs, found, strict=False):
        alone = engine.answer(graph, RouteQuery(start=start, goal=goal)).value()
        assert route == alone


def test_a_matrix_within_a_district_learns_no_table():
    graph = shapes.grid(40_000)
    graph = Graph.from_arrays(
        graph.topology.sources,
        graph.topology.targets,
        {"s": graph.weight().values, "m": 2 * graph.weight().values},
    )
    starts, goals = [0, 201, 405, 0], [3, 800, 1001, 3, 7]
    expected = dijkstra(shapes.scipy_matrix(graph), indices=starts)[:, goals]
    with mock.patch.object(tables, "learn_by_sweep", None):
        for total, factor in (("s", 1), ("m", 2)):
            query = MatrixQuery(starts=starts, goals=goals, total=total)
            assert Engine().answer(graph, query).value() == close_to(factor * expected)
    far = MatrixQuery(starts=[0, 39_999], goals=goals)  # whose second search gives way to a table
    expected = dijkstra(shapes.scipy_matrix(graph), indices=[0, 39_999])[:, goals]
    assert Engine().answer(graph, far).value() == close_to(expected)


def test_a_corrupt_hierarchy_is_never_used():
    def customize_wrongly(*arguments):
        metric = customize_fully(*arguments)
        metric.cost[len(metric.cost) // 2] *= 0.5
        return metric

    customize_fully, engine = metrics.customize_fully, Engine()
    with (
        mock.patch.object(metrics, "customize_fully", customize_wrongly),
        pytest.raises(JobFailed, match="failed verification"),
    ):
        engine.answer(ROADS, PrepareQuery())
    assert get_cached_metric(engine, ROADS) is None


def test_two_weights_that_evict_each_other_are_seldom_customized_again():
    ends, values = (ROADS.topology.sources, ROADS.topology.targets), ROADS.weight().values
    graph = Graph.from_arrays(*ends, {"s": values, "m": values[::-1]})
    size = Engine().answer(graph, PrepareQuery()).value().nbytes
    engine = create_prepared_engine(graph, cache_bytes=int(1.6 * size))
    with mock.patch.object(metrics, "customize_fully", wraps=metrics.customize_fully) as whole:
        for goal in range(300):
            find_cost(engine, graph, 0, goal, weight="sm"[goal % 2])
            engine.background_tasks.wait_until_idle()
    assert 2 < whole.call_count < 10


def test_a_hierarchy_that_would_not_stay_in_the_cache_is_refused():
    size = Engine().answer(ROADS, PrepareQuery()).value().nbytes
    for budget in (size // 4, size):
        with pytest.raises(LimitExceeded, match="QROUTE_WORKER_CACHE_BYTES"):
            Engine(cache_bytes=budget).answer(ROADS, PrepareQuery())
    assert get_cached_metric(
        create_prepared_engine(ROADS, cache_bytes=int(1.4 * size)), ROADS
    ).is_pruned
