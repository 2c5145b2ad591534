"""Many-to-many costs: one upward search from each waypoint, joined at common ancestors.

One side's labels are stored by depth, with its searches sorted by rank. Those under one ancestor
are then a contiguous range of one row, which the CPU joins with vector instructions.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from qroute_worker.kernels.cch.customization import (
    FIRST_ARC,
    FIRST_SHORTCUT,
    decode_shortcut,
    get_row,
)
from qroute_worker.kernels.cch.topology import DOWN, UP, EliminationTree
from qroute_worker.kernels.cch.upward import Hierarchy, list_ancestors, relax_ancestors
from qroute_worker.kernels.jit import (
    ONE,
    TWO,
    Floats,
    Int64s,
    MutableFloats,
    MutableUInt32s,
    UInt32s,
    inline,
    kernel,
    noalloc_kernel,
    unchecked,
)
from qroute_worker.kernels.tolerance import COST_TOLERANCE, build_verification_error
from qroute_worker.kernels.virtual_edges import WaypointEdges, get_waypoint_edges

MAX_STORED_LABELS = 2_000_000
SEARCHES_PER_CALL = 128
_UNSET = -1.0


class _Labels(NamedTuple):
    cost: MutableFloats
    total: MutableFloats

    @classmethod
    def allocate_arrays(cls, count: int) -> _Labels:
        return cls(np.empty(count), np.empty(count))


class ArcTotals(NamedTuple):
    sums: MutableFloats
    """Another value of the input arcs, summed along each slot of a customization."""
    max_cost: float
    """Above this cost, any arc may be lost in rounding."""

    @property
    def nbytes(self) -> int:
        return self.sums.nbytes


class MatrixSide(NamedTuple):
    """The starts or the goals of a matrix."""

    waypoints: WaypointEdges
    totals: Floats
    """What each virtual edge adds to a total."""


def compute_cch_matrix(
    hierarchy: Hierarchy,
    starts: MatrixSide,
    goals: MatrixSide,
    report_progress: Callable[[int, int], None],
    arc_totals: ArcTotals | None = None,
) -> Floats:
    """Return the cost from each start to each goal or, with `arc_totals`, that path's total.

    A total is NaN where it might include a cycle.
    """
    tree, (totals, max_cost) = hierarchy.tree, arc_totals or (np.empty(0), math.inf)
    if arc_totals:  # Pruning breaks ties differently.
        hierarchy = Hierarchy.from_customization(*hierarchy[:3], hierarchy.min_weight)
    is_flipped = _should_store_starts(starts.waypoints, goals.waypoints, tree.height)
    direction, rows, columns = (DOWN, goals, starts) if is_flipped else (UP, starts, goals)
    ranks, owners = _list_search_ranks(tree, columns.waypoints)
    order = ranks.argsort()
    ranks, owners = ranks.take(order), owners.take(order)
    stored, own, joined = map(
        _Labels.allocate_arrays, (tree.height * len(ranks), tree.height, len(ranks))
    )
    cells = np.empty((rows.waypoints.waypoint_count, columns.waypoints.waypoint_count))
    buffers = ranks, owners, stored, np.empty(tree.height, np.uint32), own

    search_count, min_costs = len(ranks) + len(cells), np.empty(cells.shape[1])
    for begin in range(0, len(ranks), SEARCHES_PER_CALL):
        report_progress(begin, search_count)
        _store_labels(hierarchy, 1 - direction, totals, columns, begin, *buffers)
    row_ranks, row_owners = _list_search_ranks(tree, rows.waypoints)
    first_search = row_owners.searchsorted(np.arange(len(cells) + 1, dtype=np.uint32))
    row_ranks = row_ranks.take(np.lexsort((row_ranks, row_owners)))
    inputs = hierarchy, direction, totals, max_cost, rows, row_ranks, first_search
    for begin in range(0, len(cells), SEARCHES_PER_CALL):
        report_progress(len(ranks) + begin, search_count)
        _join_rows(*inputs, begin, *buffers, joined, min_costs, cells.ravel())
    return cells.T if is_flipped else cells


def _should_store_starts(starts: WaypointEdges, goals: WaypointEdges, height: int) -> bool:
    """Store the side with fewer searches per waypoint, since only the other's can share work."""
    start_count, goal_count = len(starts.edges), len(goals.edges)
    if max(start_count, goal_count) * height > MAX_STORED_LABELS:
        return start_count < goal_count
    return start_count * goals.waypoint_count < goal_count * starts.waypoint_count


