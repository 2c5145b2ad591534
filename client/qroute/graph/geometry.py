"""Where a graph's nodes are, and how its edges bend between them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qroute.errors import InvalidGraph, quoted
from qroute.graph.labels import Indices, Labels
from qroute.graph.parts import Part, Topology
from qroute.graph.points import LARGEST_COORDINATE, Coordinates, Point, as_point, rows_of
from qroute.graph.references import find_nodes
from qroute.graph.shapes import Shapes
from qroute.packing import Record

type Positions = Mapping[Any, Point] | Iterable[tuple[Any, Point]]


@dataclass(frozen=True, eq=False)
class Geometry(Part):
    role = "geometry"

    topology: str
    on_globe: bool
    positions: Coordinates
    """Of each node, or NaN if that is not known."""
    bends: Shapes | None
    """Of each edge, from its source to its target and without those. None if all are straight."""

    def __post_init__(self) -> None:
        for array in (self.positions, *(self.bends or ())):
            array.flags.writeable = False

    @classmethod
    def of(
        cls, topology: Topology, positions: ArrayLike, on_globe: bool, bends: Shapes | None = None
    ) -> Self | None:
        """None if no position is known. Raises `InvalidGraph` for a coordinate out of range."""
        places = np.array(positions, np.float64, order="C") + 0.0
        places[np.isnan(places).any(axis=1)] = np.nan
        known = places[~np.isnan(places[:, 0])]
        if not len(known):
            return None
        bends = bends if bends and len(bends.points) else None
        for points in (known, *(bends[1:] if bends else ())):
            _check_range(points, on_globe)
        return cls(topology.digest, bool(on_globe), places, bends)

    def shapes(
        self, topology: Topology, edges: Indices, backward: NDArray[np.bool_] | None = None
    ) -> Shapes:
        """These edges with their ends, each from its source or, if backward, from its target."""
        ends = topology.sources.take(edges), topology.targets.take(edges)
        tails, heads = ends if backward is None else np.where(backward, ends[::-1], ends)
        return self._drawn(tails, heads, edges, backward)

    def lengths(self, topology: Topology) -> NDArray[np.float64]:
        """Of every edge: in metres on the globe, and NaN if an end has no position."""
        every = np.arange(len(topology.sources))
        return self.shapes(topology, every).lengths(self.on_globe)

    def steps(self, topology: Topology, nodes: Indices, edges: Indices) -> Shapes:
        """Return the shapes of `edges`, each leaving its item of `nodes`. Edge -1 stays there."""
        heads, backward = nodes, None
        if len(topology.sources):
            heads = topology.targets.take(edges)
            if not topology.directed:
                sources = topology.sources.take(edges)
                backward = nodes != sources
                heads = np.where(backward, sources, heads)
            heads = np.where(edges < 0, nodes, heads)
        return self._drawn(nodes, heads, edges, backward)

    def _drawn(
        self, tails: Indices, heads: Indices, edges: Indices, backward: NDArray[np.bool_] | None
    ) -> Shapes:
        straight = Shapes.straight(self.positions, tails, heads)
        return straight.bent(self.bends.take(edges, backward)) if self.bends else straight

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.positions, *(self.bends or ())))

    def to_record(self) -> Record:
        record = {"role": self.role, "topology": self.topology, "on_globe": self.on_globe}
        bends = self.bends._asdict() if self.bends else {}
        return record | {"positions": self.positions} | bends

    @classmethod
    def from_record(cls, record: Record) -> Self:
        bends = Shapes(record["first"], record["points"]) if "points" in record else None
        return cls(record["topology"], record["on_globe"], record["positions"], bends)


def placed(
    labels: Labels, positions: Positions, old: Geometry | None = None
) -> tuple[Coordinates, bool]:
    """Each node's position, as given or else as before, and whether those are on the globe.

    Raises:
        UnknownNode, InvalidRequest, InvalidGraph
    """
    try:
        given = list(positions.items() if isinstance(positions, Mapping) else positions)
        if not all(isinstance(row, tuple | list) and len(row) == 2 for row in given):
            raise TypeError
        rows = rows_of([as_point(point) for _, point in given])
    except TypeError:
        raise InvalidGraph("positions are {node: Point}, or pairs of a node and a point") from None
    kinds = {*rows[:, 2].astype(bool).tolist(), *([old.on_globe] if old else [])}
    if len(kinds) > 1:
        raise InvalidGraph("a graph's positions all have lat and lon, or all have x and y")
    places = old.positions.copy() if old else np.full((len(labels), 2), np.nan)
    nodes = find_nodes(labels, [node for node, _ in given])
    places[nodes] = rows[:, :2]
    if (clash := (places[nodes] != rows[:, :2]).any(axis=1)).any():
        raise InvalidGraph(f"the node {quoted(given[clash.argmax()][0])} is given two positions")
    return places, any(kinds)


def _check_range(points: Coordinates, on_globe: bool) -> None:
    is_valid = (np.abs(points) <= ((180, 90) if on_globe else LARGEST_COORDINATE)).all(axis=1)
    if not is_valid.all():
        x, y = points[is_valid.argmin()].tolist()
        what = "longitude and latitude" if on_globe else "a position"
        raise InvalidGraph(f"({x:g}, {y:g}) is not {what}")
