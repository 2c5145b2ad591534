"""A `Weighting`, and the arrays that are derived from one."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qroute.graph.labels import Indices
from qroute.graph.parts import Layer, digest_of
from qroute.graph.turns import Turns
from qroute_worker.engine.context import Context, Key
from qroute_worker.engine.search_graph.builder import compute_turn_costs
from qroute_worker.kernels.cost_model import CostModel, build_closure_set, compute_arc_costs
from qroute_worker.kernels.graph import Adjacency, SearchGraph, WeightedGraph, gather_values
from qroute_worker.kernels.jit import Floats, Int32s, MutableFloats

NO_ITEMS = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Weighting:
    """Everything that determines the cost of an arc. An equal `digest` implies equal costs."""

    name: str
    """The graph's weight that is minimized."""
    model: CostModel
    turns: Turns | None
    search_graph_key: Key
    weights_digest: str
    """Of the edge weights and the turn costs."""
    holds: tuple[Key, ...]
    """The artifacts whose arrays `model` shares."""
    closed_edges: Int32s = field(default_factory=lambda: NO_ITEMS)
    closed_nodes: Int32s = field(default_factory=lambda: NO_ITEMS)
    base: Weighting | None = None
    """If a request's options changed it, the weighting of the stored graph."""

    @cached_property
    def edges_digest(self) -> str:
        """Of the cost of each edge, which closed nodes do not change."""
        return digest_of(self.weights_digest.encode(), self.closed_edges.data)

    @cached_property
    def digest(self) -> str:
        restriction = b"1" if self.model.restricts_u_turns else b"0"
        return digest_of(self.edges_digest.encode(), restriction, self.closed_nodes.data)

    @property
    def nbytes(self) -> int:
        arrays = self.closed_edges, self.closed_nodes, self.model.closures, self.model.turn_costs
        return sum(array.nbytes for array in arrays) + (self.turns.nbytes if self.turns else 0)

    @property
    def is_symmetric(self) -> bool:
        """Whether one array of costs serves both directions, given an undirected graph."""
        return not (self.turns or len(self.closed_nodes))

    def add_closures(self, edges: Indices, nodes: Indices) -> Weighting:
        """Return this weighting with `edges` and `nodes` closed as well. It copies no weights."""
        edges = _append_indices(self.closed_edges, edges)
        nodes = _append_indices(self.closed_nodes, nodes)
        model = self.model._replace(closures=build_closure_set(edges, nodes))
        return replace(
            self, model=model, closed_edges=edges, closed_nodes=nodes, base=self.base or self
        )

    def replace_edge_weights(self, values: Floats) -> Weighting:
        """Return this weighting with other `values` for the edges."""
        values = np.ascontiguousarray(values, np.float64)
        digest = digest_of(self.weights_digest.encode(), values.data)
        model = self.model._replace(edge_weights=values)
        return replace(self, model=model, weights_digest=digest, base=self.base or self)

    def remove_closures(self, *, allows_u_turns: bool = False) -> Weighting:
        """Return this weighting with nothing closed, and optionally with U-turns at every node."""
        restricts_u_turns = self.model.restricts_u_turns and not allows_u_turns
        model = self.model._replace(closures=NO_ITEMS, restricts_u_turns=restricts_u_turns)
        return replace(self, model=model, closed_edges=NO_ITEMS, closed_nodes=NO_ITEMS)

    def is_lower_bound_of(self, other: Weighting) -> bool:
        """Return whether no arc costs more here than under `other`, on the same search graph."""
        own, others = self.model, other.model
        if own.restricts_u_turns:  # A closure may create a dead end, which allows a U-turn.
            return False
        for closed, other_closed in (
            (self.closed_edges, other.closed_edges),
            (self.closed_nodes, other.closed_nodes),
        ):
            if (
                len(closed)
                and closed is not other_closed
                and not np.isin(closed, other_closed).all()
            ):
                return False
        return self.weights_digest == other.weights_digest or bool(
            (own.edge_weights <= others.edge_weights).all()
            and (self.get_turn_costs() <= other.get_turn_costs()).all()
        )

    def get_turn_costs(self, weight_index: int | None = None) -> Floats:
        """Return the cost of each turn type: under the minimized weight, or another by index."""
        index = self.model.weight_index if weight_index is None else weight_index
        return self.model.turn_costs[index :: self.model.weight_count]

    def compute_edge_costs(self) -> MutableFloats:
        """Return each edge's weight, or infinity if it is closed."""
        costs = self.model.edge_weights.copy()
        costs[self.closed_edges] = math.inf
        return costs

    def build_total_model(self, weight: Layer) -> CostModel:
        """Return the model that sums another `weight` along paths, and ignores closures."""
        turn_costs = compute_turn_costs(self.model.graph, self.turns, weight.name)
        return CostModel(self.model.graph, weight.values, NO_ITEMS, turn_costs, 1, 0, False)


def _append_indices(indices: Int32s, extra: Indices) -> Int32s:
    return (
        np.concatenate([indices, extra], dtype=np.int32, casting="unsafe")
        if len(extra)
        else indices
    )


def estimate_search_seconds(weighting: Weighting) -> float:
    """Return the time to search the whole graph, at the rate of a road network on a modest core."""
    graph = weighting.model.graph
    return 30e-6 + 20e-9 * (len(graph.head) + len(graph.first_out))


class _Transpose(NamedTuple):
    adjacency: Adjacency
    forward_arc: Int32s

    @classmethod
    def from_graph(cls, graph: SearchGraph) -> _Transpose:
        adjacency = Adjacency.from_edges(graph.vertex_count, graph.head, graph.tail)
        return cls(adjacency._replace(edge=graph.edge[adjacency.edge]), adjacency.edge)

    @property
    def nbytes(self) -> int:
        return self.adjacency.nbytes + self.forward_arc.nbytes


def get_weighted_graph(
    weighting: Weighting, context: Context, *, is_forward: bool
) -> WeightedGraph:
    """Return the search graph or its transpose, with an array of the costs under `weighting`."""
    is_forward = is_forward or (weighting.is_symmetric and not context.graph.directed)
    holds = [weighting.search_graph_key] if is_forward else [_get_transpose_key(weighting)]
    return context.get_artifact(
        ("weighted graph", weighting.digest, is_forward),
        lambda: build_weighted_graph(weighting.model, weighting, context, is_forward=is_forward),
        holds,
        is_cached=weighting.base is None,
    )


def build_weighted_graph(
    model: CostModel, weighting: Weighting, context: Context, *, is_forward: bool
) -> WeightedGraph:
    """As `get_weighted_graph`, with the costs under `model` and without caching them."""
    costs = compute_arc_costs(model, False)
    if is_forward or (weighting.is_symmetric and not context.graph.directed):
        return WeightedGraph(*model.graph.adjacency, costs)
    transpose = context.get_artifact(
        _get_transpose_key(weighting), lambda: _Transpose.from_graph(model.graph)
    )
    return WeightedGraph(*transpose.adjacency, gather_values(costs, transpose.forward_arc))


def _get_transpose_key(weighting: Weighting) -> Key:
    return "transpose", weighting.search_graph_key
