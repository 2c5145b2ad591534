"""Queries as each side does them, for the suites that ask through the queue and in process.

Each function gives the work, its inputs, qroute's way and the peers' ways by name.
"""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from benchmarks.routingkit import routingkit


def route(client, workload, count):
    key = workload.graph.hash

    def ours(pair):
        found = client.solve(key, *pair)
        return found.nodes and found.cost

    return "a route", workload.pairs(count), ours, {"RoutingKit": routingkit(workload).route}


def nearest(client, workload, count):
    key = workload.graph.hash

    def ours(ends):
        found = client.nearest(key, ends[0], ends[1:])
        return found.nodes and found.cost

    inputs = [workload.nodes(21) for _ in range(count)]
    return "nearest of 20", inputs, ours, {"RoutingKit": routingkit(workload).nearest}


def within(client, workload, count):
    key, budget = workload.graph.hash, np.percentile(workload.scipy_table(*workload.nodes(1))[0], 2)

    def ours(start):
        return sum(client.within(key, start, budget).values())

    def scipy(start):
        costs = dijkstra(workload.forward, indices=start - workload.first, limit=budget)
        reached = np.flatnonzero(np.isfinite(costs))
        return sum(dict(zip(reached.tolist(), costs[reached].tolist(), strict=True)).values())

    return "within, about 2% of the nodes", workload.nodes(count), ours, {"SciPy": scipy}


def matrix(client, workload, count):
    key, peer = workload.graph.hash, routingkit(workload)
    sides = [(workload.nodes(200), workload.nodes(200)) for _ in range(count)]
    peers = {"RoutingKit": lambda ends: peer.matrix(*ends)}
    return "200 x 200 matrix", sides, lambda ends: client.matrix(key, *ends), peers


def fan(client, workload, count, *, outward):
    """Every side makes the list of each route's nodes."""
    key, index = workload.graph.hash, workload.index

    def ours(pairs):
        return [r.nodes and r.cost if r else np.inf for r in client.solve_many(key, pairs)]

    def scipy(pairs):
        arcs, side = (workload.forward, 0) if outward else (workload.backward, 1)
        costs, onward = dijkstra(arcs, indices=index(pairs[0][side]), return_predecessors=True)
        onward, leaves = onward.tolist(), index([pair[1 - side] for pair in pairs])
        routes = [_walk(onward, leaf) for leaf in leaves.tolist()]
        assert len(routes) == len(leaves)
        return costs[leaves]

    fans = [
        [(root, leaf) if outward else (leaf, root) for leaf in workload.nodes(10_000)]
        for root in workload.nodes(count)
    ]
    work = "a start to 10,000 goals" if outward else "10,000 starts to a goal"
    return work, fans, ours, {"SciPy and a walk": scipy, "RoutingKit": routingkit(workload).routes}


def _walk(onward, node):
    route = []
    while node >= 0:
        route.append(node)
        node = onward[node]
    return route
