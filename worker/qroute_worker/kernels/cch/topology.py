"""The part of a hierarchy that depends on no weight.

Vertices are contracted in some order, and each connects its remaining neighbors to one another. The
lowest of those is its parent in the *elimination tree*, and the others are further ancestors.

A *rank* is a vertex's number in post-order of that tree, so a subtree is a range of ranks. An
ancestor is identified by its *depth*. A search visits only ancestors, so its labels fit in an array
as long as the tree is high, which stays in the L1 cache.
"""

from typing import Any, NamedTuple

import numpy as np

from qroute_worker.kernels.graph import Adjacency
from qroute_worker.kernels.jit import MutableUInt32s, UInt16s, UInt32s, inline, kernel

UP, DOWN = 0, 1
"""The two directions of a CCH arc: from a rank to its ancestor, and back."""
MAX_HEIGHT = 2**15 - 1
MAX_ARCS = 2**30


class EliminationTree(NamedTuple):
    rank: UInt32s
    """By vertex. The other arrays are by rank."""
    vertex: UInt32s
    parent: UInt32s
    """The parent of a root is the number of vertices."""
    subtree_begin: UInt32s
    """The lowest rank of each subtree."""
    depth: UInt16s
    height: int


class CchTopology(NamedTuple):
    """A *CCH arc* connects a rank to an ancestor, for input arcs or shortcuts both ways."""

    first_up: UInt32s
    """The CCH arcs of rank r are `first_up[r]` up to `first_up[r + 1]`, nearest ancestor first."""
    head_depth: UInt16s

    first_lower: UInt32s
    lower_rank: UInt32s
    """For each rank, the descendants that have a CCH arc to it and another beyond it, sorted."""
    lower_position: UInt16s
    """The position of that CCH arc among the descendant's."""

    first_input_arc: UInt32s
    input_arc: UInt32s
    """The arcs of the search graph, except self-loops, grouped by their lower end."""
    input_slot: UInt16s
    """Twice the depth of the input arc's higher end, plus its direction."""


class CchSize(NamedTuple):
    arc_count: int
    triangle_count: int
    """The pairs of CCH arcs that leave one rank. Customization takes one step for each."""


