"""Finds the edges of trips that are given by their nodes or by their edge ids.

Many edges may share an id, so every matching walk is followed at once, step by step. The walk with
the fewest U-turns wins, and between the same nodes, the cheapest edge.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qroute_worker.kernels.graph import NO_ARC, SearchGraph, get_node, get_turn
from qroute_worker.kernels.jit import (
    ONE,
    Floats,
    Int32s,
    Int64s,
    MutableFloats,
    MutableInt32s,
    MutableInt64s,
    MutableUInt64s,
    UInt32s,
    inline,
    kernel,
    noalloc_kernel,
)

ANY = -1
GAP, INACCESSIBLE, AMBIGUOUS, _PAUSED = -1, -2, -3, -4
EXTRA_WALKS = 200_000
WORK_PER_CALL = 2_000_000
"""The number of arcs that `resolve_trips` scans before it returns, so that its caller can cancel.
"""
_NEXT_STEP, _LEVEL, _SIZE, _SPANS, _WORK = range(5)
_U_TURN_PENALTY = 1 << 20
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Streets(NamedTuple):
    graph: SearchGraph
    weights: Floats
    """By edge."""
    turn_costs: Floats
    """By turn type."""
    id_of: Int32s
    first_tail: Int64s
    tails: UInt32s
    """Edges with the id i can be entered at `tails[first_tail[i] : first_tail[i + 1]]`."""
    sole_arc: Int32s
    """The arc with each id, or `NO_ARC` if it has several."""
    is_directed: bool


class TripLists(NamedTuple):
    first_node: Int64s
    nodes: Int64s
    first_id: Int64s
    ids: Int64s
    """An id may be `ANY`."""


class Walks(NamedTuple):
    """Each walk is an earlier one plus one arc."""

    vertex: MutableInt32s
    arc: MutableInt32s
    parent: MutableInt32s
    penalty: MutableInt64s
    node_hash: MutableUInt64s
    """A hash of the nodes that it passes. It is odd if a different walk is equally good."""
    weight: MutableFloats
    walk_by_arc: MutableInt32s
    """By arc: the last walk that ended in it, unless that has been overwritten."""
    cursor: MutableInt64s
    """Where a paused trip resumes, and the work of the current call: `_NEXT_STEP` to `_WORK`."""

    @classmethod
    def allocate_buffers(cls, max_step_count: int, arc_count: int) -> Walks:
        """Return a workspace for trips of up to `max_step_count` nodes or ids."""
        capacity = 4 * max_step_count + 2 * EXTRA_WALKS
        columns: list[Any] = [
            np.empty(capacity, dtype) for dtype in ("i4", "i4", "i4", "p", "u8", "f8")
        ]
        columns += np.empty(arc_count, np.int32), np.zeros(_WORK + 1, np.intp)
        return cls(*columns)


@inline
def _is_u_turn(graph: SearchGraph, before: Any, arc: Any) -> bool:
    if before == NO_ARC:
        return False
    origin = get_node(graph, graph.tail[before])
    return bool(
        origin == get_node(graph, graph.head[arc]) and origin != get_node(graph, graph.tail[arc])
    )


@inline
def _compare_walk(walks: Walks, index: Any, penalty: Any, node_hash: Any, weight: float) -> bool:
    """Return whether a walk is better than that at `index`. A tie between two is recorded there."""
    if penalty != walks.penalty[index]:
        return bool(penalty < walks.penalty[index])
    if node_hash != walks.node_hash[index]:
        walks.node_hash[index] |= np.uint64(1)
        return False
    return bool(weight < walks.weight[index])


@noalloc_kernel
def _follow_trip(
    streets: Streets, lists: TripLists, trip: int, allows_spans: bool, walks: Walks
) -> Any:
    """Return the index of the best walk, or an error code; and the step at which that occurred.

    With `allows_spans`, one id may stand for several consecutive edges. After `_PAUSED`, the next
    call must be for the same `trip`, and resumes it.
    """
    graph, node_offset, id_offset = streets.graph, lists.first_node[trip], lists.first_id[trip]
    nodes, ids = lists.first_node[trip + 1] - node_offset, lists.first_id[trip + 1] - id_offset
    cursor, level, size = walks.cursor, 0, 1
    first_step, work, cursor[_NEXT_STEP] = cursor[_NEXT_STEP], cursor[_WORK], 0
    if first_step:
        level, size = cursor[_LEVEL], cursor[_SIZE]
    elif nodes:
        walks.vertex[0] = lists.nodes[node_offset]
    else:
        begin = streets.first_tail[lists.ids[id_offset]]
        size = streets.first_tail[lists.ids[id_offset] + 1] - begin
        if size > EXTRA_WALKS:
            return AMBIGUOUS, 0
        for i in range(size):
            walks.vertex[i] = streets.tails[begin + i]
    for i in range(0 if first_step else size):
        walks.arc[i], walks.penalty[i], walks.node_hash[i], walks.weight[i] = NO_ARC, 0, 0, 0.0

    for step in range(first_step, max(nodes - 1, ids)):
        if work > WORK_PER_CALL and step > first_step:
            cursor[_NEXT_STEP], cursor[_LEVEL], cursor[_SIZE] = step, level, size
            return _PAUSED, 0
        next_node = lists.nodes[node_offset + step + 1] if nodes else ANY
        id_ = lists.ids[id_offset + step] if ids else ANY
        current, level, error = level, size, GAP
        while current < (size if allows_spans else level):
            vertex = np.uint32(walks.vertex[current])
            cursor[_WORK] = work = (
                work + 1 + np.int64(graph.first_out[vertex + ONE] - graph.first_out[vertex])
            )
            for arc in range(
                np.uint64(graph.first_out[vertex]), np.uint64(graph.first_out[vertex + ONE])
            ):
                edge = np.uint32(graph.edge[arc])
                if id_ != ANY and streets.id_of[edge] != id_:
                    continue
                u = np.uint64(get_node(graph, vertex))
                v = np.uint64(get_node(graph, graph.head[arc]))
                if next_node != ANY and v != np.uint64(next_node):
                    continue
                if streets.weights[edge] == math.inf:
                    error = INACCESSIBLE
                    continue
                penalty = walks.penalty[current] + (current >= level)
                if _is_u_turn(graph, walks.arc[current], arc):
                    if current >= level:
                        continue
                    penalty += _U_TURN_PENALTY
                pair = (
                    u << np.uint64(32) | v
                    if streets.is_directed or u < v
                    else v << np.uint64(32) | u
                )
                node_hash = (walks.node_hash[current] + np.uint64(2) * pair) * _HASH_MULTIPLIER
                weight = walks.weight[current] + streets.weights[edge]
                index = walks.walk_by_arc[arc]
                if not (level <= index < size and walks.arc[index] == np.int32(arc)):
                    if size == len(walks.arc):
                        return AMBIGUOUS, step
                    index, size = size, size + 1
                elif index <= current or not _compare_walk(
                    walks, index, penalty, node_hash, weight
                ):
                    continue
                walks.vertex[index] = graph.head[arc]
                walks.arc[index] = arc
                walks.parent[index] = current
                walks.penalty[index] = penalty
                walks.node_hash[index] = node_hash
                walks.weight[index] = weight
                walks.walk_by_arc[arc] = index
            current += 1
        if size == level:
            return error, step
    best = level
    for index in range(level + 1, size):
        if _compare_walk(
            walks, best, walks.penalty[index], walks.node_hash[index], walks.weight[index]
        ):
            best = index
    return AMBIGUOUS if walks.node_hash[best] & np.uint64(1) else best, 0


@noalloc_kernel
def _follow_unique_ids(streets: Streets, ids: Int64s, edges: MutableInt32s) -> bool:
    """Fill in `edges` if each of `ids` has one arc and those connect, which is the usual case."""
    graph, is_valid, vertex = streets.graph, True, np.uint32(0)
    for index in range(np.uint64(len(ids))):
        if streets.sole_arc[np.uint64(ids[index])] == NO_ARC:
            return False
        arc = np.uint32(streets.sole_arc[np.uint64(ids[index])])
        edges[index] = graph.edge[arc]
        is_valid &= (graph.tail[arc] == vertex) | (index == 0)
        is_valid &= streets.weights[np.uint32(edges[index])] < math.inf
        vertex = graph.head[arc]
    return is_valid


@noalloc_kernel
def _write_edges(streets: Streets, walks: Walks, last: int, edges: MutableInt32s) -> float:
    """Fill in the `edges` of walk `last`, and return its turn costs. A driven ban costs nothing."""
    graph, turns = streets.graph, 0.0
    for index in range(len(edges) - 1, -1, -1):
        arc, last = walks.arc[last], walks.parent[last]
        edges[index], turn = graph.edge[arc], get_turn(graph, arc)
        turns += streets.turn_costs[turn] if streets.turn_costs[turn] < math.inf else 0.0
    return turns


@kernel
def resolve_trips(
    streets: Streets, lists: TripLists, trips: Int64s, walks: Walks
) -> tuple[Any, ...]:
    """Return each trip's edge count or error code; its failing step; its turn costs; and all edges.

    The result covers a prefix of `trips`, which may be empty. Call again with the remaining trips
    and the same `walks`.
    """
    counts, steps = np.zeros(len(trips), np.intp), np.zeros(len(trips), np.intp)
    turns, edges, size = np.zeros(len(trips)), np.empty(64 * len(trips), np.int32), 0
    is_node_based = not len(streets.graph.node)
    cursor, capacity = walks.cursor, len(walks.arc)
    i = cursor[_WORK] = 0
    while i < len(trips) and cursor[_WORK] + size <= WORK_PER_CALL:
        if size + capacity > len(edges):
            full, edges = edges, np.empty(2 * size + capacity + len(edges), np.int32)
            for index in range(size):
                edges[index] = full[index]
        trip = trips[i]
        ids = lists.ids[lists.first_id[trip] : lists.first_id[trip + 1]]
        is_by_id = lists.first_node[trip] == lists.first_node[trip + 1]
        may_be_unique = is_by_id and is_node_based and not (cursor[_NEXT_STEP] or cursor[_SPANS])
        if may_be_unique and _follow_unique_ids(streets, ids, edges[size:]):
            counts[i], size, i = len(ids), size + len(ids), i + 1
            continue
        last, steps[i] = _follow_trip(streets, lists, trip, cursor[_SPANS] > 0, walks)
        if last == _PAUSED:
            break
        cursor[_SPANS] = last == GAP and is_by_id and not cursor[_SPANS]
        if cursor[_SPANS]:
            continue
        if last < 0:
            counts[i] = last
        else:
            index = last
            while walks.arc[index] != NO_ARC:
                index, counts[i] = walks.parent[index], counts[i] + 1
            turns[i] = _write_edges(streets, walks, last, edges[size : size + counts[i]])
            size += counts[i]
        i += 1
    return counts[:i], steps[:i], turns[:i], edges[:size]
