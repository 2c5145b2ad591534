"""Prepared graphs, with new nodes every time and every proof counted. The peers run in process.

*Engine* is a `Client` with an engine, and *queue* a light one with one worker. *Either* is the
faster of RoutingKit and SciPy on that graph. RoutingKit's table has costs alone, and no best edges.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import dijkstra

from benchmarks.routingkit import routingkit
from benchmarks.timing import Workload, check, duration, heading, race, rounded, row, timed
from qroute import Graph, NoRoute, PrepareQuery, read_graph
from qroute_worker import Engine
from qroute_worker.engine.preparation.metric import build_metric
from qroute_worker.engine.weighting.weighting import get_weighted_graph
from qroute_worker.kernels.cch.phast import compute_table_by_phast
from qroute_worker.kernels.virtual_edges import Seeds
from tests.support import shapes
from tests.support.processes import Cluster
from tests.support.public_data import DATA
from tests.support.search_graphs import create_context, create_weighting, get_cached_metric


def run(large, _):
    seed = large.seed
    workloads = [large, _whole("Roads", shapes.roads(260_000, seed + 1), seed)]
    workloads.append(_whole("Grid", shapes.grid(250_000, seed), seed, 100))
    if (game := DATA / "grids" / "den520d.map").exists():
        workloads.append(_whole("Game map", read_graph(game), seed, 1000))
    columns = [dict(_measure(workload)) for workload in workloads]
    heading("Work", "Peer", *(workload.name for workload in workloads))
    for work in columns[0]:
        row(*work, *(_cell(*column[work]) for column in columns))


def _cell(ours, theirs):
    return f"{duration(ours)}, {rounded(theirs / ours)}x"


def _whole(name, graph, seed, scale=1):
    """The graph as RoutingKit takes it: one-way edges, whole weights, and positions."""
    places, cells = graph.positions, shapes.scipy_matrix(graph).tocoo()
    if places is None:
        places = np.c_[np.divmod(np.arange(graph.node_count), round(graph.node_count**0.5))]
    whole = Graph.from_arrays(*cells.coords, (scale * cells.data).round(), nodes=range(len(places)))
    return Workload(name, shapes.placed(whole, places / places.max()), seed)


def _cost(client, graph, pair, **options):
    try:
        route = client.solve(graph, *pair, **options)
    except NoRoute:
        return np.inf
    return route.nodes and route.cost


def _raced(inputs, ours, theirs):
    mine, other = race(inputs, ours, theirs)
    check(mine.results, np.nan_to_num(np.array(other.results, float), nan=np.inf, posinf=np.inf))
    return mine.median, other.median


def _against_either(ours, *theirs):
    return ours, min(theirs)


def _measure(workload):
    peer = routingkit(workload)
    with Cluster(timeout=120) as cluster:
        cluster.worker()
        light, client = cluster.client(), cluster.client(engine=Engine())
        key, pair = light.put_graph(workload.graph, "map"), workload.pairs(1)[0]
        first = timed(lambda _: client.prepare(key).prepared and _cost(client, key, pair), [0])
        check(first.results, [peer.route(pair)])
        yield ("prepare, up to a first route", "RoutingKit"), (first.median, peer.preparation)
        yield from _queries(workload, peer, client, light, key)
        yield from _edits(workload, peer, client, light, key)
    yield from _kernels(workload, peer)


def _queries(workload, peer, client, light, key):
    blocks = [workload.pairs(200) for _ in range(25)]
    times = _raced(
        blocks,
        lambda block: [_cost(client, key, pair) for pair in block],
        lambda block: list(map(peer.route, block)),
    )
    yield ("a route with its nodes, engine", "RoutingKit"), [seconds / 200 for seconds in times]

    pairs = workload.pairs(60)
    mine = timed(lambda pair: _cost(light, key, pair), pairs)
    other = timed(peer.route, pairs)
    check(mine.results, other.results)
    yield ("a route, queue", "RoutingKit"), (mine.median, other.median)

    laps = 1 if other.median > 500e-6 else 3  # one, where it takes RoutingKit many seconds

    def batch(pairs):
        return [r.nodes and r.cost if r else np.inf for r in light.solve_many(key, pairs)]

    batches = [workload.pairs(10_000) for _ in range(laps)]
    yield (
        ("10,000 routes with their nodes, queue", "RoutingKit"),
        _raced(batches, batch, peer.routes),
    )

    for size, count in ((200, 2 * laps + 1), (1000, laps)):
        sides = [(workload.nodes(size), workload.nodes(size)) for _ in range(count)]
        times = _raced(sides, lambda ends: light.matrix(key, *ends), lambda e: peer.matrix(*e))
        yield (f"{size} x {size} matrix, queue", "RoutingKit"), times


def _edits(workload, peer, client, light, key):
    closing = peer.closing()

    def without(rows, columns, pair):
        """The cost, and each peer's time. SciPy's matrix is edited beforehand."""
        edited = workload.backward.copy()
        edited[columns, rows] = np.inf
        start, goal = workload.index(pair)
        table = timed(lambda _: dijkstra(edited, indices=goal, return_predecessors=True), [0])
        cost, seconds = closing(rows, columns, pair)
        check(cost, table.results[0][0][start])
        return cost, (table.median, seconds)

    for name, asker in (("engine", client), ("queue", light)):
        laps = []
        for pair in workload.pairs(15):
            if _cost(client, key, pair) < np.inf:
                nodes = client.solve(key, *pair).nodes
                node = nodes[len(nodes) // 2]
                mine = timed(lambda x: _cost(asker, key, x[0], avoid_nodes=x[1:]), [(pair, node)])  # noqa: B023
                into = workload.backward[[node - workload.first]].indices
                cost, seconds = without(into, np.full(len(into), node - workload.first), pair)
                check(mine.results, [cost])
                laps.append((mine.median, *seconds))
        yield (
            (f"avoiding a node of the best route, {name}", "either"),
            _against_either(*np.median(laps, axis=0)),
        )

    topology, rng, closed = workload.graph.topology, np.random.default_rng(workload.seed), []
    for name, asker in (("engine", client), ("queue", light)):
        laps = []
        for pair in workload.pairs(15):
            closed += rng.integers(workload.graph.edge_count, size=10).tolist()
            ends = topology.sources[closed], topology.targets[closed]
            edges = (np.c_[ends][-10:] + workload.first).tolist()
            mine = timed(
                lambda x: x[0].update("map", close=x[1]) and _cost(x[0], "map", x[2]),
                [(asker, edges, pair)],
            )
            cost, seconds = without(*ends, pair)
            check(mine.results, [cost])
            laps.append((mine.median, *seconds))
        yield (
            (f"closing 10 edges, then a route by name, {name}", "either"),
            _against_either(*np.median(laps, axis=0)),
        )


def _kernels(workload, peer):
    engine, graph = Engine(), workload.graph
    engine.answer(graph, PrepareQuery())
    metric, (weighting, context) = get_cached_metric(engine, graph), create_weighting(graph)
    backward = get_weighted_graph(weighting, context, is_forward=False)

    def table(goal):
        arguments = weighting.model.graph, backward, Seeds.from_vertices([goal - workload.first])
        return (
            compute_table_by_phast(metric.hierarchy, *arguments, is_forward=False).cost[::97].copy()
        )

    times = _raced(workload.nodes(15), table, lambda goal: workload.scipy_table(goal)[0][::97])
    to_all = peer.to_all()
    _, other = _raced(workload.nodes(15), table, lambda goal: to_all(goal)[::97])
    yield ("a whole table, in the engine", "either"), _against_either(*times, other)

    def customize(weights):
        changed = replace(weighting, model=weighting.model._replace(edge_weights=weights[0]))
        build_metric(changed, metric.contraction, create_context(graph), is_cached=False)

    spare, values = peer.spare_metric(), graph.weight().values
    weights = [(values + more, [each + more for each in peer.weights]) for more in range(1, 6)]
    mine, other = race(weights, customize, lambda both: spare.reset(both[1]))
    yield ("customizing every weight, in the engine", "RoutingKit"), (mine.median, other.median)
