"""Builds the inputs of the kernels and the algorithms, and checks their paths against NetworkX."""

import math

import networkx as nx
import numpy as np
from hypothesis import strategies as st

from qroute_worker.engine.algorithms.cch import CchQuery
from qroute_worker.engine.context import Context, EngineState
from qroute_worker.engine.preparation.contraction import Order, get_contraction
from qroute_worker.engine.preparation.metric import build_metric
from qroute_worker.engine.preparation.metric_cache import find_metric
from qroute_worker.engine.runtime import Runtime
from qroute_worker.engine.weighting.resolution import get_graph_weighting
from qroute_worker.engine.weighting.weighting import get_weighted_graph
from qroute_worker.kernels.cch.order import compute_order
from qroute_worker.kernels.graph import NO_ARC, NO_TURN
from qroute_worker.kernels.virtual_edges import VIRTUAL_EDGE, WaypointEdges
from tests.support.oracle import WEIGHTS, close_to

EXTREME_WEIGHTS = WEIGHTS | st.sampled_from([0, math.inf, 1e-17, 0.30000000000000004])


def do_nothing(*_):
    pass


def create_context(graph):
    return Context(graph, 0, Runtime(), EngineState(2**32))


def create_weighting(graph):
    """Return the default weighting of `graph`, and a context with an empty cache."""
    context = create_context(graph)
    return get_graph_weighting(graph, None, context), context


def get_cached_metric(engine, graph):
    """Return the metric that `engine` holds for the default weighting of `graph`, if any."""
    return find_metric(create_weighting(graph)[0], Context(graph, 0, Runtime(), engine.state))


def create_weighted_graph(graph, *, is_forward=False):
    return get_weighted_graph(*create_weighting(graph), is_forward=is_forward)


def create_cch_query(graph, order=None):
    """Return the CCH query on `graph`, contracted in `order` or else in that of METIS."""
    weighting, context = create_weighting(graph)
    if order is None:
        order = compute_order(weighting.model.graph.adjacency, do_nothing)
    contraction = get_contraction(weighting, Order(np.array(order, np.uint32)), context)
    return CchQuery(weighting, context, build_metric(weighting, contraction, context))


def create_waypoints(groups):
    """Return a waypoint for each of `groups`, which are lists of (vertex, cost)."""
    rows = [
        (index, vertex, NO_ARC, NO_TURN, cost, cost, 0, 1)
        for index, group in enumerate(groups)
        for vertex, cost in group
    ]
    return WaypointEdges.from_edges(np.array(rows, VIRTUAL_EDGE))


def create_node_waypoints(nodes):
    return create_waypoints([[(node, 0)] for node in nodes])


def find_node_path(algorithm, start, goal):
    return algorithm.find_path(*(create_node_waypoints([node]).edges for node in (start, goal)))


def list_arcs(weighting):
    """Return (tail, head, edge, weight) for each arc of a graph with no turn costs or closures."""
    graph = weighting.model.graph
    columns = graph.tail, graph.head, graph.edge, weighting.model.edge_weights[graph.edge]
    return list(zip(*(column.tolist() for column in columns), strict=True))


def compute_expected_costs(weighting):
    peer, nodes = nx.MultiDiGraph(), range(weighting.model.graph.node_count)
    peer.add_nodes_from(nodes)
    peer.add_weighted_edges_from((u, v, w) for u, v, _, w in list_arcs(weighting) if w < math.inf)
    costs = dict(nx.all_pairs_dijkstra_path_length(peer))
    return np.array([[costs[u].get(v, math.inf) for v in nodes] for u in nodes])


def check_path(algorithm, start, goal, expected_cost):
    """Assert that `algorithm` finds a path with no cycle, and with the `expected_cost`."""
    path = find_node_path(algorithm, start, goal)
    if expected_cost == math.inf:
        assert path is None
        return
    nodes, weights = path.nodes.tolist(), {a[:3]: a[3] for a in list_arcs(algorithm.weighting)}
    assert (nodes[0], nodes[-1], len(set(nodes))) == (start, goal, len(nodes))
    steps = [weights[step] for step in zip(nodes, nodes[1:], path.edges.tolist(), strict=False)]
    assert path.cost == sum(np.array(steps[::-1]), 0.0) == close_to(expected_cost)


def check_cheapest_of_groups(algorithm, sources, targets, costs):
    """Assert that `algorithm` connects the best of two lists of (vertex, cost)."""
    expected = min(a + costs[u, v] + b for u, a in sources for v, b in targets)
    path = algorithm.find_path(*(create_waypoints([group]).edges for group in (sources, targets)))
    assert (path.cost if path else math.inf) == close_to(expected)
    if path:
        (start, first_cost), (goal, last_cost) = (
            sources[path.source_index],
            targets[path.target_index],
        )
        assert (path.nodes[0], path.nodes[-1]) == (start, goal)
        assert first_cost + costs[start, goal] + last_cost == close_to(expected)
    return expected
