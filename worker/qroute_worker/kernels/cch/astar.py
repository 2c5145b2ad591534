"""A* with CH potentials (Strasser and Zeitz), for a weighting that has no hierarchy of its own.

A hierarchy whose costs are no higher gives a lower bound on each vertex's cost to the targets.
That *potential* is computed when the search first needs it. The search evaluates the real cost of
each arc that it visits, and runs on reduced costs, so that ties are exact zeros.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qroute_worker.kernels.cch.topology import MAX_HEIGHT, EliminationTree
from qroute_worker.kernels.cch.upward import UpwardGraph, get_upward_arcs, search_upward
from qroute_worker.kernels.cost_model import CostModel, get_arc_cost, has_open_exit
from qroute_worker.kernels.graph import NO_ARC, WeightedGraph
from qroute_worker.kernels.heap import pop_min, push_vertex
from qroute_worker.kernels.jit import (
    ONE,
    MutableFloats,
    MutableInt64s,
    MutableUInt32s,
    UInt32s,
    inline,
    noalloc_kernel,
    unchecked,
)
from qroute_worker.kernels.paths import NO_VERTEX
from qroute_worker.kernels.search.dijkstra import (
    DijkstraBuffers,
    DijkstraWorkspace,
    SearchResult,
    clear_heap,
    reset_costs,
)
from qroute_worker.kernels.search.verification import verify_search
from qroute_worker.kernels.tolerance import build_verification_error, compute_reduced_cost
from qroute_worker.kernels.virtual_edges import Seeds

_UNKNOWN = -math.inf


class Potentials(NamedTuple):
    """The part of a `Hierarchy` that A* needs."""

    tree: EliminationTree
    up: UpwardGraph
    down: UpwardGraph


class _Buffers(NamedTuple):
    potentials: MutableFloats
    """By rank. Until it is final, the negated cost of the downward path to a target."""
    touched: MutableUInt32s
    """The ranks whose potential must be reset."""
    ancestors: MutableUInt32s
    labels: MutableFloats
    """By depth: the ancestors of the last rank that was evaluated, and their potentials."""
    sizes: MutableInt64s
    """The lengths of `touched` and of `ancestors`."""
    reduced_costs: MutableFloats
    """By arc. Only those of the settled vertices are written."""


class AStarWorkspace:
    """Memory for one search at a time. Its work depends only on the vertices that it visits."""

    def __init__(self, count: int, arc_count: int) -> None:
        """`count` is the number of vertices."""
        self.dijkstra = DijkstraWorkspace(count)
        self._buffers = _Buffers(
            np.full(count, _UNKNOWN),
            np.empty(count, np.uint32),
            np.empty(MAX_HEIGHT, np.uint32),
            np.empty(MAX_HEIGHT),
            np.zeros(2, np.intp),
            np.empty(arc_count),
        )
        self.nbytes = self.dijkstra.nbytes + 12 * count + 8 * arc_count

    def find_target(
        self, model: CostModel, bounds: Potentials, sources: Seeds, targets: Seeds
    ) -> int:
        """Return the vertex at which a verified shortest path ends, or `NO_VERTEX`."""
        dijkstra, buffers = self.dijkstra, self._buffers
        source_costs, target_costs = sources.costs.copy(), targets.costs.copy()
        seeds = sources.vertices, source_costs, targets.vertices, target_costs
        dijkstra.visited_count, target, bound = _run_astar(
            model, bounds, *seeds, buffers, dijkstra.buffers, dijkstra.visited_count
        )
        result = SearchResult(dijkstra.buffers.visited[: dijkstra.visited_count], target, bound)
        reduced_graph = WeightedGraph(*model.graph.adjacency, buffers.reduced_costs)
        reduced_seeds = Seeds(*seeds[:2]), Seeds(*seeds[2:])
        if not verify_search(reduced_graph, *reduced_seeds, dijkstra.buffers, result):
            raise build_verification_error("an A* search")
        return target


@inline
def _set_potential(buffers: _Buffers, rank: Any, value: float) -> None:
    if buffers.potentials[rank] == _UNKNOWN:
        buffers.touched[buffers.sizes[0]] = rank
        buffers.sizes[0] += 1
    buffers.potentials[rank] = value


@inline
def _get_potential(bounds: Potentials, buffers: _Buffers, vertex: Any) -> Any:
    """Return the potential of `vertex`, which follows from those of its ancestors."""
    tree, (potentials, _, ancestors, labels, sizes, _) = bounds.tree, buffers
    rank = upper = tree.rank[vertex]
    if not np.signbit(potentials[rank]):
        return potentials[rank]
    top = last = np.int64(tree.depth[rank])
    while top >= 0 and (top >= sizes[1] or ancestors[top] != upper):
        ancestors[top], upper, top = upper, tree.parent[upper], top - 1
    sizes[1] = last + 1
    for depth in range(top + 1, last + 1):
        upper = ancestors[depth]
        if np.signbit(potentials[upper]):
            min_cost = -potentials[upper]
            heads, costs = get_upward_arcs(bounds.up, upper)
            for i in range(np.uint64(len(heads))):
                cost = labels[heads[i]] + costs[np.uint64(bounds.up.stride) * i]
                min_cost = cost if cost < min_cost else min_cost
            _set_potential(buffers, upper, min_cost)
        labels[depth] = potentials[upper]
    return potentials[rank]


@inline
def _seed_potentials(bounds: Potentials, buffers: _Buffers, vertices: Any, costs: Any) -> None:
    tree, (potentials, touched, ancestors, labels, sizes, _) = bounds.tree, buffers
    for rank in touched[: sizes[0]]:
        potentials[rank] = _UNKNOWN
    sizes[:] = 0
    for index, vertex in enumerate(vertices):
        for depth in range(search_upward(tree, bounds.down, tree.rank[vertex], ancestors, labels)):
            cost = costs[index] + labels[depth]
            if cost < -potentials[ancestors[depth]]:
                _set_potential(buffers, ancestors[depth], -cost)


@unchecked
@noalloc_kernel
def _run_astar(
    model: CostModel,
    bounds: Potentials,
    sources: UInt32s,
    source_costs: MutableFloats,
    targets: UInt32s,
    target_costs: MutableFloats,
    buffers: _Buffers,
    dijkstra: DijkstraBuffers,
    previous_count: int,
) -> tuple[int, int, float]:
    """Return the fields of a `SearchResult`. The costs of the seeds become their reduced costs."""
    graph, (costs, parent_arc, settled, exit_costs, heap) = model.graph, dijkstra
    reset_costs(dijkstra, previous_count)
    _seed_potentials(bounds, buffers, targets, target_costs)
    for index, vertex in enumerate(targets):
        potential = _get_potential(bounds, buffers, vertex)
        target_costs[index] = exit_costs[vertex] = compute_reduced_cost(
            potential, target_costs[index]
        )
    size, lower_bound = np.uint64(0), math.inf
    for index, vertex in enumerate(sources):
        source_costs[index] += _get_potential(bounds, buffers, vertex)
        lower_bound = min(lower_bound, source_costs[index])
    for index, vertex in enumerate(sources):
        source_costs[index] = compute_reduced_cost(lower_bound, source_costs[index])
        if source_costs[index] < math.inf:
            costs[vertex], parent_arc[vertex] = source_costs[index], NO_ARC
            size = push_vertex(heap, size, vertex, source_costs[index])

    count, target, min_cost = 0, NO_VERTEX, math.inf
    while size and heap.keys[1] < min_cost:
        cost, vertex = heap.keys[1], heap.vertices[1]
        size, settled[count], count = pop_min(heap, size), vertex, count + 1
        if cost + exit_costs[vertex] < min_cost:
            target, min_cost = vertex, cost + exit_costs[vertex]
        potential, has_exit = _get_potential(bounds, buffers, vertex), has_open_exit(model, vertex)
        for arc in range(graph.first_out[vertex], graph.first_out[vertex + ONE]):
            head = graph.head[arc]
            estimate = get_arc_cost(model, arc, has_exit) + _get_potential(bounds, buffers, head)
            buffers.reduced_costs[arc] = compute_reduced_cost(potential, estimate)
            # Update only on strict improvement, so that zero-weight ties cannot form a cycle.
            if cost + buffers.reduced_costs[arc] < costs[head]:
                costs[head], parent_arc[head] = cost + buffers.reduced_costs[arc], arc
                size = push_vertex(heap, size, head, costs[head])
    for vertex in targets:
        exit_costs[vertex] = math.inf
    return count, target, clear_heap(dijkstra, size)
