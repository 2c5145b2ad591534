"""Derives the contraction order of an edge-based graph from the stored order of its nodes.

An edge-based graph is separated by a cut of edges. Ranking each edge with its head would put every
edge into a separator node on the separator. Instead, each separator node is assigned to the side
that has most of its neighbors, and only the edges that then cross the separator rank with it.
"""

import numpy as np

from qroute_worker.kernels.cch.topology import Contraction, EliminationTree
from qroute_worker.kernels.graph import Adjacency, SearchGraph
from qroute_worker.kernels.jit import MutableInt64s, UInt32s, kernel


def derive_edge_order(graph: SearchGraph, nodes: Contraction, adjacency: Adjacency) -> UInt32s:
    """Return the vertices of `graph` in contraction order.

    `nodes` is the measured contraction of the node-based `adjacency`.
    """
    tree = nodes.tree
    previous = graph.node.copy()
    previous[graph.head] = graph.node[graph.tail]
    ends = tree.rank[previous], tree.rank[graph.node]
    lower, upper = np.minimum(*ends), np.maximum(*ends)
    ranks = tree.rank[adjacency.tail], tree.rank[adjacency.head]
    neighbors = Adjacency.from_edges(graph.node_count, np.maximum(*ranks), np.minimum(*ranks))
    levels = _compute_levels(tree, nodes.degrees, neighbors, lower, upper)
    levels[: graph.node_count] = tree.rank  # A hub's shared vertex keeps the rank of its node.
    order: UInt32s = np.lexsort([lower, upper, levels]).astype(np.uint32)
    return order


@kernel
def _compute_levels(
    tree: EliminationTree, degrees: UInt32s, neighbors: Adjacency, lower: UInt32s, upper: UInt32s
) -> MutableInt64s:
    """Return the rank at which to contract each edge between the ranks `lower` and `upper`."""
    count = len(degrees)
    # The subtree of a rank with one upward arc is attached only at its parent, and is no side.
    attachment = np.full(count + 1, count)
    for rank in range(count - 1, -1, -1):
        attachment[rank] = (
            tree.parent[rank] if degrees[rank] == 1 else attachment[tree.parent[rank]]
        )

    # Subtrees are ranges of ranks, so the median lies in the majority's subtree at every level.
    sides = np.arange(count)
    for rank in range(count):
        below = neighbors.head[neighbors.first_out[rank] : neighbors.first_out[rank + 1]]
        votes = [sides[other] for other in below if other != rank and attachment[other] != rank]
        if votes:
            votes.sort()
            sides[rank] = votes[(len(votes) - 1) // 2]

    levels = np.empty(len(lower), np.intp)
    for edge in range(len(levels)):
        ends = sides[lower[edge]], sides[upper[edge]]
        ancestor = max(ends)
        while tree.subtree_begin[ancestor] > min(ends):
            ancestor = tree.parent[ancestor]
        levels[edge] = np.int64(lower[edge]) - count if degrees[lower[edge]] == 1 else ancestor
    return levels
