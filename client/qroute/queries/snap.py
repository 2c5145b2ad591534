"""The query for the locations at which points join the graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray
from pydantic.json_schema import SkipJsonSchema

from qroute.errors import UnknownNode
from qroute.graph import Label
from qroute.graph.fields import Points
from qroute.graph.points import Point
from qroute.queries.answer import Answer, ItemError
from qroute.queries.query import Query, ResultSize
from qroute.queries.registry import query_kind
from qroute.routes import geojson
from qroute.routes.geojson import GeoJson
from qroute.routes.route import Snap, SnapDocument


class SnapsDocument(TypedDict):
    snaps: list[SnapDocument | ItemError]
    graph_hash: str


@dataclass(frozen=True, eq=False)
class SnapAnswer(Answer, tag="snaps"):
    graph_hash: str
    snaps: NDArray[np.float64]
    """The x, y and distance of each point's snap."""
    is_geographic: bool
    unknown: list[tuple[int, str]]
    """The index and the error message of each point that has no edge within the radius."""
    streets: list[str] | None = None
    ends: list[Label] | None = None
    """If the query is `with_edges` and every point snapped: each edge's name and two nodes."""

    def value(self) -> list[Snap]:
        if self.unknown:
            raise UnknownNode(self.unknown[0][1])
        return self._list_snaps()

    def document(self) -> SnapsDocument:
        return {"snaps": list(self._iterate_documents()), "graph_hash": self.graph_hash}

    def build_lazy_document(self) -> dict[str, Any]:
        return {"snaps": self._iterate_documents(), "graph_hash": self.graph_hash}

    def iterate_features(self) -> Iterator[GeoJson]:
        for item in self._iterate_items():
            if isinstance(item, Snap):
                yield geojson.build_feature(
                    item.point.__geo_interface__, {"distance": item.distance}
                )
            else:
                yield geojson.build_feature(None, item)

    def _iterate_documents(self) -> Iterator[SnapDocument | ItemError]:
        return (
            item.to_dict() if isinstance(item, Snap) else item for item in self._iterate_items()
        )

    def _iterate_items(self) -> Iterator[Snap | ItemError]:
        unknown = dict(self.unknown)
        for index, snap in enumerate(self._list_snaps()):
            yield {"code": UnknownNode.code, "detail": unknown[index]} if index in unknown else snap

    def _list_snaps(self) -> list[Snap]:
        rows = zip(*self.snaps.T.tolist(), strict=True)
        return [Snap(Point.at(x, y, self.is_geographic), distance) for x, y, distance in rows]


@query_kind(SnapAnswer)
class SnapQuery(Query):
    """The location at which each point joins the graph, as it would in a route."""

    kind: Literal["snap"] = "snap"
    points: Points
    with_edges: SkipJsonSchema[bool] = False

    def estimate_result_size(self) -> ResultSize:
        return ResultSize((24 + 100 * self.with_edges) * len(self.points))
