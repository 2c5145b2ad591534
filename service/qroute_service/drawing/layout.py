"""Decides where each node is drawn."""

import math

import numpy as np
from numpy.typing import NDArray

from qroute import Graph, LimitExceeded
from qroute.graph.points import EARTH_RADIUS

MAX_LAID_OUT_NODES = 1000
MAX_MAP_CELLS = 50_000_000


def grid_cells(graph: Graph) -> NDArray[np.int64] | None:
    """The (x, y) of each node, if the graph is a grid: edges join only cells that touch."""
    cells = graph.labels.take(np.arange(graph.node_count))
    if not isinstance(cells, np.ndarray) or cells.shape[1:] != (2,):
        return None
    spans = np.ptp(cells.astype(np.float64), axis=0) + 1
    steps = cells[graph.topology.sources] - cells[graph.topology.targets]
    return cells if spans.prod() <= MAX_MAP_CELLS and (np.abs(steps) <= 1).all() else None


def positions(graph: Graph) -> NDArray[np.float64]:
    """The graph's positions where it has them, and otherwise a layout.

    Raises:
        LimitExceeded: There are none, and the graph is too large to lay out.
    """
    if geometry := graph.geometry:
        places = geometry.positions.copy()
        return _completed(
            graph, flattened(places, *middle(places)) if geometry.on_globe else places
        )
    if graph.node_count > MAX_LAID_OUT_NODES:
        raise LimitExceeded(
            f"the graph has no positions, and its {graph.node_count:,} nodes are too many to lay "
            f"out (at most {MAX_LAID_OUT_NODES:,}); give it positions"
        )
    import networkx as nx

    shape = nx.empty_graph(graph.node_count)
    shape.add_edges_from(np.column_stack([graph.topology.sources, graph.topology.targets]).tolist())
    places = nx.spring_layout(shape, seed=0)
    if graph.node_count <= 200 and nx.is_connected(shape):
        places = nx.kamada_kawai_layout(shape, pos=places)
    points = np.array([places[node] for node in shape])
    points -= points.mean(axis=0)
    lengthwise: NDArray[np.float64] = points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]
    return lengthwise


def _middle_longitude(longitudes: NDArray[np.float64]) -> float:
    """That of the shortest arc that holds them all, which may cross the date line."""
    ordered = np.unique(longitudes[~np.isnan(longitudes)])
    gaps = np.diff(ordered, append=ordered[0] + 360)
    return float((ordered[gaps.argmax()] + gaps.max() / 2) % 360 - 180)


def flattened(
    points: NDArray[np.float64], longitude: float, latitude: float
) -> NDArray[np.float64]:
    """Metres east and north of a place on the globe. The scale is true at its latitude."""
    east = ((points[:, 0] - longitude + 180) % 360 - 180) * np.cos(np.radians(latitude))
    return np.column_stack([east, points[:, 1] - latitude]) * math.radians(EARTH_RADIUS)


def middle(points: NDArray[np.float64]) -> tuple[float, float]:
    """The longitude and latitude to flatten these points about."""
    latitude = (np.nanmin(points[:, 1]) + np.nanmax(points[:, 1])) / 2
    return _middle_longitude(points[:, 0]), float(np.clip(latitude, -89, 89))


def _completed(graph: Graph, places: NDArray[np.float64]) -> NDArray[np.float64]:
    """Put a node that has no position beside a neighbour that has one, or else in the middle."""
    sources, targets = graph.topology.sources, graph.topology.targets
    for _ in range(20):
        if not (missing := np.isnan(places[:, 0])).any():
            break
        for near, far in ((sources, targets), (targets, sources)):
            reached = missing[near] & ~missing[far]
            places[near[reached]] = places[far[reached]]
    places[np.isnan(places[:, 0])] = np.nanmean(places, axis=0)
    return places
