"""One route, through `Client`, Redis and one worker. Peers run in process."""

import sys
import time

import numpy as np
import rq

from benchmarks.routingkit import routingkit
from benchmarks.timing import against_fastest, check, compare, comparisons, race, timed
from qroute import Graph
from tests.support import shapes
from tests.support.processes import QROUTE, Cluster, wait_until

BARE_START = """
import fakeredis, numba, pydantic, rq, typer

@numba.njit(cache=True)
def add(a, b):
    return a + b

add(1, 2)
"""


def run(large, small):
    comparisons()
    with Cluster() as cluster:
        cluster.worker()
        client = cluster.client()
        key = client.put_graph(large.graph, "large")
        client.prepare(key)
        _seen_before(cluster, key, large)
        _table_in_hand(cluster, key, large)
        _tiny_job(cluster)
        _new_weights(client, large)
        _start_up(cluster)


def _seen_before(cluster, key, workload):
    pairs = workload.pairs(200)
    solver, client = cluster.client(), cluster.client()
    solved = [solver.solve(key, *pair).nodes for pair in pairs]
    cluster.raw.set("probe", "x")
    time.sleep(0.5)

    def solve(graph):
        return lambda pair: client.solve(graph, *pair).nodes

    def get(_):
        return cluster.raw.get("probe")

    for work, graph in (
        ("a route that another client solved", key),
        ("a repeated route, by hash", key),
        ("a repeated route, by name", "large"),
    ):
        ours, peer = timed(solve(graph), pairs), timed(get, pairs)
        assert ours.results == solved
        compare(work, ours.median, "one Redis `GET`", peer.median)


def _table_in_hand(cluster, key, workload):
    def ours(pair):
        route = client.solve(key, *pair)
        return route.nodes and route.cost

    client, goals, peer = cluster.client(), workload.nodes(9), routingkit(workload)
    for goal in goals:
        for start in workload.nodes(10):
            client.solve(key, start, goal)
    against_fastest(
        "a new start, with the table in the client",
        [[(start, goal) for start in workload.nodes(200)] for goal in goals * 3],
        lambda block: list(map(ours, block)),
        {"RoutingKit": lambda block: list(map(peer.route, block))},
        calls=200,
    )


def _tiny_job(cluster):
    client, queue = cluster.client(), rq.Queue("stock", connection=cluster.raw)
    key = client.put_graph(Graph.from_edges([(n, n + 1) for n in range(300)]))
    stock = cluster.stock_worker("--quiet")
    wait_until(lambda: rq.Worker.count(queue=queue))
    ours, peer = race(
        range(300),
        lambda n: client.solve(key, n, n + 1).cost,
        lambda _: queue.enqueue("builtins.int").latest_result(timeout=10).return_value,
    )
    stock.end()
    assert (set(ours.results), set(peer.results)) == ({1}, {0})
    compare("a new job on a tiny graph", ours.median, "a no-op on RQ", peer.median)


def _new_weights(client, workload):
    pair = workload.nodes(2)
    lightest = workload.forward.tocoo()
    ends = list(
        zip(*(np.add(end, workload.first).tolist() for end in lightest.coords), strict=True)
    )

    def by_update(step):
        client.update("large", weights=changes[step])
        return client.solve("large", *pair).cost

    def afresh(step):
        # Shifted labels make it a new topology, as it would be to a service that never saw it.
        edges = [(u + step + 1, v + step + 1, w) for (u, v), w in changes[step].items()]
        began = time.perf_counter()
        client.put_graph(Graph.from_edges(edges, directed=True), "fresh")
        cost = client.solve("fresh", *(node + step + 1 for node in pair)).cost
        return cost, time.perf_counter() - began

    changes = [dict(zip(ends, (lightest.data + n + 1).tolist(), strict=True)) for n in range(5)]
    ours, peer = race(range(5), by_update, afresh)
    costs, seconds = zip(*peer.results, strict=True)
    check(ours.results, costs)
    compare("changing every weight, then a route", ours.median, "a new graph", np.median(seconds))


def _start_up(cluster):
    script = cluster.folder / "bare.py"
    script.write_text(BARE_START)
    solve = [*QROUTE, "solve", shapes.EXAMPLE, "--start", "0", "--goal", "7"]

    def call(command):
        return lambda _: cluster.spawn(command, env=cluster.environment(redis_url="")).wait()

    call([sys.executable, script])(0)
    ours, peer = race(range(7), call(solve), call([sys.executable, script]))
    assert not any(ours.results + peer.results)
    compare("`qroute solve`, embedded", ours.median, "its imports alone", peer.median)
