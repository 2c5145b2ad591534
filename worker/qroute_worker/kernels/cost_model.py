"""The cost of an arc: its edge's weight plus its turn cost, or infinity if it is closed.

This is the only definition. A* and path verification evaluate it for the arcs that they visit.
Dijkstra's algorithm and customization read an array that `compute_arc_costs` fills from it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qroute.graph.labels import Indices
from qroute_worker.kernels.graph import SearchGraph, get_node, get_turn
from qroute_worker.kernels.jit import (
    ONE,
    Floats,
    Int32s,
    MutableFloats,
    MutableInt32s,
    inline,
    kernel,
    noalloc_kernel,
)

_EMPTY_SLOT = -(2**31)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class CostModel(NamedTuple):
    graph: SearchGraph
    edge_weights: Floats
    """The graph's own array, without closures."""
    closures: Int32s
    """A hash set of the closed edges, and of the bitwise complement of the closed nodes."""
    turn_costs: Floats
    """A row for each turn type, with a column for each of the graph's weights."""
    weight_count: int
    weight_index: int
    """The column of the weight that is minimized."""
    restricts_u_turns: bool
    """Whether `SearchGraph.needs_dead_end` applies."""


def build_closure_set(edges: Indices, nodes: Indices) -> Int32s:
    """Return the `closures` of a `CostModel`, in time proportional to their number."""
    keys = np.concatenate([edges, ~nodes], dtype=np.int32, casting="unsafe")
    slots = np.full(8 << len(keys).bit_length() if len(keys) else 0, _EMPTY_SLOT, np.int32)
    if len(keys):
        _insert_keys(keys, slots)
    return slots


@inline
def _find_slot(slots: Any, key: Any) -> Any:
    """Return the slot that holds `key`, or else the empty one for it, by linear probing."""
    mask = np.uint64(len(slots) - 1)
    slot = (np.uint32(key) * _HASH_MULTIPLIER >> np.uint64(32)) & mask
    while slots[slot] != key and slots[slot] != _EMPTY_SLOT:
        slot = (slot + ONE) & mask
    return slot


@noalloc_kernel
def _insert_keys(keys: Int32s, slots: MutableInt32s) -> None:
    for key in keys:
        slots[_find_slot(slots, key)] = key


@inline
def _is_closed(model: CostModel, key: Any) -> bool:
    return len(model.closures) > 0 and model.closures[_find_slot(model.closures, key)] == key


@inline
def get_edge_cost(model: CostModel, edge: Any) -> Any:
    return math.inf if _is_closed(model, edge) else model.edge_weights[np.uint32(edge)]


@inline
def get_traversal_cost(model: CostModel, arc: Any) -> Any:
    """Return the cost of the whole edge of `arc`. It is infinite if it enters a closed node."""
    if len(model.closures) and _is_closed(
        model, ~np.int32(get_node(model.graph, model.graph.head[arc]))
    ):
        return math.inf
    return get_edge_cost(model, model.graph.edge[arc])


@inline
def get_turn_cost(model: CostModel, arc: Any, has_exit: bool) -> Any:
    """Return the cost of turning into `arc`. `has_exit` is `has_open_exit` of its tail."""
    turn = get_turn(model.graph, arc)
    if not turn:
        return 0.0
    if has_exit and model.graph.needs_dead_end[arc]:
        return math.inf
    return model.turn_costs[turn * model.weight_count + model.weight_index]


@inline
def get_arc_cost(model: CostModel, arc: Any, has_exit: bool) -> Any:
    return get_traversal_cost(model, arc) + get_turn_cost(model, arc, has_exit)


@inline
def has_open_exit(model: CostModel, vertex: Any) -> bool:
    """Return whether a restricted U-turn is banned at `vertex`, because it is no dead end.

    So the last vertex before a closure or a gate allows one, and a closure can lower a cost.
    """
    if model.restricts_u_turns:
        graph = model.graph
        for arc in range(graph.first_out[vertex], graph.first_out[vertex + 1]):
            if not graph.needs_dead_end[arc] and get_arc_cost(model, arc, False) < math.inf:
                return True
    return False


@kernel
def compute_arc_costs(model: CostModel, is_turn_only: bool) -> MutableFloats:
    """Return the cost of every arc, or only its turn cost if `is_turn_only`."""
    tail, has_exit = model.graph.tail, False
    costs = np.empty(len(tail))
    for arc in range(np.uint64(len(tail))):
        if model.restricts_u_turns and (not arc or tail[arc] != tail[arc - ONE]):
            has_exit = has_open_exit(model, tail[arc])
        if is_turn_only:
            costs[arc] = get_turn_cost(model, arc, has_exit)
        else:
            costs[arc] = get_arc_cost(model, arc, has_exit)
    return costs
