"""Locates closures on the map, and finds the edge reference that reopens each one alone."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, TypedDict

import numpy as np
from pydantic import Field

from qroute import Closure, Graph, InvalidRequest, UnknownNode
from qroute.graph.json_labels import JsonId, JsonLabel, json_label
from qroute.graph.points import JsonPoint
from qroute.graph.references import find_edges
from qroute_service.drawing.places import Places, Position

type EdgeReference = tuple[JsonLabel, JsonLabel] | JsonId | JsonPoint


class ClosureLocation(TypedDict):
    name: str | None
    position: Position | None
    reference: Annotated[
        EdgeReference | None,
        Field(
            description="The edge as `reopen` takes it: its nodes, or an id or a point that "
            "distinguishes it from parallel edges. Null for a node."
        ),
    ]


def locate_closures(
    graph: Graph, places: Places, closures: Sequence[Closure]
) -> Iterator[ClosureLocation]:
    """Yield the location of each of `closures`, which are in edge index order.

    A closure that matches nothing in `graph` has no name and no position.
    """
    # Parallel edges may have equal ids, so the n-th such closure is of the n-th such closed edge.
    occurrences = Counter[object]()
    for closure in closures:
        key = closure.edge, closure.edge_id
        location: ClosureLocation = {
            "name": None,
            "position": None,
            "reference": json_label(closure.edge),
        }
        with contextlib.suppress(UnknownNode, InvalidRequest):
            if closure.node is not None:
                node = places.node(graph.labels.index(closure.node))
                location |= {"name": node["name"], "position": node["position"]}
            elif (edge := _find_closed_edge(graph, closure, occurrences[key])) is not None:
                location = {
                    "name": places.street(edge),
                    "position": places.middle(edge),
                    "reference": _select_reference(graph, places, closure, edge),
                }
        occurrences[key] += 1
        yield location


def _find_closed_edge(graph: Graph, closure: Closure, occurrence: int) -> int | None:
    edges = np.sort(find_edges(graph.topology, [closure.edge])[0])
    edges = edges[np.isin(edges, graph.closed_edges.values)]
    edge_ids = graph.topology.edge_ids(edges) or [None] * len(edges)
    matches = edges[[edge_id == closure.edge_id for edge_id in edge_ids]]
    return int(matches[occurrence]) if occurrence < len(matches) else None


def _select_reference(graph: Graph, places: Places, closure: Closure, edge: int) -> EdgeReference:
    """Return the reference to `edge` that matches the fewest other streets.

    A node pair matches every parallel edge, and an id may match every segment of a way.
    """
    topology = graph.topology
    node_pair: EdgeReference = json_label(closure.edge)
    parallel_edges = find_edges(topology, [closure.edge])[0]
    if len(parallel_edges) == 1 and not places.has_parallel_line(edge):
        return node_pair
    if closure.edge_id is not None:
        id_edges = find_edges(topology, [closure.edge_id])[0]
        if np.isin(id_edges, parallel_edges).sum() == 1:
            id_reference: JsonId = json_label(closure.edge_id)
            end_nodes = np.union1d(topology.sources[id_edges], topology.targets[id_edges])
            if len(end_nodes) <= 2:
                return id_reference
            return places.find_distinguishing_point(edge) or id_reference
    return places.find_distinguishing_point(edge) or node_pair
