"""What a map needs before its first tile."""

import math
from typing import Annotated, TypedDict

import numpy as np
from pydantic import Field

from qroute import Graph
from qroute.graph.parts import graph_hash
from qroute_service.drawing import tiles
from qroute_service.drawing.places import Place, Places, Position
from qroute_service.drawing.plan import Kind, Plan

SMALL = 100
"""So many nodes, or lines, can each have a label."""
GLOBE_ZOOM = 19
MAX_ZOOM = 24


class LineWeights(TypedDict):
    position: Position
    weights: Annotated[dict[str, list[float | None]], Field(description="Of its edges, distinct.")]


class Outline(TypedDict):
    id: Annotated[str, Field(description="The tiles of `graph` change only with this.")]
    kind: Kind
    square: Annotated[
        tuple[float, float, float, float],
        Field(description="Left, top, right and bottom of the tile 0/0/0."),
    ]
    bounds: Annotated[
        tuple[float, float, float, float],
        Field(description="The same of the graph, with that tile's side as the unit."),
    ]
    max_zoom: int
    spacing: Annotated[float, Field(description="The length of the median edge, in that unit.")]
    weight_names: list[str]
    nodes: Annotated[list[Place], Field(description="Of a graph that is small, or laid out.")]
    lines: Annotated[list[LineWeights], Field(description="Of a small graph without streets.")]


def outline_id(graph: Graph) -> str:
    parts = (part for part in graph.parts if part not in (graph.closed_edges, graph.closed_nodes))
    return graph_hash(part.digest for part in parts)


def outline(graph: Graph, plan: Plan, places: Places) -> Outline:
    corners = np.vstack(
        [plan.square.placed(plan.geometry.positions), plan.segments.low, plan.segments.high]
    )
    left, top = np.nanmin(corners, axis=0).tolist()
    right, bottom = np.nanmax(corners, axis=0).tolist()
    has_nodes = plan.kind == "layout" or graph.node_count <= SMALL
    return {
        "id": outline_id(graph),
        "kind": plan.kind,
        "square": plan.square[:4],
        "bounds": (left, top, right, bottom),
        "max_zoom": _max_zoom(plan),
        "spacing": plan.spacing,
        "weight_names": list(graph.weight_names),
        "nodes": [places.node(node) for node in range(graph.node_count * has_nodes)],
        "lines": _line_weights(graph, plan),
    }


def _max_zoom(plan: Plan) -> int:
    if plan.kind == "globe":
        return GLOBE_ZOOM
    if plan.kind == "grid":  # half a cell must fit a tile's margin
        return math.floor(math.log2(2 * tiles.MARGIN / (plan.cell * tiles.SIZE)))
    return min(1 - math.floor(math.log2(plan.spacing)), MAX_ZOOM)


def _line_weights(graph: Graph, plan: Plan) -> list[LineWeights]:
    if not plan.lines or graph.streets or (count := len(plan.lines.first) - 1) > SMALL:
        return []
    return [
        {
            "position": plan.middles(edges[:1])[0].tolist(),
            "weights": {w.name: np.unique(w.values[edges])[:4].tolist() for w in graph.weights},
        }
        for edges in map(plan.edges_of, range(count))
    ]
