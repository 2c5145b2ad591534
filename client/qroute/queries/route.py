"""The query for one route."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

from pydantic import Field

from qroute.graph.fields import NodeOrPoint
from qroute.packing import Record
from qroute.queries.answer import Answer
from qroute.queries.methods import SWEEP, Method
from qroute.queries.query import GoalQuery, ResultSize
from qroute.queries.registry import query_kind
from qroute.routes import Route, RouteDocument, RouteSet
from qroute.routes.geojson import GeoJson

MAX_VIA = 100


@dataclass(frozen=True, eq=False)
class RouteAnswer(Answer, tag="route"):
    routes: RouteSet

    def to_record(self) -> Record:
        return self.routes.to_record() | {"kind": self.tag}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(RouteSet.from_record(record))

    @cached_property
    def nbytes(self) -> int:
        return self.routes.nbytes

    def value(self) -> Route:
        return Route(self.routes, 0)

    def document(self) -> RouteDocument:
        return self.value().to_dict()

    def geojson(self, *, lazily: bool = False) -> GeoJson:
        return self.value().geojson()


@query_kind(RouteAnswer, path="routes")
class RouteQuery(GoalQuery):
    """A shortest route, through `via` in order."""

    always_written = ("kind", "start", "goal", "method", "via", "avoid_nodes", "avoid_edges")

    kind: Literal["route"] = "route"
    start: NodeOrPoint
    method: Method = SWEEP
    via: tuple[NodeOrPoint, ...] = Field(default=(), max_length=MAX_VIA)

    @property
    def needs_worker(self) -> bool:
        return self.method.name == "sampling"

    def estimate_result_size(self) -> ResultSize:
        return ResultSize(route_count=len(self.via) + 1, tree_count=len(self.via) + 1)
