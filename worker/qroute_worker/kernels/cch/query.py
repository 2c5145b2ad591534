"""One shortest path: an upward search from all sources and targets, and unpacking its shortcuts."""

import math
from typing import Any, NamedTuple

import numpy as np

from qroute_worker.kernels.cch.customization import (
    FIRST_ARC,
    FIRST_SHORTCUT,
    Customization,
    decode_shortcut,
    get_row,
)
from qroute_worker.kernels.cch.topology import DOWN, UP
from qroute_worker.kernels.cch.upward import Hierarchy, get_upward_arcs, relax_arcs
from qroute_worker.kernels.cost_model import CostModel
from qroute_worker.kernels.graph import SearchGraph
from qroute_worker.kernels.jit import (
    ONE,
    TWO,
    MutableFloats,
    MutableInt64s,
    MutableUInt32s,
    MutableUInt64s,
    inline,
    noalloc_kernel,
    unchecked,
)
from qroute_worker.kernels.paths import (
    BUFFER_FULL,
    INVALID_PATH,
    NO_VERTEX,
    BatchBuffer,
    PathBuffer,
    PathResult,
    PathRunner,
    find_cheapest_edge,
    record_batch_path,
    write_path,
)
from qroute_worker.kernels.tolerance import COST_TOLERANCE
from qroute_worker.kernels.virtual_edges import VirtualEdges, WaypointEdges, get_waypoint_edges

_TARGET_BIT = 1 << 31
_LOG_FULL = -2


class _Search(NamedTuple):
    seeds: MutableInt64s
    """Each virtual edge as `rank << 32 | index`, with `_TARGET_BIT` set for a target."""
    forward_labels: MutableFloats
    backward_labels: MutableFloats
    """By depth."""
    ranks: MutableUInt32s
    forward_costs: MutableFloats
    backward_costs: MutableFloats
    """A log of the visited ranks in increasing order, with their final labels."""


class _Pieces(NamedTuple):
    """A path as a linked list of shortcuts and input arcs."""

    via: MutableUInt64s
    successor: MutableUInt32s
    queue: MutableUInt32s
    """The shortcuts to unpack, each as twice its index plus its direction."""


def _allocate_workspace(capacity: int) -> tuple[_Search, _Pieces]:
    search: list[Any] = [np.empty(capacity, dtype) for dtype in "pddIdd"]
    indices = np.empty(capacity, np.uint32), np.empty(2 * capacity, np.uint32)
    return _Search(*search), _Pieces(np.empty(capacity, np.uint64), *indices)


CCH_PATH_RUNNER = PathRunner(_allocate_workspace)


