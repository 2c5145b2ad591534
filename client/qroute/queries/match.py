"""The query for map matching: the route that a GPS trace followed."""

from typing import ClassVar, Literal

from qroute.errors import InvalidRequest
from qroute.graph.fields import Accuracy, Points
from qroute.queries.query import Query, ResultSize
from qroute.queries.registry import query_kind
from qroute.queries.route import RouteAnswer
from qroute.settings import Settings


@query_kind(RouteAnswer)
class MatchQuery(Query):
    """The most likely route of a GPS trace. It may use edges that have since closed."""

    ignores_closures: ClassVar[bool] = True

    kind: Literal["match"] = "match"
    points: Points
    accuracy: Accuracy = None

    def check_request(self, settings: Settings) -> None:
        if len(self.points) < 2:
            raise InvalidRequest("points: a trace has two fixes or more")

    def estimate_result_size(self) -> ResultSize:
        route_count = 1 + len(self.points) // 100
        return ResultSize(route_count=route_count, tree_count=route_count)
