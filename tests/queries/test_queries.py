import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra, yen

from qroute import (
    BatchQuery,
    Graph,
    InvalidRequest,
    LimitExceeded,
    MatrixQuery,
    NoRoute,
    UnknownNode,
)
from tests.support import shapes
from tests.support.oracle import EIGHT, close_to, samples
from tests.support.processes import wait_until


def or_none(call, *arguments, **options):
    try:
        return call(*arguments, **options)
    except NoRoute:
        return None


def some(data, items, **sizes):
    return data.draw(st.lists(st.sampled_from(items), **sizes)) if items else []


@given(samples(), st.data())
def test_nearest(service, sample, data):
    goals, costs = some(data, sample.nodes, max_size=4), sample.costs()
    for start in sample.nodes:
        route = or_none(service.nearest, sample.graph, start, goals)
        best = min((costs[start, goal] for goal in goals), default=math.inf)
        assert route is None or route.nodes[-1] in goals
        sample.check(route, start, route and route.nodes[-1], best)


@given(samples(), st.data())
def test_a_matrix_and_its_routes(service, sample, data):
    starts, goals = (some(data, sample.nodes, max_size=6) for _ in range(2))
    pairs, costs = list(itertools.product(starts, goals)), sample.costs()
    matrix = service.matrix(sample.graph, starts, goals)
    assert matrix.shape == (len(starts), len(goals))
    assert matrix.ravel().tolist() == close_to([costs[pair] for pair in pairs])
    for pair, route in zip(pairs, service.solve_many(sample.graph, pairs), strict=True):
        sample.check(route, *pair, costs[pair])


@given(samples(weights=st.integers(0, 4)), st.sampled_from([0, 1, 2.5, 4, math.inf]), st.booleans())
def test_within(service, sample, budget, inward):
    start, costs = sample.nodes[0], sample.costs()
    reach = {n: costs[(n, start) if inward else (start, n)] for n in sample.nodes}
    found = service.within(sample.graph, start, budget, inward=inward)
    assert found == {n: cost for n, cost in reach.items() if cost <= budget and cost < math.inf}
    assert list(found.values()) == sorted(found.values())


@given(samples(max_nodes=6, max_edges=14), st.sampled_from([1, 2, 5, 100]))
def test_alternatives_are_the_cheapest_of_all_loop_free_routes(service, sample, k):
    start, goal, peer = sample.nodes[0], sample.nodes[-1], sample.networkx()
    paths = nx.all_simple_edge_paths(peer, start, goal)
    costs = sorted(sum(peer.edges[edge]["weight"] for edge in path) for path in paths)[:k]
    routes = or_none(service.alternatives, sample.graph, start, goal, k=k) or []
    assert len({tuple(route.edge_ids) for route in routes}) == len(costs)
    for route, cost in zip(routes, costs, strict=True):
        sample.check(route, start, goal, cost)
        assert len(set(route.nodes)) == len(route.nodes)


@pytest.mark.parametrize("shape", [shapes.roads, shapes.unit_grid, shapes.scale_free])
def test_alternatives_agree_with_yen(service, shape):
    graph = shape(900, seed=3)
    routes = service.alternatives(graph, 5, 870, k=40)
    assert [route.cost for route in routes] == close_to(yen(shapes.scipy_matrix(graph), 5, 870, 40))


def test_different_alternatives_share_little(service):
    graph = shapes.roads(5000)
    routes = service.alternatives(graph, 0, 4999, k=4, max_overlap=0.6)
    assert len(routes) > 1
    assert routes[0].cost == close_to(service.solve(graph, 0, 4999).cost)
    for earlier, later in itertools.combinations(routes, 2):
        taken = set(itertools.pairwise(earlier.nodes))
        steps = zip(itertools.pairwise(later.nodes), later.weights, strict=True)
        assert sum(weight for step, weight in steps if step in taken) <= 0.6 * later.cost
        assert len(set(later.nodes)) == len(later.nodes)


