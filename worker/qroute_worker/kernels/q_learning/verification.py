"""Verifies that a Q-table is optimal. This runs on every learned table before it is used.

1. No arc, and no goal's own cost, improves on a vertex's cost.
2. Each vertex's best arc attains its cost.
3. Following best arcs reaches a goal. A cycle of zero weight would satisfy the first two.
"""

import math

import numpy as np

from qroute_worker.kernels.graph import WeightedGraph
from qroute_worker.kernels.jit import Floats, Int32s, UInt32s, kernel
from qroute_worker.kernels.q_learning.table import QTable, sum_along_table
from qroute_worker.kernels.virtual_edges import Seeds

_INVALID, _VALID, _MAY_HAVE_CYCLE = range(3)


def verify_q_table(
    graph: WeightedGraph, goals: Seeds, table: QTable, tolerance: float = 0.0
) -> bool:
    """Return whether `table` has a shortest path from every vertex, to a relative `tolerance`."""
    cost, best_arc = table.cost, table.best_arc
    verdict = _check_table(
        graph.tail, graph.head, graph.weight, cost, best_arc, *goals, 1 - tolerance
    )
    if verdict != _MAY_HAVE_CYCLE:
        return verdict == _VALID
    vertices = np.flatnonzero(best_arc != -1)
    arcs = best_arc[vertices].astype(np.uint32)
    if (arcs >= len(graph.head)).any() or not np.array_equal(graph.head[arcs], vertices):
        return False
    is_root = best_arc[goals.vertices] < 0
    roots = Seeds(goals.vertices[is_root], goals.costs[is_root])
    return np.array_equal(sum_along_table(graph, best_arc, graph.weight, roots), cost)


@kernel
def _check_table(
    tail: UInt32s,
    head: UInt32s,
    weight: Floats,
    cost: Floats,
    best_arc: Int32s,
    goals: UInt32s,
    goal_costs: Floats,
    margin: float,
) -> int:
    decrease_count = 0
    for arc in range(len(head)):
        vertex = head[arc]
        tail_cost, head_cost = cost[tail[arc]], cost[vertex]
        q = tail_cost + weight[arc]
        if not q >= head_cost * margin:
            return _INVALID
        decrease_count += (best_arc[vertex] == arc) & (q == head_cost) & (tail_cost < head_cost)

    # A vertex has a best arc exactly if it has a path, unless that path ends there.
    best_arc_count = mismatch_count = 0
    for vertex in range(len(cost)):
        best_arc_count += best_arc[vertex] != -1
        mismatch_count += (best_arc[vertex] != -1) != (cost[vertex] != math.inf)
    for i, goal in enumerate(goals):
        if not cost[goal] <= goal_costs[i]:
            return _INVALID
        mismatch_count -= (
            (best_arc[goal] == -1) & (cost[goal] == goal_costs[i]) & (cost[goal] < math.inf)
        )
    if mismatch_count:
        return _INVALID
    # If every best arc lowers the cost, there is no cycle. Otherwise every path must be followed.
    return _VALID if decrease_count == best_arc_count else _MAY_HAVE_CYCLE
