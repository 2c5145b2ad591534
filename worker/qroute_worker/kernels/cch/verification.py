"""Verifies that a hierarchy gives shortest paths. Each check runs before its subject is used.

1. The topology: each input arc has a CCH arc, and every upward neighbor of a rank, except its
   parent, is also one of that parent. So every shortest path has an up-down equivalent.
2. The customization: a CCH arc costs the minimum of its input arcs and lower triangles. After a
   partial customization, only the affected rows are checked again.
3. The pruning: for each CCH arc, a kept one and a path between ancestors cost no more.

`write_path` also checks each unpacked path, arc by arc, against the cost that the search found.
"""

import math
from typing import Any

import numpy as np

from qroute_worker.kernels.cch.customization import Customization, get_row
from qroute_worker.kernels.cch.pruning import PRUNING_TIE_FACTOR
from qroute_worker.kernels.cch.topology import DOWN, UP, CchTopology, EliminationTree
from qroute_worker.kernels.cch.upward import Hierarchy, UpwardGraph, get_upward_arcs
from qroute_worker.kernels.graph import Adjacency
from qroute_worker.kernels.jit import (
    ONE,
    TWO,
    Floats,
    MutableFloats,
    MutableUInt32s,
    UInt32s,
    inline,
    kernel,
    noalloc_kernel,
)


def verify_topology(adjacency: Adjacency, tree: EliminationTree, topology: CchTopology) -> bool:
    vertices = np.arange(len(adjacency.first_out) - 1)
    return (
        np.array_equal(tree.rank[tree.vertex], vertices)
        and np.array_equal(tree.vertex[tree.rank], vertices)
        and _check_tree(tree)
        and _check_arcs(tree, topology, adjacency.tail, adjacency.head)
    )


def verify_customization(
    tree: EliminationTree, topology: CchTopology, weight: Floats, customization: Customization
) -> bool:
    return _check_rows(topology, weight, customization, np.full(2 * tree.height, math.inf))


def verify_patch(
    tree: EliminationTree,
    topology: CchTopology,
    weight: Floats,
    customization: Customization,
    old: Customization,
    changed_ranks: UInt32s,
) -> bool:
    """Check a patch of the verified `old`, whose input arcs differ only at `changed_ranks`."""
    moved = np.flatnonzero(customization.row_begin != old.row_begin).astype(np.uint32)
    if customization.cost is not old.cost or (customization.row_begin[moved] < old.end).any():
        return False
    if not np.array_equal(customization.patch_cost[: len(old.patch_cost)], old.patch_cost):
        return False
    workspace: Any = np.zeros(tree.height, np.uint32), *np.full((2, 2 * tree.height), math.inf)
    touched = np.sort(np.concatenate([moved, changed_ranks]))
    return _check_patched_rows(
        tree, topology, weight, customization, old.row_begin, old.end, touched, *workspace
    )


def verify_pruning(hierarchy: Hierarchy) -> bool:
    topology = hierarchy.topology
    customization = hierarchy.customization
    height = hierarchy.tree.height
    unpruned = (
        UpwardGraph.from_customization(topology, customization, UP),
        UpwardGraph.from_customization(topology, customization, DOWN),
    )
    return _check_pruning(hierarchy, *unpruned, np.zeros(height**2), np.empty(height))


@kernel
def _check_tree(tree: EliminationTree) -> bool:
    """Return whether the depths, read from the last rank down, imply these parents and subtrees."""
    count = len(tree.parent)
    ancestors, max_depth, is_valid = np.full(tree.height + 1, count, np.uint32), 0, True
    for rank in range(count - 1, -1, -1):
        depth = tree.depth[rank]
        if depth > min(max_depth, tree.height - 1):
            return False
        for ended in ancestors[depth + 1 : max_depth + 1]:
            is_valid &= tree.subtree_begin[ended] == rank + 1
        is_valid &= tree.parent[rank] == ancestors[depth]
        ancestors[depth + 1], max_depth = rank, depth + 1
    for ended in ancestors[1 : max_depth + 1]:
        is_valid &= tree.subtree_begin[ended] == 0
    return is_valid