@given(samples(), st.data())
def test_via_and_avoid(service, sample, data):
    stops = some(data, sample.nodes, min_size=2, max_size=4)
    nodes, edges = some(data, sample.nodes, max_size=1), some(data, sample.edges, max_size=3)
    by_pair, by_id = edges[:1], edges[1:]
    rest = sample.without(by_id + [e for edge in by_pair for e in sample.between(*edge[:2])])
    route = or_none(
        service.solve,
        sample.graph,
        stops[0],
        stops[-1],
        via=stops[1:-1],
        avoid_nodes=nodes,
        avoid_edges=[edge[:2] for edge in by_pair] + [edge[3] for edge in by_id],
    )
    cost = sum(rest.costs(nodes)[leg] for leg in itertools.pairwise(stops))
    rest.check(route, stops[0], stops[-1], cost)
    if route:
        assert not set(route.nodes[1:]) & set(nodes)
        assert route.graph_hash == sample.graph.hash
        visits = (node for node in route.nodes for _ in stops)
        assert all(stop in visits for stop in stops)


def test_avoiding_stores_no_graph_and_leaves_the_plain_route_alone(cluster):
    client = cluster.client()
    key = client.put_graph(EIGHT)
    graphs = set(cluster.raw.keys("*:graph"))
    assert client.solve(key, 3, 7, avoid_edges=[(2, 7)]).nodes == [3, 2, 1, 4, 7]
    assert client.solve(key, 3, 7).nodes == [3, 2, 7]
    assert set(cluster.raw.keys("*:graph")) == graphs


@pytest.mark.parametrize(
    "ask",
    [
        lambda client: client.solve(EIGHT, 0, 7, via=["ghost"]),
        lambda client: client.solve(EIGHT, 0, 7, avoid_nodes=["ghost"]),
        lambda client: client.solve(EIGHT, 0, 7, avoid_edges=[(0, "ghost")]),
        lambda client: client.solve_many(EIGHT, [(0, 7), (0, "ghost")]),
        lambda client: client.nearest(EIGHT, 0, [7, "ghost"]),
        lambda client: client.matrix(EIGHT, ["ghost"], []),
        lambda client: client.within(EIGHT, "ghost", 1),
        lambda client: client.alternatives(EIGHT, 0, "ghost"),
        lambda client: client.train(EIGHT, "ghost"),
    ],
)
def test_an_unknown_node_is_named(service, ask):
    with pytest.raises(UnknownNode, match="ghost"):
        ask(service)


def test_queries_past_their_limits_are_refused(service):
    with pytest.raises(LimitExceeded, match="QROUTE_MAX_MATRIX_CELLS"):
        service.matrix(EIGHT, [0] * 5001, [7] * 5000)
    with pytest.raises(InvalidRequest, match="100"):
        service.alternatives(EIGHT, 0, 7, k=101)
    with pytest.raises(InvalidRequest, match="budget"):
        service.within(EIGHT, 0, math.nan)


def test_one_depot_to_many_customers_trains_once(cluster):
    client = cluster.client()
    graph = Graph.from_arrays(np.arange(500), np.arange(1, 501), np.full(500, 1.5))
    before = client.status().counters["trainings"]
    assert client.matrix(graph, [0], range(501)).tolist() == [[1.5 * n for n in range(501)]]
    routes = client.solve_many(graph, [(0, goal) for goal in range(501)])
    assert routes[3].nodes == [0, 1, 2, 3]
    assert client.status().counters["trainings"] == before + 1


def test_large_work_goes_in_slices_that_let_a_route_through(empty_cluster):
    cluster = empty_cluster()
    cluster.worker()
    client, graph = cluster.client(), shapes.roads(40_000)
    key, rng = client.put_graph(graph), np.random.default_rng(0)
    starts, goals = rng.integers(0, 40_000, 900).tolist(), rng.integers(0, 40_000, 800).tolist()

    job = client.submit_query(key, MatrixQuery(starts=starts, goals=goals))
    wait_until(lambda: job.progress().total)
    client.solve(key, 0, 1)
    assert job.progress().done < job.progress().total
    expected = dijkstra(shapes.scipy_matrix(graph), indices=starts[:60])[:, goals]
    matrix = job.result()
    np.testing.assert_allclose(matrix[:60], expected, rtol=1e-9)
    assert len(cluster.raw.keys("*:table:*")) <= 1

    pairs = [("ghost", 0), *zip(starts, goals, strict=False)]
    seen = []
    answer = client.ask(key, BatchQuery(pairs=pairs), on_progress=lambda *done: seen.append(done))
    unknown, *routes = answer.document()["routes"]
    assert unknown["code"] == "unknown_node"
    assert [(route["nodes"][0], route["nodes"][-1]) for route in routes] == pairs[1:]
    assert [route["cost"] for route in routes] == close_to(matrix.diagonal().tolist())
    assert seen
    assert not cluster.raw.keys("rq:job:*")
