"""What can be shown on a graph's plan."""

import numpy as np

from qroute import Graph
from qroute.graph.geometry import Geometry
from qroute.graph.labels import Indices, listed
from qroute.graph.names import Texts
from qroute.queries import WithinAnswer
from qroute_service.drawing import slowness
from qroute_service.drawing.plan import Plan
from qroute_service.drawing.segments import Segments
from qroute_service.drawing.tiles import Layer

FAST = (1.3, 2.0)
"""A street that is so many times as fast as the median one is of level 1, or 2."""


def whole(graph: Graph, plan: Plan) -> Layer:
    if (lines := plan.lines) is None:
        return Layer(plan.segments, cell=plan.cell)
    edges = lines.edges[lines.first[:-1]]
    backward = np.add.reduceat(lines.is_backward, lines.first[:-1], dtype=np.intp)
    is_one_way = graph.directed & (backward % np.diff(lines.first) == 0)
    levels = speed_levels(graph, plan.geometry, edges) if plan.kind == "globe" else None
    names = graph.streets.texts if graph.streets else None
    streets = names and Texts(names.distinct, names.codes[edges])
    return Layer(plan.segments, levels, is_one_way, streets)


def speed_levels(graph: Graph, geometry: Geometry, edges: Indices) -> Indices:
    """A graph knows no classes of road, but main roads are the fast ones."""
    weight = graph.weight(graph.estimates.given if graph.estimates else None).values[edges]
    lengths = geometry.shapes(graph.topology, edges).lengths(on_globe=True)
    speeds = np.divide(lengths, weight, out=np.zeros_like(lengths), where=weight > 1e-200)
    usual = np.median(speeds[speeds > 0]) if speeds.any() else np.inf
    return np.array(np.digitize(speeds / usual, FAST), np.int8)


def closures(graph: Graph, plan: Plan) -> Layer:
    edges, nodes = graph.closed_edges.values, graph.closed_nodes.values
    marks = np.vstack([plan.middles(edges), plan.geometry.positions[nodes]])
    segments = Segments.of_lines(plan.shapes(edges), plan.square)
    return Layer(segments, marks=Segments.of_points(marks, plan.square))


def slow_edges(graph: Graph, plan: Plan) -> Layer:
    levels = np.digitize(slowness.ratios(graph), slowness.SLOW).astype(np.int8)
    edges = np.flatnonzero(levels)
    return Layer(Segments.of_lines(plan.shapes(edges), plan.square), levels[edges])


def reached(graph: Graph, plan: Plan, within: WithinAnswer) -> Layer:
    topology = graph.topology
    if shapes := within.shapes:
        return Layer(Segments.of_lines(shapes, plan.square))
    if plan.kind == "grid":
        cells = np.asarray(within.nodes, np.float64).reshape(-1, 2)
        return Layer(Segments.of_cells(cells, plan.square), cell=plan.cell)
    nodes = graph.labels.indices(listed(within.nodes))
    edges = np.flatnonzero(np.isin(topology.sources, nodes) & np.isin(topology.targets, nodes))
    marks = Segments.of_points(plan.geometry.positions[nodes], plan.square)
    return Layer(Segments.of_lines(plan.shapes(edges), plan.square), marks=marks)