@inline
def _sort_in_place(keys: Any) -> None:
    """Shell sort, since NumPy's sort allocates."""
    gap = len(keys)
    while gap > 1:
        gap = max(gap * 4 // 9, 1)
        for index in range(gap, len(keys)):
            key, position = keys[index], index
            while position >= gap and keys[position - gap] > key:
                keys[position], position = keys[position - gap], position - gap
            keys[position] = key


@inline
def _search_both_ways(hierarchy: Hierarchy, sources: Any, targets: Any, search: _Search) -> Any:
    """Return the minimum cost, and the log index of the rank where that path is highest.

    Ranks are a post-order, so visiting the ancestors of all seeds in increasing rank finishes each
    subtree before its root. One label for each depth then suffices for any number of seeds.
    """
    tree, seeds = hierarchy.tree, search.seeds[: len(sources) + len(targets)]
    forward, backward = search.forward_labels, search.backward_labels
    for index in range(len(sources)):
        seeds[index] = np.int64(tree.rank[sources[index].vertex]) << 32 | index
    for index in range(len(targets)):
        seeds[len(sources) + index] = (
            np.int64(tree.rank[targets[index].vertex]) << 32 | _TARGET_BIT | index
        )
    _sort_in_place(seeds)
    forward[: tree.height] = backward[: tree.height] = math.inf

    min_cost, top, size, seed, end = math.inf, -1, 0, 0, np.uint32(len(tree.parent))
    rank = next_seed_rank = np.uint32(seeds[0] >> 32) if len(seeds) else end
    while rank < end:
        depth = tree.depth[rank]
        forward_cost, backward_cost = forward[depth], backward[depth]
        forward[depth] = backward[depth] = math.inf
        while rank == next_seed_rank:
            index = seeds[seed] & (_TARGET_BIT - 1)
            if seeds[seed] & _TARGET_BIT:
                backward_cost = min(backward_cost, targets[index].cost)
            else:
                forward_cost = min(forward_cost, sources[index].cost)
            seed += 1
            next_seed_rank = np.uint32(seeds[seed] >> 32) if seed < len(seeds) else end
        if min(forward_cost, backward_cost) < min_cost:
            if size == len(search.ranks):
                return math.inf, _LOG_FULL
            if forward_cost + backward_cost < min_cost:
                min_cost, top = forward_cost + backward_cost, size
            entry, size = np.uint64(size), size + 1
            search.ranks[entry], search.forward_costs[entry] = rank, forward_cost
            search.backward_costs[entry] = backward_cost
            if forward_cost < min_cost:
                relax_arcs(hierarchy.up, rank, forward_cost, forward)
            if backward_cost < min_cost:
                relax_arcs(hierarchy.down, rank, backward_cost, backward)
        rank = min(tree.parent[rank], next_seed_rank)
    return min_cost, top


@inline
def _find_position(heads: Any, depth: Any) -> Any:
    """Return the index of `depth` in the decreasing `heads`, or any index if it is absent."""
    position = np.uint64(0)
    while position + ONE < len(heads) and heads[position] > depth:
        position += ONE
    return position


@inline
def _find_predecessor(
    hierarchy: Hierarchy, direction: int, ranks: Any, costs: Any, entry: int
) -> Any:
    """Return the log index from which the search reached `entry`, or -1; and that arc's `via`.

    Finding it afterward is faster than recording it at each improvement.
    """
    tree, topology, customization = hierarchy.tree, hierarchy.topology, hierarchy.customization
    graph = hierarchy.up if direction == UP else hierarchy.down
    depth = tree.depth[ranks[entry]]
    subtree_begin = tree.subtree_begin[ranks[entry]]
    cost = costs[entry]
    for lower in range(entry - 1, -1, -1):
        rank, lower_cost = ranks[np.uint64(lower)], costs[np.uint64(lower)]
        if rank < subtree_begin:
            break
        if lower_cost <= cost:
            heads, arc_costs = get_upward_arcs(graph, rank)
            i = _find_position(heads, depth)
            if (
                len(heads)
                and heads[i] == depth
                and lower_cost + arc_costs[np.uint64(graph.stride) * i] == cost
            ):
                heads = topology.head_depth[topology.first_up[rank] : topology.first_up[rank + ONE]]
                row = get_row(
                    customization.row_begin[rank], customization.via, customization.patch_via
                )
                return lower, row[TWO * _find_position(heads, depth) + np.uint64(direction)]
    return -1, FIRST_ARC


@inline
def _is_seed(edges: Any, vertex: Any, cost: float) -> bool:
    index = find_cheapest_edge(edges, vertex)
    return bool(index >= 0 and edges[index].cost == cost)


@inline
def _unpack_shortcuts(
    customization: Customization, pieces: _Pieces, count: Any, queued: Any
) -> int:
    """Split shortcuts until only input arcs are left. Return their number, or `BUFFER_FULL`.

    It goes level by level, so that the memory loads of one level overlap.
    """
    via, successor, queue = pieces
    done = np.uint64(0)
    while done < queued:
        level_end = queued
        if count + level_end - done > len(via) or TWO * (count + level_end) > len(queue):
            return BUFFER_FULL
        for i in range(done, level_end):
            lower, down, up = decode_shortcut(via[queue[i] >> ONE], queue[i] & ONE)
            row = get_row(
                customization.row_begin[lower], customization.via, customization.patch_via
            )
            via[queue[i] >> ONE], via[count + i - done] = row[down], row[up]
        for i in range(done, level_end):
            piece = queue[i] >> ONE
            successor[count], successor[piece] = successor[piece], count
            queue[queued] = TWO * piece + np.uint64(DOWN)
            queued += np.uint64(via[piece] >= FIRST_SHORTCUT)
            queue[queued] = TWO * count + np.uint64(UP)
            queued += np.uint64(via[count] >= FIRST_SHORTCUT)
            count += ONE
        done = level_end
    return int(np.int64(count))


@inline
def _remove_cycles(graph: SearchGraph, arcs: Any, positions: Any) -> int:
    """Cut out of `arcs` the cycles of zero weight that shortcuts hid. Return the new length."""
    size = 0
    for arc in arcs:
        positions[graph.tail[arc]], arcs[size], size = size, arc, size + 1
        position = int(np.int64(positions[graph.head[arc]]))  # It may be uninitialized.
        if position < size and graph.tail[arcs[position]] == graph.head[arc]:
            size = position
    return size


@noalloc_kernel
def _append_path(
    model: CostModel,
    hierarchy: Hierarchy,
    sources: VirtualEdges,
    targets: VirtualEdges,
    offset: int,
    row_count: int,
    output: PathBuffer,
    search: _Search,
    pieces: _Pieces,
) -> PathResult:
    tree, graph, (via, successor, queue) = hierarchy.tree, model.graph, pieces
    if len(sources) + len(targets) > len(search.seeds):
        return BUFFER_FULL, 0, 0.0, 0, 0
    cost, top = _search_both_ways(hierarchy, sources, targets, search)
    if top == _LOG_FULL:
        return BUFFER_FULL, 0, 0.0, 0, 0

    # From the top, the arcs down to the target are appended, and those from the source prepended.
    count = queued = first_piece = np.uint64(0)
    first_vertex = NO_VERTEX
    for direction in range(DOWN, UP - 1 if top >= 0 else DOWN, -1):
        entry, edges = top, sources if direction == UP else targets
        costs = search.forward_costs if direction == UP else search.backward_costs
        while not _is_seed(edges, tree.vertex[search.ranks[entry]], costs[entry]):
            entry, via[count] = _find_predecessor(hierarchy, direction, search.ranks, costs, entry)
            if entry < 0:
                return INVALID_PATH, 0, 0.0, 0, 0
            successor[count] = first_piece if direction == UP else count + ONE
            first_piece = count if direction == UP else first_piece
            queue[queued] = TWO * count + np.uint64(direction)
            queued += np.uint64(via[count] >= FIRST_SHORTCUT)
            count += ONE
        first_vertex = int(np.int64(tree.vertex[search.ranks[entry]]))

    arc_count = _unpack_shortcuts(hierarchy.customization, pieces, count, queued)
    may_have_cycle = top >= 0 and hierarchy.min_weight <= COST_TOLERANCE * cost
    if arc_count == BUFFER_FULL or (may_have_cycle and len(tree.rank) > len(queue)):
        return BUFFER_FULL, 0, 0.0, 0, 0
    for step in range(np.uint64(arc_count)):
        arc = via[first_piece] - FIRST_ARC
        if arc >= len(graph.head):
            return INVALID_PATH, 0, 0.0, 0, 0
        output.arcs[step], first_piece = arc, np.uint64(successor[first_piece])
    if may_have_cycle:
        arc_count = _remove_cycles(graph, output.arcs[:arc_count], queue)
    return write_path(
        model, sources, targets, first_vertex, arc_count, cost, output, offset, row_count
    )


write_cch_path = unchecked(_append_path)


@unchecked
@noalloc_kernel
def write_cch_paths(
    model: CostModel,
    hierarchy: Hierarchy,
    starts: WaypointEdges,
    goals: WaypointEdges,
    first_pair: int,
    batch: BatchBuffer,
    output: PathBuffer,
    search: _Search,
    pieces: _Pieces,
) -> tuple[int, int]:
    """Write the path from each of `starts` to its item of `goals`, from `first_pair` on."""
    for index in range(len(batch.costs)):
        sources = get_waypoint_edges(starts, first_pair + index)
        targets = get_waypoint_edges(goals, first_pair + index)
        offset, rows = batch.first_entry[index], batch.first_adjustment[index]
        result = _append_path(
            model, hierarchy, sources, targets, offset, rows, output, search, pieces
        )
        if result[0] < 0:
            return index, result[0]
        record_batch_path(batch, index, result)
    return len(batch.costs), 0
