"""The cost of each CCH arc under one weighting.

    cost[u, v] = min(weight[u, v], cost[u, w] + cost[w, v] for each w below both)

A customization never changes. A partial customization shares its arrays and adds a *patch* with the
rows that differ, so queries on any version need no lock.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qroute_worker.kernels.cch.topology import CchTopology, EliminationTree
from qroute_worker.kernels.cch.triangle import relax_triangle
from qroute_worker.kernels.graph import WeightedGraph
from qroute_worker.kernels.jit import (
    ONE,
    TWO,
    Floats,
    MutableFloats,
    MutableUInt32s,
    MutableUInt64s,
    UInt32s,
    UInt64s,
    inline,
    inline_in_numba,
    noalloc_kernel,
)

FIRST_ARC, FIRST_SHORTCUT = np.uint64(2**53), np.uint64(2**53 + 2**32)
"""The `via` of input arc 0, and of the first shortcut. Read as floats, all are normal numbers."""


class Customization(NamedTuple):
    """The *row* of a rank has two *slots* for each of its CCH arcs, `UP` and `DOWN`."""

    row_begin: UInt32s
    """A row that begins past the end of `cost` and `via` is in the patch."""
    cost: Floats
    via: UInt64s
    """An input arc; or a lower rank, and the positions of its CCH arcs to both ends."""
    patch_cost: Floats
    patch_via: UInt64s

    @property
    def nbytes(self) -> int:
        """Without the patch."""
        return self.row_begin.nbytes + self.cost.nbytes + self.via.nbytes

    @property
    def end(self) -> int:
        """The `row_begin` of the next row that is added to the patch."""
        return len(self.cost) + len(self.patch_cost)


@inline_in_numba
def get_row(row_begin: int, base: Any, patch: Any) -> Any:
    """Return the items of `base` or `patch` from `row_begin` on."""
    return base[row_begin:] if row_begin < len(base) else patch[row_begin - len(base) :]


@inline
def encode_shortcut(lower: Any, position: Any) -> Any:
    """Return a shortcut's `via`, without the position of the CCH arc to its higher end."""
    return FIRST_SHORTCUT + (np.uint64(lower) << np.uint64(32)) + (position << np.uint64(16))


@inline
def decode_shortcut(via: Any, direction: Any) -> Any:
    """Return the lower rank of a shortcut, the slot that leads down to it, and the one back up."""
    shift = np.uint64(16) * direction
    into, out_of = np.uint16(via >> (np.uint64(16) - shift)), np.uint16(via >> shift)
    return (via - FIRST_SHORTCUT) >> np.uint64(32), TWO * into + ONE, TWO * out_of


def customize_fully(tree: EliminationTree, topology: CchTopology, weight: Floats) -> Customization:
    cost = np.empty(2 * len(topology.head_depth))
    via = np.empty(2 * len(topology.head_depth), np.uint64)
    customization = Customization(
        2 * topology.first_up[:-1], cost, via, np.empty(0), np.empty(0, np.uint64)
    )
    _customize_rows(topology, weight, customization, cost, via, *_allocate_workspace(tree))
    return customization


def find_changed_ranks(
    tree: EliminationTree, graph: WeightedGraph, old_weight: Floats, max_count: int
) -> UInt32s | None:
    """Return the lower end of each arc whose weight changed, sorted; None above `max_count`."""
    differs = graph.weight != old_weight
    if np.count_nonzero(differs) > max_count:
        return None
    arcs = np.flatnonzero(differs)
    ends = tree.rank[graph.tail[arcs]], tree.rank[graph.head[arcs]]
    return np.sort(np.minimum(*ends))


def customize_partially(
    tree: EliminationTree,
    topology: CchTopology,
    weight: Floats,
    old: Customization,
    changed_ranks: UInt32s,
    triangle_count: int,
) -> Customization | None:
    """Return `old` patched for the new weights, or None if that exceeds `triangle_count`."""
    begin = len(old.patch_cost)
    capacity = min(get_patch_capacity(old), 2**32 - 1 - old.end)
    cost, via = np.empty(begin + capacity), np.empty(begin + capacity, np.uint64)
    cost[:begin], via[:begin] = old.patch_cost, old.patch_via
    customization = Customization(row_begin := old.row_begin.copy(), old.cost, old.via, cost, via)
    is_stale = np.zeros(tree.height, np.uint32)
    arguments = tree, topology, weight, customization, row_begin, cost, via, changed_ranks, begin
    if (end := _patch_rows(*arguments, triangle_count, is_stale, *_allocate_workspace(tree))) < 0:
        return None
    for array in (cost, via):
        array.resize(end, refcheck=False)
    return customization


