"""Dijkstra's algorithm with a heap.

It is slower than the rounds of `q_learning.sweep`, but it can stop early and has no bad inputs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qroute_worker.kernels.graph import SearchGraph, WeightedGraph
from qroute_worker.kernels.heap import Heap, pop_min, push_vertex
from qroute_worker.kernels.jit import (
    ONE,
    Floats,
    Int32s,
    Int64s,
    MutableFloats,
    MutableInt32s,
    MutableUInt32s,
    UInt32s,
    inline,
    kernel,
    noalloc_kernel,
    prefetch,
    unchecked,
)
from qroute_worker.kernels.paths import ParentTree
from qroute_worker.kernels.virtual_edges import Seeds

NO_TARGETS = Seeds.from_vertices([])
_NO_VERTICES = np.empty(0, np.intp)
_BLOCKED_COST = -1.0  # No path improves on it.


class SearchResult(NamedTuple):
    settled: UInt32s
    """The settled vertices in order of cost. They are valid until the workspace's next search."""
    target: int
    """The target at which the cheapest path ends, or `NO_VERTEX`."""
    bound: float
    """A lower bound on the cost of every vertex that is not settled."""


class DijkstraBuffers(NamedTuple):
    cost: MutableFloats
    parent_arc: MutableInt32s
    visited: MutableUInt32s
    """The vertices that have a finite cost, with the settled ones first."""
    exit_costs: MutableFloats
    """The cost of ending at each vertex."""
    heap: Heap


class DijkstraWorkspace:
    """Memory for one search at a time. Its work depends only on the vertices that it visits."""

    def __init__(self, vertex_count: int) -> None:
        self.cost = np.full(vertex_count, math.inf)
        self.parent_arc = np.empty(vertex_count, np.int32)
        visited, exit_costs = np.empty(vertex_count, np.uint32), np.full(vertex_count, math.inf)
        self.buffers = DijkstraBuffers(
            self.cost, self.parent_arc, visited, exit_costs, Heap.allocate_arrays(vertex_count)
        )
        self.visited_count = 0
        self.nbytes = 40 * vertex_count

    def run_search(
        self,
        graph: WeightedGraph,
        origins: Seeds,
        limit: float = math.inf,
        targets: Seeds = NO_TARGETS,
        blocked: Int64s = _NO_VERTICES,
        *,
        visits_all: bool = False,
        max_count: int = 2**62,
    ) -> SearchResult:
        """Settle vertices up to the cost `limit`, or the cheapest of `targets`, or `max_count`.

        With `visits_all`, it continues to the last of `targets`. It never enters `blocked`.
        Afterward `cost` is finite only for the settled vertices, and `parent_arc` leads back from
        them.
        """
        arguments = (
            origins,
            targets,
            blocked,
            limit,
            len(targets.vertices) if visits_all else 0,
            max_count,
        )
        self.visited_count, target, bound = _run_dijkstra(
            graph, *arguments, self.buffers, self.visited_count
        )
        return SearchResult(self.buffers.visited[: self.visited_count], target, bound)

    def get_tree(self, graph: WeightedGraph | SearchGraph) -> ParentTree:
        return ParentTree(graph.tail, graph.edge, self.parent_arc)


def finish_with_heap(
    graph: WeightedGraph, pending: UInt32s, cost: MutableFloats, parent_arc: MutableInt32s
) -> int:
    """Complete a table in which only the distinct `pending` vertices are unsettled.

    Returns the number of vertices that it settled.
    """
    buffers = DijkstraBuffers(
        cost,
        parent_arc,
        np.empty(len(cost), np.uint32),
        np.empty(0),
        Heap.allocate_arrays(len(cost)),
    )
    seeds = pending[cost[pending].argsort()]
    return _settle_vertices(graph, seeds, math.inf, 0, len(cost), buffers, False)[0]


@inline
def reset_costs(buffers: DijkstraBuffers, visited_count: int) -> None:
    for vertex in buffers.visited[:visited_count]:
        buffers.cost[vertex] = math.inf


