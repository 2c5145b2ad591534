"""Finds the small components of a graph, which snapping avoids.

Components are weakly connected. So a one-way street at the boundary of a map is routable: routes
either begin or end on it.
"""

import math
from typing import Any

import numpy as np

from qroute_worker.kernels.graph import SearchGraph, count_vertices, get_node, get_vertex
from qroute_worker.kernels.jit import Bools, Floats, inline, kernel

MAX_SMALL_COMPONENT_NODES = 1000
"""A small component also has at most half the nodes of the largest one."""


@inline
def _find_root(parent: Any, vertex: Any) -> Any:
    while parent[vertex] != vertex:
        parent[vertex] = parent[parent[vertex]]
        vertex = parent[vertex]
    return vertex


@kernel
def mark_routable_edges(graph: SearchGraph, arc_costs: Floats, edge_count: int) -> Bools:
    """Return a mask of the edges outside small components."""
    vertex_count = len(graph.first_out) - 1
    is_entered, has_in_edge = np.zeros(vertex_count, np.bool_), np.zeros(vertex_count, np.bool_)
    for arc, head in enumerate(graph.head):
        is_entered[head] |= arc_costs[arc] < math.inf
        has_in_edge[get_node(graph, head)] = True

    parent = np.empty(vertex_count, np.uint32)
    for vertex in range(vertex_count):
        parent[vertex] = vertex
    for arc, tail in enumerate(graph.tail):
        # A route may begin at a gate, but that does not connect its two sides.
        if arc_costs[arc] < math.inf and (
            is_entered[tail] or not has_in_edge[get_node(graph, tail)]
        ):
            a, b = _find_root(parent, tail), _find_root(parent, graph.head[arc])
            parent[max(a, b)] = min(a, b)

    sizes, last_node = np.zeros(vertex_count, np.int32), np.full(vertex_count, -1, np.int32)
    max_size = 0
    for node in range(graph.node_count):
        for index in range(count_vertices(graph, node)):
            member = get_vertex(graph, node, index)
            root = parent[member] = _find_root(parent, member)
            if is_entered[member] and last_node[root] != node:
                last_node[root], sizes[root] = node, sizes[root] + 1
                max_size = max(max_size, sizes[root])

    is_routable = np.zeros(edge_count, np.bool_)
    max_small_size = min(MAX_SMALL_COMPONENT_NODES, max_size // 2)
    for arc, head in enumerate(graph.head):
        if arc_costs[arc] < math.inf and sizes[parent[head]] > max_small_size:
            is_routable[graph.edge[arc]] = True
    return is_routable
