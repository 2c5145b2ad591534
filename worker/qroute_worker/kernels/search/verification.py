"""Verifies a search that stopped early, on the vertices that it settled."""

import math
from typing import Any

from qroute_worker.kernels.graph import WeightedGraph
from qroute_worker.kernels.jit import inline, noalloc_kernel, unchecked
from qroute_worker.kernels.search.dijkstra import DijkstraBuffers, SearchResult
from qroute_worker.kernels.virtual_edges import Seeds

_UNSETTLED, _UNCHECKED, _ROOT, _CHECKED = range(4)


@unchecked
@noalloc_kernel
def verify_search(
    graph: WeightedGraph,
    origins: Seeds,
    targets: Seeds,
    buffers: DijkstraBuffers,
    result: SearchResult,
) -> bool:
    """Return whether `result` is right.

    Each settled cost must be minimal, no other vertex may cost less than the bound, and no target
    may be cheaper than the chosen one.
    """
    status = buffers.heap.positions  # It is all zeros between searches.
    for vertex in result.settled:
        status[vertex] = _UNCHECKED
    is_valid = _check_search(graph, origins, targets, buffers, status, result)
    for vertex in result.settled:
        status[vertex] = _UNSETTLED
    return is_valid


@inline
def _check_search(
    graph: WeightedGraph,
    origins: Seeds,
    targets: Seeds,
    buffers: DijkstraBuffers,
    status: Any,
    result: SearchResult,
) -> bool:
    (first_out, tail, head, _, weight), costs, parent_arc = graph, buffers.cost, buffers.parent_arc

    def get_lower_bound(vertex: int) -> float:
        return result.bound if status[vertex] == _UNSETTLED else costs[vertex]

    for index, origin in enumerate(origins.vertices):
        if not origins.costs[index] >= get_lower_bound(origin):
            return False
        if status[origin] == _UNCHECKED and costs[origin] == origins.costs[index]:
            status[origin] = _ROOT
    # Each vertex is reached from one that was settled before it, so no path has a cycle.
    for vertex in result.settled:
        cost, arc = costs[vertex], parent_arc[vertex]
        if not cost <= result.bound or (arc < 0 and status[vertex] != _ROOT):
            return False
        if arc >= 0 and not (
            arc < len(head)
            and head[arc] == vertex
            and status[tail[arc]] == _CHECKED
            and costs[tail[arc]] + weight[arc] == cost
        ):
            return False
        status[vertex] = _CHECKED
        for out_arc in range(first_out[vertex], first_out[vertex + 1]):
            if not cost + weight[out_arc] >= get_lower_bound(head[out_arc]):
                return False

    min_cost = chosen_cost = math.inf
    for index, target in enumerate(targets.vertices):
        min_cost = min(min_cost, get_lower_bound(target) + targets.costs[index])
        if target == result.target and status[target] == _CHECKED:
            chosen_cost = costs[target] + targets.costs[index]
    return chosen_cost == min_cost
