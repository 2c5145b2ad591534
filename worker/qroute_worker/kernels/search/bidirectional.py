"""Bidirectional Dijkstra, and its verification.

A cheaper path would have to leave the vertices that one side settled, and enter those of the other.
The verification finds the minimum cost of each, and checks every arc between the two sets.
"""

import math
from typing import Any

import numpy as np

from qroute_worker.kernels.graph import WeightedGraph
from qroute_worker.kernels.heap import pop_min, push_vertex
from qroute_worker.kernels.jit import ONE, inline, kernel, noalloc_kernel, prefetch, unchecked
from qroute_worker.kernels.search.dijkstra import DijkstraBuffers, DijkstraWorkspace, reset_costs
from qroute_worker.kernels.tolerance import COST_TOLERANCE, build_verification_error
from qroute_worker.kernels.virtual_edges import Seeds

_FORWARD, _BACKWARD = 1, 2


def find_meeting_vertex(
    graphs: tuple[WeightedGraph, WeightedGraph],
    sources: Seeds,
    targets: Seeds,
    forward: DijkstraWorkspace,
    backward: DijkstraWorkspace,
) -> tuple[int, float]:
    """Return a vertex on a shortest path in the forward and the backward `graphs`, and its cost.

    Without a path, they are `NO_VERTEX` and infinity.
    """
    arguments = *graphs, sources, targets, forward.buffers, backward.buffers
    (
        vertex,
        cost,
        forward_settled,
        backward_settled,
        forward.visited_count,
        backward.visited_count,
    ) = _run_bidirectional(*arguments, forward.visited_count, backward.visited_count)
    if not _verify_minimum(*arguments, forward_settled, backward_settled, cost):
        raise build_verification_error("a bidirectional search")
    return vertex, cost


@inline
def _push_seeds(buffers: DijkstraBuffers, seeds: Seeds) -> Any:
    size = np.uint64(0)
    for i, vertex in enumerate(seeds.vertices):
        buffers.cost[vertex], buffers.parent_arc[vertex] = seeds.costs[i], -1
        size = push_vertex(buffers.heap, size, vertex, seeds.costs[i])
    return size


@inline
def _settle_vertices(
    graph: WeightedGraph,
    buffers: DijkstraBuffers,
    size: Any,
    count: int,
    work_limit: int,
    other: DijkstraBuffers,
    meeting_vertex: Any,
    min_cost: float,
) -> Any:
    """Settle one side's cheapest vertex, and more while the work stays within `work_limit`.

    Returns the heap's size, the settled count, the work, and the best meeting so far.
    """
    first_out, head, weight, cost = graph.first_out, graph.head, graph.weight, buffers.cost
    other_key, work, continues = other.heap.keys[1], 0, True
    while continues:
        value, current = buffers.heap.keys[1], buffers.heap.vertices[1]
        buffers.visited[count] = current
        count = count + 1
        work = work + _get_next_work(graph, buffers)
        size = pop_min(buffers.heap, size)
        for arc in range(first_out[current], first_out[current + ONE]):
            vertex, tentative_cost = head[arc], value + weight[arc]
            if tentative_cost < cost[vertex]:
                if tentative_cost + other.cost[vertex] < min_cost:
                    meeting_vertex, min_cost = np.int64(vertex), tentative_cost + other.cost[vertex]
                elif tentative_cost + other_key >= min_cost:
                    continue  # This keeps most neighbors of a hub out of the heap.
                cost[vertex], buffers.parent_arc[vertex] = tentative_cost, arc
                prefetch(weight, first_out[vertex])
                prefetch(head, first_out[vertex])
                size = push_vertex(buffers.heap, size, vertex, tentative_cost)
        continues = size > 0 and buffers.heap.keys[1] + other_key < min_cost
        continues = continues and work + _get_next_work(graph, buffers) <= work_limit
    return size, count, work, meeting_vertex, min_cost


@inline
def _get_next_work(graph: WeightedGraph, buffers: DijkstraBuffers) -> int:
    vertex = buffers.heap.vertices[1]
    return int(np.int64(graph.first_out[vertex + ONE] - graph.first_out[vertex])) + 1


@inline
def _drain_heap(buffers: DijkstraBuffers, size: Any, count: int) -> int:
    for vertex in buffers.heap.vertices[ONE : size + ONE]:
        buffers.heap.positions[vertex], buffers.visited[count], count = 0, vertex, count + 1
    return count


