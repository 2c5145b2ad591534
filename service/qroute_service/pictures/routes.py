"""Draws a graph, the cost to the goal as colour, and routes on top."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from qroute import Graph, Route
from qroute.graph import Label
from qroute_service.drawing import layout
from qroute_service.pictures.colours import CLOSED, ROUTE, route_colour
from qroute_service.pictures.text import caption

WALL, UNREACHED = "#2b2d35", "#c9ccd3"
MAX_LABELLED_NODES = 60

_HALO = [withStroke(linewidth=3, foreground="white")]


def draw_routes(
    graph: Graph,
    routes: Sequence[Route],
    costs: Mapping[Label, float],
    *,
    title: str | None = None,
    axes: Axes | None = None,
) -> Figure:
    """`costs` holds each node's cost to the goal: `within(graph, goal, inf, inward=True)`.

    Raises:
        LimitExceeded: The graph has no positions, and is too large to lay out.
    """
    cells = layout.grid_cells(graph)
    places = layout.positions(graph) if cells is None else cells.astype(np.float64)
    cost = np.full(graph.node_count, np.nan)
    cost[graph.labels.indices(list(costs))] = list(costs.values())
    palette = colormaps["viridis_r"].with_extremes(bad=UNREACHED)
    scale = ScalarMappable(Normalize(0, max(costs.values(), default=0) or 1), palette)

    axes = axes or Figure(figsize=(9, 7), layout="compressed").subplots()
    if cells is None:
        _draw_network(axes, graph, places, cost, scale)
    else:
        _draw_grid(axes, graph, cells, cost, scale)
    are_alternatives = len({(route.nodes[0], route.nodes[-1]) for route in routes}) == 1
    for rank, route in reversed(list(enumerate(routes))):
        colour = route_colour(rank) if are_alternatives else ROUTE
        _draw_route(axes, places[graph.labels.indices(route.nodes)], colour)
    axes.set_axis_off()
    axes.set_title(_summary(graph, routes[0]) if title is None else title)
    figure = axes.get_figure(root=True)
    assert figure
    figure.colorbar(scale, ax=axes, label="cost to the goal", shrink=0.7)
    return figure


def _summary(graph: Graph, route: Route) -> str:
    start, goal = (_name(graph, graph.labels.index(route.nodes[end])) for end in (0, -1))
    return f"{start} to {goal}: cost {route.cost:.10g}"


def _name(graph: Graph, index: int) -> str:
    name = graph.names[index] if graph.names else None
    return caption(name or graph.labels[index])


def _draw_grid(
    axes: Axes,
    graph: Graph,
    cells: NDArray[np.int64],
    cost: NDArray[np.float64],
    scale: ScalarMappable,
) -> None:
    (left, top), (right, bottom) = cells.min(axis=0), cells.max(axis=0)
    image = np.empty((bottom - top + 1, right - left + 1, 4), np.float32)
    image[:] = to_rgba(WALL)
    colours = scale.to_rgba(cost)
    colours[graph.closed_nodes.values] = to_rgba(CLOSED)
    image[cells[:, 1] - top, cells[:, 0] - left] = colours
    axes.imshow(image, extent=(left - 0.5, right + 0.5, bottom + 0.5, top - 0.5))


def _draw_network(
    axes: Axes,
    graph: Graph,
    places: NDArray[np.float64],
    cost: NDArray[np.float64],
    scale: ScalarMappable,
) -> None:
    ends = np.column_stack([graph.topology.sources, graph.topology.targets])
    is_closed = np.zeros(len(ends), bool)
    is_closed[graph.closed_edges.values] = True
    _draw_lines(axes, places[ends[is_closed]], color=CLOSED, linestyle=":", zorder=2)
    ends = ends[~is_closed]
    axes.set_aspect(1)

    is_labelled = graph.node_count <= MAX_LABELLED_NODES
    _draw_lines(axes, places[ends], color="#9aa0ab", linewidth=1 if is_labelled else 0.6, zorder=1)
    size = float(np.clip(6000 / graph.node_count, 8, 260))
    axes.scatter(places[:, 0], places[:, 1], s=size, c=scale.to_rgba(cost), zorder=4)
    if not is_labelled:
        return
    axes.margins(0.08)
    for index, (x, y) in enumerate(places):
        axes.annotate(
            _name(graph, index),
            (x, y),
            xytext=(0, size**0.5 / 2 + 4),
            textcoords="offset points",
            ha="center",
            path_effects=_HALO,
            zorder=6,
        )
    if graph.directed:
        gap = size**0.5 / 2 + 1
        arrow = {"arrowstyle": "-|>", "color": "#9aa0ab", "shrinkA": gap, "shrinkB": gap}
        for tail, head in np.unique(ends, axis=0):
            axes.annotate("", places[head], places[tail], arrowprops=arrow, zorder=1)


def _draw_lines(axes: Axes, segments: NDArray[np.float64], **style: object) -> None:
    """Draw many segments as one line, broken by NaN."""
    breaks = np.full((len(segments), 1, 2), np.nan)
    x, y = np.concatenate([segments, breaks], axis=1).reshape(-1, 2).T
    axes.plot(x, y, **style)  # type: ignore[arg-type]


def _draw_route(axes: Axes, points: NDArray[np.float64], colour: str) -> None:
    halo = [withStroke(linewidth=4.5, foreground="white")]
    axes.plot(points[:, 0], points[:, 1], color=colour, linewidth=2.5, path_effects=halo, zorder=3)
    for (x, y), marker, size in ((points[0], "o", 9), (points[-1], "*", 16)):
        axes.plot(x, y, marker, color=ROUTE, markeredgecolor="white", markersize=size, zorder=5)
