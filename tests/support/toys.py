"""Two kinds of query that qroute does not have. Importing this adds them."""

import math
from dataclasses import dataclass
from typing import Literal, TypedDict

from qroute.graph.edits import Changes
from qroute.graph.fields import Node
from qroute.queries import Answer, Command, Query, RouteQuery, query_kind
from qroute_worker.engine import Commit, handles
from qroute_worker.engine.algorithms.dijkstra import Dijkstra
from qroute_worker.engine.router import find_route
from qroute_worker.engine.snapping.snaps import snap_waypoints
from qroute_worker.engine.weighting.resolution import resolve_weighting
from tests.support.edits import edited


class CostDocument(TypedDict):
    cost: float


@dataclass(frozen=True)
class CostAnswer(Answer, tag="cost"):
    cost: float

    def value(self) -> float:
        return self.cost

    def document(self) -> CostDocument:
        return {"cost": self.cost}


@query_kind(CostAnswer)
class FarthestQuery(Query):
    """The cost of the farthest node that the start can reach."""

    kind: Literal["farthest"] = "farthest"
    start: Node


@handles(FarthestQuery)
def find_farthest(query, context):
    weighting = resolve_weighting(query, context)
    sources, _ = snap_waypoints([query.start], weighting, context).connect_waypoints(1)
    _, costs = Dijkstra(weighting, context).find_reachable(sources, math.inf, is_forward=True)
    return CostAnswer(float(costs[-1]))


@query_kind(CostAnswer)
class TollCommand(Command):
    """Add 1 to the weight of an edge, which must be the shortest route between its ends."""

    kind: Literal["toll"] = "toll"
    edge: tuple[Node, Node]


@handles(TollCommand)
def add_toll(command, context):
    route = find_route(RouteQuery(start=command.edge[0], goal=command.edge[1]), context).value()
    changed = edited(context.graph, Changes(weights={command.edge: route.cost + 1}))
    return Commit(changed, CostAnswer(route.cost + 1))
