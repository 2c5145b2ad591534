"""Perfect customization: drops the CCH arcs that no shortest path needs under one weighting.

An arc is dropped if a kept arc of the same rank, followed by a shortest path between the two
ancestors, costs no more. Ranks are visited from the top, so those distances are known.
"""

import math
from typing import Any

import numpy as np

from qroute_worker.kernels.cch.topology import DOWN, UP
from qroute_worker.kernels.cch.upward import Hierarchy, UpwardGraph, get_upward_arcs
from qroute_worker.kernels.jit import (
    MutableFloats,
    MutableUInt16s,
    MutableUInt32s,
    inline,
    noalloc_kernel,
)

PRUNING_TIE_FACTOR = 1 - 2.0**-48
"""Sums that differ only by rounding are ties, of which a grid has very many."""


def prune_hierarchy(hierarchy: Hierarchy) -> Hierarchy:
    tree, arc_count = hierarchy.tree, len(hierarchy.topology.head_depth)
    count = len(tree.parent)
    firsts = np.empty((2, count + 1), np.uint32)
    heads, costs = np.empty((2, arc_count), np.uint16), np.empty((2, arc_count))
    outputs = firsts[UP], heads[UP], costs[UP], firsts[DOWN], heads[DOWN], costs[DOWN]
    _prune_arcs(hierarchy, np.zeros(tree.height**2), np.empty(tree.height), *outputs)

    def build_graph(direction: int) -> UpwardGraph:
        begin = firsts[direction, 0]
        first, cost = firsts[direction] - begin, costs[direction, begin:].copy()
        return UpwardGraph(first, heads[direction, begin:].copy(), first, cost, np.empty(0), 0, 1)

    return hierarchy._replace(up=build_graph(UP), down=build_graph(DOWN))


@inline
def _select_arcs(
    arcs: Any,
    depth: int,
    distances: Any,
    strides: Any,
    min_costs: Any,
    end: int,
    head: Any,
    cost: Any,
) -> int:
    """Select one direction's `arcs` of a rank, cheapest first. Return where they begin.

    They are written to `head` and `cost`, before `end`.
    """
    (heads, costs), (row_stride, column_stride) = arcs, strides
    chosen: Any = 0
    min_cost = math.inf
    for i in range(len(heads)):
        min_costs[i] = math.inf
        if costs[2 * i] < min_cost:
            min_cost, chosen = costs[2 * i], i
    begin = end
    while min_cost < math.inf:
        begin -= 1
        chosen_cost, chosen_row, position = min_cost, distances[row_stride * heads[chosen] :], begin
        while position + 1 < end and head[position + 1] > heads[chosen]:
            head[position] = head[position + 1]
            cost[position] = cost[position + 1]
            position = position + 1
        head[position], cost[position], min_cost = heads[chosen], chosen_cost, math.inf
        for i in range(np.uint64(len(heads))):
            min_costs[i] = min(
                min_costs[i], chosen_cost + chosen_row[np.uint64(column_stride * heads[i])]
            )
            arc_cost = costs[np.uint64(2) * i]
            if arc_cost < min(min_cost, PRUNING_TIE_FACTOR * min_costs[i]):
                min_cost, chosen = arc_cost, np.int64(i)
    for i in range(len(heads)):
        distances[row_stride * depth + column_stride * heads[i]] = min_costs[i]
    return begin


@noalloc_kernel
def _prune_arcs(
    hierarchy: Hierarchy,
    distances: MutableFloats,
    min_costs: MutableFloats,
    up_first: MutableUInt32s,
    up_head: MutableUInt16s,
    up_cost: MutableFloats,
    down_first: MutableUInt32s,
    down_head: MutableUInt16s,
    down_cost: MutableFloats,
) -> None:
    """`distances` is a square matrix of the costs between ancestors, by their depths."""
    tree = hierarchy.tree
    up_first[-1] = down_first[-1] = len(up_head)
    for rank in range(len(tree.parent) - 1, -1, -1):
        depth = tree.depth[rank]
        up = get_upward_arcs(hierarchy.up, np.uint64(rank))
        down = get_upward_arcs(hierarchy.down, np.uint64(rank))
        up_first[rank] = _select_arcs(
            up, depth, distances, (tree.height, 1), min_costs, up_first[rank + 1], up_head, up_cost
        )
        down_first[rank] = _select_arcs(
            down,
            depth,
            distances,
            (1, tree.height),
            min_costs,
            down_first[rank + 1],
            down_head,
            down_cost,
        )