@kernel
def _check_arcs(tree: EliminationTree, topology: CchTopology, tail: UInt32s, head: UInt32s) -> bool:
    """Return whether the CCH arcs are chordal, and no input arc or triangle is unlisted."""
    first_up, head_depth = topology.first_up, topology.head_depth
    ancestors, owner = np.empty(tree.height, np.uint32), np.full(tree.height, -1)
    unlisted, is_listed = topology.first_lower[1:].copy(), tail == head
    for rank in range(len(tree.parent) - 1, -1, -1):
        ancestors[tree.depth[rank]] = rank
        begin, end, last = first_up[rank], first_up[rank + 1], tree.depth[rank]
        if end > begin and head_depth[begin] + 1 != last:
            return False
        shared = first_up[tree.parent[rank]]
        for cch_arc in range(begin, end):
            if head_depth[cch_arc] >= last:
                return False
            last, owner[head_depth[cch_arc]] = head_depth[cch_arc], rank
            if cch_arc > begin:
                while shared < first_up[tree.parent[rank] + 1] and head_depth[shared] > last:
                    shared += 1
                if shared == first_up[tree.parent[rank] + 1] or head_depth[shared] != last:
                    return False
            if cch_arc + 1 < end:
                i = unlisted[ancestors[last]] = unlisted[ancestors[last]] - 1
                if (
                    i < 0
                    or topology.lower_rank[i] != rank
                    or topology.lower_position[i] != cch_arc - begin
                ):
                    return False

        for i in range(topology.first_input_arc[rank], topology.first_input_arc[rank + 1]):
            arc = topology.input_arc[i]
            depth = topology.input_slot[i] // 2
            direction = topology.input_slot[i] % 2
            if depth >= tree.height or owner[depth] != rank:
                return False
            ends = (rank, np.int64(ancestors[depth]))
            if (
                tree.rank[tail[arc]] != ends[direction]
                or tree.rank[head[arc]] != ends[1 - direction]
            ):
                return False
            is_listed[arc] = True
    return bool(is_listed.all() and (unlisted == topology.first_lower[:-1]).all())


@inline
def _relax_triangles(
    topology: CchTopology, lower: Any, position: Any, costs: Any, min_costs: Any
) -> None:
    """Lower `min_costs` by the triangles of CCH arc `position` of `lower` with later arcs."""
    begin = topology.first_up[lower]
    to_upper, from_upper = costs[TWO * position], costs[TWO * position + ONE]
    for other in range(position + ONE, np.uint64(topology.first_up[lower + ONE] - begin)):
        slot = TWO * topology.head_depth[begin + other]
        min_costs[slot] = min(min_costs[slot], from_upper + costs[TWO * other])
        min_costs[slot + ONE] = min(min_costs[slot + ONE], to_upper + costs[TWO * other + ONE])


@inline
def _check_row(
    rank: Any, topology: CchTopology, weight: Any, customization: Customization, min_costs: Any
) -> bool:
    for i in range(topology.first_input_arc[rank], topology.first_input_arc[rank + ONE]):
        min_costs[topology.input_slot[i]] = min(
            min_costs[topology.input_slot[i]], weight[topology.input_arc[i]]
        )
    for i in range(topology.first_lower[rank], topology.first_lower[rank + ONE]):
        lower = topology.lower_rank[i]
        costs = get_row(
            customization.row_begin[lower], customization.cost, customization.patch_cost
        )
        _relax_triangles(topology, lower, np.uint64(topology.lower_position[i]), costs, min_costs)
    costs = get_row(customization.row_begin[rank], customization.cost, customization.patch_cost)
    begin = topology.first_up[rank]
    is_valid = True
    for i in range(np.uint64(topology.first_up[rank + ONE] - begin)):
        slot = TWO * topology.head_depth[begin + i]
        is_valid &= (min_costs[slot] == costs[TWO * i]) & (
            min_costs[slot + ONE] == costs[TWO * i + ONE]
        )
        min_costs[slot] = min_costs[slot + ONE] = math.inf
    return is_valid


@noalloc_kernel
def _check_rows(
    topology: CchTopology, weight: Floats, customization: Customization, min_costs: MutableFloats
) -> bool:
    is_valid = True
    for rank in range(np.uint64(len(customization.row_begin))):
        is_valid &= _check_row(rank, topology, weight, customization, min_costs)
    return is_valid


