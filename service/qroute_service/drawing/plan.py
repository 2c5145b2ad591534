"""Where a graph's nodes and edges are drawn, whatever its weights and closures."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from qroute import Graph, InvalidRequest
from qroute.graph.geometry import Geometry
from qroute.graph.labels import Indices
from qroute.graph.parts import Topology
from qroute.graph.points import Coordinates
from qroute.graph.shapes import Shapes
from qroute.graph.spatial import Lines
from qroute_service.drawing import layout
from qroute_service.drawing.segments import Segments
from qroute_service.drawing.square import Square

Kind = Literal["globe", "plane", "grid", "layout"]


@dataclass(frozen=True, eq=False)
class Plan:
    kind: Kind
    topology: Topology
    geometry: Geometry
    """The graph's own, or else that of its cells or its layout."""
    square: Square
    lines: Lines | None
    """None for a grid."""
    segments: Segments
    """Of those lines, or of a grid's cells."""

    @classmethod
    def of(cls, graph: Graph) -> Self:
        """Raises `LimitExceeded` if it has no positions, and is too large to lay out."""
        kind, geometry = _geometry(graph)
        topology, positions = graph.topology, geometry.positions
        if kind == "globe":
            square = Square.of_globe(positions)
        else:
            points = np.vstack([positions, *(geometry.bends or ())[1:]])
            square = Square.of_plane(points, is_y_down=kind == "grid")
        if kind == "grid":
            return cls(kind, topology, geometry, square, None, Segments.of_cells(positions, square))
        lines = Lines.of(topology, geometry)
        edges = lines.edges[lines.first[:-1]]
        shapes = geometry.shapes(topology, edges)
        return cls(kind, topology, geometry, square, lines, Segments.of_lines(shapes, square))

    @property
    def nbytes(self) -> int:
        lines = sum(array.nbytes for array in self.lines or ())
        return self.topology.nbytes + self.geometry.nbytes + self.segments.nbytes + lines

    @property
    def cell(self) -> float:
        """The side of a grid's cell on the unit square, and otherwise 0."""
        return 1 / (self.square.right - self.square.left) if self.kind == "grid" else 0

    @cached_property
    def spacing(self) -> float:
        """The length of the median line on the unit square."""
        lengths = np.bincount(self.segments.owners, np.abs(np.diff(self.segments.ends))[:, 0])
        return self.cell or (float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0)

    def shapes(self, edges: Indices) -> Shapes:
        return self.geometry.shapes(self.topology, edges)

    def middles(self, edges: Indices) -> Coordinates:
        """A place on each edge: the same for both ways of a street."""
        first, points = self.shapes(edges)
        before, after = (points[(first[:-1] + first[1:] - back) // 2] for back in (1, 0))
        middles: Coordinates = (before + after) / 2
        if self.kind == "globe":
            middles[np.abs(before[:, 0] - after[:, 0]) > 180, 0] += 180
        return middles

    def edges_of(self, line: int) -> Indices:
        assert self.lines
        return self.lines.edges[self.lines.first[line] : self.lines.first[line + 1]]


def _geometry(graph: Graph) -> tuple[Kind, Geometry]:
    if graph.geometry:
        return "globe" if graph.geometry.on_globe else "plane", graph.geometry
    if not graph.node_count:
        raise InvalidRequest("the graph has no nodes, so there is nothing to draw")
    cells = layout.grid_cells(graph)
    positions = layout.positions(graph) if cells is None else cells.astype(np.float64)
    geometry = Geometry(graph.topology.digest, False, positions, None)
    return "layout" if cells is None else "grid", geometry
