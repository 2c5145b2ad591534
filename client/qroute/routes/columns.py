"""The label, weights, id, shape and street name of each entry in a pool of paths."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.graph import Graph, Label
from qroute.graph.labels import Indices
from qroute.graph.names import Texts
from qroute.graph.shapes import Shapes

type LabelColumn = list[Label] | NDArray[np.int64]


class StoredColumns(NamedTuple):
    """Columns that need no graph, as a stored result has them."""

    graph_hash: str
    labels: LabelColumn
    weights: dict[str, NDArray[np.float64]]
    """By weight name, with the default first."""
    edge_ids: list[Any] | None
    shapes: Shapes | None
    is_geographic: bool
    streets: Texts | None

    @property
    def weight_names(self) -> tuple[str, ...]:
        return tuple(self.weights)

    def get_weights(self, name: str) -> NDArray[np.float64]:
        return self.weights[name]

    def get_street_names(self, indices: list[int]) -> list[str]:
        """Return the street name of the entries at `indices`, or "" for an unnamed edge."""
        if self.streets is None:
            return [""] * len(indices)
        return [self.streets.distinct[self.streets.codes.item(index)] for index in indices]


class GraphColumns:
    """The same columns, each read from `graph` on demand. Most callers never read the shapes."""

    __slots__ = ("_edges", "_graph", "_nodes")

    def __init__(self, graph: Graph, nodes: Indices, edges: Indices) -> None:
        self._graph, self._nodes, self._edges = graph, nodes, edges

    @property
    def graph_hash(self) -> str:
        return self._graph.hash

    @property
    def labels(self) -> LabelColumn:
        return self._graph.topology.labels.take(self._nodes)

    @property
    def weight_names(self) -> tuple[str, ...]:
        return self._graph.weight_names

    @property
    def edge_ids(self) -> list[Any] | None:
        return self._graph.topology.edge_ids(self._edges)

    @property
    def shapes(self) -> Shapes | None:
        geometry = self._graph.geometry
        return geometry.steps(self._graph.topology, self._nodes, self._edges) if geometry else None

    @property
    def is_geographic(self) -> bool:
        return bool(self._graph.geometry and self._graph.geometry.on_globe)

    def get_weights(self, name: str) -> NDArray[np.float64]:
        values = self._graph.weight(name).values
        return (values if len(values) else np.zeros(1)).take(self._edges)

    def get_street_names(self, indices: list[int]) -> list[str]:
        return self._graph.streets_of([self._edges.item(index) for index in indices])

    def read_all(self) -> StoredColumns:
        streets = self._graph.streets
        return StoredColumns(
            self.graph_hash,
            self.labels,
            {name: self.get_weights(name) for name in self.weight_names},
            self.edge_ids,
            self.shapes,
            self.is_geographic,
            streets.texts.take(self._edges) if streets else None,
        )
