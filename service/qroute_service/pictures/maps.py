"""Draws routes on the streets around them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from qroute import Graph, InvalidRequest, Point, Route
from qroute.graph.labels import Indices
from qroute.graph.points import Coordinates, rows_of
from qroute.graph.shapes import Shapes
from qroute_service.drawing import layout
from qroute_service.drawing.layers import speed_levels
from qroute_service.pictures.colours import CLOSED, ROUTE, route_colour
from qroute_service.pictures.map_labels import INK, MapLabels
from qroute_service.pictures.text import caption
from qroute_service.pictures.view import View

MAX_DOTTED_NODES = 2000
"""Up to this size, a graph of straight, nameless edges is drawn node by node instead."""
MAX_LEGEND_ROUTES = 6
INCHES = 9
LAND, STREET, MAIN_ROAD = "#f7f6f2", "#b9bdc6", "#8f95a3"

_LINES_A_PATH = 20_000
_MAX_VECTOR_LINES = 20_000


def is_street_map(graph: Graph) -> bool:
    """Whether `draw_map` suits it better than `draw_routes`."""
    if graph.geometry is None or layout.grid_cells(graph) is not None:
        return False
    return bool(graph.geometry.bends or graph.streets) or graph.node_count > MAX_DOTTED_NODES


def draw_map(
    graph: Graph,
    routes: Sequence[Route],
    captions: Sequence[str],
    points: Sequence[Point | None] = (),
    fixes: Sequence[Point] = (),
) -> Figure:
    """The best route comes first. `points` has the point given for each of its stops, if one was.

    `fixes` are those of the GPS traces that the routes were matched to.

    Raises:
        InvalidRequest: The routes have no positions.
    """
    try:
        lines, legs = list(map(_line, routes)), list(map(_line, routes[0].legs))
    except InvalidRequest:
        raise InvalidRequest("the route cannot be drawn, as its nodes have no positions") from None
    assert graph.geometry
    spots = np.array([legs[0][0], *(leg[-1] for leg in legs)])
    given = spots.copy()
    for place, point in enumerate(points):
        if point:
            given[place] = point.x, point.y
    view = View.around(np.concatenate([*lines, given]), graph.geometry)
    lines = list(map(view.flat, lines))

    axes = _frame(view)
    every = np.arange(graph.edge_count)
    shapes = graph.geometry.shapes(graph.topology, every)
    shapes, edges = view.lines(shapes)
    _draw_streets(axes, graph, shapes, edges)
    keys = _draw_routes(axes, lines, captions)
    keys += _draw_stops(axes, view.flat(spots), view.flat(given))
    if fixes:  # a stray one may lie outside the view, which it would otherwise shrink to nothing
        dots = view.flat(rows_of(fixes)[:, :2])
        keys += axes.plot(
            *dots.T, "o", ms=4.5, color=INK, mec="white", mew=0.5, zorder=6.5, label="GPS fix"
        )
    keys += _draw_closures(axes, graph, view, shapes, edges)
    title = f"{len(routes):,} traces" if fixes and len(routes) > 1 else captions[0]
    axes.set_title(caption(title, 80), loc="left", color=INK, size=14, weight="bold", pad=9)
    axes.legend(
        handles=keys,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        ncols=min(len(keys), 3 if len(routes) > 1 else 6),
        frameon=False,
        labelcolor=INK,
    )
    labels = MapLabels(axes, view, lines, np.concatenate([view.flat(spots), view.flat(given)]))
    labels.number_stops(view.flat(spots)[1:-1])
    labels.add_scale()
    labels.name_streets(graph, routes, shapes, edges)
    labels.name_nodes(graph)
    figure = axes.get_figure(root=True)
    assert figure
    return figure


def _line(route: Route) -> Coordinates:
    geometry = route.geojson()["geometry"]
    pieces = geometry["coordinates"]
    return np.array(pieces) if geometry["type"] == "LineString" else np.concatenate(pieces)


def _frame(view: View) -> Axes:
    width, height = view.size
    axes = Figure(figsize=(INCHES, INCHES * height / width)).add_axes((0, 0, 1, 1))
    (left, bottom), (right, top) = view.low, view.high
    axes.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[], facecolor=LAND)
    axes.spines[:].set_color(STREET)
    return axes


def _draw_streets(axes: Axes, graph: Graph, shapes: Shapes, edges: Indices) -> None:
    """Thinner as there are more of them. On the globe, the fast ones stand out."""
    width = float(np.clip(70 / math.sqrt(len(edges) + 1), 0.25, 1.8))
    is_main = np.zeros(len(edges), bool)
    if graph.geometry and graph.geometry.on_globe:
        is_main = speed_levels(graph, graph.geometry, edges) > 0
    is_dense = len(edges) > _MAX_VECTOR_LINES
    for chosen, colour, scale in ((~is_main, STREET, 1), (is_main, MAIN_ROAD, 1.5)):
        some = np.flatnonzero(chosen)
        _draw_lines(axes, shapes, some, color=colour, lw=width * scale, rasterized=is_dense)


def _draw_lines(axes: Axes, shapes: Shapes, lines: Indices, **style: Any) -> None:
    """As a few long paths broken by NaN, which draw far sooner than one for each line."""
    for begin in range(0, len(lines), _LINES_A_PATH):
        first, points = shapes.take(lines[begin : begin + _LINES_A_PATH])
        axes.plot(*np.insert(points, first[1:], np.nan, axis=0).T, solid_capstyle="round", **style)


def _draw_routes(axes: Axes, lines: Sequence[Coordinates], captions: Sequence[str]) -> list[Line2D]:
    keys = []
    for rank, (line, text) in enumerate(zip(lines, captions, strict=True)):
        width = 3.0 if rank else 4.0
        keys += axes.plot(
            *line.T,
            color=route_colour(rank),
            lw=width,
            solid_capstyle="round",
            path_effects=[withStroke(linewidth=width + 2.5, foreground="white")],
            zorder=4 - rank / len(lines),
            label=f"{rank + 1}: {caption(text, 36)}",
        )
    return keys[:MAX_LEGEND_ROUTES] if len(lines) > 1 else []


def _draw_stops(axes: Axes, spots: Coordinates, given: Coordinates) -> list[Line2D]:
    def mark(points: Coordinates, label: str, marker: str, **style: Any) -> list[Line2D]:
        return axes.plot(*points.T, marker, label=label, **style) if len(points) else []

    is_apart = (spots != given).any(axis=1)
    for spot, point in zip(spots[is_apart], given[is_apart], strict=True):
        axes.plot(*np.transpose([spot, point]), ":", color=INK, lw=1.3, zorder=5)
    return [
        *mark(spots[:1], "start", "o", ms=11, mfc="white", mec=ROUTE, mew=3, zorder=6),
        *mark(spots[1:-1], "via", "o", ms=14, mfc=INK, mec="white", zorder=7),
        *mark(spots[-1:], "goal", "*", ms=22, mfc=ROUTE, mec="white", zorder=6),
        *mark(given[is_apart], "point given", "o", ms=4, color=INK, zorder=6.5),
    ]


def _draw_closures(
    axes: Axes, graph: Graph, view: View, shapes: Shapes, edges: Indices
) -> list[Line2D]:
    assert graph.geometry
    closed = np.flatnonzero(np.isin(edges, graph.closed_edges.values))
    _draw_lines(axes, shapes, closed, color=CLOSED, lw=2.5, zorder=2.5)
    nodes = view.flat(graph.geometry.positions[graph.closed_nodes.values])
    nodes = nodes[view.holds(nodes)]
    axes.plot(*nodes.T, "X", color=CLOSED, mec="white", ms=9, zorder=2.6)
    key = Line2D([], [], color=CLOSED, lw=2.5, label="closed")
    return [key] if len(closed) or len(nodes) else []
