"""The query for everything within a cost budget: an isochrone."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from qroute.errors import InvalidRequest
from qroute.graph import Label
from qroute.graph.fields import MAX_ITEMS, NodeOrPoint
from qroute.graph.json_labels import JsonLabel, has_wide, json_label
from qroute.graph.labels import listed
from qroute.graph.names import Texts
from qroute.graph.points import Coordinates
from qroute.graph.shapes import Shapes
from qroute.queries.answer import Answer
from qroute.queries.query import Query, ResultSize
from qroute.queries.registry import query_kind
from qroute.routes import geojson
from qroute.routes.columns import LabelColumn
from qroute.routes.geojson import GeoJson


class WithinDocument(TypedDict):
    """Two lists, since the keys of a JSON object could not tell 7 from "7"."""

    nodes: list[JsonLabel]
    costs: list[float]
    graph_hash: str


@dataclass(frozen=True, eq=False)
class WithinAnswer(Answer, tag="within"):
    graph_hash: str
    nodes: LabelColumn
    costs: NDArray[np.float64]

    # If the query sets `edges`, these describe each reachable segment of an edge.
    edge_ids: list[Any] | None = None
    edge_costs: NDArray[np.float64] | None = None
    """The minimum cost on each segment."""
    shape_first: NDArray[np.int64] | None = None
    shape: Coordinates | None = None
    street_names: list[str] | None = None
    streets: NDArray[np.int32] | None = None
    is_geographic: bool | None = None

    @property
    def shapes(self) -> Shapes | None:
        if self.shape_first is None or self.shape is None:
            return None
        return Shapes(self.shape_first, self.shape)

    def iterate_features(self) -> Iterator[GeoJson]:
        if (shapes := self.shapes) is None or self.edge_costs is None:
            raise InvalidRequest("this within query did not set edges; set that for GeoJSON")
        costs = self.edge_costs.tolist()
        ids = self.edge_ids or [None] * len(costs)
        names: list[str | None] = [None] * len(costs)
        if self.street_names and self.streets is not None:
            names = Texts(self.street_names, self.streets).listed()
        bounds = itertools.pairwise(shapes.first.tolist())
        return (
            geojson.build_feature(
                geojson.build_line_string(shapes.points[begin:end], bool(self.is_geographic)),
                {"id": json_label(edge_id), "name": name, "cost": cost},
            )
            for (begin, end), edge_id, name, cost in zip(bounds, ids, names, costs, strict=True)
        )

    def value(self) -> dict[Label, float]:
        return dict(zip(listed(self.nodes), self.costs.tolist(), strict=True))

    def document(self) -> WithinDocument:
        nodes = listed(self.nodes)
        return {
            "nodes": list(map(json_label, nodes)) if has_wide(self.nodes) else nodes,
            "costs": self.costs.tolist(),
            "graph_hash": self.graph_hash,
        }


@query_kind(WithinAnswer)
class WithinQuery(Query):
    """Every node within a cost of the start or, if `inward`, of reaching it."""

    always_written = ("kind", "start", "budget", "inward")

    kind: Literal["within"] = "within"
    start: NodeOrPoint
    budget: float = Field(ge=0)
    inward: bool = False
    edges: bool = Field(default=False, description="Also find the edges, for GeoJSON.")

    def estimate_result_size(self) -> ResultSize:
        return ResultSize(0, self.edges * MAX_ITEMS, 3 * self.edges, node_list_count=1)
