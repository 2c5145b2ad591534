"""Assembles an isochrone: the nodes, and the segments of edges, that lie within a budget."""

import math
from typing import NamedTuple

import numpy as np

from qroute.graph.labels import Indices
from qroute.graph.shapes import Shapes
from qroute.queries import WithinAnswer, WithinQuery
from qroute.routes.geojson import build_no_positions_error
from qroute_worker.engine.context import Context
from qroute_worker.engine.snapping.spatial_index import get_spatial_index
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.cost_model import compute_arc_costs
from qroute_worker.kernels.graph import NO_ARC
from qroute_worker.kernels.jit import Floats
from qroute_worker.kernels.virtual_edges import VirtualEdges


class _Intervals(NamedTuple):
    """Each is a part of an arc's edge, from the fraction that is cheapest toward another."""

    arcs: Indices
    costs: Floats
    begins: Floats
    ends: Floats


def assemble_isochrone(
    query: WithinQuery,
    vertices: Indices,
    costs: Floats,
    origins: VirtualEdges,
    weighting: Weighting,
    context: Context,
) -> WithinAnswer:
    """`vertices` are those that the search from `origins` settled, with their `costs`."""
    graph, search_graph = context.graph, weighting.model.graph
    chosen: slice | Indices = slice(None)
    if search_graph.is_edge_based and query.inward:  # A route begins with no incoming direction.
        chosen = np.flatnonzero(vertices < graph.node_count)
    elif search_graph.is_edge_based:
        chosen = np.sort(np.unique(search_graph.node[vertices], return_index=True)[1])
    labels = graph.labels.take(search_graph.get_nodes(vertices[chosen]))
    answer = WithinAnswer(graph.hash, labels, costs[chosen])
    if not query.edges:
        return answer
    if not graph.geometry:
        raise build_no_positions_error()

    vertex_costs = np.full(search_graph.vertex_count, math.inf)
    vertex_costs[vertices] = costs
    intervals = _list_intervals(weighting, vertex_costs, origins, query.inward, graph.directed)
    edges, edge_costs, shapes = _merge_intervals(intervals, query.budget, weighting, context)
    names, codes = graph.streets.texts.take(edges) if graph.streets else (None, None)
    columns = (
        graph.topology.edge_ids(edges),
        edge_costs,
        *shapes,
        names,
        codes,
        graph.geometry.on_globe,
    )
    return WithinAnswer(answer.graph_hash, answer.nodes, answer.costs, *columns)


def _list_intervals(
    weighting: Weighting,
    vertex_costs: Floats,
    origins: VirtualEdges,
    is_inward: bool,
    is_directed: bool,
) -> _Intervals:
    model, graph = weighting.model, weighting.model.graph
    if is_inward:  # A route begins with no incoming direction.
        costs = np.where(
            compute_arc_costs(model, False) < math.inf, vertex_costs[graph.head], math.inf
        )
        costs[graph.first_out[graph.node_count] :] = math.inf
    else:
        costs = vertex_costs[graph.tail] + compute_arc_costs(model, True)
    arcs = np.flatnonzero(costs < math.inf)
    loops = (
        arcs[:0]
        if is_directed
        else arcs[graph.get_nodes(graph.tail[arcs]) == graph.get_nodes(graph.head[arcs])]
    )
    begins = np.r_[np.full(len(arcs), float(is_inward)), np.full(len(loops), float(not is_inward))]
    arcs, origins = np.r_[arcs, loops], origins[origins["arc"] != NO_ARC]
    snapped, ends = (
        (origins["end"], origins["begin"]) if is_inward else (origins["begin"], origins["end"])
    )
    return _Intervals(
        np.r_[arcs, origins["arc"]],
        np.r_[costs[arcs], np.zeros(len(origins))],
        np.r_[begins, snapped],
        np.r_[1 - begins, ends],
    )


def _merge_intervals(
    intervals: _Intervals, budget: float, weighting: Weighting, context: Context
) -> tuple[Indices, Floats, Shapes]:
    """Clip `intervals` to `budget`, and merge those on one line. Return them cheapest first."""
    graph = context.graph
    search_graph = weighting.model.graph
    arcs, costs, begins, ends = intervals
    assert graph.geometry
    lines, edges = get_spatial_index(context).edges.lines, search_graph.edge[arcs]
    weights = weighting.compute_edge_costs()[edges]
    with np.errstate(divide="ignore", invalid="ignore"):
        fractions = np.where(weights > 0, (budget - costs) / weights, 1.0)
    ends = begins + np.clip(ends - begins, -fractions, fractions)

    index_of = np.full(graph.edge_count, -1)
    index_of[lines.edges] = np.arange(len(lines.edges))
    kept = np.flatnonzero((costs <= budget) & (fractions > 0) & (index_of[edges] >= 0))
    edges, indices, bounds = edges[kept], index_of[edges[kept]], np.array([begins, ends])[:, kept]
    is_reversed = (
        search_graph.get_nodes(search_graph.tail[arcs[kept]]) != graph.topology.sources[edges]
    )
    lows, highs = np.sort(
        np.where(is_reversed != lines.is_backward[indices], 1 - bounds, bounds), axis=0
    )
    line = lines.first.searchsorted(indices, "right") - 1

    order = np.lexsort([lows, line])
    covered = np.maximum.accumulate((2 * line + highs)[order])
    firsts = np.flatnonzero((2 * line + lows)[order] > np.append(-1, covered[:-1]))
    costs = np.minimum.reduceat(costs[kept][order], firsts)
    highs = np.maximum.reduceat(highs[order], firsts)
    by_cost = costs.argsort(kind="stable")
    chosen = order[firsts][by_cost]
    shapes = graph.geometry.shapes(
        graph.topology, edges[chosen], lines.is_backward[indices[chosen]]
    )
    return (
        edges[chosen],
        costs[by_cost],
        shapes.cut(lows[chosen], highs[by_cost], graph.geometry.on_globe),
    )
