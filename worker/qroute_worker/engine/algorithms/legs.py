"""Finds the legs of a route. With turn costs, it keeps its heading through each via waypoint."""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qroute.errors import NoRoute, no_route
from qroute.graph.expansion import MIN_LIMIT, check_expansion_limit, get_expansion_limit
from qroute.routes import Path
from qroute_worker.engine.algorithms.algorithm import Algorithm
from qroute_worker.engine.context import Context
from qroute_worker.engine.snapping.snaps import Snaps
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.graph import NO_ARC, U_TURN, SearchGraph
from qroute_worker.kernels.virtual_edges import VIRTUAL_EDGE, VirtualEdge, VirtualEdges

_LIMIT_REMEDY = "move the stop away from parallel edges and nodes of high degree"


class _Arrival(NamedTuple):
    """The cheapest route to a waypoint, among those that can continue in the same ways."""

    leg: Path
    """Its cost is that of all legs so far."""
    target: VirtualEdge
    previous: _Arrival | None


def find_legs(algorithm: Algorithm, snaps: Snaps) -> list[Path]:
    """Return the legs of the cheapest route through `snaps`, each with the cost up to its end.

    Raises:
        NoRoute, LimitExceeded
    """
    waypoints = snaps.waypoints
    if len(waypoints) > 2 and snaps.weighting.turns:
        return _find_legs_with_turns(algorithm, snaps)
    legs, edge_count = list[Path](), 0
    for index in range(len(waypoints) - 1):
        pair = snaps.select_waypoints([index, index + 1]) if len(waypoints) > 2 else snaps
        if not (leg := algorithm.find_path(*pair.connect_waypoints(1))):
            raise no_route(waypoints[index], [waypoints[index + 1]])
        edge_count += len(leg.nodes) - 1
        if legs:
            leg = leg._replace(cost=legs[-1].cost + leg.cost)
            _check_edge_count(edge_count, algorithm.context)
        legs.append(leg)
    return legs


def _check_edge_count(edge_count: int, context: Context) -> None:
    context.runtime.checkpoint()
    limit = max(MIN_LIMIT, 2 * context.graph.node_count)
    check_expansion_limit(
        edge_count, limit, "edges in the legs of the route", "give fewer via stops"
    )


def _find_legs_with_turns(algorithm: Algorithm, snaps: Snaps) -> list[Path]:
    """A costlier leg may arrive better placed for the next, so each way of arriving is kept."""
    graph, waypoints, edge_count = snaps.weighting.model.graph, snaps.waypoints, 0
    max_nodes = get_expansion_limit(graph.vertex_count)
    sources = snaps.select_waypoints([0]).connect_waypoints(1)[0]
    origins: Sequence[_Arrival | None] = [None] * len(sources)
    for index in range(1, len(waypoints)):
        departures, targets = snaps.select_waypoints([index, index]).connect_waypoints(1)
        is_last, arrivals, node_count = index == len(waypoints) - 1, list[_Arrival](), 0
        for group in [targets] if is_last else _group_targets(graph, targets):
            algorithm.context.runtime.checkpoint()
            if leg := algorithm.find_path(sources, group):
                node_count += len(leg.nodes)
                check_expansion_limit(
                    node_count, max_nodes, "nodes in the legs to a via stop", _LIMIT_REMEDY
                )
                target = VirtualEdge(*group.item(leg.target_index))
                arrivals.append(_Arrival(leg, target, origins[leg.source_index]))
        if not arrivals:
            # An exception in a local variable would form a reference cycle with this frame.
            cause = str(no_route(waypoints[index - 1], [waypoints[index]]))
            raise NoRoute(
                f"{cause}, given the way in which it arrives there" if index > 1 else cause
            )
        edge_count += min(len(arrival.leg.nodes) for arrival in arrivals) - 1
        _check_edge_count(edge_count, algorithm.context)
        if not is_last:
            edges, origins = zip(
                *_iterate_departures(snaps.weighting, arrivals, departures), strict=True
            )
            sources = np.array(list(edges), VIRTUAL_EDGE)

    legs: list[Path] = []
    last: _Arrival | None = arrivals[0]
    while last:
        legs.insert(0, last.leg)
        last = last.previous
    return legs


def _group_targets(graph: SearchGraph, targets: VirtualEdges) -> Iterator[VirtualEdges]:
    """Yield each group of `targets` after which a route has the same choices."""
    groups: dict[Hashable, list[int]] = {}
    for index, (_, vertex, arc, _, cost, _, begin, _) in enumerate(targets.tolist()):
        if cost < math.inf:
            key = vertex if arc == NO_ARC else (graph.head.item(arc), graph.edge.item(arc), begin)
            groups.setdefault(key, []).append(index)
    return map(targets.take, groups.values())


def _iterate_departures(
    weighting: Weighting, arrivals: list[_Arrival], departures: VirtualEdges
) -> Iterator[tuple[VirtualEdge, _Arrival]]:
    """Yield the sources of the next leg. Inside an edge, a route continues or makes a U-turn.

    `departures` are the sources of a route that begins at this waypoint.
    """
    graph, edges = weighting.model.graph, list(map(VirtualEdge._make, departures.tolist()))
    u_turn_cost = (
        math.inf if weighting.model.restricts_u_turns else weighting.get_turn_costs().item(U_TURN)
    )
    by_direction: dict[Hashable, dict[int, VirtualEdge]] = {}
    for edge in edges if edges[0].arc != NO_ARC else ():
        direction = graph.node.item(edge.vertex), edge.begin, edge.end
        by_direction.setdefault(direction, {})[graph.edge.item(edge.arc)] = edge
    unused = dict(by_direction) if u_turn_cost < math.inf else {}
    for arrival in sorted(arrivals, key=lambda arrival: arrival.leg.cost):
        target, paid = arrival.target, arrival.leg.cost
        if target.arc == NO_ARC:
            yield target._replace(cost=paid, initial_cost=paid), arrival
            if target.vertex < graph.node_count:  # The route has not moved, or is at a hub.
                yield from (
                    (edge._replace(cost=paid + edge.cost, initial_cost=paid), arrival)
                    for edge in edges[1:]
                )
            continue
        head = graph.head.item(target.arc)
        direction = graph.node.item(head), target.end, 1 - target.begin
        ahead = by_direction[direction][graph.edge.item(target.arc)]
        yield (
            ahead._replace(vertex=head, arc=target.arc, cost=paid + ahead.cost, initial_cost=paid),
            arrival,
        )
        # Only the cheapest arrival needs each U-turn.
        for other in [other for other in unused if other != direction]:
            for edge in unused.pop(other).values():
                turned = paid + u_turn_cost
                yield (
                    edge._replace(turn=U_TURN, cost=turned + edge.cost, initial_cost=turned),
                    arrival,
                )
