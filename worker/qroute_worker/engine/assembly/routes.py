"""Assembles routes from paths."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from qroute.errors import InvalidRequest
from qroute.graph import Graph
from qroute.graph.labels import Indices
from qroute.graph.weights import title
from qroute.queries import RouteAnswer
from qroute.routes import NO_ADJUSTMENTS, GraphColumns, Path, Paths, RouteSet
from qroute_worker.engine.snapping.snaps import Snaps
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.jit import Floats

_STORED_SNAP_COLUMNS = 5


def assemble_route(
    legs: Sequence[Path], locations: Floats | None, weighting: Weighting, graph: Graph
) -> RouteAnswer:
    """Return the route that consists of `legs`. `locations` has the snaps of its waypoints."""
    path, via = (legs[0], ()) if len(legs) == 1 else _join_legs(legs, graph)
    return assemble_path(path, via, locations, weighting, graph)


def assemble_path(
    path: Path, via: Sequence[int], locations: Floats | None, weighting: Weighting, graph: Graph
) -> RouteAnswer:
    """Return the route along `path`. `via` has the number of steps before each via waypoint."""
    snaps = None if locations is None else locations[None, :, :_STORED_SNAP_COLUMNS]
    columns = GraphColumns(graph, path.nodes, path.edges)
    return RouteAnswer(RouteSet(Paths.from_path(path), columns, weighting.name, snaps, via))


def assemble_routes(paths: Paths, snaps: Snaps, pairs: Indices, graph: Graph) -> RouteSet:
    """Return the routes of a batch. `pairs` has a row for each, with two indices of `snaps`."""
    columns = GraphColumns(graph, paths.nodes, paths.edges).read_all()
    locations = None if snaps.locations is None else snaps.locations[pairs, :_STORED_SNAP_COLUMNS]
    return RouteSet(paths, columns, snaps.weighting.name, locations)


def _join_legs(legs: Sequence[Path], graph: Graph) -> tuple[Path, Sequence[int]]:
    """Return one path, and the number of steps before each via waypoint."""
    nodes = np.concatenate([*(leg.nodes[:-1] for leg in legs), legs[-1].nodes[-1:]])
    edges = np.concatenate([*(leg.edges[:-1] for leg in legs), legs[-1].edges[-1:]])
    first_steps = [0, *itertools.accumulate(len(leg.nodes) - 1 for leg in legs[:-1])]
    adjustments = np.concatenate(
        [leg.adjustments for leg in legs if len(leg.adjustments)] or [NO_ADJUSTMENTS]
    )
    if len(adjustments):
        adjustments[:, 0] += np.repeat(first_steps, [len(leg.adjustments) for leg in legs])
    for weight in graph.weights:  # Its sum over all edges is finite, but legs may repeat an edge.
        values = weight.values.take(edges[:-1])
        if sum(values[values < math.inf].tolist()) * (1 + 1e-9) == math.inf:
            raise InvalidRequest(
                f"the {title(weight.name)} of this route adds up to more than a float can hold; "
                "give fewer stops, or scale the weights down"
            )
    return Path(nodes, edges, legs[-1].cost, adjustments), first_steps[1:]