@unchecked
@noalloc_kernel
def _run_bidirectional(
    forward_graph: WeightedGraph,
    backward_graph: WeightedGraph,
    sources: Seeds,
    targets: Seeds,
    forward: DijkstraBuffers,
    backward: DijkstraBuffers,
    forward_visited: int,
    backward_visited: int,
) -> tuple[int, float, int, int, int, int]:
    """Return the meeting vertex, the cost, and each side's settled and visited counts."""
    reset_costs(forward, forward_visited)
    reset_costs(backward, backward_visited)
    forward_size, backward_size = _push_seeds(forward, sources), _push_seeds(backward, targets)
    meeting_vertex: Any = -1
    min_cost = math.inf
    for vertex in sources.vertices:
        if forward.cost[vertex] + backward.cost[vertex] < min_cost:
            meeting_vertex = np.int64(vertex)
            min_cost = forward.cost[vertex] + backward.cost[vertex]

    # The side that will have scanned fewer arcs goes next, so a hub is settled last. The work
    # limit grows with the search, since each change of side costs a mispredicted branch.
    forward_settled = backward_settled = imbalance = 0
    while (
        forward_size and backward_size and forward.heap.keys[1] + backward.heap.keys[1] < min_cost
    ):
        forward_work = _get_next_work(forward_graph, forward)
        backward_work = _get_next_work(backward_graph, backward)
        work_limit = (forward_settled + backward_settled) // 32
        if imbalance + forward_work <= backward_work:
            forward_size, forward_settled, work, meeting_vertex, min_cost = _settle_vertices(
                forward_graph,
                forward,
                forward_size,
                forward_settled,
                work_limit,
                backward,
                meeting_vertex,
                min_cost,
            )
            imbalance += work
        else:
            backward_size, backward_settled, work, meeting_vertex, min_cost = _settle_vertices(
                backward_graph,
                backward,
                backward_size,
                backward_settled,
                work_limit,
                forward,
                meeting_vertex,
                min_cost,
            )
            imbalance -= work
    visited = (
        _drain_heap(forward, forward_size, forward_settled),
        _drain_heap(backward, backward_size, backward_settled),
    )
    return meeting_vertex, min_cost, forward_settled, backward_settled, visited[0], visited[1]


@inline
def _compute_bounds(
    graph: WeightedGraph,
    seeds: Seeds,
    buffers: DijkstraBuffers,
    settled: Any,
    other: DijkstraBuffers,
    sides: Any,
    side: int,
) -> Any:
    """Return the minimum cost of leaving one side's `settled` vertices, and of crossing directly.

    Both are 0 if the cost of a settled vertex can be improved.
    """
    exit_cost = crossing_cost = math.inf
    for i, vertex in enumerate(seeds.vertices):
        if not sides[vertex] & side:
            exit_cost = min(exit_cost, seeds.costs[i])
        elif not buffers.cost[vertex] <= seeds.costs[i]:
            return 0.0, 0.0
        if sides[vertex] & ~side:
            crossing_cost = min(crossing_cost, seeds.costs[i] + other.cost[vertex])
    for current in settled:
        for arc in range(graph.first_out[current], graph.first_out[current + ONE]):
            vertex, tentative_cost = graph.head[arc], buffers.cost[current] + graph.weight[arc]
            if not sides[vertex] & side:
                exit_cost = min(exit_cost, tentative_cost)
            elif not buffers.cost[vertex] <= tentative_cost:
                return 0.0, 0.0
            if sides[vertex] & ~side:
                crossing_cost = min(crossing_cost, tentative_cost + other.cost[vertex])
    return exit_cost, crossing_cost


@inline
def _sort_by_vertex(settled: Any, sides: Any, side: int) -> None:
    """Rewrite `settled` in index order, in which many vertices are read faster."""
    count = np.uint64(0)
    for vertex in range(len(sides)):
        if count < len(settled):
            settled[count], count = vertex, count + np.uint64(sides[vertex] & side != 0)


@unchecked
@kernel
def _verify_minimum(
    forward_graph: WeightedGraph,
    backward_graph: WeightedGraph,
    sources: Seeds,
    targets: Seeds,
    forward: DijkstraBuffers,
    backward: DijkstraBuffers,
    forward_settled: int,
    backward_settled: int,
    min_cost: float,
) -> bool:
    sides = np.zeros(len(forward_graph.first_out), np.uint8)
    for vertex in forward.visited[:forward_settled]:
        sides[vertex] |= _FORWARD
    for vertex in backward.visited[:backward_settled]:
        sides[vertex] |= _BACKWARD
    forward_vertices = forward.visited[:forward_settled]
    backward_vertices = backward.visited[:backward_settled]
    if forward_settled + backward_settled > len(sides) // 16:
        _sort_by_vertex(forward_vertices, sides, _FORWARD)
        _sort_by_vertex(backward_vertices, sides, _BACKWARD)
    exit_cost, crossing_cost = _compute_bounds(
        forward_graph, sources, forward, forward_vertices, backward, sides, _FORWARD
    )
    entry_cost, reverse_crossing_cost = _compute_bounds(
        backward_graph, targets, backward, backward_vertices, forward, sides, _BACKWARD
    )
    return bool(
        min(exit_cost + entry_cost, crossing_cost, reverse_crossing_cost)
        >= min_cost * (1 - COST_TOLERANCE)
    )
