"""The query for a route to the cheapest of several goals."""

from typing import Literal

from qroute.graph.fields import NodeOrPoint, NodeSet
from qroute.queries.query import Query
from qroute.queries.registry import query_kind
from qroute.queries.route import RouteAnswer


@query_kind(RouteAnswer)
class NearestQuery(Query):
    """A shortest route to the cheapest of several goals."""

    always_written = ("kind", "start", "goals")

    kind: Literal["nearest"] = "nearest"
    start: NodeOrPoint
    goals: NodeSet
