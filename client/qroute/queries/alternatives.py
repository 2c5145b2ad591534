"""The query for several routes between one pair."""

from typing import Literal

from pydantic import Field

from qroute.graph.fields import NodeOrPoint
from qroute.queries.batch import RoutesAnswer
from qroute.queries.query import GoalQuery, ResultSize
from qroute.queries.registry import query_kind

MAX_ALTERNATIVES = 100


@query_kind(RoutesAnswer)
class AlternativesQuery(GoalQuery):
    """The k cheapest loop-free routes or, with `max_overlap`, up to k that differ enough."""

    always_written = ("kind", "start", "goal", "k", "max_overlap")

    kind: Literal["alternatives"] = "alternatives"
    start: NodeOrPoint
    k: int = Field(default=3, ge=1, le=MAX_ALTERNATIVES)
    max_overlap: float | None = Field(default=None, ge=0, le=1)

    def estimate_result_size(self) -> ResultSize:
        return ResultSize(route_count=self.k, tree_count=self.k)