def compute_arc_totals(hierarchy: Hierarchy, weight: Floats, values: Floats) -> ArcTotals:
    """Sum `values` along each shortcut. `weight` has the costs that `hierarchy` was customized for.

    If weights add up exactly, ties are broken so that no path has a cycle. Otherwise a shortcut may
    hide a cycle of almost weightless arcs, so a sum that includes such an arc is NaN. A few huge
    weights, which stand for bans, are ignored in that test.
    """
    sample = weight[:: len(weight) // 1000 + 1]
    typical = np.median(sample[(sample > 0) & (sample < math.inf)].tolist() or [1.0])
    ordinary = weight[weight <= min(1e6 * float(typical), 1e290)]
    max_cost = float(ordinary.sum())
    if max_cost > 2**40 or (np.rint(1024 * ordinary) != 1024 * ordinary).any():
        values = np.where((weight <= 1e-13 * max_cost) & (values > 0), math.nan, values)
    # An empty array would mean that there are no totals.
    sums = np.empty(hierarchy.customization.end + 1)
    if not _sum_shortcuts(hierarchy, weight, values, sums):
        raise build_verification_error("a shortcut")
    return ArcTotals(sums, max_cost * (1 + COST_TOLERANCE))


@noalloc_kernel
def _sum_shortcuts(
    hierarchy: Hierarchy, weight: Floats, values: Floats, totals: MutableFloats
) -> bool:
    """Return whether each finite cost is attained by its `via`."""
    topology, customization = hierarchy.topology, hierarchy.customization
    for rank in range(np.uint64(len(customization.row_begin))):
        row_begin = customization.row_begin[rank]
        arc_count = np.uint64(topology.first_up[rank + ONE] - topology.first_up[rank])
        costs = get_row(row_begin, customization.cost, customization.patch_cost)
        vias = get_row(row_begin, customization.via, customization.patch_via)
        for slot in range(TWO * arc_count):
            if costs[slot] == math.inf:
                totals[row_begin + slot] = attained = math.inf
            elif vias[slot] < FIRST_SHORTCUT:
                arc = vias[slot] - FIRST_ARC
                totals[row_begin + slot], attained = values[arc], weight[arc]
            else:
                lower, down, up = decode_shortcut(vias[slot], slot & ONE)
                lower_rank = get_row(
                    customization.row_begin[lower], customization.cost, customization.patch_cost
                )
                totals[row_begin + slot] = (
                    totals[customization.row_begin[lower] + down]
                    + totals[customization.row_begin[lower] + up]
                )
                attained = lower_rank[down] + lower_rank[up]
            if attained != costs[slot]:
                return False
    return True


@inline
def _needs_search(tree: EliminationTree, edges: Any, index: int) -> bool:
    """Return whether virtual edge `index` is the lowest on its path to the root.

    One search from there covers the others on that path.
    """
    rank = tree.rank[edges[index].vertex]
    for other_index in range(len(edges)):
        other = tree.rank[edges[other_index].vertex]
        is_below = tree.subtree_begin[rank] <= other <= rank and (
            other < rank or other_index < index
        )
        if is_below and edges[other_index].cost < math.inf:
            return False
    return bool(edges[index].cost < math.inf)


@unchecked
@kernel
def _list_search_ranks(tree: EliminationTree, waypoints: WaypointEdges) -> tuple[UInt32s, UInt32s]:
    """Return the rank at which each search begins, and the index of its waypoint."""
    ranks = np.empty(len(waypoints.edges), np.uint32)
    owners = np.empty(len(waypoints.edges), np.uint32)
    count = 0
    for owner in range(len(waypoints.first) - 1):
        edges = get_waypoint_edges(waypoints, owner)
        for index in range(len(edges)):
            if _needs_search(tree, edges, index):
                ranks[count] = tree.rank[edges[index].vertex]
                owners[count] = owner
                count = count + 1
    return ranks[:count], owners[:count]


@noalloc_kernel
def _compute_labels(
    hierarchy: Hierarchy,
    direction: int,
    totals: Floats,
    side: MatrixSide,
    owner: int,
    rank: int,
    kept_count: int,
    shared_count: int,
    ancestors: MutableUInt32s,
    own: _Labels,
) -> int:
    """Search upward from `rank` for waypoint `owner`. Return the number of `ancestors`.

    The top `kept_count` labels continue from the last search, and the top `shared_count` are left
    for the next to finish. If there are `totals`, both must be 0, and they are carried
    along the arcs that attain the labels.
    """
    tree, topology, customization = hierarchy.tree, hierarchy.topology, hierarchy.customization
    edges = get_waypoint_edges(side.waypoints, owner)
    count = list_ancestors(tree, rank, ancestors, own.total)
    own.cost[kept_count:count] = math.inf
    for index in range(len(edges)):
        seed = tree.rank[edges[index].vertex]
        if tree.depth[seed] < count and ancestors[tree.depth[seed]] == seed:
            own.cost[tree.depth[seed]] = min(own.cost[tree.depth[seed]], edges[index].cost)
    graph = hierarchy.up if direction == UP else hierarchy.down
    relax_ancestors(graph, count, ancestors, own.cost, shared_count)
    if not len(totals):
        return count

    own.total[:count] = _UNSET
    for index in range(len(edges) - 1, -1, -1):
        seed = tree.rank[edges[index].vertex]
        depth = tree.depth[seed]
        if depth < count and ancestors[depth] == seed and own.cost[depth] == edges[index].cost:
            own.total[depth] = side.totals[side.waypoints.first[owner] + index]
    for lower_depth in range(count - 1, 0, -1):
        lower, label = ancestors[lower_depth], own.cost[lower_depth]
        slot, begin = customization.row_begin[lower] + direction, topology.first_up[lower]
        costs = get_row(slot, customization.cost, customization.patch_cost)
        for i in range(
            np.uint64(topology.first_up[lower + ONE] - begin if label < math.inf else 0)
        ):
            upper = topology.head_depth[begin + i]
            if label + costs[TWO * i] == own.cost[upper] and own.total[upper] == _UNSET:
                own.total[upper] = own.total[lower_depth] + totals[slot + 2 * np.int64(i)]
    return count


@unchecked
@noalloc_kernel
def _store_labels(
    hierarchy: Hierarchy,
    direction: int,
    totals: Floats,
    side: MatrixSide,
    begin: int,
    columns: UInt32s,
    owners: UInt32s,
    stored: _Labels,
    ancestors: MutableUInt32s,
    own: _Labels,
) -> None:
    for column in range(begin, min(begin + SEARCHES_PER_CALL, len(columns))):
        owner, rank = int(owners[column]), int(columns[column])
        count = _compute_labels(
            hierarchy, direction, totals, side, owner, rank, 0, 0, ancestors, own
        )
        for depth in range(count):
            stored.cost[depth * len(columns) + column] = own.cost[depth]
            if len(totals):
                stored.total[depth * len(columns) + column] = own.total[depth]


@inline
def _count_common_ancestors(tree: EliminationTree, rank: Any, other: Any) -> int:
    while rank < len(tree.parent) and not tree.subtree_begin[rank] <= other <= rank:
        rank = tree.parent[rank]
    return int(np.int64(tree.depth[rank])) + 1 if rank < len(tree.parent) else 0


@inline
def _join_ancestors(
    tree: EliminationTree,
    columns: Any,
    stored: _Labels,
    ancestors: Any,
    depths: Any,
    own: _Labels,
    joined: _Labels,
    has_totals: bool,
) -> None:
    count = len(columns)
    low, high = 0, count
    for depth in range(depths[0], depths[1]):
        while low < high and columns[low] < tree.subtree_begin[ancestors[depth]]:
            low += 1
        while low < high and columns[high - 1] > ancestors[depth]:
            high -= 1
        label, begin = own.cost[depth], depth * count + low
        width = np.uint64(high - low if label < math.inf else 0)
        min_costs, stored_costs = joined.cost[low:], stored.cost[begin:]
        # Adding 0.0 prevents a masked store, which is four times slower on some CPUs.
        if has_totals:
            sums, stored_totals, total = joined.total[low:], stored.total[begin:], own.total[depth]
            for j in range(width):
                # The lowest rank wins a tie, as in customization.
                old_sum, new_sum = sums[j], total + stored_totals[j]
                sums[j] = (new_sum if label + stored_costs[j] <= min_costs[j] else old_sum) + 0.0
        for j in range(width):
            min_costs[j] = min(min_costs[j], label + stored_costs[j]) + 0.0


@unchecked
@noalloc_kernel
def _join_rows(
    hierarchy: Hierarchy,
    direction: int,
    totals: Floats,
    max_cost: float,
    rows: MatrixSide,
    row_ranks: UInt32s,
    first_search: Int64s,
    begin: int,
    columns: UInt32s,
    owners: UInt32s,
    stored: _Labels,
    ancestors: MutableUInt32s,
    own: _Labels,
    joined: _Labels,
    min_costs: MutableFloats,
    cells: MutableFloats,
) -> None:
    tree, has_totals = hierarchy.tree, len(totals) > 0
    for i in range(begin, min(begin + SEARCHES_PER_CALL, len(rows.waypoints.first) - 1)):
        joined.cost[:] = math.inf
        # A waypoint's searches share most ancestors, and only the last of them joins those.
        kept_count = 0
        for search in range(first_search[i], first_search[i + 1]):
            rank, shared_count = int(row_ranks[search]), 0
            if search + 1 < first_search[i + 1] and not has_totals:
                shared_count = _count_common_ancestors(
                    tree, row_ranks[search], row_ranks[search + 1]
                )
            count = _compute_labels(
                hierarchy,
                direction,
                totals,
                rows,
                i,
                rank,
                kept_count,
                shared_count,
                ancestors,
                own,
            )
            depths, kept_count = (shared_count, count), shared_count
            _join_ancestors(tree, columns, stored, ancestors, depths, own, joined, has_totals)
        row_cells = cells[i * len(min_costs) : (i + 1) * len(min_costs)]
        row_cells[:] = min_costs[:] = math.inf
        for column, owner in enumerate(owners):
            cost = joined.cost[column]
            if not has_totals:
                row_cells[owner] = min(row_cells[owner], cost)
            elif cost < min_costs[owner]:
                min_costs[owner] = cost
                row_cells[owner] = joined.total[column] if cost <= max_cost else math.nan
