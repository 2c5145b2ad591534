"""Small inputs of kinds that routing software is known to get wrong."""

import pytest

from qroute import Graph, NoRoute, Sampling, Sweep, UnknownNode, read_graph
from tests.support.oracle import close_to

BIG = 9007199254740992
CASES = {
    "zero-weight tie": ([("d", "h", 0), ("h", "b", 7)], False, [*"dhb"], 7),
    "tiny weights": (
        [("s", "m", 2e-10), ("m", "t", 2e-10), ("s", "t", 0.001)],
        True,
        [*"smt"],
        4e-10,
    ),
    "self loop": ([("x", "x", 8), ("x", "y", 3)], True, ["x"], 0),
    "mixed labels": (
        [("hub", 7, 2), ("hub", "7", 2), (7, "end", 5), ("7", "end", 1)],
        True,
        ["hub", "7", "end"],
        3,
    ),
    "large ids": ([(BIG, BIG + 1, 1)], True, [BIG, BIG + 1], 1),
    "a discounted detour": ([("s", "t", 10), ("s", "m", 1), ("m", "t", 9.5)], True, [*"st"], 10),
}

either_method = pytest.mark.parametrize("method", [Sweep(), Sampling(gamma=0.9)], ids=repr)


@either_method
@pytest.mark.parametrize("case", CASES)
def test_the_route(service, case, method):
    edges, directed, nodes, cost = CASES[case]
    graph = Graph.from_edges(edges, directed=directed)
    route = service.solve(graph, nodes[0], nodes[-1], method=method)
    assert (route.nodes, route.cost) == (nodes, close_to(cost))


@either_method
@pytest.mark.parametrize("order", [1, -1])
def test_the_lighter_parallel_edge_wins(service, order, method):
    graph = Graph.from_edges([("p", "q", 9, "ramp"), ("p", "q", 4, "lift")][::order], directed=True)
    route = service.solve(graph, "p", "q", method=method)
    assert (route.edge_ids, route.cost) == (["lift"], 4)


def test_alternatives_count_parallel_edges_apart(service):
    graph = Graph.from_edges([("p", "q", weight) for weight in (4, 6, 9)], directed=True)
    assert [route.cost for route in service.alternatives(graph, "p", "q", k=5)] == [4, 6, 9]


def test_an_unknown_node_is_not_its_own_route(service):
    with pytest.raises(UnknownNode, match="ghost"):
        service.solve(Graph.from_edges([("x", "y", 6)]), "ghost", "ghost")


def test_weights_in_a_file_are_numbers(service, tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text('source,target,weight\ns,t,"10"\ns,m,"4.0"\nm,t,"5"\n')
    route = service.solve(read_graph(path, directed=True), "s", "t")
    assert (route.nodes, route.cost) == (["s", "m", "t"], 9)


@either_method
def test_no_route_is_not_a_huge_cost(service, method):
    graph = Graph.from_edges([("a", "b", 1), ("c", "b", 1)], directed=True)
    with pytest.raises(NoRoute):
        service.solve(graph, "a", "c", method=method)


@either_method
def test_a_graph_without_edges(service, method):
    graph = Graph.from_edges([], nodes=["u", "v"])
    assert service.solve(graph, "u", "u", method=method).cost == 0
    with pytest.raises(NoRoute):
        service.solve(graph, "u", "v", method=method)


def test_the_cache_tells_weights_apart(service):
    graphs = [
        Graph.from_edges([("s", "t", 5), ("s", "m", 2), ("m", "t", last)], directed=True)
        for last in (2, 9)
    ]
    assert [service.solve(graph, "s", "t").cost for graph in graphs] == [4, 5]
