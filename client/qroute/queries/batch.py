"""The query for a route between each of many pairs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypedDict

import numpy as np
from pydantic import Field

from qroute.errors import InvalidRequest, NoRoute, UnknownNode
from qroute.graph.fields import MAX_ITEMS, NodeOrPoint
from qroute.graph.labels import Indices
from qroute.graph.shapes import offsets
from qroute.packing import Record
from qroute.queries.answer import Answer, ItemError
from qroute.queries.methods import SWEEP, Method
from qroute.queries.query import Query, ResultSize
from qroute.queries.registry import query_kind
from qroute.routes import Route, RouteDocument, RouteSet, geojson
from qroute.routes.geojson import GeoJson


class RoutesDocument(TypedDict):
    routes: Annotated[
        list[RouteDocument | ItemError | None], Field(description="`null` where there is no route.")
    ]


@dataclass(frozen=True, eq=False)
class RoutesAnswer(Answer, tag="routes"):
    """Several routes. In a batch, an item may instead have no route or an unknown node."""

    route_sets: Sequence[RouteSet]
    order: Indices
    """The index in the request of each route, since a batch is solved grouped by goal or start."""
    unknown: Mapping[int, str]
    """The `UnknownNode` message of each other index."""

    @staticmethod
    def describe_split(order: Indices, unknown: Mapping[int, str]) -> Record:
        return {"order": order, "unknown": list(unknown.items())}

    def to_record(self) -> Record:
        [routes] = self.route_sets
        return (
            routes.to_record() | self.describe_split(self.order, self.unknown) | {"kind": self.tag}
        )

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls([RouteSet.from_record(record)], record["order"], dict(record.get("unknown", ())))

    @classmethod
    def merge_subtasks(cls, metadata: Record, results: Sequence[Record]) -> Self:
        parts = list(map(cls.from_record, results))
        first = offsets([len(part.order) for part in parts])
        inner = np.concatenate([part.order + first[index] for index, part in enumerate(parts)])
        route_sets = [part.route_sets[0] for part in parts]
        return cls(route_sets, metadata["order"][inner], dict(metadata["unknown"]))

    @cached_property
    def nbytes(self) -> int:
        return sum(routes.nbytes for routes in self.route_sets) + 200 * len(self.unknown)

    def value(self) -> list[Route | None]:
        if self.unknown:
            raise UnknownNode(next(iter(self.unknown.values())))
        return self._list_routes()

    def document(self) -> RoutesDocument:
        return {"routes": list(self._iterate_documents())}

    def build_lazy_document(self) -> dict[str, Any]:
        return {"routes": self._iterate_documents()}

    def iterate_features(self) -> Iterator[GeoJson]:
        """An item with no route, or no positions on it, is a feature with no geometry."""
        if not all(routes.detach_graph().shapes for routes in self.route_sets):
            raise geojson.build_no_positions_error()
        return map(_build_feature, self._iterate_items())

    def _iterate_documents(self) -> Iterator[RouteDocument | ItemError | None]:
        items = self._iterate_items()
        return (item.to_dict() if isinstance(item, Route) else item for item in items)

    def _iterate_items(self) -> Iterator[Route | ItemError | None]:
        routes = self._list_routes()
        for index, route in enumerate(routes):
            routes[index] = None  # A route caches its lists, so it is released once it is read.
            if index in self.unknown:
                yield {"code": UnknownNode.code, "detail": self.unknown[index]}
            else:
                yield route

    def _list_routes(self) -> list[Route | None]:
        found = [
            Route(routes, index) if run_count else None
            for routes in self.route_sets
            for index, run_count in enumerate(np.diff(routes.paths.first_run).tolist())
        ]
        ordered: list[Route | None] = [None] * (len(found) + len(self.unknown))
        for index, route in zip(self.order.tolist(), found, strict=True):
            ordered[index] = route
        return ordered


def _build_feature(item: Route | ItemError | None) -> GeoJson:
    if not isinstance(item, Route):
        error = item or {"code": NoRoute.code, "detail": "there is no route"}
        return geojson.build_feature(None, error)
    try:
        return item.geojson()
    except InvalidRequest as invalid:
        return geojson.build_feature(None, {"code": invalid.code, "detail": str(invalid)})


@query_kind(RoutesAnswer)
class BatchQuery(Query):
    """A shortest route for each (start, goal)."""

    always_written = ("kind", "pairs", "method")

    kind: Literal["batch"] = "batch"
    pairs: tuple[tuple[NodeOrPoint, NodeOrPoint], ...] = Field(max_length=MAX_ITEMS, fail_fast=True)
    method: Method = SWEEP

    @property
    def needs_worker(self) -> bool:
        return self.method.name == "sampling"

    def estimate_result_size(self) -> ResultSize:
        tree_count = min(len({pair[side] for pair in self.pairs}) for side in (0, 1))
        return ResultSize(48 * len(self.pairs), len(self.pairs), tree_count)