def get_patch_capacity(customization: Customization) -> int:
    """Return the slots that one patch may add. Each patch copies the last, so it stays small."""
    return max(len(customization.cost) // 8, 8192)


def _allocate_workspace(tree: EliminationTree) -> tuple[MutableFloats, MutableUInt64s]:
    return np.full(2 * tree.height, math.inf), np.zeros(2 * tree.height, np.uint64)


@inline
def _compute_row(
    rank: Any,
    topology: CchTopology,
    weight: Any,
    customization: Customization,
    min_costs: Any,
    best_via: Any,
    cost: Any,
    via: Any,
) -> Any:
    """Write the row of `rank` to `cost` and `via`. Return the number of triangles visited."""
    first_up, head_depth, triangle_count = topology.first_up, topology.head_depth, np.int64(0)
    for i in range(topology.first_input_arc[rank], topology.first_input_arc[rank + ONE]):
        arc, slot = topology.input_arc[i], topology.input_slot[i]
        if weight[arc] < min_costs[slot]:
            min_costs[slot], best_via[slot] = weight[arc], FIRST_ARC + arc

    # Lower ranks go first and only a strict improvement counts, so no shortcut has a cycle.
    for i in range(topology.first_lower[rank], topology.first_lower[rank + ONE]):
        lower, position = topology.lower_rank[i], np.uint64(topology.lower_position[i])
        costs = get_row(
            customization.row_begin[lower], customization.cost, customization.patch_cost
        )
        begin, arc_count = first_up[lower], np.uint64(first_up[lower + ONE] - first_up[lower])
        legs = (costs[TWO * position + ONE], costs[TWO * position])
        via_base = encode_shortcut(lower, position)
        for other in range(position + ONE, arc_count):
            relax_triangle(
                min_costs,
                TWO * head_depth[begin + other],
                legs,
                costs,
                TWO * other,
                best_via,
                via_base + other,
            )
        triangle_count += np.int64(arc_count - position)

    for i in range(np.uint64(first_up[rank + ONE] - first_up[rank])):
        slot, own_slot = TWO * head_depth[first_up[rank] + i], TWO * i
        cost[own_slot], cost[own_slot + ONE] = min_costs[slot], min_costs[slot + ONE]
        via[own_slot], via[own_slot + ONE] = best_via[slot], best_via[slot + ONE]
        min_costs[slot] = math.inf
        min_costs[slot + ONE] = math.inf
        best_via[slot] = 0
        best_via[slot + ONE] = 0
    return triangle_count


@noalloc_kernel
def _customize_rows(
    topology: CchTopology,
    weight: Floats,
    customization: Customization,
    cost: MutableFloats,
    via: MutableUInt64s,
    min_costs: MutableFloats,
    best_via: MutableUInt64s,
) -> None:
    for rank in range(np.uint64(len(customization.row_begin))):
        row_begin = customization.row_begin[rank]
        _compute_row(
            rank,
            topology,
            weight,
            customization,
            min_costs,
            best_via,
            cost[row_begin:],
            via[row_begin:],
        )


@noalloc_kernel
def _patch_rows(
    tree: EliminationTree,
    topology: CchTopology,
    weight: Floats,
    customization: Customization,
    row_begin: MutableUInt32s,
    patch_cost: MutableFloats,
    patch_via: MutableUInt64s,
    changed_ranks: UInt32s,
    end: int,
    triangle_count: int,
    is_stale: MutableUInt32s,
    min_costs: MutableFloats,
    best_via: MutableUInt64s,
) -> int:
    """Append the rows that change to a patch of length `end`. Return its new length, or -1."""
    count, index = len(tree.parent), 0
    rank = changed_ranks[0] if len(changed_ranks) else count
    while rank < count:
        while index < len(changed_ranks) and changed_ranks[index] == rank:
            is_stale[tree.depth[rank]], index = True, index + 1
        if is_stale[tree.depth[rank]]:
            is_stale[tree.depth[rank]] = False
            heads = topology.head_depth[topology.first_up[rank] : topology.first_up[rank + 1]]
            cost, via = patch_cost[end:], patch_via[end:]
            if len(cost) < 2 * len(heads) or triangle_count < 0:
                return -1
            triangle_count -= _compute_row(
                np.uint64(rank), topology, weight, customization, min_costs, best_via, cost, via
            ) + len(heads)

            old_cost = get_row(
                customization.row_begin[rank], customization.cost, customization.patch_cost
            )
            old_via = get_row(
                customization.row_begin[rank], customization.via, customization.patch_via
            )
            has_changed, changed_count = False, 0
            for slot in range(2 * len(heads)):
                has_changed |= via[slot] != old_via[slot]
                changed_count = slot // 2 + 1 if cost[slot] != old_cost[slot] else changed_count
            for depth in heads[:changed_count]:
                is_stale[depth] = True
            if has_changed or changed_count:
                row_begin[rank], end = len(customization.cost) + end, end + 2 * len(heads)
        rank = min(tree.parent[rank], changed_ranks[index] if index < len(changed_ranks) else count)
    return end
