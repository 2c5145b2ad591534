"""A route on a map as text: its totals, its stops, and the streets between them."""

import math
from collections.abc import Callable, Mapping

from qroute import Point, Route, Snap
from qroute.graph.points import Waypoint
from qroute.graph.weights import UNNAMED
from qroute_service.cli import terminal

MAX_NODE_CHARACTERS = 200


def print_route(route: Route, describe: Callable[[Waypoint], str]) -> None:
    snaps = iter(route.snaps)
    visits = [
        describe(stop) + (_snapped(next(snaps)) if isinstance(stop, Point) else "")
        for stop in route.stops
    ]
    legs, has_streets = route.legs, any(street.name for street in route.streets)
    terminal.show(summary(route.totals))
    terminal.show(f"from {visits[0]}")
    for number, (leg, visit) in enumerate(zip(legs, visits[1:], strict=True), 1):
        if has_streets:
            _print_streets(leg)
        elif leg.nodes:
            terminal.show(f"  {_nodes(leg, describe)}")
        word = "to" if number == len(legs) else "via"
        sums = f"; this leg: {summary(leg.totals)}" if len(legs) > 1 else ""
        terminal.show(f"{word} {visit}{sums}")


def summary(totals: Mapping[str, float]) -> str:
    """Rounded for reading, as in `12 min 5 s, 8.31 km`."""
    return ", ".join(_amount(name, total) for name, total in totals.items())


def _snapped(snap: Snap) -> str:
    gap = _length(snap.distance) if snap.point.on_globe else f"{snap.distance:.4g}"
    return f" (snapped {gap})"


def _print_streets(leg: Route) -> None:
    rows = [
        [*(_amount(*total) for total in street.totals.items()), street.name or "(no name)"]
        for street in leg.streets
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    for *amounts, name in rows:
        terminal.show("  ".join(["", *map(str.rjust, amounts, widths, strict=True), name]))


def _nodes(leg: Route, describe: Callable[[Waypoint], str]) -> str:
    nodes = list(map(describe, leg.nodes))
    if len(way := " -> ".join(nodes)) <= MAX_NODE_CHARACTERS or len(nodes) < 3:
        return way
    return f"{nodes[0]} -> ... -> {nodes[-1]} ({len(nodes):,} nodes; --json lists them)"


def _amount(weight: str, total: float) -> str:
    if total == math.inf:
        return f"{weight} barred"
    if weight == "seconds":
        return _duration(total)
    if weight in ("metres", "meters"):
        return _length(total)
    digits = f"{total:,.0f}" if total >= 100_000 else f"{total:,.6g}"
    return f"{'cost' if weight == UNNAMED else weight} {digits}"


def _duration(seconds: float) -> str:
    if (whole := round(seconds)) < 60:
        return f"{whole} s"
    if whole < 3600:
        return "{} min {} s".format(*divmod(whole, 60))
    return "{} h {} min".format(*divmod(round(seconds / 60), 60))


def _length(metres: float) -> str:
    return f"{metres:.0f} m" if round(metres) < 1000 else f"{metres / 1000:,.2f} km"
