"""Every query under random named weights, with and without things to avoid, against NetworkX."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

from qroute import Graph, InvalidRequest, MatrixQuery, Sampling, Sweep
from tests.queries.test_queries import or_none, some
from tests.support import shapes
from tests.support.oracle import close_to, named_samples

TOWN = Graph.from_edges(
    [
        ("a", "b", {"seconds": 9, "metres": 80, "lorry": math.inf}),
        ("a", "c", {"seconds": 2, "metres": 70, "lorry": 4}),
        ("c", "b", {"seconds": 3, "metres": 60, "lorry": 5}),
    ]
)


def options_for(data, sample):
    options = {"weight": data.draw(st.sampled_from([None, *sample.names]))}
    if data.draw(st.booleans()):
        options["avoid_nodes"] = some(data, sample.nodes, max_size=1)
        edges = some(data, sample.edges, max_size=2)
        options["avoid_edges"] = [edge[:2] for edge in edges[:1]] + [edge[3] for edge in edges[1:]]
    return options


def check(sample, options, route, start, goal, cost):
    sample.under(**options).check(route, start, goal, cost)
    if route:
        sample.check_totals(route)
        assert route.totals[options["weight"] or sample.names[0]] == route.cost


@pytest.mark.parametrize("method", [Sweep(), Sampling()], ids=repr)
@given(sample=named_samples(), data=st.data())
def test_a_route_and_its_legs(service, method, sample, data):
    options, stops = options_for(data, sample), some(data, sample.nodes, min_size=2, max_size=4)
    costs, legs = sample.under(**options).costs(), list(itertools.pairwise(stops))
    way = {"via": stops[1:-1], "method": method}
    route = or_none(service.solve, sample.graph, stops[0], stops[-1], **way, **options)
    check(sample, options, route, stops[0], stops[-1], sum(map(costs.get, legs)))
    if route:
        for leg, ends in zip(route.legs, legs, strict=True):
            check(sample, options, leg, *ends, costs[ends])
            assert leg.legs == [leg]
        assert [id_ for leg in route.legs for id_ in leg.edge_ids] == route.edge_ids


@given(named_samples(), st.data())
def test_a_batch(service, sample, data):
    options, starts, goals = options_for(data, sample), *(some(data, sample.nodes) for _ in "sg")
    costs, pairs = sample.under(**options).costs(), list(itertools.product(starts, goals))
    for pair, route in zip(pairs, service.solve_many(sample.graph, pairs, **options), strict=True):
        check(sample, options, route, *pair, costs[pair])


@given(named_samples(), st.data())
def test_nearest(service, sample, data):
    options, goals = options_for(data, sample), some(data, sample.nodes, min_size=1, max_size=3)
    costs, start = sample.under(**options).costs(), sample.nodes[0]
    route = or_none(service.nearest, sample.graph, start, goals, **options)
    assert route is None or route.nodes[-1] in goals
    least = min(costs[start, goal] for goal in goals)
    check(sample, options, route, start, route and route.nodes[-1], least)


@given(named_samples(max_nodes=5, max_edges=10), st.data())
def test_a_matrix_and_its_totals(service, sample, data):
    options, total = options_for(data, sample), data.draw(st.sampled_from(sample.names))
    starts, goals = (some(data, sample.nodes, min_size=1, max_size=4) for _ in "sg")
    rest, weights = sample.under(**options), {edge[3]: edge[2] for edge in sample.edges}
    costs, pairs, peer = rest.costs(), list(itertools.product(starts, goals)), rest.networkx()
    matrix = service.matrix(sample.graph, starts, goals, **options)
    assert matrix.ravel().tolist() == close_to([costs[pair] for pair in pairs])

    totals = service.matrix(sample.graph, starts, goals, total=total, **options)
    for pair, cell in zip(pairs, totals.ravel(), strict=True):
        of_cheapest = [
            sum(weights[id_][total] for *_, id_ in path)
            for path in nx.all_simple_edge_paths(peer, *pair)
            if sum(peer.edges[edge]["weight"] for edge in path) == close_to(costs[pair])
        ]
        assert close_to(cell) in (of_cheapest or [math.inf])


@given(named_samples(st.integers(0, 4)), st.sampled_from([0, 2.5, math.inf]), st.data())
def test_within(service, sample, budget, data):
    options, inward, start = options_for(data, sample), data.draw(st.booleans()), sample.nodes[0]
    costs = sample.under(**options).costs()
    reach = {n: costs[(n, start) if inward else (start, n)] for n in sample.nodes}
    found = service.within(sample.graph, start, budget, inward=inward, **options)
    assert found == {n: cost for n, cost in reach.items() if cost <= budget and cost < math.inf}


@given(named_samples(max_nodes=5, max_edges=12), st.sampled_from([None, 0.5]), st.data())
def test_alternatives(service, sample, max_overlap, data):
    options, start, goal = options_for(data, sample), sample.nodes[0], sample.nodes[-1]
    peer = sample.under(**options).networkx()
    paths = nx.all_simple_edge_paths(peer, start, goal)
    costs = sorted(sum(peer.edges[edge]["weight"] for edge in path) for path in paths)[:4]
    way = {"k": 4, "max_overlap": max_overlap}
    routes = or_none(service.alternatives, sample.graph, start, goal, **way, **options) or []
    exact = 1 if max_overlap else 4
    assert [route.cost for route in routes[:exact]] == close_to(costs[:exact])
    for route in routes:
        check(sample, options, route, start, goal, route.cost)


@given(named_samples(), st.data())
def test_train(service, sample, data):
    options, goal = options_for(data, sample), sample.nodes[0]
    training, costs = service.train(sample.graph, goal, **options), sample.under(**options).costs()
    for node, least in zip(training.nodes, training.q_matrix().min(axis=1), strict=True):
        assert node == goal or least == close_to(costs[node, goal])


def test_one_graph_serves_vans_and_lorries(service):
    quickest, shortest = (service.solve(TOWN, "a", "b", weight=w) for w in (None, "metres"))
    assert quickest.totals == {"seconds": 5, "metres": 130, "lorry": 9}
    assert (shortest.weights, shortest.totals["lorry"]) == ([80], math.inf)
    assert shortest.to_dict()["totals"] == {"seconds": 9, "metres": 80, "lorry": None}
    assert service.matrix(TOWN, ["a"], ["b", "c"], total="metres").tolist() == [[130, 70]]


@pytest.mark.parametrize(
    "ask",
    [
        lambda client: client.solve(TOWN, "a", "b", weight="km"),
        lambda client: client.solve_many(TOWN, [], weight="km"),
        lambda client: client.nearest(TOWN, "a", ["b"], weight="km"),
        lambda client: client.matrix(TOWN, ["a"], ["b"], weight="km"),
        lambda client: client.matrix(TOWN, [], [], total="km"),
        lambda client: client.within(TOWN, "a", 1, weight="km"),
        lambda client: client.alternatives(TOWN, "a", "b", weight="km"),
        lambda client: client.train(TOWN, "a", weight="km"),
    ],
)
def test_an_unknown_weight_lists_the_names(service, ask):
    with pytest.raises(InvalidRequest, match="'km'; it has 'seconds', 'metres', 'lorry'"):
        ask(service)


@pytest.mark.parametrize("weight", [1e307, {"seconds": 1, "metres": 1e307}])
def test_legs_that_add_up_past_a_float_are_the_callers_error(service, weight):
    with pytest.raises(InvalidRequest, match="more than a float"):
        service.solve(Graph.from_edges([("a", "c", weight)]), "a", "c", via=["c", "a"] * 20)


def test_slices_keep_the_options_of_their_job(cluster):
    roads, rng = shapes.roads(40_000), np.random.default_rng(1)
    ends, metres = (roads.topology.sources, roads.topology.targets), roads.weight().values
    graph = Graph.from_arrays(*ends, {"hops": np.ones(len(metres)), "m": metres, "dm": 10 * metres})
    starts, goals, avoided = (rng.choice(40_000, size).tolist() for size in (400, 300, 50))
    query = MatrixQuery(starts=starts, goals=goals, weight="m", total="dm", avoid_nodes=avoided)
    job = cluster.client().submit_query(graph, query)
    matrix = job.result()
    assert cluster.raw.keys(f"*:result:{job.id[-32:]}-1")
    peer = shapes.scipy_matrix(roads)
    peer.data[np.isin(peer.indices, avoided)] = math.inf
    np.testing.assert_allclose(matrix[:20], 10 * dijkstra(peer, indices=starts[:20])[:, goals])
