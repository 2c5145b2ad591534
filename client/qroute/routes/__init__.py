"""Paths by edge index, their serialized form, and the routes that callers read."""

from qroute.routes import geojson
from qroute.routes.columns import GraphColumns
from qroute.routes.path import END, NO_ADJUSTMENTS, Path, Paths
from qroute.routes.route import Route, RouteDocument, Snap, Street
from qroute.routes.route_set import RouteSet
from qroute.routes.trip import Trip

__all__ = [
    "END",
    "NO_ADJUSTMENTS",
    "GraphColumns",
    "Path",
    "Paths",
    "Route",
    "RouteDocument",
    "RouteSet",
    "Snap",
    "Street",
    "Trip",
    "geojson",
]
