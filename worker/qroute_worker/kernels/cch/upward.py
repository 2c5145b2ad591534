"""The upward search, which every query on a hierarchy is built from.

It visits only the ancestors of its start in the elimination tree, so it keeps its labels by depth.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qroute_worker.kernels.cch.customization import Customization, get_row
from qroute_worker.kernels.cch.topology import DOWN, UP, CchTopology, EliminationTree
from qroute_worker.kernels.jit import ONE, Floats, UInt16s, UInt32s, inline, inline_in_numba


class UpwardGraph(NamedTuple):
    """The CCH arcs that a search follows, with their costs in one direction."""

    first_up: UInt32s
    head_depth: UInt16s
    row_begin: UInt32s
    cost: Floats
    patch_cost: Floats
    offset: int
    stride: int
    """The cost of arc i of a rank is at `row_begin[rank] + offset + stride * i`."""

    @classmethod
    def from_customization(
        cls, topology: CchTopology, customization: Customization, direction: int
    ) -> UpwardGraph:
        """Return a view of every arc, with nothing pruned."""
        row_begin, cost, _, patch_cost, _ = customization
        return cls(
            topology.first_up, topology.head_depth, row_begin, cost, patch_cost, direction, 2
        )


class Hierarchy(NamedTuple):
    """The arrays of a hierarchy that is customized for one weighting."""

    tree: EliminationTree
    topology: CchTopology
    customization: Customization
    up: UpwardGraph
    down: UpwardGraph
    min_weight: float
    """The lowest cost of an input arc."""

    @classmethod
    def from_customization(
        cls,
        tree: EliminationTree,
        topology: CchTopology,
        customization: Customization,
        min_weight: float,
    ) -> Hierarchy:
        up, down = (
            UpwardGraph.from_customization(topology, customization, direction)
            for direction in (UP, DOWN)
        )
        return cls(tree, topology, customization, up, down, min_weight)


@inline_in_numba
def get_upward_arcs(graph: UpwardGraph, rank: Any) -> Any:
    """Return the head depths of the arcs of `rank`, and their costs at `graph.stride`."""
    heads = graph.head_depth[graph.first_up[rank] : graph.first_up[rank + ONE]]
    return heads, get_row(graph.row_begin[rank] + graph.offset, graph.cost, graph.patch_cost)


@inline
def relax_arcs(graph: UpwardGraph, rank: Any, cost: float, labels: Any) -> None:
    heads, costs = get_upward_arcs(graph, rank)
    for i in range(np.uint64(len(heads))):
        labels[heads[i]] = min(labels[heads[i]], cost + costs[np.uint64(graph.stride) * i])


@inline
def list_ancestors(tree: EliminationTree, rank: Any, ancestors: Any, labels: Any) -> int:
    """List `rank` and its ancestors by depth, and clear their labels. Return their number."""
    count: int = tree.depth[rank] + 1
    for depth in range(count - 1, -1, -1):
        ancestors[np.uint32(depth)], labels[np.uint32(depth)] = rank, math.inf
        rank = tree.parent[rank]
    return count


@inline
def relax_ancestors(
    graph: UpwardGraph, count: int, ancestors: Any, labels: Any, min_depth: int
) -> None:
    for depth in range(count - 1, max(min_depth - 1, 0), -1):
        if labels[depth] < math.inf:
            relax_arcs(graph, ancestors[depth], labels[depth], labels)


@inline
def search_upward(
    tree: EliminationTree, graph: UpwardGraph, rank: Any, ancestors: Any, labels: Any
) -> int:
    """Label each ancestor of `rank` with its upward cost. Return the number of `ancestors`."""
    count = list_ancestors(tree, rank, ancestors, labels)
    labels[count - 1] = 0.0
    relax_ancestors(graph, count, ancestors, labels, 0)
    return count