@noalloc_kernel
def _check_patched_rows(
    tree: EliminationTree,
    topology: CchTopology,
    weight: Floats,
    customization: Customization,
    old_row_begin: UInt32s,
    old_end: int,
    touched: UInt32s,
    is_above: MutableUInt32s,
    new_costs: MutableFloats,
    old_costs: MutableFloats,
) -> bool:
    """Check the `touched` rows, and each row above whose minimum is or was a changed triangle."""
    count, index = len(tree.parent), 0
    rank = np.uint64(touched[0] if len(touched) else count)
    while rank < count:
        heads = topology.head_depth[topology.first_up[rank] : topology.first_up[rank + ONE]]
        needs_check = False
        while index < len(touched) and touched[index] == rank:
            needs_check, index = True, index + 1
        if needs_check:
            for depth in heads:
                is_above[depth] = True
        elif is_above[tree.depth[rank]]:
            for i in range(topology.first_lower[rank], topology.first_lower[rank + ONE]):
                lower, position = topology.lower_rank[i], np.uint64(topology.lower_position[i])
                if customization.row_begin[lower] >= old_end:
                    costs = get_row(
                        customization.row_begin[lower], customization.cost, customization.patch_cost
                    )
                    _relax_triangles(topology, lower, position, costs, new_costs)
                    costs = get_row(
                        old_row_begin[lower], customization.cost, customization.patch_cost
                    )
                    _relax_triangles(topology, lower, position, costs, old_costs)
            costs = get_row(
                customization.row_begin[rank], customization.cost, customization.patch_cost
            )
            for i in range(2 * len(heads)):
                slot = 2 * heads[i // 2] + i % 2
                needs_check |= (new_costs[slot] != old_costs[slot]) & (
                    min(new_costs[slot], old_costs[slot]) <= costs[i]
                )
                new_costs[slot] = old_costs[slot] = math.inf
        if needs_check and not _check_row(rank, topology, weight, customization, new_costs):
            return False
        is_above[tree.depth[rank]] = False
        rank = np.uint64(min(tree.parent[rank], touched[index] if index < len(touched) else count))
    return True


@inline
def _check_kept_arcs(
    kept: Any, unpruned: Any, depth: int, distances: Any, strides: Any, min_costs: Any
) -> bool:
    (heads, costs), (row_stride, column_stride) = unpruned, strides
    min_costs[: len(heads)], position, is_valid = math.inf, 0, True
    for k in range(len(kept[0])):
        while position < len(heads) and heads[position] != kept[0][k]:
            position += 1
        if position == len(heads) or costs[2 * position] != kept[1][k]:
            return False
        kept_cost, kept_row = costs[2 * position], distances[row_stride * heads[position] :]
        for i in range(np.uint64(len(heads))):
            min_costs[i] = min(
                min_costs[i], kept_cost + kept_row[np.uint64(column_stride * heads[i])]
            )
    for i in range(len(heads)):
        distances[row_stride * depth + column_stride * heads[i]] = min_costs[i]
        is_valid &= PRUNING_TIE_FACTOR * min_costs[i] <= costs[2 * i]
    return is_valid


@noalloc_kernel
def _check_pruning(
    hierarchy: Hierarchy,
    up: UpwardGraph,
    down: UpwardGraph,
    distances: MutableFloats,
    min_costs: MutableFloats,
) -> bool:
    tree, is_valid = hierarchy.tree, True
    for number in range(len(tree.parent) - 1, -1, -1):
        rank, depth = np.uint64(number), tree.depth[number]
        kept, unpruned = get_upward_arcs(hierarchy.up, rank), get_upward_arcs(up, rank)
        is_valid &= _check_kept_arcs(kept, unpruned, depth, distances, (tree.height, 1), min_costs)
        kept, unpruned = get_upward_arcs(hierarchy.down, rank), get_upward_arcs(down, rank)
        is_valid &= _check_kept_arcs(kept, unpruned, depth, distances, (1, tree.height), min_costs)
    return is_valid