@inline
def clear_heap(buffers: DijkstraBuffers, size: Any) -> float:
    """Discard the vertices that are still queued, and return their minimum cost."""
    heap = buffers.heap
    for vertex in heap.vertices[ONE : size + ONE]:
        heap.positions[vertex], buffers.cost[vertex] = 0, math.inf
    return heap.keys[1] if size else math.inf


@noalloc_kernel
def _settle_vertices(
    graph: WeightedGraph,
    seeds: UInt32s,
    limit: float,
    target_count: int,
    max_count: int,
    buffers: DijkstraBuffers,
    has_targets: bool,
) -> tuple[int, int, float]:
    """Search from `seeds`, which are sorted by cost. Return the fields of a `SearchResult`."""
    first_out, head, weight = graph.first_out, graph.head, graph.weight
    cost, parent_arc, settled, exit_costs, heap = buffers
    size, count, bound, target, min_cost = np.uint64(0), 0, math.inf, -1, math.inf
    for seed in seeds:
        size += ONE
        heap.keys[size], heap.vertices[size], heap.positions[seed] = cost[seed], seed, size

    while size and count < max_count and (target_count or heap.keys[1] < min_cost):
        value, current = heap.keys[1], heap.vertices[1]
        size = pop_min(heap, size)
        settled[count] = current
        count += 1
        if has_targets and exit_costs[current] < math.inf:
            target_count = max(target_count - 1, 0)
            if value + exit_costs[current] < min_cost:
                target, min_cost = current, value + exit_costs[current]
        for arc in range(first_out[current], first_out[current + ONE]):
            vertex, tentative_cost = head[arc], value + weight[arc]
            if not tentative_cost < cost[vertex]:
                continue
            if tentative_cost > limit:
                bound = min(bound, tentative_cost)
                continue
            cost[vertex], parent_arc[vertex] = tentative_cost, arc
            prefetch(weight, first_out[vertex])
            prefetch(head, first_out[vertex])
            size = push_vertex(heap, size, vertex, tentative_cost)

    return count, target, min(bound, clear_heap(buffers, size))


@unchecked
@noalloc_kernel
def _run_dijkstra(
    graph: WeightedGraph,
    origins: Seeds,
    targets: Seeds,
    blocked: Int64s,
    limit: float,
    target_count: int,
    max_count: int,
    buffers: DijkstraBuffers,
    visited_count: int,
) -> tuple[int, int, float]:
    """Reset the `visited_count` vertices of the previous search, and run the next."""
    reset_costs(buffers, visited_count)
    seeds, excluded_cost = 0, math.inf
    for i, vertex in enumerate(origins.vertices):
        if origins.costs[i] <= limit:
            buffers.cost[vertex], buffers.parent_arc[vertex], seeds = origins.costs[i], -1, i + 1
        else:
            excluded_cost = min(excluded_cost, origins.costs[i])
    for i, vertex in enumerate(targets.vertices):
        buffers.exit_costs[vertex] = targets.costs[i]
    for vertex in blocked:
        buffers.cost[vertex] = _BLOCKED_COST

    has_targets = len(targets.vertices) > 0
    count, target, bound = _settle_vertices(
        graph, origins.vertices[:seeds], limit, target_count, max_count, buffers, has_targets
    )
    for vertex in targets.vertices:
        buffers.exit_costs[vertex] = math.inf
    for vertex in blocked:
        buffers.cost[vertex] = math.inf
    return count, target, min(bound, excluded_cost)


@kernel
def sum_along_tree(
    graph: WeightedGraph, parent_arc: Int32s, settled: UInt32s, values: Floats, sums: MutableFloats
) -> None:
    """Add the arcs' `values` to the origins' `sums`, along the path to each of `settled`."""
    for vertex in settled:
        arc = parent_arc[vertex]
        if arc >= 0:
            sums[vertex] = sums[graph.tail[arc]] + values[arc]
