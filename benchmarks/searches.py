"""Graphs that are not prepared, through a `Client` with an engine. The peers run in process.

Each pair has a route. SciPy's `limit` is the matrix's largest cost, which it is told beforehand.
edsger stops once it has reached the goals. RoutingKit does nothing without preparing.
"""

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import dijkstra

from benchmarks.edsger import edsger_on
from benchmarks.timing import Workload, against_fastest, check, compare, comparisons, timed
from qroute import Graph, read_graph
from qroute_worker import Engine
from tests.support import shapes
from tests.support.processes import Cluster
from tests.support.public_data import DATA


def run(large, _):
    seed = large.seed
    comparisons()
    with Cluster() as cluster:  # with no worker, so nothing is prepared
        client = cluster.client(engine=Engine())
        for workload in (large, Workload("roads", shapes.roads(260_000, seed + 1), seed)):
            _pairs(client, workload, 31)
            _district(client, workload)
        social = [Workload("scale free", shapes.scale_free(166_668, seed), seed)]
        if (votes := DATA / "files" / "wiki-Vote.txt.gz").exists():
            ends = read_graph(votes).topology
            social.append(
                Workload("wiki-Vote", Graph.from_arrays(ends.sources, ends.targets), seed)
            )
        for workload in social:
            _pairs(client, workload, 41, nx.DiGraph(workload.forward))


def _pairs(client, workload, count, networkx=None):
    key, pairs, costs = client.put_graph(workload.graph), [], []
    rng = np.random.default_rng(workload.seed)
    for goal in workload.nodes(5 * count):
        table = workload.scipy_table(goal)[0]
        if len(starts := np.flatnonzero((table > 0) & (table < np.inf))):
            start = rng.choice(starts).item()
            pairs.append((start + workload.first, goal))
            costs.append(table[start])
        if len(pairs) == count:
            break

    def route(pair):
        found = client.solve(key, *pair)
        return found.nodes and found.cost

    edsger = edsger_on(workload.forward)

    def stopping(pair):
        start, goal = workload.index(pair).tolist()
        return edsger.run(start, path_tracking=True, termination_nodes=[goal])[0]

    peers = {"SciPy": lambda pair: workload.scipy_cost(*pair), "edsger": stopping}
    if networkx:
        peers["NetworkX"] = lambda pair: nx.bidirectional_dijkstra(networkx, *pair)[0]
    mine, others = timed(route, pairs), {name: timed(peer, pairs) for name, peer in peers.items()}
    for laps in (mine, *others.values()):
        check(laps.results, costs)
    seconds, name = min((laps.median, name) for name, laps in others.items())
    compare(f"a route, {workload.name}", mine.median, name, seconds)


def _district(client, workload):
    districts, rng = [], np.random.default_rng(workload.seed)
    for centre in workload.nodes(5):
        near = workload.scipy_table(centre)[0].argsort()[: workload.graph.node_count // 50]
        starts, goals = rng.choice(near, (2, 50), replace=False)
        districts.append((starts, goals, _largest_cost(workload, starts, goals)))
    edsger = edsger_on(workload.forward)
    against_fastest(
        f"50 x 50 matrix in 2% of the map, {workload.name}",
        districts,
        lambda d: client.matrix(workload.graph.hash, *(np.array(d[:2]) + workload.first).tolist()),
        {
            "SciPy": lambda d: dijkstra(workload.forward, indices=d[0], limit=d[2])[:, d[1]],
            "edsger": lambda d: [edsger.run(s, termination_nodes=d[1]) for s in d[0].tolist()],
        },
    )


def _largest_cost(workload, starts, goals):
    limit = 2 * dijkstra(workload.forward, indices=starts[0])[goals].max()
    while np.isinf(
        costs := dijkstra(workload.forward, indices=starts, limit=limit)[:, goals]
    ).any():
        limit *= 2
    return costs.max()
