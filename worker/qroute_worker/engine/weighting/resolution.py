"""Resolves a query to its `Weighting`: the graph's own, changed by each option that is set."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qroute.graph import Graph
from qroute.graph.parts import digest_of
from qroute.graph.pointing import Finder
from qroute.queries import Query
from qroute_worker.engine.context import MIN_BUILD_SECONDS, Context
from qroute_worker.engine.search_graph.builder import (
    build_search_graph,
    compute_turn_costs,
    get_search_graph_key,
)
from qroute_worker.engine.snapping.spatial_index import get_spatial_index
from qroute_worker.engine.weighting.grids import find_blocked_diagonals
from qroute_worker.engine.weighting.weighting import NO_ITEMS, Weighting
from qroute_worker.kernels.cost_model import CostModel

type WeightingOption = Callable[[Weighting, Any, Context], Weighting]

WEIGHTING_OPTIONS: dict[str, WeightingOption] = {}
"""By the name of the query field that sets each."""


def weighting_option(field_name: str) -> Callable[[WeightingOption], WeightingOption]:
    """Register the decorated function to apply a query's `field_name`, unless None or empty."""
    return lambda apply: WEIGHTING_OPTIONS.setdefault(field_name, apply)


def resolve_weighting(query: Query, context: Context) -> Weighting:
    """Raises `InvalidRequest` or `UnknownNode` if `query` names something that the graph lacks."""
    graph = context.graph.reopened if query.ignores_closures else context.graph
    weighting = get_graph_weighting(graph, query.weight, context)
    values = query.__dict__
    for field_name, apply in WEIGHTING_OPTIONS.items():
        if (value := values.get(field_name)) not in (None, ()):
            weighting = apply(weighting, value, context)
    return weighting


def get_graph_weighting(graph: Graph, weight_name: str | None, context: Context) -> Weighting:
    """Return the weighting of `graph` with its closures, under a weight or else its default one."""
    key = "weighting", graph.hash, weight_name
    weighting: Weighting | None = context.find_artifact(key)
    if weighting is None:
        context.runtime.check_estimate(MIN_BUILD_SECONDS)
        weighting = _build_weighting(graph, weight_name, context)
        context.put_artifact(key, weighting, weighting.holds)
    return weighting


def _build_weighting(graph: Graph, weight_name: str | None, context: Context) -> Weighting:
    turns, weight = graph.with_only(weight_name).turns, graph.weight(weight_name)
    holds = get_search_graph_key(graph.topology, turns), ("edge weights", weight.digest)
    budget, names = context.state.cache.budget, graph.weight_names
    search_graph = context.get_artifact(
        holds[0], lambda: build_search_graph(graph.topology, turns, budget)
    )
    model = CostModel(
        search_graph,
        context.get_artifact(holds[1], lambda: weight.values),
        NO_ITEMS,
        np.column_stack([compute_turn_costs(search_graph, turns, name) for name in names]).ravel(),
        len(names),
        names.index(weight.name),
        bool(turns and turns.junctions_only),
    )
    digest = digest_of(weight.digest.encode(), turns.digest.encode() if turns else b"")
    weighting = Weighting(weight.name, model, turns, holds[0], digest, holds)
    closed_nodes = graph.closed_nodes.values
    closed_edges = np.r_[graph.closed_edges.values, find_blocked_diagonals(closed_nodes, context)]
    return replace(weighting.add_closures(closed_edges, closed_nodes), base=None)


@weighting_option("avoid_edges")
def avoid_edges(weighting: Weighting, references: Sequence[Any], context: Context) -> Weighting:
    finder, chunks = _create_finder(context), context.runtime.iterate_chunks(references)
    return weighting.add_closures(
        np.concatenate([finder.edges(chunk)[0] for chunk in chunks]), NO_ITEMS
    )


@weighting_option("avoid_nodes")
def avoid_nodes(weighting: Weighting, references: Sequence[Any], context: Context) -> Weighting:
    finder, chunks = _create_finder(context), context.runtime.iterate_chunks(references)
    nodes = np.concatenate([finder.nodes(chunk) for chunk in chunks])
    return weighting.add_closures(find_blocked_diagonals(nodes, context), nodes)


def _create_finder(context: Context) -> Finder:
    return Finder(
        context.graph,
        context.radius,
        lambda _: get_spatial_index(context).edges,
        context.runtime.checkpoint,
    )
