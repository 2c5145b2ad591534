"""The Q-table that both methods learn, and the paths and sums that follow from it."""

import math
from typing import Any, NamedTuple

import numpy as np

from qroute_worker.kernels.cost_model import CostModel
from qroute_worker.kernels.graph import NO_ARC, WeightedGraph
from qroute_worker.kernels.jit import (
    Floats,
    Int32s,
    MutableFloats,
    MutableInt32s,
    UInt32s,
    inline,
    kernel,
    noalloc_kernel,
    unchecked,
)
from qroute_worker.kernels.paths import (
    NO_VERTEX,
    BatchBuffer,
    ParentTree,
    PathBuffer,
    PathResult,
    append_tree_path,
    record_batch_path,
)
from qroute_worker.kernels.virtual_edges import (
    Seeds,
    VirtualEdges,
    WaypointEdges,
    get_waypoint_edges,
)


class QTable(NamedTuple):
    """Each vertex's cost to the goals and its best arc. Every Q-value follows from those.

    It is a shortest-path tree of the graph that it was learned on, which is the backward one for
    paths to the goals. A path ends at a vertex whose best arc is `NO_ARC`.
    """

    cost: Floats
    best_arc: Int32s
    step_count: int = 0

    @classmethod
    def from_edges(
        cls, graph: WeightedGraph, goals: Seeds, best_edges: Int32s, step_count: int
    ) -> QTable:
        """Return the table that follows `best_edges`. Its costs are the sums along those."""
        best_arc = np.full(graph.vertex_count, NO_ARC, np.int32)
        _find_best_arcs(graph.head, graph.edge, best_edges, best_arc)
        return cls(sum_along_table(graph, best_arc, graph.weight, goals), best_arc, step_count)

    def get_best_edges(self, graph: WeightedGraph) -> Int32s:
        arcs = self.best_arc
        return np.where(arcs < 0, arcs, graph.edge.take(arcs)) if len(graph.edge) else arcs

    @property
    def nbytes(self) -> int:
        return self.cost.nbytes + self.best_arc.nbytes


def sum_along_table(
    graph: WeightedGraph, best_arc: Int32s, values: Floats, goals: Seeds, starts: Any = None
) -> MutableFloats:
    """Sum the arcs' `values` along `best_arc`, from each of `starts` or else from every vertex.

    The sum is infinite where the arcs reach no goal.
    """
    sums = np.full(graph.vertex_count, math.inf)
    sums[goals.vertices] = goals.costs
    vertices = np.arange(len(sums), dtype=np.uint32) if starts is None else starts.astype(np.uint32)
    _sum_along_arcs(graph.tail, graph.head, values, best_arc, vertices, sums)
    return sums if starts is None else sums.take(starts)


@kernel
def _find_best_arcs(
    head: UInt32s, edge: Int32s, best_edges: Int32s, best_arc: MutableInt32s
) -> None:
    for arc in range(len(head)):
        if best_edges[head[arc]] == edge[arc]:
            best_arc[head[arc]] = arc


@kernel
def _sum_along_arcs(
    tail: UInt32s,
    head: UInt32s,
    values: Floats,
    best_arc: Int32s,
    starts: UInt32s,
    sums: MutableFloats,
) -> None:
    unvisited, stack = best_arc.copy(), np.empty(len(best_arc), np.uint32)
    for start in starts:
        vertex, size = start, 0
        while unvisited[vertex] >= 0:
            stack[size], unvisited[vertex] = unvisited[vertex], NO_ARC
            vertex, size = tail[stack[size]], size + 1
        for arc in stack[:size][::-1]:
            sums[head[arc]] = sums[tail[arc]] + values[arc]


@inline
def _follow_table(
    model: Any,
    sources: Any,
    targets: Any,
    trees: Any,
    costs: Any,
    offset: int,
    rows: int,
    output: Any,
) -> Any:
    """One of the forward and the backward `trees` is the table, and the other is empty."""
    leaves = targets if len(trees[0].parent_arc) else sources
    vertex, min_cost = NO_VERTEX, math.inf
    for index in range(len(leaves)):
        cost = leaves[index].cost + costs[leaves[index].vertex]
        if cost < min_cost:
            vertex, min_cost = int(np.int64(leaves[index].vertex)), cost
    return append_tree_path(
        model, sources, targets, trees[0], trees[1], vertex, min_cost, offset, rows, output
    )


@unchecked
@noalloc_kernel
def write_table_path(
    model: CostModel,
    sources: VirtualEdges,
    targets: VirtualEdges,
    forward: ParentTree,
    backward: ParentTree,
    costs: Floats,
    output: PathBuffer,
) -> PathResult:
    """Write the path that a table with these `costs` gives, from the cheapest of `sources`."""
    result: PathResult = _follow_table(
        model, sources, targets, (forward, backward), costs, 0, 0, output
    )
    return result


@unchecked
@noalloc_kernel
def write_table_paths(
    model: CostModel,
    roots: VirtualEdges,
    leaves: WaypointEdges,
    forward: ParentTree,
    backward: ParentTree,
    costs: Floats,
    first_leaf: int,
    batch: BatchBuffer,
    output: PathBuffer,
) -> tuple[int, int]:
    """Write the path between the table's `roots` and each of `leaves`, from `first_leaf` on."""
    for index in range(len(batch.costs)):
        leaf = get_waypoint_edges(leaves, first_leaf + index)
        sources, targets = (roots, leaf) if len(forward.parent_arc) else (leaf, roots)
        offset, rows = batch.first_entry[index], batch.first_adjustment[index]
        result = _follow_table(
            model, sources, targets, (forward, backward), costs, offset, rows, output
        )
        if result[0] < 0:
            return index, result[0]
        record_batch_path(batch, index, result)
    return len(batch.costs), 0
