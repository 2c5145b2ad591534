"""The adjacency arrays that searches run on.

A *vertex* is a state of a search, and an *arc* is a move from its `tail` vertex to its `head`
vertex along one edge of the graph. A backward search runs on the transposed arrays.
"""

from typing import Any, NamedTuple

import numpy as np

from qroute.graph.labels import Indices
from qroute_worker.kernels.jit import (
    ONE,
    Bools,
    Floats,
    Int32s,
    Int64s,
    MutableFloats,
    MutableInt32s,
    MutableUInt32s,
    UInt32s,
    inline,
    kernel,
)

NO_ARC = -1
NO_TURN, U_TURN = 0, 1
"""Turn types. Each arc that completes a turn rule has a type of its own, after these."""


class Adjacency(NamedTuple):
    first_out: UInt32s
    """The arcs that leave vertex v are `first_out[v]` up to `first_out[v + 1]`."""
    tail: UInt32s
    head: UInt32s
    edge: Int32s

    @classmethod
    def from_edges(
        cls, vertex_count: int, tails: UInt32s, heads: UInt32s, *, is_directed: bool = True
    ) -> Adjacency:
        """Return an arc for each edge, and its reverse unless `is_directed`, in edge order."""
        arc_count = len(tails) + (0 if is_directed else np.count_nonzero(tails != heads))
        adjacency = cls(
            np.zeros(vertex_count + 1, np.uint32),
            np.empty(arc_count, np.uint32),
            np.empty(arc_count, np.uint32),
            np.empty(arc_count, np.int32),
        )
        _sort_by_tail(tails, heads, not is_directed, *adjacency)
        return adjacency

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


class WeightedGraph(NamedTuple):
    """An `Adjacency` with the cost of each arc, which is infinite if the arc is not allowed."""

    first_out: UInt32s
    tail: UInt32s
    head: UInt32s
    edge: Int32s
    weight: Floats

    @property
    def vertex_count(self) -> int:
        return len(self.first_out) - 1

    @property
    def nbytes(self) -> int:
        """Without the adjacency arrays, which other weightings share."""
        return self.weight.nbytes


class SearchGraph(NamedTuple):
    """A forward `Adjacency`, and what its vertices and arcs stand for. It depends on no weight.

    Vertex i is node i with no incoming direction, for i below `node_count`. A node-based graph has
    no other vertex, and the arrays after `node_count` are empty. An edge-based graph has a further
    vertex for each way to enter a node, and its arcs are turns.
    """

    first_out: UInt32s
    tail: UInt32s
    head: UInt32s
    edge: Int32s
    node_count: int
    node: UInt32s
    """The node at which each vertex lies."""
    first_entry: UInt32s
    """The vertices that enter node v are `first_entry[v]` up to `first_entry[v + 1]`."""
    turn: Int32s
    """The turn type of each arc."""
    needs_dead_end: Bools
    """Whether each arc is a U-turn that is allowed only if no other arc leaves its tail."""
    rule_turn: Int64s
    rule_row: Int64s
    """Turn type `rule_turn[i]` pays row `rule_row[i]` of `Turns.costs`."""

    @property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.first_out, self.tail, self.head, self.edge)

    @property
    def vertex_count(self) -> int:
        return len(self.first_out) - 1

    @property
    def is_edge_based(self) -> bool:
        return len(self.node) > 0

    @property
    def nbytes(self) -> int:
        return sum(item.nbytes for item in self if isinstance(item, np.ndarray))

    def get_nodes(self, vertices: Any) -> Any:
        return self.node[vertices] if len(self.node) else vertices

    def get_turns(self, arcs: Indices) -> Int32s:
        return self.turn[arcs] if len(self.turn) else np.zeros(len(arcs), np.int32)


@inline
def get_node(graph: SearchGraph, vertex: Any) -> Any:
    return graph.node[vertex] if len(graph.node) else np.uint32(vertex)


@inline
def get_turn(graph: SearchGraph, arc: Any) -> Any:
    return graph.turn[arc] if len(graph.turn) else np.int32(NO_TURN)


@inline
def count_vertices(graph: SearchGraph, node: Any) -> Any:
    """Return the number of vertices at `node`."""
    first = graph.first_entry
    return 1 + (np.int64(first[node + 1]) - np.int64(first[node]) if len(first) else 0)


@inline
def get_vertex(graph: SearchGraph, node: Any, index: int) -> Any:
    """Return vertex number `index` at `node`. The first has no incoming direction."""
    return np.uint32(graph.first_entry[node] + index - 1 if index else np.int64(node))


@inline
def find_arc(graph: SearchGraph, vertex: Any, edge: Any) -> Any:
    """Return the arc that leaves `vertex` along `edge`, by binary search."""
    low, high = np.uint64(graph.first_out[vertex]), graph.first_out[np.uint64(vertex) + ONE] - ONE
    while low < high:
        middle = (low + high) >> ONE
        is_after = np.uint64(graph.edge[middle] < edge)
        low, high = low + is_after * (middle + ONE - low), middle + is_after * (high - middle)
    return np.uint32(low)


def gather_values(values: Floats, indices: Int32s) -> MutableFloats:
    """Return `values[indices]`, without NumPy's temporary copy of the indices."""
    gathered = np.empty(len(indices))
    _gather_values(values, indices, gathered)
    return gathered


@kernel
def _gather_values(values: Floats, indices: Int32s, gathered: MutableFloats) -> None:
    for index in range(len(indices)):
        gathered[index] = values[np.uint32(indices[index])]


@kernel
def _sort_by_tail(
    tails: UInt32s,
    heads: UInt32s,
    adds_reverse: bool,
    first_out: MutableUInt32s,
    tail: MutableUInt32s,
    head: MutableUInt32s,
    edge: MutableInt32s,
) -> None:
    """A stable counting sort."""
    for index in range(len(tails)):
        first_out[tails[index]] += 1
        if adds_reverse and tails[index] != heads[index]:
            first_out[heads[index]] += 1
    for vertex in range(1, len(first_out)):
        first_out[vertex] += first_out[vertex - 1]
    for index in range(len(tails) - 1, -1, -1):
        u, v = tails[index], heads[index]
        for _ in range(2 if adds_reverse and u != v else 1):
            first_out[u] -= 1
            tail[first_out[u]], head[first_out[u]], edge[first_out[u]] = u, v, index
            u, v = v, u
