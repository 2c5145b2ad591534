"""Reads a stored part of a graph."""

from collections.abc import Callable, Sequence

from qroute.errors import InvalidGraph
from qroute.graph.estimates import Estimates
from qroute.graph.geometry import Geometry
from qroute.graph.graph import Graph
from qroute.graph.names import Names
from qroute.graph.parts import Layer, Part, Topology, graph_hash
from qroute.graph.turns import Turns
from qroute.packing import Record

_BY_ROLE: dict[str | None, Callable[[Record], Part]] = {
    None: Topology.from_record,
    **dict.fromkeys(("weights", "closed_edges", "closed_nodes"), Layer.from_record),
    **dict.fromkeys(("node_names", "streets"), Names.from_record),
    "geometry": Geometry.from_record,
    "estimates": Estimates.from_record,
    "turns": Turns.from_record,
}


def part_from_record(record: Record) -> Part:
    """Rebuild a part of a graph.

    Raises:
        InvalidGraph: It holds something that this version of qroute would overlook.
    """
    read = _BY_ROLE.get(record.get("role"))
    if read is None or (part := read(record)).to_record().keys() != record.keys():
        raise InvalidGraph("the graph was stored by a newer qroute; upgrade this one to read it")
    return part


def graph_from_records(records: Sequence[Record]) -> Graph:
    """Rebuild a graph from the records of its `parts`."""
    parts = list(map(part_from_record, records))
    return Graph.from_parts(parts, graph_hash(part.digest for part in parts))
