"""Queries with new nodes, through a `Client` with an engine, by hash. The peers run in process.

The large graph is prepared. The small one is too small to be prepared unasked, and is timed again
after asking. RoutingKit has prepared both. The sides take turns, call by call.
"""

from scipy.sparse.csgraph import dijkstra

from benchmarks import peers
from benchmarks.timing import against_fastest, check, compare, comparisons, race
from qroute import Graph
from qroute_worker import Engine
from tests.support.processes import Cluster


def run(large, small):
    comparisons()
    with Cluster() as cluster:
        cluster.worker()
        for size, workload in (("small", small), ("small and prepared", small), ("large", large)):
            client = cluster.client(engine=Engine())
            key = client.put_graph(workload.graph)
            if size != "small":
                client.prepare(key)
            # No goal comes twice, so no answer is from a table in hand.
            for work, *sides in (
                peers.route(client, workload, 300),
                peers.nearest(client, workload, 300),
                peers.within(client, workload, 100),
                peers.matrix(client, workload, 7),
            ):
                against_fastest(f"{work}, {size}", *sides)
        _totals(cluster, large)
        assert {run.kind for run in cluster.client().status().runs} == {"prepare"}


def _totals(cluster, workload):
    graph, client = workload.graph, cluster.client(engine=Engine())
    ends = (end + workload.first for end in (graph.topology.sources, graph.topology.targets))
    values = graph.weight().values
    key = client.put_graph(Graph.from_arrays(*ends, {"once": values, "twice": 2 * values}))
    client.prepare(key)
    # Each side has its own nodes, or the second would find the tables of the first.
    sides = [[(workload.nodes(10), workload.nodes(10)) for _ in "ab"] for _ in range(7)]
    totals, costs = race(
        sides,
        lambda side: client.matrix(key, *side[0], total="twice"),
        lambda side: client.matrix(key, *side[1]),
    )
    starts, goals = map(workload.index, sides[0][0])
    check(totals.results[0], 2 * dijkstra(workload.forward, indices=starts)[:, goals])
    compare("10 x 10 matrix with `total`, large", totals.median, "without", costs.median)
