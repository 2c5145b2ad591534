"""Published graphs and their published answers. docs/files.md credits the sources."""

import gzip
import itertools
import json
import math
import random

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from qroute import Graph, NoRoute, read_graph
from qroute.formats import DirectionNeeded
from qroute_worker import Engine
from tests.support.oracle import close_to
from tests.support.public_data import public

SIZES = {
    "files/13_AdjacencyUndirecterWeighted.csv": (28, None),
    "files/Abilene.graphml": (11, 14),
    "files/Cogentco.gml": (197, 245),
    "files/Ntt.gml": (47, 216),
    "files/Ntt.graphml": (47, 216),
    "files/germany50.edges-key.json": (50, 88),
    "files/germany50.links-key.json": (50, 88),
    "files/got-network.graphml": (107, 352),
    "files/network.graphml": (84, 192),
    "files/road-minnesota.mtx": (2642, 3303),
    "files/topohub-germany50.gml": (50, 88),
    "files/wiki-Vote.txt.gz": (7115, 103_689),
    "roads/rome99.gr": (3353, 8870),
    "roads/graph_ballard.gr": (None, None),
}


def all_costs(service, graph):
    nodes = list(graph.labels)
    return nodes, service.matrix(graph, nodes, nodes).tolist()


@pytest.mark.parametrize("name", SIZES)
def test_a_file_reads_with_no_option(name):
    graph, (nodes, edges) = read_graph(public(name)), SIZES[name]
    assert graph.node_count == (nodes or graph.node_count) > 0
    assert graph.edge_count == (edges or graph.edge_count) > 0


@pytest.mark.parametrize(
    ("name", "nodes"),
    [("got-edges.csv", 107), ("quaker-edges.csv", 96), ("athens-tiempos.semicolon.csv", 54)],
)
def test_a_bare_edge_list_needs_only_a_direction(name, nodes):
    with pytest.raises(DirectionNeeded, match=r"--directed.*--undirected"):
        read_graph(public(f"files/{name}"))
    assert read_graph(public(f"files/{name}"), directed=True).node_count == nodes


@pytest.mark.parametrize(
    "names",
    [
        ("got-edges.csv", "got-network.graphml"),
        ("Ntt.gml", "Ntt.graphml"),
        ("germany50.edges-key.json", "germany50.links-key.json"),
        ("germany50.edges-key.json", "topohub-germany50.gml"),
    ],
)
def test_one_graph_in_two_formats_has_the_same_costs(service, names):
    one, other = (read_graph(public(f"files/{name}"), directed=False) for name in names)
    assert all_costs(service, one) == all_costs(service, other)


def test_the_diameter_of_germany50(service):
    _, costs = all_costs(service, read_graph(public("files/topohub-germany50.gml")))
    assert np.max(costs) == pytest.approx(935.02)


@pytest.fixture(scope="module")
def new_york():
    """The graph, and the same for SciPy by a reader of its own."""
    path = public("roads/USA-road-d.NY.gr.gz")
    with gzip.open(path, "rt") as lines:
        arcs = np.loadtxt(lines, np.int64, comments=("c", "p"), usecols=(1, 2, 3))
    arcs = arcs[arcs[:, 2].argsort()]
    arcs = arcs[np.unique(arcs[:, :2], axis=0, return_index=True)[1]]  # the lightest of parallels
    return read_graph(path), sparse.csr_array((arcs[:, 2] * 1.0, (arcs[:, 0], arcs[:, 1])))


@pytest.mark.parametrize("in_process", [False, True], ids=["queued", "in process"])
def test_a_route_a_matrix_and_an_update_on_new_york(empty_cluster, new_york, in_process):
    (roads, peer), cluster = new_york, empty_cluster()
    ends, length = (roads.topology.sources + 1, roads.topology.targets + 1), roads.weight().values
    graph = Graph.from_arrays(*ends, {"length": length, "hops": np.ones(len(length))})
    cluster.client().put_graph(graph, "ny")
    if not in_process:
        cluster.worker()
    client, starts = cluster.client(engine=Engine() if in_process else None), [1, 90_000, 200_000]
    expected = dijkstra(peer, indices=starts)[:, [5000, 250_000]]
    assert client.matrix("ny", starts, [5000, 250_000]).tolist() == expected.tolist()

    route = client.solve("ny", 1, 250_000)
    assert route.totals == {"length": expected[0, 1], "hops": len(route.nodes) - 1}
    hops = dijkstra(peer, indices=1, unweighted=True)[250_000]
    assert client.solve("ny", 1, 250_000, weight="hops").cost == hops

    closed, edited = list(itertools.pairwise(route.nodes))[100:110], peer.copy()
    edited[*np.transpose(closed)] = math.inf
    version, detour = client.update("ny", close=closed), client.solve("ny", 1, 250_000)
    assert (detour.cost, detour.graph_hash) == (dijkstra(edited, indices=1)[250_000], version)
    assert detour.cost > route.cost
    assert client.status().counters["submitted"] == (0 if in_process else 4)


