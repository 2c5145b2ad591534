"""What a source tells of a graph besides its edges, and how that follows their sorting."""

from typing import NamedTuple, TypedDict

import numpy as np

from qroute.errors import InvalidGraph
from qroute.graph.geometry import Geometry
from qroute.graph.labels import Indices
from qroute.graph.names import Names, Texts
from qroute.graph.parts import Topology
from qroute.graph.points import Coordinates
from qroute.graph.shapes import Shapes


class DrawnParts(TypedDict):
    geometry: Geometry | None
    node_names: Names | None
    streets: Names | None


class Drawing(NamedTuple):
    """Each column follows the order of the nodes, or of the edges, that it comes with."""

    positions: Coordinates | None = None
    """NaN where one is not known."""
    on_globe: bool = False
    names: Texts | None = None
    shapes: Shapes | None = None
    """From each edge's source to its target, with or without those."""
    streets: Texts | None = None

    def of_nodes(self, nodes: Indices) -> Drawing:
        """For these nodes, in this order. One numbered -1 is new."""
        positions = self.positions
        if positions is not None:
            positions = np.where((nodes < 0)[:, None], np.nan, np.asarray(positions)[nodes])
        return self._replace(positions=positions, names=self.names and self.names.take(nodes))

    def of_edges(self, edges: Indices, backward: Indices | None = None) -> Drawing:
        """For these edges, then those of `backward` turned round. One numbered -1 is new."""
        rows = edges if backward is None else np.r_[edges, backward]
        shapes = self.shapes and self.shapes.take(rows, np.arange(len(rows)) >= len(edges))
        return self._replace(shapes=shapes, streets=self.streets and self.streets.take(rows))

    def tidied(self, sources: Indices, targets: Indices, directed: bool) -> Drawing:
        """With the bends alone as shapes, and those running the way that the edges are stored."""
        if self.positions is None or not self.shapes:
            return self._replace(shapes=None)
        if len(self.shapes.first) != len(sources) + 1:
            raise InvalidGraph("there is not one shape for each edge")
        shapes = self.shapes._replace(points=np.ascontiguousarray(self.shapes.points) + 0.0)
        shapes = shapes.without_ends(self.positions[sources], self.positions[targets])
        if not directed:
            shapes = shapes.take(np.arange(len(sources)), sources > targets)
        return self._replace(shapes=shapes)

    def tie_breaks(self, edges: Indices) -> list[Indices]:
        """What tells parallel edges apart that have the same id and weights."""
        keys: list[Indices] = [self.streets.codes[edges]] if self.streets else []
        return [*keys, self.shapes.take(edges).fingerprints()] if self.shapes else keys

    def parts(self, topology: Topology) -> DrawnParts:
        """For a drawing that is tidied, and in the topology's order."""
        geometry = None
        if self.positions is not None:
            geometry = Geometry.of(topology, self.positions, self.on_globe, self.shapes)
        return {
            "geometry": geometry,
            "node_names": Names.of("node_names", topology.digest, self.names),
            "streets": Names.of("streets", topology.digest, self.streets),
        }