class Contraction:
    """Builds a topology in two steps, so that its size is known before it is allocated."""

    def __init__(self, adjacency: Adjacency, order: UInt32s) -> None:
        """`order` is any permutation of the vertices."""
        self._adjacency = adjacency
        positions = _invert_permutation(order)
        first, arcs = _sort_arcs_by_end(positions, adjacency.tail, adjacency.head, True)
        parents = _compute_parents(first, arcs, adjacency.tail, adjacency.head, positions)
        rank, vertex, parent, subtree_begin, depth = _number_in_post_order(parents, order)
        height = int(depth.max(initial=0)) + 1
        self.tree = EliminationTree(
            rank, vertex, parent, subtree_begin, depth.astype(np.uint16), height
        )
        self._arcs = _sort_arcs_by_end(self.tree.rank, adjacency.tail, adjacency.head, True)
        self.degrees = np.zeros(len(order), np.uint32)

    def measure_size(self, max_arcs: int) -> CchSize | None:
        """Count the CCH arcs. Return None as soon as they exceed `max_arcs` or `MAX_ARCS`."""
        # Pruning allocates the square of the height.
        if self.tree.height > MAX_HEIGHT or self.tree.height**2 > 16 * max_arcs:
            return None
        max_arcs = min(max_arcs, MAX_ARCS)
        ends = self._adjacency.tail, self._adjacency.head
        if (
            arc_count := _count_arcs(self.tree, *self._arcs, *ends, max_arcs, self.degrees)
        ) > max_arcs:
            return None
        degrees = self.degrees.astype(np.int64)
        return CchSize(arc_count, int(degrees @ (degrees - 1)) // 2)

    def build_topology(self) -> CchTopology:
        """Call this after `measure_size`."""
        tree, tail, head = self.tree, self._adjacency.tail, self._adjacency.head
        first = np.r_[0, self.degrees.cumsum()].astype(np.uint32)
        head_depth = _list_heads(tree, *self._arcs, tail, head, first)
        first_input_arc, arc = _sort_arcs_by_end(tree.rank, tail, head, False)
        slots = _compute_slots(tree, arc, tail, head)
        return CchTopology(
            first,
            head_depth,
            *_list_lower_triangles(tree, first, head_depth),
            first_input_arc,
            arc,
            slots,
        )


def _invert_permutation(permutation: UInt32s) -> UInt32s:
    inverse = np.empty(len(permutation), np.uint32)
    inverse[permutation] = np.arange(len(permutation), dtype=np.uint32)
    return inverse


@kernel
def _sort_arcs_by_end(
    position: UInt32s, tail: UInt32s, head: UInt32s, by_higher: bool
) -> tuple[UInt32s, UInt32s]:
    """Group the arcs, except self-loops, by the `position` of their higher or their lower end."""
    first = np.zeros(len(position) + 1, np.uint32)
    for arc in range(len(tail)):
        u, v = position[tail[arc]], position[head[arc]]
        first[max(u, v) if by_higher else min(u, v)] += u != v
    for rank in range(len(position)):
        first[rank + 1] += first[rank]
    arcs = np.empty(first[-1], np.uint32)
    for arc in range(len(tail) - 1, -1, -1):
        u, v = position[tail[arc]], position[head[arc]]
        if u != v:
            end = max(u, v) if by_higher else min(u, v)
            first[end] -= 1
            arcs[first[end]] = arc
    return first, arcs


@kernel
def _compute_parents(
    first: UInt32s, arcs: UInt32s, tail: UInt32s, head: UInt32s, position: UInt32s
) -> UInt32s:
    """Liu's algorithm: each vertex becomes the parent of the roots of its lower neighbors."""
    count = len(position)
    parent, shortcut = np.full(count, count, np.uint32), np.full(count, count, np.uint32)
    for rank in range(count):
        for arc in arcs[first[rank] : first[rank + 1]]:
            lower = min(position[tail[arc]], position[head[arc]])
            while lower < rank:
                if shortcut[lower] == count:
                    parent[lower] = rank
                shortcut[lower], lower = rank, shortcut[lower]
    return parent


@kernel
def _number_in_post_order(
    parent: UInt32s, order: UInt32s
) -> tuple[UInt32s, UInt32s, UInt32s, UInt32s, UInt32s]:
    """Return the arrays of an `EliminationTree`, from the `parent` of each position in `order`."""
    count = len(order)
    sizes = np.ones(count + 1, np.uint32)
    for position in range(count):
        sizes[parent[position]] += sizes[position]
    rank_of, vertex_of = np.empty(count, np.uint32), np.empty(count, np.uint32)
    parent_rank, subtree_begin = np.empty(count, np.uint32), np.empty(count, np.uint32)
    depth = np.zeros(count, np.uint32)
    ranks, free_end = np.full(count + 1, count, np.uint32), np.full(count + 1, count, np.uint32)
    for position in range(count - 1, -1, -1):
        above = parent[position]
        rank = ranks[position] = free_end[position] = free_end[above] - 1
        subtree_begin[rank] = free_end[above] = free_end[above] - sizes[position]
        rank_of[order[position]], vertex_of[rank] = rank, order[position]
        parent_rank[rank] = ranks[above]
        if above < count:
            depth[rank] = depth[ranks[above]] + 1
    return rank_of, vertex_of, parent_rank, subtree_begin, depth


@inline
def _list_lower_neighbors(
    rank: int,
    tree: EliminationTree,
    arcs: UInt32s,
    tail: UInt32s,
    head: UInt32s,
    seen: Any,
    found: Any,
) -> int:
    """Write to `found` the ranks that have a CCH arc to `rank`, and return their number.

    Those are the ancestors of its lower neighbors in the input graph.
    """
    count, seen[rank] = 0, rank
    for arc in arcs:
        lower = min(tree.rank[tail[arc]], tree.rank[head[arc]])
        while seen[lower] != rank:
            seen[lower], found[count] = rank, lower
            lower, count = tree.parent[lower], count + 1
    return count


@kernel
def _count_arcs(
    tree: EliminationTree,
    first: UInt32s,
    arcs: UInt32s,
    tail: UInt32s,
    head: UInt32s,
    max_arcs: int,
    degrees: MutableUInt32s,
) -> int:
    seen, found, arc_count = np.empty_like(degrees), np.empty_like(degrees), 0
    degrees[:] = 0
    for rank in range(len(degrees)):
        count = _list_lower_neighbors(
            rank, tree, arcs[first[rank] : first[rank + 1]], tail, head, seen, found
        )
        for i in range(count):
            degrees[found[i]] += 1
        arc_count += count
        if arc_count > max_arcs:
            break
    return arc_count


@kernel
def _list_heads(
    tree: EliminationTree,
    first: UInt32s,
    arcs: UInt32s,
    tail: UInt32s,
    head: UInt32s,
    first_up: UInt32s,
) -> UInt16s:
    head_depth, free = np.empty(first_up[-1], np.uint16), first_up.copy()
    seen, found = np.empty_like(free), np.empty_like(free)
    for rank in range(len(tree.depth)):
        count = _list_lower_neighbors(
            rank, tree, arcs[first[rank] : first[rank + 1]], tail, head, seen, found
        )
        for i in range(count):
            head_depth[free[found[i]]] = tree.depth[rank]
            free[found[i]] += 1
    return head_depth


@kernel
def _list_lower_triangles(
    tree: EliminationTree, first: UInt32s, head_depth: UInt16s
) -> tuple[UInt32s, UInt32s, UInt16s]:
    count = len(tree.depth)
    start, ancestor = np.zeros(count + 1, np.uint32), np.empty(tree.height, np.uint32)
    for rank in range(count - 1, -1, -1):
        ancestor[tree.depth[rank]] = rank
        for cch_arc in range(first[rank] + 1, first[rank + 1]):
            start[ancestor[head_depth[cch_arc - 1]]] += 1
    for rank in range(count):
        start[rank + 1] += start[rank]
    lower_rank, position = np.empty(start[-1], np.uint32), np.empty(start[-1], np.uint16)
    for rank in range(count - 1, -1, -1):
        ancestor[tree.depth[rank]] = rank
        for cch_arc in range(first[rank] + 1, first[rank + 1]):
            upper = ancestor[head_depth[cch_arc - 1]]
            start[upper] -= 1
            lower_rank[start[upper]], position[start[upper]] = rank, cch_arc - 1 - first[rank]
    return start, lower_rank, position


@kernel
def _compute_slots(tree: EliminationTree, arcs: UInt32s, tail: UInt32s, head: UInt32s) -> UInt16s:
    slots = np.empty(len(arcs), np.uint16)
    for i, arc in enumerate(arcs):
        start, end = tree.rank[tail[arc]], tree.rank[head[arc]]
        slots[i] = 2 * tree.depth[max(start, end)] + (UP if start < end else DOWN)
    return slots