def test_new_york_has_scipys_costs(service, new_york):
    graph, peer = new_york
    expected = dijkstra(peer.T, indices=1234)
    assert (graph.node_count, graph.edge_count) == (264_346, 733_846)
    assert np.isfinite(graph.positions).all()
    costs = service.within(graph, 1234, math.inf, inward=True)
    assert costs == dict(enumerate(expected[1:].tolist(), 1))
    for start in random.Random(0).sample(range(1, 264_347), 8):
        route = service.solve(graph, start, 1234)
        assert route.cost == sum(route.weights) == expected[start]


@pytest.mark.parametrize(
    ("name", "scenarios", "count"),
    [
        ("arena", "arena.map.scen", None),
        ("warehouse-10-20-10-2-1", "warehouse-10-20-10-2-1-random-1.scen", None),
        ("den520d", "den520d.map.scen", 60),
        ("maze512-1-0", "maze512-1-0.map.scen", 20),
        ("Berlin_0_1024", "Berlin_0_1024.map.scen", 6),
    ],
)
def test_grid_scenarios(service, name, scenarios, count):
    lines = public(f"grids/{scenarios}").read_text().splitlines()[1:]
    rows = [line.split()[4:] for line in lines if line.strip()]
    rows = random.Random(0).sample(rows, count) if count else rows
    pairs = [((int(a), int(b)), (int(x), int(y))) for a, b, x, y, _ in rows]
    routes = service.solve_many(read_graph(public(f"grids/{name}.map")), pairs, timeout=math.inf)
    published = [float(row[4]) for row in rows]
    assert [route.cost for route in routes] == pytest.approx(published, rel=1e-5)


@pytest.mark.parametrize("kind", ["dir", "undir"])
def test_graphalytics(service, kind):
    graph = read_graph(public(f"answers/graphalytics/{kind}-input.e"), directed=kind == "dir")
    nodes, costs = np.loadtxt(public(f"answers/graphalytics/{kind}-output")).T
    found = service.matrix(graph, [1], nodes.astype(int))[0]
    np.testing.assert_allclose(found, costs, rtol=1e-4)


def test_pgrouting(service):
    expected = json.loads(public("answers/pgrouting/expected.json").read_text())
    path = public("answers/pgrouting/edges.csv")
    directed, undirected = read_graph(path), read_graph(path, directed=False)

    for graph, key in ((directed, "cost_directed"), (undirected, "cost_undirected")):
        routes = service.solve_many(graph, [row[:2] for row in expected[key]])
        assert [route and route.cost for route in routes] == [row[2] for row in expected[key]]
    for start, goal, cost in expected["cost_matrix_undirected"]:
        assert service.matrix(undirected, [start], [goal]).item() == cost

    def ties(case, cost):
        """Where routes tie, pgRouting's choice must be one of ours."""
        routes = service.alternatives(directed, case["source"], case["target"], k=20)
        return [route for route in routes if route.cost == cost]

    for case in expected["path_directed"]:
        route = service.solve(directed, case["source"], case["target"])
        equals = [(tie.nodes, tie.edge_ids) for tie in ties(case, route.cost)]
        assert (case["nodes"], case["edges"]) in equals
        assert (route.nodes, route.edge_ids) in equals
    for case in expected["ksp_directed_k2"]:
        if not case["costs"]:
            with pytest.raises(NoRoute):
                service.alternatives(directed, case["source"], case["target"], k=2)
            continue
        routes = service.alternatives(directed, case["source"], case["target"], k=2)
        assert [route.cost for route in routes] == case["costs"]
        for path, cost in zip(case["paths"], case["costs"], strict=True):
            assert path in [tie.nodes for tie in ties(case, cost)]
    for case in expected["driving_distance"]:
        graph = directed if case["directed"] else undirected
        found = service.within(graph, case["source"], case["limit"])
        assert found == close_to({int(node): cost for node, cost in case["costs"].items()})
