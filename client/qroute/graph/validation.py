"""Checks a graph that was read from records, since kernels trust every index and length."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidGraph
from qroute.graph import weights
from qroute.graph.canonical import pair_keys
from qroute.graph.estimates import FIRST_VARIANCE, HOURS_SHAPE, LEARNED, Estimates
from qroute.graph.geometry import Geometry
from qroute.graph.graph import Graph
from qroute.graph.parts import NO_ID
from qroute.graph.turns import MAX_RULE_NODES, Turns
from qroute.settings import Limits

_LARGEST_FLOAT = float(np.finfo(np.float64).max)


def check_graph(graph: Graph) -> None:
    """Raise `InvalidGraph`, naming the field, unless the parts of `graph` fit together."""
    topology, node_count, edge_count = graph.topology, graph.node_count, graph.edge_count
    Limits().check_size(nodes=node_count, edges=edge_count)
    require_consistent(
        "topology", all(vars(part)["topology"] == topology.digest for part in graph.parts[1:])
    )
    for ends in (topology.sources, topology.targets):
        check_array("endpoints", ends, np.int32, (edge_count,), 0, node_count - 1)
    require_consistent(
        "edge order", (np.diff(pair_keys(topology.sources, topology.targets, True)) >= 0).all()
    )
    require_consistent(
        "direction", topology.directed or (topology.sources <= topology.targets).all()
    )
    id_shape = (edge_count if len(topology.ids) else 0,)
    check_array("ids", topology.id_indices, np.int32, id_shape, NO_ID, len(topology.ids) - 1)

    weights.check_names(graph.weight_names)
    for weight in graph.weights:
        check_array("weights", weight.values, np.float64, (edge_count,), 0, np.inf)
        weights.check_total(weight.name, weight.values)
    for layer, count in ((graph.closed_edges, edge_count), (graph.closed_nodes, node_count)):
        check_array("closures", layer.values, np.int32, (len(layer.values),), 0, count - 1)
    for names, count in ((graph.node_names, node_count), (graph.streets, edge_count)):
        if names:
            distinct, codes = names.texts
            check_array("names", codes, np.int32, (count,), 0, len(distinct) - 1)
    if graph.geometry:
        _check_geometry(graph, graph.geometry)
    if graph.turns:
        _check_turns(graph.turns, node_count)
    if graph.estimates:
        require_consistent(
            "learned weight", {LEARNED, graph.estimates.given} <= set(graph.weight_names)
        )
        check_estimates(graph.estimates, edge_count)


def check_estimates(estimates: Estimates, edge_count: int) -> None:
    require_consistent("scale", 0 < estimates.scale < np.inf and 0 <= estimates.junction < np.inf)
    require_consistent("trip count", type(estimates.trips) is int and estimates.trips >= 0)
    check_array("variances", estimates.variances, np.float32, (edge_count,), 0, FIRST_VARIANCE)
    check_array("hours", estimates.hours, np.float64, HOURS_SHAPE, -_LARGEST_FLOAT, _LARGEST_FLOAT)
    check_array("sample", estimates.sample, np.float64, (len(estimates.sample), 4), 0, np.inf)
    check_array("errors", estimates.errors, np.float32, (len(estimates.errors), 2), -np.inf, np.inf)


def _check_geometry(graph: Graph, geometry: Geometry) -> None:
    positions, bends = geometry.positions, geometry.bends
    require_consistent(
        "positions", positions.dtype == np.float64 and positions.shape == (graph.node_count, 2)
    )
    if bends:
        point_count = len(bends.points)
        check_array("shapes", bends.points, np.float64, (point_count, 2), -np.inf, np.inf)
        _check_offsets("shapes", bends.first, graph.edge_count, point_count, 0, point_count)
    checked = Geometry.of(graph.topology, positions, geometry.on_globe, bends)
    require_consistent("positions", checked and checked.digest == geometry.digest)


def _check_turns(turns: Turns, node_count: int) -> None:
    rule_count = len(turns.first) - 1
    _check_offsets("turn rules", turns.first, rule_count, len(turns.nodes), 3, MAX_RULE_NODES)
    check_array("turn rules", turns.nodes, np.int32, (len(turns.nodes),), 0, node_count - 1)
    check_array(
        "turn costs", turns.costs, np.float64, (rule_count + 1, len(turns.names)), 0, np.inf
    )


def _check_offsets(
    field: str, offsets: NDArray[Any], count: int, total: int, min_length: int, max_length: int
) -> None:
    check_array(field, np.diff(offsets), np.int64, (count,), min_length, max_length)
    require_consistent(field, offsets[0] == 0 and offsets[-1] == total)


def check_array(
    field: str, array: NDArray[Any], dtype: type, shape: tuple[int, ...], low: float, high: float
) -> None:
    """Require this `dtype` and `shape`, and values from `low` to `high`. NaN is in no range."""
    require_consistent(field, array.dtype == dtype and array.shape == shape)
    require_consistent(field, ((low <= array) & (array <= high)).all())


def require_consistent(field: str, condition: object) -> None:
    if not condition:
        raise InvalidGraph(f"its field {field!r} is inconsistent")
