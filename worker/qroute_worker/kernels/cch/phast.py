"""PHAST: a whole Q-table, from an upward search and one downward sweep over every rank."""

import math
from typing import Any

import numpy as np

from qroute_worker.kernels.cch.topology import EliminationTree
from qroute_worker.kernels.cch.upward import Hierarchy, UpwardGraph, get_upward_arcs, search_upward
from qroute_worker.kernels.graph import NO_ARC, SearchGraph, WeightedGraph
from qroute_worker.kernels.jit import (
    FOUR,
    ONE,
    Floats,
    MutableFloats,
    MutableInt32s,
    MutableUInt32s,
    kernel,
    noalloc_kernel,
)
from qroute_worker.kernels.q_learning.table import QTable
from qroute_worker.kernels.tolerance import TIE_FACTOR
from qroute_worker.kernels.virtual_edges import Seeds

BLOCK_SIZE = 1024


def compute_table_by_phast(
    hierarchy: Hierarchy,
    search_graph: SearchGraph,
    graph: WeightedGraph,
    goals: Seeds,
    *,
    is_forward: bool,
) -> QTable | None:
    """Return the table of `goals` on `graph`, which is the backward graph unless `is_forward`.

    Returns None in the rare case that rounding hides which of several zero-weight arcs is best.
    """
    tree, count = hierarchy.tree, graph.vertex_count
    sides = (hierarchy.up, hierarchy.down) if is_forward else (hierarchy.down, hierarchy.up)
    cost, best_arc = np.empty(count), np.full(count, NO_ARC, np.int32)
    ancestors, labels = np.empty(tree.height, np.uint32), np.empty(tree.height)
    _compute_costs(tree, *sides, goals, cost, np.full(count, math.inf), ancestors, labels)
    if search_graph.is_edge_based and not is_forward:
        _relax_start_arcs(graph, search_graph.node_count, cost)
    return QTable(cost, best_arc, count) if _find_best_arcs(graph, goals, cost, best_arc) else None


@noalloc_kernel
def _relax_start_arcs(backward: WeightedGraph, node_count: int, cost: MutableFloats) -> None:
    """Add the costs of the vertices with no incoming direction, whose arcs the hierarchy omits."""
    for arc, vertex in enumerate(backward.head):
        if vertex < node_count:
            cost[vertex] = min(cost[vertex], cost[backward.tail[arc]] + backward.weight[arc])


@noalloc_kernel
def _compute_costs(
    tree: EliminationTree,
    goal_side: UpwardGraph,
    other_side: UpwardGraph,
    goals: Seeds,
    cost: MutableFloats,
    rank_costs: MutableFloats,
    ancestors: MutableUInt32s,
    labels: MutableFloats,
) -> None:
    for i, goal in enumerate(goals.vertices):
        for depth in range(search_upward(tree, goal_side, tree.rank[goal], ancestors, labels)):
            rank_costs[ancestors[depth]] = min(
                rank_costs[ancestors[depth]], goals.costs[i] + labels[depth]
            )
    for number in range(len(cost) - 1, -1, -1):
        rank = np.uint64(number)
        heads, costs = get_upward_arcs(other_side, rank)
        min_cost = rank_costs[rank]
        remaining: Any = np.uint64(len(heads))
        # Four arcs at a time, repeating the first if there are fewer, so most ranks take one pass.
        while remaining:
            for offset in range(ONE, FOUR + ONE):
                cch_arc = remaining - min(np.uint64(offset), remaining)
                min_cost = min(
                    min_cost, labels[heads[cch_arc]] + costs[np.uint64(other_side.stride) * cch_arc]
                )
            remaining -= min(FOUR, remaining)
        labels[tree.depth[rank]] = rank_costs[rank] = min_cost
    for vertex in range(len(cost)):
        cost[vertex] = rank_costs[tree.rank[vertex]]


@kernel
def _find_best_arcs(
    graph: WeightedGraph, goals: Seeds, cost: Floats, best_arc: MutableInt32s
) -> bool:
    """Give each vertex an arc that attains its `cost` and forms no cycle. False if one has none."""
    first_out, tail, head, _, weight = graph
    selected = np.empty(BLOCK_SIZE, np.uint32)
    # Three passes, so that none branches and no store waits for a cache miss.
    for begin in range(0, len(head), BLOCK_SIZE):
        count, size = np.uint64(0), np.uint64(min(BLOCK_SIZE, len(head) - begin))
        for i in range(size):
            arc = np.uint64(begin) + i
            tail_cost, head_cost = cost[tail[arc]], cost[head[arc]]
            selected[i] = (tail_cost < head_cost) & (
                tail_cost + weight[arc] - head_cost * TIE_FACTOR <= 0
            )
        for i in range(size):
            selected[count], count = np.uint64(begin) + i, count + selected[i]
        for i in range(count):
            best_arc[head[selected[i]]] = selected[i]
    root_mark = -2
    for i, goal in enumerate(goals.vertices):
        if cost[goal] == goals.costs[i]:
            best_arc[goal] = root_mark
    missing_count = 0
    for vertex in range(len(cost)):
        missing_count += (best_arc[vertex] == -1) & (cost[vertex] < math.inf)

    # A zero-weight arc leads to a vertex of equal cost, which must get its own best arc first.
    if missing_count:
        stack: list[Any] = [vertex for vertex in range(len(cost)) if best_arc[vertex] != -1]
        while len(stack):
            current = stack.pop()
            for out_arc in range(first_out[current], first_out[current + 1]):
                head_cost = cost[head[out_arc]]
                is_tied = (
                    cost[current] == head_cost
                    and head_cost + weight[out_arc] <= head_cost * TIE_FACTOR
                )
                if is_tied and best_arc[head[out_arc]] == -1:
                    best_arc[head[out_arc]], missing_count = out_arc, missing_count - 1
                    stack.append(np.int64(head[out_arc]))
    for goal in goals.vertices:
        best_arc[goal] = max(best_arc[goal], -1)
    return missing_count == 0
